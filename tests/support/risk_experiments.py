"""One run of each simulation with known truth. Tests repeat them a little, benchmarks a lot."""

import numpy as np
import pandas as pd

from crosspgs.notes import Notes
from crosspgs.risk import WEIGHT
from crosspgs.risk.measures.calibration import with_interval
from crosspgs.risk.measures.validation import Validation
from crosspgs.risk.models.development import Sources
from crosspgs.risk.models.factors import Factor
from crosspgs.risk.models.hazards import Hazards, Rates
from crosspgs.risk.models.model import ExternalRisk, Published, RiskModel, ToFit
from crosspgs.risk.models.regression import fit_followup
from crosspgs.risk.settings import RiskPlan
from crosspgs.risk.study import conduct
from crosspgs.simulation.gera import LOG_RR, SEX_LABELS, lose

ENDS = ("", "_low", "_high")
TRUTHS = {"eo": 1, "slope": 1, "intercept": 0, "top_decile": 1, "log_rr": LOG_RR["score"]}
FULL = ToFit(tuple(LOG_RR), ("age", "sex"), ("family_history", "endoscopy"))


def rates_of(population, column="incidence", factor=1.0):
    strata = {}
    for sex in SEX_LABELS:
        years = population.yearly[sex]
        end = years["age"].max() + 1.0
        years = years.drop_duplicates(["age_from", column])
        edges = np.append(years["age"], end)
        disease, mortality = years[[column, "mortality"]].to_numpy().T
        strata[sex, "all"] = Hazards(edges, factor * disease, mortality)
    return Rates(strata)


def true_model(population, factor=1.0):
    return RiskModel(tuple(map(Factor, LOG_RR)), LOG_RR, rates_of(population, "baseline", factor))


def cohort(rng, population, score):
    return population.cohort(rng, score, (population.rates["age_from"].min(), 80))


def study(
    models,
    followup,
    development=None,
    rates=None,
    horizons=(5,),
    pooled_par=False,
    cross_predicted=False,
):
    defaults = {"prevalent": False, "screen_time": np.nan}
    followup = followup.assign(**{k: v for k, v in defaults.items() if k not in followup})
    if development is not None:
        in_cohort = (development["study_type"] == "cohort").astype(float)
        development = development.assign(cohort_study=in_cohort)
    plan = RiskPlan(horizons, (40, 50, 60), (), None, (), cross_predicted)
    return conduct(
        models, followup, {}, Sources(development, rates, 5, 1, pooled_par), plan, Notes()
    )


def calibration(rng, population, people, cases):
    """E/O at 10 years, overall and by age, of the true model and of others."""
    followup = lose(rng, cohort(rng, population, rng.normal(size=people)))
    development, rates = population.case_control(rng, cases), rates_of(population)
    models = {"true": true_model(population), "too high": true_model(population, 1.3)}
    rows = []
    for wanted, pooled in ((models | {"fitted": FULL}, False), ({"pooled": FULL}, True)):
        done = study(wanted, followup, development, rates, horizons=(10,), pooled_par=pooled)
        rows += Validation(done, 10).calibration()
    table = pd.DataFrame(rows).query("group != 'sex'")
    return table.assign(covered=(table["eo_low"] <= 1) & (table["eo_high"] >= 1))


def inflation(rng, population, cases):
    """What reaches the model when 80% of the data overstate family history by 0.5."""
    development = population.case_control(rng, cases, cohort_share=0.2, inflation=0.5)
    followup = cohort(rng, population, rng.normal(size=200))
    blind = development.assign(study_type="case-control")
    nobody = pd.DataFrame({"age": np.arange(50.0, 80), "sex": "male"} | dict.fromkeys(LOG_RR, 0.0))
    truth = true_model(population).project(nobody, 5)[0, 1].sum()
    rows = []
    for name, wanted, data in (
        ("by study type", FULL, development),
        ("true coefficients, all cases", Published(LOG_RR, None, 0, 1), blind),
        ("study type ignored", ToFit(FULL.terms, FULL.adjust), blind),
    ):
        model = study({name: wanted}, followup, data, rates_of(population)).applied[name].model
        baseline = model.project(nobody, 5)[0, 1].sum() / truth
        rows.append({"model": name, "log_rr": model.log_rr["family_history"], "baseline": baseline})
    return pd.DataFrame(rows)


def censoring(rng, population, people):
    """AUC and Brier score at 5 years of the same people, with all follow-up and with 60% lost."""
    complete = cohort(rng, population, rng.normal(size=people))
    rows = []
    for name, followup in (("complete", complete), ("censored", lose(rng, complete, pace=3.1))):
        validation = Validation(study({"true": true_model(population)}, followup), 5)
        validation.groups = validation.groups[:1]
        row = validation.discrimination()[0][0]
        rows.append(row | {"follow-up": name, "lost": validation.censoring.lost.mean()})
    return pd.DataFrame(rows)


SCREENING = {
    "proportional": lambda rng, rank: rng.exponential(8 / np.exp(3 * (rank - 0.5))),
    "top fifth": lambda rng, rank: np.where(
        rng.random(len(rank)) < np.where(rank > 0.8, 0.8, 0.1), rng.uniform(0, 2, len(rank)), np.nan
    ),
    "in order": lambda rng, rank: np.where(rng.random(len(rank)) < 0.7, 5 * (1 - rank), np.nan),
}


