"""What a step tells the user besides its results: who or what it left out, and warnings."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

SMALLEST_SHOWN_COUNT = 5  # smaller counts could identify a person


@dataclass(frozen=True)
class Count:
    scope: str  # "cohort", a trait, a model or a file
    unit: str  # "people", "variants", ...
    what: str  # such as "left out: not in --keep"
    count: int


@dataclass
class Notes:
    counts: list[Count] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # for the report's methods paragraph

    def count(self, scope: str, unit: str, what: str, count: int) -> None:
        """Record a number of people or things, unless it is zero."""
        if count:
            self.counts.append(Count(scope, unit, what, int(count)))

    def warn(self, message: str) -> None:
        """Record something that a reader of the results must know."""
        if message not in self.warnings:
            self.warnings.append(message)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, paths: Iterable[Path]) -> Self:
        """Gather the notes of several steps, in the order given."""
        notes = cls()
        for path in paths:
            saved = json.loads(path.read_text())
            notes.counts += [Count(**count) for count in saved["counts"]]
            notes.facts |= saved["facts"]
            for message in saved["warnings"]:
                notes.warn(message)
        return notes
