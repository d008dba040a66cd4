"""Reads the case-control data on which risk models are developed."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from crosspgs.risk.inputs.columns import SEX_NAMES, FactorReader, ages, identities, sexes
from crosspgs.tables.table import Table

DEVELOPMENT_COLUMNS = ("case", "age", *SEX_NAMES, "study_type")
STUDY_TYPES = {"cohort": 1.0} | {f"case{joint}control": 0.0 for joint in ("-", "_", " ", "/", "")}


def parse_development(table: Table, needed: Collection[str], factors: FactorReader) -> pd.DataFrame:
    people = identities(table).assign(case=_cases(table), age=ages(table, "age"), cohort_study=0.0)
    if "sex" in needed:
        people["sex"] = sexes(table)
    if table.find("study_type"):
        people["cohort_study"] = table.coded("study_type", STUDY_TYPES, "a study type")
    others = [column for column in needed if column not in ("age", "sex")]
    return people.assign(**factors.read(table, others))


def _cases(table: Table) -> np.ndarray:
    """From 0 and 1, words, or PLINK's 1 and 2."""
    numbers = table.numbers("case", lenient=True)
    if not (numbers == 2).any():
        return table.flags("case")
    table.refuse("case", numbers == 0, "stands beside 1 and 2. Use 0 control, 1 case, NA unknown.")
    return table.coded("case", {"1": 0.0, "2": 1.0, "-9": np.nan}, "a case status")
