"""Builds the risk models, validates them, and writes risk/, plots/ and the report's section."""

from pathlib import Path

from crosspgs.notes import Notes
from crosspgs.risk.inputs.load import RiskInputs, load_risk_inputs
from crosspgs.risk.inputs.saved_model import save_model
from crosspgs.risk.models.development import INTERNAL
from crosspgs.risk.models.model import Given, Outside, RiskModel, ToFit
from crosspgs.risk.report.section import risk_section
from crosspgs.risk.results import predictions, tabulate
from crosspgs.risk.study import Study
from crosspgs.tables.names import file_stem
from crosspgs.tables.write import write_tsv
from crosspgs.task import Settings


def validate_risk(settings: Settings, inputs: Path, out: Path) -> None:
    """Turn risk factors into absolute risks and compare them with the follow-up."""
    notes = Notes()
    loaded = load_risk_inputs(settings, inputs, notes, early=False)
    study = loaded.conduct(notes)
    tables = tabulate(study, notes)
    for name, table in tables.items():
        write_tsv(table, out / "risk" / f"{name}.tsv")
    write_tsv(predictions(study), out / "risk" / "predictions.tsv")
    for name, applied in study.applied.items():
        save_model(applied.model, out / "risk" / "models" / f"{file_stem(name)}.json")
        if applied.model.warning:
            notes.warn(f"Risk model '{name}' is {applied.model.warning}.")
    notes.facts["risk"] = _facts(loaded, study)
    if loaded.rates is None and any(own.label == INTERNAL for own in study.applied.values()):
        notes.warn(
            "Without --rates, baseline hazards come from this cohort's own events by age, so "
            "risks jump from one age to the next by chance. Give --rates before using the models."
        )
    section = risk_section(study, tables, out / "plots")
    (out / "60_risk.html").write_text(section, encoding="utf-8")
    notes.save(out / "risk.notes.json")


def _facts(loaded: RiskInputs, study: Study) -> dict[str, object]:
    """For the methods paragraph."""
    fitted = "internal" if loaded.development is None else "developed"
    kinds = {ToFit: fitted, Given: "given", RiskModel: "saved", Outside: "outside"}
    models = [
        {"name": name, "kind": kinds[type(model)], "terms": model.terms}
        for name, model in study.specifications.items()
    ]
    return {"people": len(study.people), "models": models, "rates": loaded.rates is not None}