def screening(rng, population, people, scheme):
    """A true model's 5-year risks, as a column, when those at high risk are screened first."""
    followup = cohort(rng, population, rng.normal(size=people))
    risk = true_model(population).project(followup, 5)[0, 0]
    screen_time = SCREENING[scheme](rng, pd.Series(risk).rank(pct=True).to_numpy())
    followup = followup.assign(risk=risk, screen_time=screen_time)
    validation = Validation(study({"true": ExternalRisk({5: "risk"})}, followup), 5)
    rows = [
        {"what": row["group"], "eo": row["eo"], "covered": row["eo_low"] <= 1 <= row["eo_high"]}
        for row in validation.calibration()
        if row["observed"] >= 20
    ]
    rows += [
        {
            "what": "top decile" if row["decile"] == 10 else "decile",
            "eo": row["predicted"] / row["observed"],
            "covered": row["observed_low"] <= row["predicted"] <= row["observed_high"],
        }
        for row in validation.deciles()
        if row["cases"]
    ]
    return pd.DataFrame(rows).assign(scheme=scheme)


def cross_predict(dosages, trait, fold, half):
    """Thresholding with split validation, on independent variants."""
    score = np.empty(len(trait))
    for k in np.unique(fold):
        inside, y = fold == k, trait[fold != k] - trait[fold != k].mean()
        z = y @ dosages[~inside] / np.linalg.norm(y)
        order = np.argsort(-np.abs(z))
        sizes = np.unique(np.geomspace(1, len(z), 20).astype(int))
        candidates = (dosages[inside] * z)[:, order].cumsum(axis=1)[:, sizes - 1]
        candidates = (candidates - candidates.mean(axis=0)) / candidates.std(axis=0)
        for in_half in (half[inside] == 1, half[inside] == 2):
            fit = np.corrcoef(trait[inside][~in_half], candidates[~in_half].T)[0, 1:]
            score[np.flatnonzero(inside)[in_half]] = candidates[in_half, fit.argmax()]
    return score


def added_auc(rng, population, people, heritable, folds=5, variants=200):
    """Test what a score cross-predicted from the cohort's own cases adds to AUC at 10 years."""
    dosages = (rng.binomial(2, 0.3, (people, variants)) - 0.6) / 0.42**0.5
    truth = dosages[:, :10].sum(axis=1) / 10**0.5 if heritable else rng.normal(size=people)
    followup = lose(rng, cohort(rng, population, truth))
    fold, half = np.arange(people) % folds + 1, np.arange(people) // folds % 2 + 1
    score = cross_predict(dosages, (followup["status"] == 1).to_numpy(float), fold, half)
    known = ("family_history", "endoscopy")
    models = {"without": ToFit(known), "with": ToFit(("score", *known))}
    followup = followup.assign(score=score, fold=fold)
    done = study(models, followup, horizons=(10,), cross_predicted=True)
    validation = Validation(done, 10)
    validation.groups = validation.groups[:1]
    model = done.applied["with"].model
    return validation.discrimination()[1][0] | {"z": model.log_rr["score"] / model.se["score"]}


def sampling(rng, population, people, share):
    """Whether a true model's intervals cover, in a cohort and in a case-cohort sample of it."""
    whole = lose(rng, cohort(rng, population, rng.normal(size=people)))
    case = whole["status"] == 1
    sample = whole.assign(**{WEIGHT: np.where(case, 1, 1 / share)})[
        case | (rng.random(people) < share)
    ]
    rows = []
    for design, followup in (("cohort", whole), ("case-cohort", sample.reset_index(drop=True))):
        done = study({"true": true_model(population)}, followup)
        validation = Validation(done, 5)
        validation.groups = validation.groups[:1]
        row = (
            next(validation.calibration())
            | validation.slopes()[0][0]
            | validation.discrimination()[0][0]
        )
        top = list(validation.deciles())[-1]
        row |= {f"top_decile{end}": top[f"observed{end}"] / top["predicted"] for end in ENDS}
        factors = tuple(map(Factor, LOG_RR))
        male = (done.people["sex"] == "male").to_numpy(int)
        fit = fit_followup("m", ToFit(tuple(LOG_RR)), factors, done.people, male, Notes())
        row |= with_interval("log_rr", fit.log_rr["score"], fit.se["score"])
        rows += [
            {"design": design, "what": what} | {f"value{end}": row[what + end] for end in ENDS}
            for what in (*TRUTHS, "auc", "c_index", "scaled_brier")
        ]
    return pd.DataFrame(rows)


def coverage(table):
    """Of many runs of `sampling`. Where no truth is known, the whole cohorts' mean stands in."""
    means = table.query("design == 'cohort'").groupby("what")["value"].mean()
    truth = table["what"].map(means.to_dict() | TRUTHS)
    table = table.assign(covered=truth.between(table["value_low"], table["value_high"]))
    return table.groupby(["what", "design"])[["value", "covered"]].mean()
