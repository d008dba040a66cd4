"""Reads the case-control data or the cohort on which risk models are developed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.risk import SCORE, UNSEEN, WEIGHT
from crosspgs.risk.followup import Flow, eligible
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.inputs.columns import AGE_COLUMNS, SEX_NAMES, FactorReader, ages, identities
from crosspgs.risk.inputs.followup import OUTCOME_COLUMNS, outcomes, sampling_weights
from crosspgs.risk.inputs.late_events import with_late_deaths
from crosspgs.risk.inputs.scores import RunScore
from crosspgs.risk.inputs.staged import Staged, admit
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import AGE, Given, Specification, ToFit
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.table import Table

DEVELOPMENT_COLUMNS = ("case", *AGE_COLUMNS, *OUTCOME_COLUMNS, *SEX_NAMES, "study_type")
SCOPE = "the development table"
STUDY_TYPES = {"cohort": 1.0} | {f"case{joint}control": 0.0 for joint in ("-", "_", " ", "/", "")}


def read_development(
    staged: Staged,
    followup: Table | None,
    models: Mapping[str, Specification],
    rates: Rates | None,
    score: RunScore | None,
    factors: FactorReader,
    coding: Coding,
) -> pd.DataFrame | None:
    if staged.development is None:
        return None
    needed, notes = _columns(models, rates), factors.notes
    optional = [rates.ancestry] if rates and rates.ancestry else []
    table = coding.read(
        staged.development,
        [*DEVELOPMENT_COLUMNS, *needed, *optional],
        needs_ids=bool(staged.remove),
        outcomes=("case", *OUTCOME_COLUMNS),
    )
    table, left_out = admit(table, staged.keep, staged.remove, notes, own_cohort=False)
    for reason, count in left_out.items():
        notes.count(SCOPE, "people", f"left out: {reason}", count)
    if followup:
        _refuse_shared_people(table, followup)

    if followed := not table.find("case") and table.find("time", "status", "entry_date"):
        people = outcomes(table, needed, factors, coding)
        people = with_late_deaths(people, table.name, SCOPE, notes)
    else:
        coding.require(table, "case")
        people = identities(table).assign(
            case=_cases(table), age=ages(table, coding), cohort_study=0.0
        )
        if "sex" in needed:
            people["sex"] = factors.sexes(table, coding)
    if followed and coding.weights and table.find(coding.weights):
        people[WEIGHT] = sampling_weights(table, coding.weights)
    if table.find("study_type"):
        people["cohort_study"] = table.coded("study_type", STUDY_TYPES, "a study type")
    if score and SCORE in needed and score.covers(table):
        scored = score.of(table, notes)
        people = people.assign(**{name: scored[name] for name in scored.keys() & {SCORE, UNSEEN}})
    others = dict.fromkeys([*needed, *filter(table.find, optional)])
    people = people.assign(**factors.read(table, [c for c in others if c not in people]))
    if followed:
        return eligible(people, {}, [], notes, SCOPE).people
    flow = Flow(people, SCOPE, notes)
    flow.drop_sex_not_at_risk(people["case"] == 1, people["case"].notna())
    return flow.people


def _columns(models: Mapping[str, Specification], rates: Rates | None) -> list[str]:
    columns: list[str] = []
    for model in models.values():
        if isinstance(model, ToFit) or (isinstance(model, Given) and model.one_minus_par is None):
            columns += model.terms + (model.adjust if isinstance(model, ToFit) else ())
            columns += ["age"] * (isinstance(model, Given) or model.time_scale == AGE)
            columns += ["sex"] * bool(rates and rates.by_sex and model.rates_by_sex)
    return columns


def _refuse_shared_people(development: Table, followup: Table) -> None:
    ours = Ids.of(development)
    shared = locate(ours, Ids.of(followup), required=False) >= 0
    if shared.any():
        raise InputError(
            f"{shared.sum():,} people are in both {development.name} and {followup.name}, such as "
            f'"{ours.full[shared].iloc[0]}". A model cannot be validated on those it was fitted '
            "on: take them out of one table or, if they are different people, change their IDs."
        )


def _cases(table: Table) -> np.ndarray:
    """From 0 and 1, words, or PLINK's 1 and 2."""
    numbers = table.numbers("case", lenient=True)
    if not (numbers == 2).any():
        return table.flags("case")
    table.refuse("case", numbers == 0, "stands beside 1 and 2. Use 0 control, 1 case, NA unknown.")
    return table.coded("case", {"1": 0.0, "2": 1.0, "-9": np.nan}, "a case status")
