"""What a user asks for (the specifications), and the model that predicts from hazards."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crosspgs.risk.models.factors import Factor, design
from crosspgs.risk.models.hazards import Rates


@dataclass(frozen=True)
class ToFit:
    terms: tuple[str, ...]
    adjust: tuple[str, ...] = ()
    by_study_type: tuple[str, ...] = ()
    rates_by_sex: bool = True
    categorical: tuple[str, ...] = ()  # columns that are categories even if they hold numbers


@dataclass(frozen=True)
class Given:
    log_rr: dict[str, float]
    one_minus_par: float | None = None  # else from the development cases
    score_mean: float | None = None
    score_sd: float | None = None
    rates_by_sex: bool = True

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name.partition("=")[0] for name in self.log_rr))

    @property
    def categorical(self) -> tuple[str, ...]:
        return tuple(name.partition("=")[0] for name in self.log_rr if "=" in name)


@dataclass(frozen=True)
class Outside:
    columns: dict[float, str]  # by horizon
    categorical: tuple[str, ...] = ()

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(self.columns.values())


@dataclass(frozen=True)
class ParBand:
    sex: str
    ancestry: str
    age_from: float
    one_minus_par: float


@dataclass(frozen=True)
class RiskModel:
    factors: tuple[Factor, ...]
    log_rr: dict[str, float]
    baseline: Rates  # the hazards of a person whose linear predictor is 0
    se: dict[str, float] = field(default_factory=dict)
    one_minus_par: tuple[ParBand, ...] = ()  # for the record: the baseline already has it
    fitted_on: tuple[int, ...] = ()  # a sketch of the people, which holds no ID
    warning: str = ""

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(factor.column for factor in self.factors)

    @property
    def categorical(self) -> tuple[str, ...]:
        named = [factor.column for factor in self.factors if factor.levels]
        return (*named, *filter(None, [self.baseline.ancestry]))

    def project(
        self, people: pd.DataFrame, *spans: float | np.ndarray, offset: float | np.ndarray = 0.0
    ) -> np.ndarray:
        """Return spans x 2 x people: absolute risk, then cumulative disease hazard."""
        age = people["age"].to_numpy(float)
        relative_risk = np.exp(linear_predictor(self.factors, self.log_rr, people) + offset)
        projected = np.full((len(spans), 2, len(people)), np.nan)
        for hazards, rows in self.baseline.split(people):
            for result, span in zip(projected, spans, strict=True):
                years = np.broadcast_to(span, age.shape)[rows]
                result[:, rows] = hazards.project(age[rows], years, relative_risk[rows])
        return projected


Specification = ToFit | Given | Outside | RiskModel


def linear_predictor(
    factors: tuple[Factor, ...], log_rr: dict[str, float], people: pd.DataFrame
) -> np.ndarray:
    terms = design(factors, people)
    return terms.to_numpy(float) @ np.array([log_rr[name] for name in terms])
