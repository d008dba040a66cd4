"""Refuses a bad --prevalence at the start of a run, though only its last steps use it."""

from pathlib import Path

from crosspgs.io.cohort import Cohort
from crosspgs.io.prevalence import read_prevalence
from crosspgs.task import Settings


def check_prevalence(settings: Settings, cohort: Path) -> None:
    read_prevalence(settings["prevalence"], Cohort(cohort).layout.binary)
