"""Risk models as a notebook gives them, and their calibration in one call."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from crosspgs.api import predict_risk
from crosspgs.errors import InputError


def expected_observed(
    followup: pd.DataFrame,
    *,
    model: str | Path | None = None,
    risk_column: str | None = None,
    horizon: float = 5,
    subgroups: Sequence[str] = (),
    age_groups: Sequence[float] = (40, 50, 60),
) -> pd.DataFrame:
    """Return E/O overall and by subgroup: the table `calibration` of `predict_risk`.

    `followup` has the columns of --followup; IID may be left out. Give either `model`, the path of
    a saved model, or `risk_column`, a column of risks by `horizon` years. People who are left out
    are counted in a Python warning, and bad input raises `InputError`.
    """
    if (model is None) == (risk_column is None):
        raise TypeError("Give either model or risk_column.")
    results = predict_risk(
        followup=followup,
        risk_models=model or {risk_column: {"risk_column": risk_column}},
        horizon=horizon,
        subgroups=subgroups if len(subgroups) else None,
        age_groups=age_groups,
        progress=False,
    )
    for row in results.counts.to_dict("records"):
        if row["what"].startswith(("left out", "lack")):
            warnings.warn(f"{row['count']:,} {row['unit']} {row['what']}", stacklevel=2)
    return results.calibration


def write_models(models: Mapping[str, Any], folder: Path) -> Path:
    """As --risk_models. Their files are named from the working folder."""

    def plain(value: Any, key: object = None) -> Any:
        if isinstance(value, Mapping):
            return {plain(name): plain(item, name) for name, item in value.items()}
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
