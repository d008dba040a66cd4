"""Reads the case-control data or the cohort on which risk models are developed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.family.term import FAMILY
from crosspgs.risk import SCORE, UNSEEN_SD, WEIGHT
from crosspgs.risk.followup import Flow, eligible
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.inputs.columns import AGE_COLUMNS, SEX_NAMES, FactorReader, ages, identities
from crosspgs.risk.inputs.family import FamilyTerm
from crosspgs.risk.inputs.followup import OUTCOME_COLUMNS, outcomes, read_sampling_weights
from crosspgs.risk.inputs.identity import admit
from crosspgs.risk.inputs.late_events import with_late_deaths
from crosspgs.risk.inputs.scores import RunScore
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import AGE, Published, Specification, ToFit
from crosspgs.risk.settings import Staged
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.table import Table

DEVELOPMENT_COLUMNS = ("case", *AGE_COLUMNS, *OUTCOME_COLUMNS, *SEX_NAMES, "study_type")
SCOPE = "the development table"
# The value of `cohort_study` for each spelling of a `study_type`.
STUDY_TYPES = {"cohort": 1.0} | {f"case{joint}control": 0.0 for joint in ("-", "_", " ", "/", "")}


def read_development(
    staged: Staged,
    followup: Table | None,
    models: Mapping[str, Specification],
    rates: Rates | None,
    score: RunScore | None,
    factors: FactorReader,
    coding: Coding,
    family: FamilyTerm | None = None,
) -> pd.DataFrame | None:
    """Return the usable people of --development, or None if the run has no such table.

    A table with the column `case` is case-control data, and any other is a cohort. Nobody may also
    be in the `followup`.
    """
    if staged.development is None:
        return None
    needed = _columns(models, rates)
    notes = factors.notes
    optional = [rates.ancestry] if rates and rates.ancestry else []
    table = coding.read(
        staged.development,
        [*DEVELOPMENT_COLUMNS, *needed, *optional],
        needs_ids=bool(staged.remove or (family and FAMILY in needed)),
        outcomes=("case", *OUTCOME_COLUMNS),
    )
    table, left_out = admit(table, staged.keep, staged.remove, notes, own_cohort=False)
    for reason, count in left_out.items():
        notes.count(SCOPE, "people", f"left out: {reason}", count)
    if followup:
        _refuse_shared_people(table, followup)

    followed = not table.find("case") and table.find("time", "status", "entry_date")
    if followed:
        people = outcomes(table, needed, factors, coding)
        people = with_late_deaths(people, table.name, SCOPE, notes)
        if coding.weights and table.find(coding.weights):
            people[WEIGHT] = read_sampling_weights(table, coding.weights)
    else:
        people = _cases_and_controls(table, needed, factors, coding)
    if table.find("study_type"):
        people["cohort_study"] = table.coded("study_type", STUDY_TYPES, "a study type")
    if score and SCORE in needed and score.covers(table):
        scored = score.of(table, notes)
        people = people.assign(
            **{name: scored[name] for name in scored.keys() & {SCORE, UNSEEN_SD}}
        )
    if family and FAMILY in needed:
        people = people.assign(**family.of(table, notes))
    others = dict.fromkeys([*needed, *filter(table.find, optional)])
    people = people.assign(
        **factors.read(table, [column for column in others if column not in people])
    )
    if followed:
        return eligible(people, {}, [], notes, SCOPE).people
    flow = Flow(people, SCOPE, notes)
    flow.drop_sex_not_at_risk(people["case"] == 1, people["case"].notna())
    return flow.people


def _columns(models: Mapping[str, Specification], rates: Rates | None) -> list[str]:
    """Return the columns needed by the models that take their effects or 1 - PAR from here."""
    columns: list[str] = []
    for model in models.values():
        if isinstance(model, ToFit):
            columns += model.terms + model.adjust
            if model.time_scale == AGE:
                columns.append("age")
        elif isinstance(model, Published) and model.one_minus_par is None:
            columns += [*model.terms, "age"]
        else:
            continue
        if rates and rates.by_sex and model.rates_by_sex:
            columns.append("sex")
    return columns


def _refuse_shared_people(development: Table, followup: Table) -> None:
    ids = Ids.of(development)
    shared = locate(ids, Ids.of(followup), required=False) >= 0
    if shared.any():
        raise InputError(
            f"{shared.sum():,} people are in both {development.name} and {followup.name}, such as "
            f'"{ids.full[shared].iloc[0]}". A model cannot be validated on those it was fitted '
            "on: take them out of one table or, if they are different people, change their IDs."
        )


def _cases_and_controls(
    table: Table, needed: list[str], factors: FactorReader, coding: Coding
) -> pd.DataFrame:
    coding.require(table, "case")
    people = identities(table)
    people["case"] = _cases(table)
    people["age"] = ages(table, coding)
    people["cohort_study"] = 0.0
    if "sex" in needed:
        people["sex"] = factors.sexes(table, coding)
    return people


def _cases(table: Table) -> np.ndarray:
    """Return each row's case status, from 0 and 1, words, or PLINK's 1 and 2."""
    numbers = table.numbers("case", lenient=True)
    if not (numbers == 2).any():
        return table.flags("case")
    table.refuse("case", numbers == 0, "stands beside 1 and 2. Use 0 control, 1 case, NA unknown.")
    return table.coded("case", {"1": 0.0, "2": 1.0, "-9": np.nan}, "a case status")
