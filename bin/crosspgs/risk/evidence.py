"""What a model keeps of its validation, so that a person can be told how far to trust it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from crosspgs.cells import coarse
from crosspgs.risk import ALL, FEWEST_CASES
from crosspgs.risk.models.development import APPARENT
from crosspgs.risk.models.model import Evidence, RiskModel, Validated
from crosspgs.risk.report.withholding import hidden_rows
from crosspgs.risk.study import RiskStudy


def with_evidence(name: str, study: RiskStudy, tables: Mapping[str, pd.DataFrame]) -> RiskModel:
    """Return the study's model `name` with its results overall and by ancestry.

    They show what the report shows. A model that meets its own people keeps its earlier record.
    """
    applied = study.applied[name]
    if applied.label == APPARENT:
        return applied.model
    keys = ["model", "horizon", "group", "level"]
    table = tables["calibration"].assign(withheld=hidden_rows(tables["calibration"]))
    table = table.merge(tables["discrimination"], on=keys)
    table = table[(table["model"] == name) & table["group"].isin([ALL, study.plan.ancestry])]
    evidence = []
    for row in table.to_dict("records"):
        enough = not row["withheld"] and row["cases"] >= FEWEST_CASES
        evidence.append(
            Evidence(
                float(row["horizon"]),
                row["level"],
                None if row["withheld"] else coarse(int(row["n"])),
                None if row["withheld"] else coarse(int(row["cases"])),
                _with_interval(row, "eo") if enough else None,
                _with_interval(row, "auc_within") if enough else None,
            )
        )
    validated = Validated(bool(applied.label), study.plan.ancestry, tuple(evidence))
    return replace(applied.model, validated=validated)


def _with_interval(row: dict, column: str) -> tuple[float, float, float] | None:
    estimate, low, high = (round(row[column + end], 3) for end in ("", "_low", "_high"))
    return (estimate, low, high) if np.isfinite([estimate, low, high]).all() else None
