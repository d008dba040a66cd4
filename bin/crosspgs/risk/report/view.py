"""What the report's sections on risk are drawn from. It holds no individual."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from crosspgs.risk import DEATH, WEIGHT
from crosspgs.risk.models.development import INTERNAL, Applied
from crosspgs.risk.models.model import Validated
from crosspgs.risk.models.recalibration import OUT_OF_FOLD
from crosspgs.risk.settings import RiskSettings
from crosspgs.risk.study import RiskStudy


@dataclass(frozen=True)
class View:
    """The summary tables of risk/, and what a reader must know to interpret them."""

    tables: dict[str, pd.DataFrame]  # by the name of their file
    caveats: list[str]
    internal: list[str]  # the models that were fitted on the other folds
    recalibrated: list[str]  # those that were recalibrated on the other folds
    ancestry: str | None  # the subgroup that is the people's ancestry
    deaths: bool  # whether anybody died of another cause
    cross_predicted: bool  # whether the score is
    sampled: bool  # whether the follow-up has sampling weights
    validated: dict[str, Validated | None]  # each model's record of its last validation
    screening_age: float | None
    has_pages: bool  # whether each person gets one

    @classmethod
    def of(
        cls,
        study: RiskStudy | None,
        applied: Mapping[str, Applied],
        tables: dict[str, pd.DataFrame],
        settings: RiskSettings,
    ) -> Self:
        """Describe the models of the `study`, or the `applied` ones if there is no follow-up."""
        applied = study.applied if study else applied
        caveats = [
            f"{name}: {text}"
            for name, fitted in applied.items()
            for text in (fitted.model.warning, fitted.label)
            if text and text not in (INTERNAL, OUT_OF_FOLD)
        ]
        return cls(
            tables,
            caveats,
            internal=[name for name in applied if applied[name].label == INTERNAL],
            recalibrated=[name for name in applied if applied[name].label == OUT_OF_FOLD],
            ancestry=study.plan.ancestry if study else None,
            deaths=bool(study and (study.people["status"] == DEATH).any()),
            cross_predicted=bool(study and study.plan.cross_predicted),
            sampled=bool(study and WEIGHT in study.people),
            validated={name: fitted.model.validated for name, fitted in applied.items()},
            screening_age=settings.screening_age,
            has_pages=settings.person_reports,
        )

    def draw(self, plots: Path) -> dict[str, str]:
        """Return the HTML of the sections by name, and save their figures in `plots`."""
        from crosspgs.risk.report.section import risk_sections  # which loads Matplotlib

        return risk_sections(self, plots)
