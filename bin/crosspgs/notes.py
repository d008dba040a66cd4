"""What a step tells the user besides its results: who or what it left out, and warnings."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import pandas as pd

FOLLOWUP = "the follow-up table"  # the scope of its counts
# The units of the counts that --min_cell leaves alone.
NOT_PEOPLE = {
    *("variants", "regions", "annotations", "cells", "percent", "external GWAS rows"),
    *("files", "columns", "covariates", "ancestry labels", "scores", "traits", "outcomes"),
    *("codes", "phecodes", "tests"),
}


@dataclass(frozen=True)
class Count:
    """One line of the run's account of who and what was used or left out."""

    scope: str  # "cohort", a trait, a model or a file
    unit: str  # "people", "variants", ...
    what: str  # such as "left out: not in --keep"
    count: int

    @property
    def is_of_people(self) -> bool:
        """Whether it may stand for as many people, as a count of pairs, rows or values does."""
        return self.unit not in NOT_PEOPLE


@dataclass
class Notes:
    """What a step has to tell. Each step saves its notes, and the report gathers them."""

    counts: list[Count] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # for the report's methods paragraph
    first: list[str] = field(default_factory=list)  # the warnings that go before the others
    verdicts: list[str] = field(default_factory=list)  # of the checks that the run passed

    def count(self, scope: str, unit: str, what: str, count: int) -> None:
        """Record a number of people or things, unless it is zero."""
        if count:
            self.counts.append(Count(scope, unit, what, int(count)))

    def warn(self, message: str, first: bool = False) -> None:
        """Record what a reader must know: `first` of all, if it puts the main results in doubt."""
        if message not in self.warnings:
            self.warnings.append(message)
            if first:
                self.first.append(message)

    def in_order(self) -> list[Count]:
        """The counts, by scope and unit, with the cohort's first."""
        return sorted(self.counts, key=lambda row: (row.scope != "cohort", row.scope, row.unit))

    def table(self) -> pd.DataFrame:
        """The counts as a table `scope unit what count`."""
        return pd.DataFrame(self.in_order(), columns=[column.name for column in fields(Count)])

    def save(self, path: Path) -> None:
        """Write the notes as JSON, for `load`."""
        path.write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, paths: Iterable[Path]) -> Self:
        """Gather the notes of several steps: first those that prepare, then the rest by name."""
        notes = cls()
        for path in sorted(paths, key=lambda path: ("prepare" not in path.name, path.name)):
            saved = json.loads(path.read_text())
            notes.counts += [Count(**count) for count in saved["counts"]]
            notes.facts |= saved["facts"]
            for message in saved["warnings"]:
                notes.warn(message, message in saved["first"])
            notes.verdicts += saved["verdicts"]
        notes.warnings.sort(key=lambda message: message not in notes.first)
        return notes
