"""Tells the pipeline which saved models to stage."""

import json
from pathlib import Path

from crosspgs.risk.inputs.models import saved_files


def list_saved_models(models: Path, out: Path) -> None:
    """Write the files that --risk_models names, as JSON."""
    out.write_text(json.dumps(saved_files(models)))
