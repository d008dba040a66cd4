"""The parameters and files of the risk steps, and the plan of validation that they make."""

import math
from dataclasses import dataclass
from pathlib import Path

from crosspgs.errors import InputError
from crosspgs.settings import split_list
from crosspgs.stats.inference import VARIANCE_FACTOR
from crosspgs.tables.header import column_key

MAX_VALUES = 20  # in a list such as --horizon, since each adds rows to every table
RISKS = "risks such as 0.01 for 1%"


@dataclass(frozen=True)
class RiskPlan:
    """What a run is asked to predict and check: its parameters, as numbers and columns."""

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
    first_horizon: float = 5  # the one that the user listed first, which --screening_risk uses
    screening_age: float | None = None

    @property
    def screens(self) -> bool:
        """Whether people get an age at which to start screening."""
        return bool(self.screening_risks or self.screening_age)


@dataclass(frozen=True)
class CodingSettings:
    """The parameters that say how a table of people names and codes its columns."""

    followup_columns: str | None
    time_unit: str
    age_unit: str
    status_codes: str | None
    sampling_weights: str | None


@dataclass(frozen=True)
class RiskSettings(CodingSettings):
    """The parameters of the steps that build, check and apply risk models."""

    cover_end: str | None
    washout: float | None
    development_columns: str | None
    rates_columns: str | None
    to_age: str | None
    screening_risk: str | None
    screening_age: float | None
    person_reports: bool
    disease: str | None
    selected_on: list[str]
    recalibrate: str | None
    censoring: str
    saves_model: bool
    trains: bool
    rate_per: float
    risk_score: str | None
    endpoint: str | None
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
    min_cell: int
    validation: str
    weights_names: list[str]  # the names of the scores from --weights
    saved_models: list[str]  # as --risk_models names them, in the order of their staging

    @property
    def plan(self) -> RiskPlan:
        """The parameters' lists, parsed and checked."""
        subgroups = split_list(self.subgroups)
        if self.ancestry:
            subgroups = [*subgroups, self.ancestry]
        always_shown = ("sex", "age", "age_group")
        return RiskPlan(
            horizons=_numbers("horizon", self.horizon, 0, 100, "years"),
            age_groups=_numbers("age_groups", self.age_groups, -1, 125, "ages"),
            subgroups=tuple(name for name in subgroups if column_key(name) not in always_shown),
            ancestry=self.ancestry,
            thresholds=_numbers("risk_threshold", self.risk_threshold, 0, 1, RISKS),
            to_ages=_numbers("to_age", self.to_age, 0, 125, "ages"),
            screening_risks=_numbers("screening_risk", self.screening_risk, 0, 1, RISKS),
            recalibrate=self.recalibrate,
            censoring=self.censoring,
            first_horizon=float(split_list(self.horizon)[0]),
            screening_age=self.screening_age,
        )


@dataclass(frozen=True)
class Staged:
    """The files of a risk task. Most are named for the parameter that supplies them."""

    followup: Path | None
    people: Path | None
    saved: list[Path]  # the saved models that --risk_models names
    development: Path | None
    family_history: Path | None
    rates: Path | None
    mortality: Path | None
    model: Path | None
    risk_models: Path | None
    keep: Path | None
    remove: Path | None
    scores: Path | None
    summary: Path | None  # of --weights
    measured: Path | None  # each person's share of each of those scores
    trained: Path | None  # the cohort whose phenotypes trained the scores
    roster: Path | None  # the genotyped people
    diagnoses: Path | None  # of --records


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
