"""What the report's section is drawn from. It holds no individual."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from crosspgs.risk import DEATH, WEIGHT
from crosspgs.risk.models.development import INTERNAL, Applied
from crosspgs.risk.models.recalibration import OUT_OF_FOLD
from crosspgs.risk.study import Study


@dataclass(frozen=True)
class View:
    tables: dict[str, pd.DataFrame]
    caveats: list[str]
    internal: list[str]
    recalibrated: list[str]
    deaths: bool
    cross_predicted: bool
    sampled: bool

    @classmethod
    def of(
        cls, study: Study | None, applied: Mapping[str, Applied], tables: dict[str, pd.DataFrame]
    ) -> Self:
        applied = study.applied if study else applied
        caveats = [
            f"{name}: {text}"
            for name, own in applied.items()
            for text in (own.model.warning, own.label)
            if text and text not in (INTERNAL, OUT_OF_FOLD)
        ]
        return cls(
            tables,
            caveats,
            internal=[name for name, own in applied.items() if own.label == INTERNAL],
            recalibrated=[name for name, own in applied.items() if own.label == OUT_OF_FOLD],
            deaths=bool(study and (study.people["status"] == DEATH).any()),
            cross_predicted=bool(study and study.plan.cross_predicted),
            sampled=bool(study and WEIGHT in study.people),
        )

    def draw(self, plots: Path) -> str:
        from crosspgs.risk.report.section import risk_section  # which loads Matplotlib

        return risk_section(self, plots)
