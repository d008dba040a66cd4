"""The parameters of the risk steps, and the plan of validation that they make."""

import math
from dataclasses import dataclass, replace

from crosspgs.errors import InputError
from crosspgs.settings import split_list
from crosspgs.stats.inference import VARIANCE_FACTOR
from crosspgs.tables.header import column_key

MAX_VALUES = 20
RISKS = "risks such as 0.01 for 1%"


@dataclass(frozen=True)
class Plan:
    horizons: tuple[float, ...]
    age_groups: tuple[float, ...]
    subgroups: tuple[str, ...]
    ancestry: str | None
    thresholds: tuple[float, ...]
    cross_predicted: bool = False  # then the people have the score's own `fold`
    score_warning: str = ""  # for every result that rests on the score
    variance_factor: float = VARIANCE_FACTOR  # for a cross-predicted score
    to_ages: tuple[float, ...] = ()
    screening_risks: tuple[float, ...] = ()
    recalibrate: str | None = None
    censoring: str = "cox"
    first_horizon: float = 5  # as the user listed them


@dataclass(frozen=True)
class CodingSettings:
    followup_columns: str | None
    time_unit: str
    age_unit: str
    status_codes: str | None
    sampling_weights: str | None


@dataclass(frozen=True)
class RiskSettings(CodingSettings):
    development_columns: str | None
    rates_columns: str | None
    to_age: str | None
    screening_risk: str | None
    selected_on: list[str]
    recalibrate: str | None
    censoring: str
    saves_model: bool
    trains: bool
    rate_per: float
    risk_score: str | None
    score_mean: list[str]
    score_sd: float | None
    horizon: str
    subgroups: str | None
    age_groups: str
    ancestry: str | None
    risk_threshold: str | None
    par_method: str
    missing_codes: str | None
    folds: int
    seed: int
    validation: str
    weights_names: list[str]  # the names of the scores from --weights
    saved_models: list[str]  # as --risk_models names them, in the order of their staging

    @property
    def plan(self) -> Plan:
        lists = self.horizon, self.age_groups, self.subgroups
        return replace(
            read_plan(*lists, self.ancestry, self.risk_threshold),
            to_ages=_numbers("to_age", self.to_age, 0, 125, "ages"),
            screening_risks=_numbers("screening_risk", self.screening_risk, 0, 1, RISKS),
            recalibrate=self.recalibrate,
            censoring=self.censoring,
            first_horizon=float(split_list(self.horizon)[0]),
        )


def read_plan(
    horizon: str,
    age_groups: str,
    subgroups: str | None,
    ancestry: str | None = None,
    risk_threshold: str | None = None,
) -> Plan:
    groups = [*split_list(subgroups), *filter(None, [ancestry])]
    return Plan(
        horizons=_numbers("horizon", horizon, 0, 100, "years"),
        age_groups=_numbers("age_groups", age_groups, -1, 125, "ages"),
        subgroups=tuple(c for c in groups if column_key(c) not in ("sex", "age", "age_group")),
        ancestry=ancestry,
        thresholds=_numbers("risk_threshold", risk_threshold, 0, 1, RISKS),
    )


def _numbers(name: str, text: str | None, low: float, high: float, what: str) -> tuple[float, ...]:
    if text is None:
        return ()
    try:
        values = sorted(set(map(float, split_list(text))))
    except ValueError:
        values = [math.nan]
    if not (0 < len(values) <= MAX_VALUES and all(low < value < high for value in values)):
        raise InputError(
            f"--{name} takes up to {MAX_VALUES} comma-separated {what}, between {max(low, 0)} and "
            f"{high}; it was given {text!s:.80}."
        )
    return tuple(values)
