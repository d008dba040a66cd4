"""Tells the runner which saved models to find."""

from pathlib import Path

from crosspgs.graph import Step
from crosspgs.graph.plan import Named, Plan
from crosspgs.risk.inputs.models import saved_files


@Step(
    "LIST_SAVED_MODELS",
    "Lists the saved models that --risk_models names, so that they can be staged.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.risk_models,
    jobs=lambda plan: [{"folder": plan.folder_of("risk_models")}],
    names=["saved"],
)
def list_saved_models(risk_models: Path, folder: str) -> Plan:
    """Return the files that --risk_models names. Their names start from `folder`."""
    names = enumerate(saved_files(risk_models))
    return Plan(named=[Named("saved", {"model": [place]}, name, folder) for place, name in names])
