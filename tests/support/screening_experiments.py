"""Simulations of screening policies and of a person's interval, whose truth is known."""

import numpy as np
import pandas as pd

from crosspgs.notes import Notes
from crosspgs.risk.measures.validation import Validation
from crosspgs.risk.models.development import Developer, Sources
from crosspgs.risk.models.intervals import Intervals
from crosspgs.risk.models.model import ToFit
from crosspgs.simulation.gera import LOG_RR, lose
from risk_experiments import FULL, cohort, rates_of, study, true_model

HORIZON = 10
MEASURES = ("covered", "per_case", "gain")
KEYS = ["level", "from_age", "policy", "measure"]
PERSONS = pd.DataFrame(
    {
        "age": [45.0, 55, 55, 70],
        "sex": ["female", "male", "female", "male"],
        "score": [2.5, -2, 0, 1],
        "family_history": [1.0, 0, 0, 0],
        "endoscopy": [0.0, 1, 0, 1],
    }
)


def true_policies(rng, population, people):
    """What each policy achieves, by counting in a cohort of which nobody is lost."""
    everybody = cohort(rng, population, rng.normal(size=people))
    everybody["risk"] = true_model(population).project(everybody, HORIZON)[0, 0]
    everybody["case"] = (everybody["status"] == 1) & (everybody["time"] <= HORIZON)
    rows = []
    for level, group in [("all", everybody), *everybody.groupby("sex")]:
        by_risk = group["case"].to_numpy()[np.argsort(-group["risk"].to_numpy())].cumsum()
        for start in (50, 60, 70):
            of_age = group.loc[group["age"] >= start, "case"]
            found = {"age": of_age.sum(), "risk": by_risk[len(of_age) - 1]}
            for policy, cases in found.items():
                rows.append((level, start, policy, "covered", cases / by_risk[-1]))
                rows.append((level, start, policy, "per_case", len(of_age) / cases))
            rows.append(
                (level, start, "risk", "gain", (found["risk"] - found["age"]) / by_risk[-1])
            )
    return pd.DataFrame(rows, columns=[*KEYS, "truth"])


def estimated_policies(rng, population, people, truth):
    """The table's estimates beside the `truth`, where people are lost according to their risk."""
    followup = lose(rng, cohort(rng, population, rng.normal(size=people)), pace=1.5)
    done = study({"true": true_model(population)}, followup, horizons=(HORIZON,))
    validation = Validation(done, HORIZON)
    table = pd.DataFrame(validation.screening_policies())
    parts = [
        table[KEYS[:3]].assign(
            measure=name, estimate=table[name], low=table[f"{name}_low"], high=table[f"{name}_high"]
        )
        for name in MEASURES
    ]
    table = truth.merge(pd.concat(parts), on=KEYS)
    died = (validation.status == 2) & (validation.time <= HORIZON)
    inside = table["truth"].between(table["low"], table["high"])
    return table.assign(inside=inside, lost=validation.censoring.lost.mean(), died=died.mean())


def persons_intervals(rng, population, people, cases):
    """Whether the intervals of four people hold their true risks, for three ways to fit a model."""
    followup = lose(rng, cohort(rng, population, rng.normal(size=people)))
    development = population.case_control(rng, cases)
    development["cohort_study"] = (development["study_type"] == "cohort").astype(float)
    rates = rates_of(population)
    fits = {
        "cohort": (ToFit(tuple(LOG_RR)), followup, None),
        "cohort and rates": (ToFit(tuple(LOG_RR)), followup, rates),
        "case-control and rates": (FULL, development, rates),
    }
    truth = true_model(population).project(PERSONS, HORIZON)[0, 0]
    tables = []
    for name, (to_fit, data, given_rates) in fits.items():
        developer = Developer(PERSONS, Sources(data, given_rates, 5, 1, False), Notes())
        model = developer.build(name, to_fit).model
        low, high = Intervals.of(model, PERSONS).risks(HORIZON)[0]
        inside = (low <= truth) & (truth <= high)
        tables.append(PERSONS.assign(fit=name, inside=inside, width=np.log(high / low)))
    return pd.concat(tables).rename_axis("person").reset_index()
