"""A phenotype as the user's table gives it, before a kind of trait reads it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crosspgs.notes import Notes
from crosspgs.tables.missing_codes import read_measurements
from crosspgs.tables.spellings import ANSWERS
from crosspgs.tables.table import SAMPLE_ROWS, Table


@dataclass(frozen=True)
class GivenPhenotype:
    """One phenotype's cells, with what is needed to read them."""

    name: str
    table: Table  # the cohort's rows
    columns: list[str]  # several, if there were several visits
    missing_codes: list[str]
    by_person: Callable[..., np.ndarray]  # from columns of numbers to each person's mean
    notes: Notes

    @property
    def place(self) -> str:
        """How a message about it starts."""
        return f"{self.table.name}, column {self.name}"

    @cached_property
    def numbers(self) -> np.ndarray:
        """Columns x rows, with NaN for what is missing. A yes is 1 and a no is 0.

        Other words are refused, so a kind that has words of its own reads `table` instead.
        """
        return np.array([self._read(column) for column in self.columns])

    def _read(self, column: str) -> np.ndarray:
        has_answers = self.table.text(column)[:SAMPLE_ROWS].str.lower().isin(ANSWERS).any()
        if self.table.has_numbers(column) and not has_answers:
            return read_measurements(self.table, column, self.missing_codes, self.notes)
        codes = ANSWERS | {"1": 1.0, "0": 0.0, "-9": np.nan}
        remedy = "Write case/control, yes/no or 1/0, or choose other columns with --traits."
        return self.table.coded(column, codes, "a number or a case status", remedy)
