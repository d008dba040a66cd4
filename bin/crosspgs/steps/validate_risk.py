"""Builds the risk models, validates them, and writes risk/, plots/ and the report's section."""

from pathlib import Path

from crosspgs.io.names import file_stem
from crosspgs.io.results import write_tsv
from crosspgs.io.saved_model import save_model
from crosspgs.notes import Notes
from crosspgs.report.risk_section import risk_section
from crosspgs.risk.results import predictions, tabulate
from crosspgs.steps.risk_inputs import load_risk_inputs
from crosspgs.task import Settings


def validate_risk(settings: Settings, inputs: Path, out: Path) -> None:
    """Turn risk factors into absolute risks and compare them with the follow-up."""
    notes = Notes()
    study = load_risk_inputs(settings, inputs, notes, early=False).conduct(notes)
    tables = tabulate(study, notes)
    for name, table in tables.items():
        write_tsv(table, out / "risk" / f"{name}.tsv")
    write_tsv(predictions(study), out / "risk" / "predictions.tsv")
    for name, applied in study.applied.items():
        save_model(applied.model, out / "risk" / "models" / f"{file_stem(name)}.json")
        if applied.model.warning:
            notes.warn(f"Risk model '{name}' is {applied.model.warning}.")
    section = risk_section(study, tables, out / "plots")
    (out / "60_risk.html").write_text(section, encoding="utf-8")
    notes.save(out / "risk.notes.json")
