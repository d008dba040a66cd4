"""What --family_history gains, beside the true expected liability, and what bad reports cost.

python benchmarks/family_history.py scores | values | monte_carlo | speed | minnesota FILE
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

import crosspgs
from crosspgs.family.term import FamilyScale
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.family import NUCLEAR, relatives_liabilities
from crosspgs.simulation.sumstats import write_gwas
from family_experiments import (
    by_age,
    disease_in_families,
    errors_against_monte_carlo,
    hazard_ratio_per_sd,
    in_half_folds,
    minnesota,
    monte_carlo_liability,
    people_of,
    reports_of,
    table_of,
)

H2 = 0.5
PREVALENCE = 0.05
SHAPE = {"variants": 5000, "causal": 1000, "chromosomes": 5, "h2": H2, "pcs": 2, "missing": 0}
SEEDS = (1, 2, 3)


def r2(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.corrcoef(one, other)[0, 1] ** 2)


def one_cohort(folder: Path, seed: int) -> pd.DataFrame:
    """Each trait is the same disease in 20,000 people, with other reports."""
    rng = np.random.default_rng(seed)
    cohort = write_cohort(Design(people=20_000, seed=seed, panel_seed=seed, **SHAPE), folder / "c")
    genetic = cohort.genetic["Q1"].to_numpy()
    ids = cohort.people["IID"]
    status, affected = disease_in_families(genetic, H2, PREVALENCE, rng)
    sensitive = affected & (rng.random(affected.shape) < 0.7) | (rng.random(affected.shape) < 0.01)
    reports = {
        "family": reports_of(affected),
        "half_unknown": reports_of(affected).sample(frac=0.5, random_state=seed),
        "misreported": reports_of(sensitive),
        "noise": reports_of(rng.permutation(affected)),
    }
    pheno = pd.DataFrame({"IID": ids} | dict.fromkeys(["status", *reports], 1 * status))
    pheno["oracle"] = monte_carlo_liability(status, affected, H2, PREVALENCE, rng)

    outside, calls = simulate_cohort(Design(people=20_000, seed=99, panel_seed=seed, **SHAPE))
    ill = disease_in_families(outside.genetic["Q1"].to_numpy(), H2, PREVALENCE, rng)[0]
    write_gwas(folder / "external.tsv", outside.variants, calls, ill)
    studied = ["status", "family"]
    sheet = pd.DataFrame({"trait": studied, "file": folder / "external.tsv"})
    results = crosspgs.cross_predict(
        genotypes=folder / "c.bed",
        pheno=pheno,
        family_history=pd.concat(table_of(rows, ids, name) for name, rows in reports.items()),
        sumstats=sheet.assign(n_cases=ill.sum(), n_controls=(~ill).sum()),
        methods="full",
        transform="none",
        pcs="none",
        negative_control=False,
        save_gwas=False,
        save_model=False,
    )
    h2 = results.heritability.set_index(["trait", "source"])
    rows = {}
    for trait, source in h2.index:
        score = results.scores[f"{trait}.{source}.full"]
        rows[trait, source] = {"r2": r2(score, genetic), "true_h2": genetic.var()}
    return pd.DataFrame(rows).T.join(h2[["h2", "h2_low", "h2_high"]].rename_axis([None, None]))


def scores() -> None:
    tables = []
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as scratch:
            tables.append(one_cohort(Path(scratch), seed))
        print(tables[-1].round(3), flush=True)
    print((sum(tables) / len(tables)).round(3))


def values() -> None:
    """The effective size that the training values have, over that of status alone."""
    rng = np.random.default_rng(1)
    people = 400_000
    for cases, prevalence, h2 in [
        (200, 0.01, 0.5),
        (1000, 0.01, 0.5),
        (1000, 0.05, 0.5),
        (1000, 0.05, 0.25),
        (5000, 0.05, 0.25),
        (20_000, 0.05, 0.15),
    ]:
        half_folds = round(10 * people * prevalence / cases)  # many cohorts, end to end
        genetic = rng.normal(0, np.sqrt(h2), people)
        status, affected = disease_in_families(genetic, h2, prevalence, rng)
        gains = {"oracle": monte_carlo_liability(status, affected, h2, prevalence, rng)}
        for name, reported in {"family": affected, "noise": rng.permutation(affected)}.items():
            gains[name] = in_half_folds(people_of(status), reports_of(reported), half_folds)[0]
        shown = {name: round(r2(v, genetic) / r2(status, genetic), 3) for name, v in gains.items()}
        print(f"{cases} cases, prevalence {prevalence}, h2 {h2}:", shown)

    genetic = rng.normal(0, np.sqrt(H2), people)
    status = disease_in_families(genetic, H2, PREVALENCE, rng)[0]
    last_age = rng.uniform(40, 95, (people, len(NUCLEAR)))
    affected, age = by_age(relatives_liabilities(genetic, H2, rng), last_age, lifetime_risk=0.2)
    for name, ages in {"no ages": np.nan, "ages": age, "last ages only": last_age}.items():
        trained = in_half_folds(people_of(status), reports_of(affected, ages))[0]
        print(name, round(r2(trained, genetic) / r2(status, genetic), 3))


def monte_carlo() -> None:
    rng = np.random.default_rng(1)
    for h2, prevalence in [(0.2, 0.1), (0.5, 0.1), (0.8, 0.1), (0.5, 0.3)]:
        errors = errors_against_monte_carlo(h2, prevalence, NUCLEAR, rng, draws=5_000_000)
        worst = errors.loc[errors["error"].abs().idxmax()]
        print(f"h2 {h2}, prevalence {prevalence}: {worst['error']:.4f} (SE {worst['se']:.4f})")


def in_minnesota(path: str) -> None:
    women, reports = minnesota(path)
    undated = reports.assign(age=np.nan)
    any_affected = reports.groupby("person")["affected"].any().reindex(women.index)
    terms = {
        "liability": FamilyScale.learn("", reports).liabilities(reports, len(women)),
        "without ages": FamilyScale.learn("", undated).liabilities(undated, len(women)),
        "any affected relative": any_affected.to_numpy(float),
    }
    for name, term in terms.items():
        log_hr, se = hazard_ratio_per_sd(women, term)
        used = women.assign(term=term).dropna(subset=["term", "endage"])
        model = PHReg(used["endage"], used[["term"]], used["cancer"])
        chi2 = 2 * (model.fit().llf - model.loglike(np.zeros(1)))
        limits = np.exp(log_hr + 1.96 * se * np.array([0, -1, 1])).round(2)
        print(name, f"{len(used)} women, {used['cancer'].sum():.0f} cases", limits, round(chi2, 1))


def speed() -> None:
    rng = np.random.default_rng(1)
    for people in (50_000, 500_000):
        genetic = rng.normal(0, np.sqrt(H2), people)
        status = disease_in_families(genetic, H2, PREVALENCE, rng)[0]
        last_age = rng.uniform(40, 95, (people, len(NUCLEAR)))
        reports = reports_of(*by_age(relatives_liabilities(genetic, H2, rng), last_age, 0.2))
        described = people_of(status, covariates=rng.normal(size=(people, 40)))
        start = time.process_time()
        in_half_folds(described, reports)
        print(f"{people} people: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, values, monte_carlo, speed)}
    (parts | {"minnesota": in_minnesota})[sys.argv[1]](*sys.argv[2:])
