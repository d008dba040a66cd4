"""Compares absolute risks with those of iCARE, on the same rates and relative risks.

It needs pyicare, which is no dependency: run it in an environment of its own, with bin/ on
PYTHONPATH.
"""

import json
import tempfile
from pathlib import Path

import icare
import numpy as np
import pandas as pd

from crosspgs.notes import Notes
from crosspgs.risk.models.baseline import apply_par, bruzzi
from crosspgs.risk.models.hazards import Hazards, Rates

LOG_RR, YEARS = 0.45, 10
AGES = np.arange(40, 95)
INCIDENCE = 4.5e-3 / (1 + np.exp((72 - AGES) / 11))
MORTALITY = 2.2e-3 * np.exp(0.088 * (AGES - 40))


def icare_risks(population, people):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pd.DataFrame({"age": AGES, "rate": INCIDENCE}).to_csv(folder / "incidence", index=False)
        pd.DataFrame({"age": AGES, "rate": MORTALITY}).to_csv(folder / "mortality", index=False)
        pd.DataFrame({"score": population}).to_csv(folder / "reference", index_label="id")
        people[["score"]].to_csv(folder / "people", index_label="id")
        (folder / "formula").write_text("score")
        (folder / "log_rr").write_text(json.dumps({"score": LOG_RR}))
        result = icare.compute_absolute_risk(
            apply_age_start=people["age"].tolist(),
            apply_age_interval_length=[YEARS] * len(people),
            model_disease_incidence_rates_path=folder / "incidence",
            model_competing_incidence_rates_path=folder / "mortality",
            model_covariate_formula_path=folder / "formula",
            model_log_relative_risk_path=folder / "log_rr",
            model_reference_dataset_path=folder / "reference",
            apply_covariate_profile_path=folder / "people",
        )
    return pd.DataFrame(json.loads(result["profile"]))["risk_estimates"].to_numpy()


def our_baseline(rng, population):
    """From cases drawn at each age out of the population, which iCARE is given instead."""
    relative_risk, healthy, drawn = np.exp(LOG_RR * population), np.ones(len(population)), []
    for incidence in INCIDENCE:
        share = healthy * relative_risk / (healthy @ relative_risk)
        drawn.append(rng.choice(population, 50_000, p=share))
        healthy *= np.exp(-incidence * relative_risk / np.average(relative_risk, weights=healthy))
    linear = LOG_RR * np.concatenate(drawn)
    cases = pd.DataFrame({"age": np.repeat(AGES, 50_000), "case": 1.0, "cohort_study": 1.0})
    rates = Rates({("all", "all"): Hazards(np.append(AGES, 95.0), INCIDENCE, MORTALITY)})
    bands = bruzzi("model", rates, cases, linear, 0 * linear, Notes())
    return apply_par(rates, bands).strata["all", "all"]


def yearly_sum(hazards, age, relative_risk):
    """Each year's whole hazard times the survival to its start."""
    rows = slice(age - AGES[0], age - AGES[0] + YEARS)
    disease = hazards.disease[rows] * relative_risk
    either = disease + hazards.mortality[rows]
    return disease @ np.exp(either - either.cumsum())


def main():
    rng = np.random.default_rng(1)
    population = rng.normal(size=20_000)
    people = pd.DataFrame([(a, s) for a in (40, 60, 80) for s in (-2.0, 0.0, 2.0)])
    people.columns = ["age", "score"]
    hazards, relative_risk = our_baseline(rng, population), np.exp(LOG_RR * people["score"])
    theirs = icare_risks(population, people)
    ours = hazards.project(people["age"].to_numpy(float), YEARS, relative_risk.to_numpy())[0]
    summed = [yearly_sum(hazards, *p) for p in zip(people["age"], relative_risk, strict=True)]
    ratios = {"icare / crosspgs": theirs / ours, "icare / our yearly sum": theirs / summed}
    print(people.assign(crosspgs=ours, icare=theirs, **ratios).round(5).to_string())


if __name__ == "__main__":
    main()
