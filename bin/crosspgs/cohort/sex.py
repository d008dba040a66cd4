"""Holds the sex that a table states against the sex in the genotypes' own list of people."""

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.tables.header import bare_key
from crosspgs.tables.spellings import PLINK_MALE
from crosspgs.tables.table import Table

# The last five are UK Biobank's field 31.
SEX_COLUMNS = ["sex", "gender", "male", "female", "is_male", "is_female", "genetic_sex"]
SEX_COLUMNS += ["31-0.0", "f.31.0.0", "p31", "participant.p31", "sex_f31_0_0"]
MOST_CONTRADICTED = 0.05  # more than a few swapped samples: the coding or the IDs are wrong


def is_sex(column: str) -> bool:
    """Whether a column's name says that it holds sex."""
    return bare_key(column) in map(bare_key, SEX_COLUMNS)


def stated_sex(table: Table, column: str, recorded_male: np.ndarray) -> np.ndarray:
    """Return 1 for each row that says male, 0 for female and NaN for anything else.

    `recorded_male` has the same of each row's person in the genotypes. It settles what 1 means
    in a column of 0 and 1, which studies use both ways round.
    """
    labels = table.labels(column).str.lower()
    flags = labels.map({"1": 1.0, "0": 0.0, "true": 1.0, "false": 0.0}).to_numpy(float)
    if (labels == "2").sum() > (labels == "0").sum() or np.isnan(flags).all():
        return labels.map(PLINK_MALE).to_numpy(float)
    one_is_male = (flags == recorded_male).sum() >= (1 - flags == recorded_male).sum()
    return flags if one_is_male else 1 - flags


def recorded_sex(people: pd.DataFrame) -> np.ndarray:
    """Return 1 for each of a cohort's people who is `male`, 0 if `female` and else NaN."""
    return np.select([people["male"], people["female"]], [1.0, 0.0], np.nan)


def contradicted(
    stated: np.ndarray, recorded: np.ndarray, ids: pd.Series, place: str
) -> np.ndarray:
    """Mask the people of `ids` whose `stated` sex is not that `recorded` in the genotypes.

    Both are 1 for male, 0 for female or NaN. A few differences are swapped samples or slips. More
    stop the run, with a message that starts with `place`.
    """
    compared = ~np.isnan(stated) & ~np.isnan(recorded)
    differs = compared & (stated != recorded)
    if differs.sum() > MOST_CONTRADICTED * compared.sum():
        unknown = (~np.isnan(stated) & ~compared).sum()
        rest = f" The genotypes show no sex for {unknown:,} more." if unknown else ""
        here, there = ("female", "male") if recorded[differs][0] else ("male", "female")
        raise InputError(
            f"{place}: {differs.sum():,} of {compared.sum():,} people have another sex in the "
            f'genotypes, such as "{ids[differs].iloc[0]}", who is read as {here} here and as '
            f"{there} there.{rest} Correct the file that is wrong, check that the IDs mean the "
            "same people, or leave these people out with --remove."
        )
    return differs
