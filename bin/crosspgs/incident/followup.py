"""Reads --followup for the steps that need its people and dates, but no risk model."""

from dataclasses import dataclass
from pathlib import Path

from crosspgs.notes import Notes
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.inputs.followup import FOLLOWUP_COLUMNS
from crosspgs.risk.inputs.identity import admit
from crosspgs.risk.inputs.linked import Linker
from crosspgs.risk.settings import CodingSettings
from crosspgs.tables.table import Table


@dataclass(frozen=True)
class FollowupSettings(CodingSettings):
    """The follow-up, and who of it may be used."""

    followup: Path | None
    keep: Path | None
    remove: Path | None
    missing_codes: list[str]

    def admitted(self) -> Table:
        """The rows of the follow-up that may be used."""
        assert self.followup
        table = Coding.of(self).read(self.followup, list(FOLLOWUP_COLUMNS), needs_ids=True)
        return admit(table, self.keep, self.remove, Notes())[0]


@dataclass(frozen=True)
class LinkSettings(FollowupSettings):
    """What links the follow-up to the records."""

    cover_end: str | None
    washout: float | None
    assesses_risk: bool

    def links(self, table: Table) -> bool:
        """Whether the follow-up is in dates. One in years can still serve the risk models."""
        has_end = table.find("last_date") or not table.find("time")
        return bool(table.find("entry_date") and has_end) or not self.assesses_risk

    def linker(self, diagnoses: Path, roster: Path | None, notes: Notes) -> Linker:
        """What finds the follow-up's people in the `diagnoses`."""
        return Linker(diagnoses, roster, self.cover_end, self.washout or 0, Coding.of(self), notes)
