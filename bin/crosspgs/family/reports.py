"""Reads --family_history, which has a row for each person, disease and relative."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables import spellings
from crosspgs.tables.header import column_key, find_header, listing
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.missing_codes import PLINK_CODE, without_listed
from crosspgs.tables.table import Table, read_table

# Each kind of relative has an incidence of its own, so a sister's breast cancer is not a brother's.
RELATIVES = ("mother", "father", "sibling", "sister", "brother", "child", "daughter", "son")
PARENTS = [RELATIVES.index("mother"), RELATIVES.index("father")]
COLUMNS = ("trait", "relative", "status")
DIAGNOSIS_AGE = ("diagnosis_age", "age_at_diagnosis", "onset_age", "age_at_onset")
UNKNOWN = ("unknown", "do not know", "don't know", "prefer not to answer", "?", f"{PLINK_CODE:g}")
STATUSES = {"1": 1.0, "0": 0.0} | spellings.ANSWERS | dict.fromkeys(UNKNOWN, np.nan)
OLDEST = 125  # years
MOST_RELATIVES = 100  # of one person, for one disease


@dataclass(frozen=True)
class FamilyHistory:
    """The table of --family_history, with its cells checked."""

    table: Table
    rows: pd.DataFrame  # `trait relative affected age`; `relative` is a place in RELATIVES

    @classmethod
    def read(cls, path: Path, missing_codes: list[str]) -> "FamilyHistory":
        """Read the file, and refuse what cannot be a report of a relative."""
        header = find_header(path, [*COLUMNS, "age", *DIAGNOSIS_AGE])
        Ids.columns(header)  # refuses a table without IDs
        columns = [header.require(name, option="--family_history") for name in COLUMNS]
        at_diagnosis = header.find(*DIAGNOSIS_AGE)
        ages = list(filter(None, [header.find("age"), at_diagnosis]))
        for column in header.columns:
            if column not in ages and {"age", "onset"} & {*column_key(column).split("_")}:
                raise InputError(
                    f"{header.name}: the column {column} would not be read. Call a relative's age "
                    "now or at death age, and that at diagnosis diagnosis_age, or drop the column."
                )
        table = read_table(header, [*columns, *ages])
        answers = Table(
            header, {name: table.cells[name] for name in [columns[-1], *ages]}, table.lines
        )
        answers = without_listed(answers, missing_codes)

        trait = table.labels("trait")
        table.refuse("trait", trait.isna().to_numpy(), "names no disease. Fill it or drop the row.")
        places = {name: place for place, name in enumerate(RELATIVES)}
        relative = table.coded("relative", places, "a first-degree relative")
        table.refuse("relative", np.isnan(relative), f"is none of: {listing(RELATIVES)}.")
        remedy = "Write 1 for an affected relative, 0 for an unaffected one, and NA if unknown."
        affected = answers.coded("status", STATUSES, "a relative's status", remedy)
        age = _ages(answers, "age")
        if at_diagnosis:
            age = np.where(affected == 1, _ages(answers, at_diagnosis), age)
        rows = {"trait": trait, "relative": relative.astype(np.int8), "affected": affected}
        return cls(table, pd.DataFrame(rows | {"age": age}).astype({"trait": "category"}))

    @property
    def traits(self) -> list[str]:
        """The diseases that the table names."""
        return list(self.rows["trait"].cat.categories)

    def find(self, names: Iterable[str]) -> str | None:
        """The table's spelling of the first of `names` that it has, in any letter case."""
        by_key = {column_key(trait): trait for trait in self.traits}
        return next(filter(None, (by_key.get(column_key(name)) for name in names)), None)

    def of_followup(self, names: Iterable[str], endpoint: str | None) -> str | None:
        """The disease of a follow-up: --endpoint, one of `names`, or else the only one there is."""
        if endpoint:
            return self.find([endpoint, *names])
        is_single = len(set(map(column_key, self.traits))) == 1
        return self.traits[0] if is_single else self.find(names)

    def count_others(self, used: Iterable[str], notes: Notes, scope: str) -> list[str]:
        """Count the rows of the traits that are not among the `used`, and return those traits."""
        keys = set(map(column_key, used))
        others = [trait for trait in self.traits if column_key(trait) not in keys]
        rows = self.rows["trait"].isin(others).sum()
        notes.count(scope, "people", "relatives left out: of another trait", rows)
        return others

    def reports(self, trait: str, people: Ids, notes: Notes, scope: str) -> pd.DataFrame:
        """Return `person relative affected age` for the relatives whose status is known.

        `person` is an index of `people`. The order does not depend on that of the file. What is
        left out is counted under `scope`.
        """
        spellings_of_trait = [name for name in self.traits if column_key(name) == column_key(trait)]
        of_trait = self.rows["trait"].isin(spellings_of_trait).to_numpy()
        table = self.table.take(of_trait)
        person = locate(Ids.of(table), people)
        rows = self.rows[of_trait].drop(columns="trait").assign(person=person)
        _refuse_impossible_families(table.take(person >= 0), rows[person >= 0])

        unmatched = f"relatives left out: their person is not in {people.name}, or was left out"
        notes.count(scope, "people", unmatched, (person < 0).sum())
        rows = rows[person >= 0]
        unknown = rows["affected"].isna()
        notes.count(scope, "people", "relatives left out: no status", unknown.sum())
        rows = rows[~unknown].astype({"affected": bool})
        alike = rows.duplicated().sum()
        notes.count(scope, "people", "relatives with the same row as another: both kept", alike)
        return rows.sort_values(["person", "relative", "affected", "age"], ignore_index=True)


def require_both_statuses(reports: pd.DataFrame, trait: str, file: str) -> None:
    """Refuse reports from which the share of affected relatives cannot be learnt."""
    if reports.empty:
        raise InputError(f"{file}: no relative of this run's people has a status for {trait}.")
    if not reports["affected"].any():
        raise InputError(
            f"{file}: 0 of the {len(reports):,} relatives have {trait}, so the table does not show "
            "how common it is. List the affected relatives with status 1."
        )
    # Each kind has its own incidence. If that were 1, an affected relative would count for nothing.
    for place, affected in reports.groupby("relative")["affected"]:
        if affected.all():
            raise InputError(
                f"{file}: every {RELATIVES[place]} in it has {trait}, so the table does not show "
                "how common it is in such relatives. List the unaffected ones too, with status 0, "
                f"or drop the rows of each {RELATIVES[place]}."
            )


def _ages(table: Table, column: str) -> np.ndarray:
    if not table.find(column):
        return np.full(len(table), np.nan)
    age = table.blank(UNKNOWN, [table.require(column)]).numbers(column)
    problem = "is not an age in years. If it means missing, list it in --missing_codes."
    table.refuse(column, (age < 0) | (age > OLDEST), problem)
    return age


def _refuse_impossible_families(table: Table, rows: pd.DataFrame) -> None:
    """A second mother shows that rows were repeated. Those of siblings could not be told apart."""
    second_parent = rows["relative"].isin(PARENTS) & rows.duplicated(["person", "relative"])
    table.refuse(
        "relative",
        second_parent.to_numpy(),
        "comes twice for this person and trait. Keep one row for each relative: if there were "
        "several visits, use one of them.",
    )
    table.refuse(
        "relative",
        (rows.groupby("person").cumcount() >= MOST_RELATIVES).to_numpy(),
        f"is beyond the limit of {MOST_RELATIVES} relatives for a person and trait.",
    )
