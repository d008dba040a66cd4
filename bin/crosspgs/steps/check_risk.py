"""Finds faults in the risk inputs before the genotype work that makes their score."""

from pathlib import Path

from crosspgs.notes import Notes
from crosspgs.steps.risk_inputs import load_risk_inputs
from crosspgs.task import Settings


def check_risk(settings: Settings, inputs: Path) -> None:
    """Read every input, and build every model without its score."""
    notes = Notes()  # the validation itself reports them
    load_risk_inputs(settings, inputs, notes, early=True).conduct(notes)
