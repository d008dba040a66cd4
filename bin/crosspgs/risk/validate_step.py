"""Builds the risk models, validates them, and writes risk/, plots/ and the report's section."""

from pathlib import Path

from crosspgs.notes import Notes
from crosspgs.report.sections import ready, save_section
from crosspgs.risk import DEATH
from crosspgs.risk.inputs.load import load_models, load_study
from crosspgs.risk.inputs.saved_model import save_model
from crosspgs.risk.inputs.scores import read_score
from crosspgs.risk.inputs.staged import Staged
from crosspgs.risk.models.model import Given, Outside, RiskModel, ToFit
from crosspgs.risk.report.section import risk_section
from crosspgs.risk.results import predictions, tabulate
from crosspgs.risk.settings import RiskSettings
from crosspgs.risk.study import Study
from crosspgs.tables.names import file_stem
from crosspgs.tables.write import write_tsv


def validate_risk(settings: RiskSettings, staged: Staged, out: Path = Path()) -> None:
    """Turn risk factors into absolute risks and compare them with the follow-up."""
    notes = Notes()
    study = load_study(
        settings, staged, load_models(settings, staged), read_score(settings, staged, notes), notes
    )
    study.require_cases()
    tables = tabulate(study, notes)
    for name, table in tables.items():
        write_tsv(table, out / "risk" / f"{name}.tsv")
    write_tsv(predictions(study), out / "risk" / "predictions.tsv")
    for name, applied in study.applied.items():
        save_model(applied.model, out / "risk" / "models" / f"{file_stem(name)}.json")
        if applied.model.warning:
            notes.warn(f"Risk model '{name}' is {applied.model.warning}.")
    notes.facts["risk"] = _facts(study)
    save_section(out, "risk", ready, risk_section(study, tables, out / "plots"))
    notes.save(out / "risk.notes.json")


def _facts(study: Study) -> dict[str, object]:
    """For the methods paragraph."""
    fitted = "internal" if study.sources.development is None else "developed"
    kinds = {ToFit: fitted, Given: "given", RiskModel: "saved", Outside: "outside"}
    models = [
        {"name": name, "kind": kinds[type(model)], "terms": model.terms}
        for name, model in study.specifications.items()
    ]
    return {
        "people": len(study.people),
        "models": models,
        "rates": study.sources.rates is not None,
        "deaths": bool((study.people["status"] == DEATH).any()),
    }
