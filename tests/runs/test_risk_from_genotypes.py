"""From genotypes, through a saved model, to strangers' risks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from crosspgs import Design, InputError, cross_predict, predict_risk, write_cohort
from crosspgs.risk.inputs.saved_model import load_risk_model
from crosspgs.simulation.gera import GeraPopulation, example_rates
from risk_experiments import true_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DESIGN = Design(people=6000, variants=2000, causal=40, pcs=2, folds=2, minority=0.4, missing=0)
POPULATION = GeraPopulation(example_rates(15))


def followed(design, prefix):
    """Each ancestry has the same true risk, whatever its mean genetic value."""
    cohort = write_cohort(design, prefix)
    pc = pd.read_csv(f"{prefix}.covar.tsv", sep="\t")["PC1"]
    ancestry = np.where(pc > pc.mean(), "one", "other")
    truth = cohort.genetic["Q1"].groupby(ancestry).transform(lambda x: (x - x.mean()) / x.std())
    people = POPULATION.cohort(np.random.default_rng(design.seed), truth.to_numpy())
    fam = pd.read_csv(f"{prefix}.fam", sep=r"\s+", header=None)
    fam[4] = 0  # the follow-up has drawn sexes of its own
    fam.to_csv(f"{prefix}.fam", sep="\t", header=False, index=False)
    return people.rename(columns={"score": "true"}).assign(
        IID=cohort.people["IID"], ancestry=ancestry
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("risk")
    followup = followed(DESIGN, folder / "old")
    files = {name: folder / f"old.{name}.tsv" for name in ("pheno", "covar")}
    covar = pd.read_csv(files["covar"], sep="\t")
    files["covar"] = covar.assign(insulin=np.random.default_rng(1).normal(10, 2, len(covar)))
    options = {"methods": "ct", "folds": 2, "relatives": "ignore", "progress": False}
    options["risk_models"] = {"score": {"terms": ["score", "family_history", "endoscopy"]}}
    result = cross_predict(
        genotypes=folder / "old.bed", followup=followup, risk_score="Q1", **files, **options
    )
    new_people = followed(replace(DESIGN, seed=2), folder / "new")
    return result.save(folder / "first"), folder / "new.bed", new_people


def test_new_peoples_risks_are_calibrated_in_each_ancestry(trained):
    first, genotypes, new_people = trained
    results = predict_risk(
        genotypes=genotypes,
        model=first / "model",
        followup=new_people,
        people=new_people,
        ancestry="ancestry",
        horizon=10,
        progress=False,
    )
    truth = true_model(POPULATION).project(new_people.assign(score=new_people["true"]), 10)[0, 0]
    both = new_people.assign(truth=truth, risk=results.predictions["risk"][: len(truth)])
    means = both.groupby("ancestry")[["risk", "truth"]].mean()
    # The model inherits the chance excess of cases in the cohort that trained it.
    old = followed(DESIGN, genotypes.with_name("again")).rename(columns={"true": "score"})
    excess = (old["status"] == 1).sum() / true_model(POPULATION).project(old, old["time"])[
        0, 1
    ].sum()
    np.testing.assert_allclose(means["risk"] / means["truth"], excess, rtol=0.05)
    assert results.score_effects["hr_low"][0] > 1.3
    risks = results.predictions.groupby("table")["risk"].agg(list)
    inside = (results.scores["outside_reference"] == "no").to_numpy()
    assert inside.mean() > 0.995
    np.testing.assert_array_equal(*(np.array(risks[table])[inside] for table in risks.index))
    imputed = results.predictions.query("table == 'people'")["imputed"] == "score"
    np.testing.assert_array_equal(imputed, ~inside)


def test_with_absent_variants_a_risk_is_the_mean_of_the_whole_scores_risks(trained, tmp_path):
    first, genotypes, new_people = trained
    ids = pd.read_csv(genotypes.with_suffix(".bim"), sep="\t", header=None)[1]
    (tmp_path / "kept").write_text("\n".join(ids[len(ids) // 3 :]))
    people = new_people.assign(endoscopy=new_people["endoscopy"].mask(new_people.index % 2 == 0))
    inputs = {"people": people, "progress": False}
    model = {"genotypes": genotypes, "model": first / "model", "min_match": 0.1}
    whole = predict_risk(**inputs, **model).predictions["risk"]
    part = predict_risk(**inputs, **model, extract=tmp_path / "kept")
    risk, score, fidelity = part.predictions["risk"], part.scores["Q1"], part.scores["Q1.fidelity"]
    assert fidelity.max() < 0.85
    ratios = whole.groupby(pd.qcut(score, 5)).sum() / risk.groupby(pd.qcut(score, 5)).sum()
    np.testing.assert_allclose(ratios, 1, atol=0.04)

    saved = load_risk_model(first / "model/risk/score.json")
    for row in (0, 1):
        whole = saved.factors[0].mean + ndtri((np.arange(4000) + 0.5) / 4000)
        chance = np.exp(-((score[row] - fidelity[row] * whole) ** 2) / (2 - 2 * fidelity[row] ** 2))
        each = saved.project(people.iloc[[row] * len(whole)].assign(score=whole), 5)[0, 0]
        assert risk[row] == pytest.approx(np.average(each, weights=chance), rel=2e-3)


def test_variances_widen_by_what_the_outcome_shares_with_the_trait(trained):
    first, genotypes, _ = trained
    people = followed(DESIGN, genotypes.with_name("same"))
    people["score"] = pd.read_csv(first / "scores.tsv", sep="\t")["Q1"]
    plain = predict_risk(followup=people, folds=2, progress=False).score_effects.iloc[0]
    wide = pd.read_csv(first / "risk/score_effects.tsv", sep="\t").iloc[0]
    trait = pd.read_csv(genotypes.with_name("old.pheno.tsv"), sep="\t")["Q1"]
    shared = trait.corr(people["status"] == 1) ** 2
    ratio = np.log(wide["hr_high"] / wide["hr"]) / np.log(plain["hr_high"] / plain["hr"])
    assert ratio**2 - 1 == pytest.approx(1.5 * shared, rel=0.02)


def test_a_published_ratio_needs_no_scale_with_a_model(trained):
    first, genotypes, new_people = trained
    inputs = {"genotypes": genotypes, "model": first / "model", "people": new_people[:1]}
    inputs |= {"rates": POPULATION.rates, "risk_score": "Q1", "progress": False}
    results = predict_risk(risk_models={"m": {"hr_per_sd": 1.6}}, **inputs)
    standard = {"m": {"hr_per_sd": 1.6, "score_mean": 0, "score_sd": 1}}
    person = new_people[:1].assign(score=results.scores["Q1"][0])
    direct = predict_risk(
        people=person, rates=POPULATION.rates, risk_models=standard, progress=False
    )
    assert results.predictions["risk"].item() == pytest.approx(direct.predictions["risk"].item())
    raw = predict_risk(
        risk_models={"m": standard["m"] | {"score_mean": 9, "score_sd": 0.2}}, **inputs
    )
    assert raw.predictions["risk"].item() == pytest.approx(direct.predictions["risk"].item())


def test_exported_weights_with_a_saved_risk_model_point_to_the_model(trained):
    first, genotypes, new_people = trained
    files = {
        "weights": first / "weights/Q1.txt.gz",
        "risk_models": first / "risk/models/score.json",
    }
    with pytest.raises(InputError, match=r"shift risks by ancestry.* --model"):
        predict_risk(
            genotypes=genotypes, people=new_people, risk_score="Q1", progress=False, **files
        )


def test_a_missing_code_may_name_a_covariate_of_the_model(trained):
    first, genotypes, new_people = trained
    inputs = {"genotypes": genotypes, "model": first / "model", "people": new_people[:5]}
    results = predict_risk(missing_codes="insulin=0", progress=False, **inputs)
    assert results.predictions["risk"].notna().all()
    with pytest.raises(InputError, match='"inslin=0" is not a column'):
        predict_risk(missing_codes="inslin=0", progress=False, **inputs)
