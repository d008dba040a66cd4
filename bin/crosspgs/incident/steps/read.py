"""Finds everybody's endpoints in the health records. It needs no genotypes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosspgs import store
from crosspgs.graph import Step
from crosspgs.incident.followup import FollowupSettings
from crosspgs.notes import Notes
from crosspgs.records.cover import COVER
from crosspgs.records.join import RecordsSettings, diagnose
from crosspgs.records.reading import Register
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.inputs.columns import SEX_NAMES, FactorReader, earliest_births
from crosspgs.tables.ids import Ids


@dataclass(frozen=True)
class ReadSettings(RecordsSettings, FollowupSettings):
    """The records, and the follow-up, whose births show which dates cannot be true."""


@Step(
    "READ_RECORDS",
    "Finds who has each endpoint in the health records, and since when.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.records,
    makes={"diagnoses": "diagnoses"},
    labels=["records"],
)
def find_endpoints(settings: ReadSettings, out: Path = Path()) -> None:
    """Write the `Diagnoses`."""
    notes = Notes()
    register = _register(settings) if settings.followup else None
    store.save(out / "diagnoses", diagnose(settings, notes, register))
    notes.save(out / "read_records.notes.json")


def _register(settings: ReadSettings) -> Register:
    table = settings.admitted()
    coding = Coding.of(settings)
    male = np.full(len(table), np.nan)
    if table.find(*SEX_NAMES):
        sexes = FactorReader((), settings.missing_codes, Notes()).sexes(table, coding)
        male = np.where(sexes.isna(), np.nan, sexes == "male")
    blanks = [np.isnat(table.dates(column)) for column in COVER if table.find(column)]
    lacks_cover = np.all(blanks, axis=0) if blanks else np.zeros(len(table), bool)
    return Register(Ids.of(table), earliest_births(table, coding), male, lacks_cover)
