"""What a notebook's risk run needs that the pipeline's gets from its files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from crosspgs.errors import InputError
from crosspgs.risk.inputs.models import saved_files


def write_models(models: Mapping[str, Any], folder: Path) -> Path:
    """As --risk_models. Their files are named from the working folder."""

    def plain(value: Any, key: object = None) -> Any:
        if isinstance(value, Mapping):
            return {plain(name): plain(own, name) for name, own in value.items()}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        if key == "file":
            return str(Path(value).expanduser().absolute())
        return value.tolist() if hasattr(value, "tolist") else value

    try:
        text = yaml.safe_dump(plain(models), sort_keys=False)
    except yaml.YAMLError as error:
        raise InputError(f"risk_models holds more than names, numbers and lists: {error}") from None
    (folder / "risk_models.yaml").write_text(text, encoding="utf-8")
    return folder / "risk_models.yaml"


def find_saved(models: list[Path]) -> dict[str, Path]:
    """The saved models that a YAML file names, where they exist."""
    found = {
        name: own.parent / Path(name).expanduser() for own in models for name in saved_files(own)
    }
    return {name: path for name, path in found.items() if path.is_file()}
