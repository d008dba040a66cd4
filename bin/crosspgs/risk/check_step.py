"""Finds faults in the risk inputs before the genotype work that makes their score."""

from pathlib import Path

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk.inputs.load import load_risk_inputs
from crosspgs.tables.header import column_key, listing
from crosspgs.tables.names import DERIVED
from crosspgs.task import Settings


def check_risk(settings: Settings, inputs: Path, cohort: Path) -> None:
    """Read every input, and build every model without its score."""
    if cohort.exists():
        traits = Cohort(cohort).layout.traits
        _check_score_name(settings["risk_score"], traits, settings["weights_names"])
    notes = Notes()  # the validation itself reports them
    load_risk_inputs(settings, inputs, notes, early=True).conduct(notes)


def _check_score_name(name: str, traits: list[str], weights: list[str]) -> None:
    derived = DERIVED.fullmatch(name.lower())
    if derived and column_key(derived[1]) in map(column_key, traits):
        return
    if column_key(name) not in map(column_key, traits + weights):
        made = listing(traits + weights)
        raise InputError(f'--risk_score: this run makes no score "{name}". It makes {made}.')
