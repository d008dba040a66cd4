"""Refuses a bad --prevalence at the start of a run, though only its last steps use it."""

from pathlib import Path

from crosspgs.cohort.cohort import Cohort
from crosspgs.task import Settings
from crosspgs.traits.prevalence import read_prevalence


def check_prevalence(settings: Settings, cohort: Path) -> None:
    read_prevalence(settings["prevalence"], Cohort(cohort).layout.binary)
