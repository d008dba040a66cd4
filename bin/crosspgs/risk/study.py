"""A validation study: the people, the models, and what each model predicts for each person."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import DEATH, SCORE
from crosspgs.risk.followup import Flow, eligible, reach
from crosspgs.risk.measures.incidence import followed_to
from crosspgs.risk.models.development import Applied, Developer, random_folds
from crosspgs.risk.models.hazards import Hazards, Rates
from crosspgs.risk.models.model import Outside, RiskModel, Specification, ToFit
from crosspgs.stats.inference import VARIANCE_FACTOR


@dataclass(frozen=True)
class Plan:
    horizons: tuple[float, ...] = (5.0,)
    age_groups: tuple[float, ...] = (40.0, 50.0, 60.0)
    subgroups: tuple[str, ...] = ()
    ancestry: str | None = None
    thresholds: tuple[float, ...] = ()
    folds: int = 5
    seed: int = 1
    pooled_par: bool = False
    cross_predicted: bool = False  # then the people have the score's own `fold`
    score_warning: str = ""  # for every result that rests on the score


@dataclass(frozen=True)
class Forecast:
    risk: np.ndarray  # by the horizon; NaN beyond the ages of the rates
    risk_so_far: np.ndarray | None = None  # up to each person's own end of follow-up
    hazard_so_far: np.ndarray | None = None


@dataclass(frozen=True)
class Study:
    plan: Plan
    flow: Flow
    specifications: Mapping[str, Specification]
    applied: dict[str, Applied]  # all but the risks computed elsewhere
    forecasts: dict[float, dict[str, Forecast]]  # by horizon, then model

    @property
    def people(self) -> pd.DataFrame:
        return self.flow.people

    def covered(self, horizon: float) -> np.ndarray:
        """Who has a risk from every model: models are compared on the same people."""
        return np.isfinite(sum(forecast.risk for forecast in self.forecasts[horizon].values()))

    def variance_factor(self, name: str) -> float:
        tied = self.plan.cross_predicted and SCORE in self.specifications[name].terms
        return VARIANCE_FACTOR if tied else 1.0


def followup_columns(
    wanted: Specification, rates: Rates | None, has_development: bool
) -> list[str]:
    """What a model must know of a person in the follow-up table."""
    if isinstance(wanted, Outside):
        return list(wanted.terms)
    if isinstance(wanted, RiskModel):
        return [*wanted.baseline.columns, *wanted.terms]
    columns = ["age", *wanted.terms]
    if rates is not None:
        columns += (rates if wanted.rates_by_sex else rates.without_sex()).columns
    if isinstance(wanted, ToFit) and not has_development:
        columns += wanted.adjust
    return columns


def conduct(
    specifications: Mapping[str, Specification],
    followup: pd.DataFrame,
    development: pd.DataFrame | None,
    rates: Rates | None,
    plan: Plan,
    notes: Notes,
) -> Study:
    needed = []
    for wanted in specifications.values():
        needed += followup_columns(wanted, rates, development is not None)
        if isinstance(wanted, ToFit) and rates is None and wanted.rates_by_sex:
            needed += ["sex"] * ("sex" in followup)
    flow = eligible(followup, needed + ["fold"] * plan.cross_predicted, notes)
    people = flow.people
    for horizon in plan.horizons:
        _check_horizon(people, horizon)

    given_folds = plan.cross_predicted and people["fold"].nunique() > 1
    folds = (
        people["fold"].to_numpy() if given_folds else random_folds(people, plan.folds, plan.seed)
    )
    developer = Developer(people, development, rates, folds, plan.pooled_par, notes)
    applied = {}
    forecasts: dict[float, dict[str, Forecast]] = {horizon: {} for horizon in plan.horizons}
    for name, wanted in specifications.items():
        if not isinstance(wanted, Outside):
            applied[name] = _qualified(developer.build(name, wanted), wanted, plan)
            _check_ancestries(name, applied[name].model.baseline, people, notes)
            _check_deaths(applied[name].model.baseline, people, notes)
        for horizon, by_model in forecasts.items():
            if isinstance(wanted, Outside):
                by_model[name] = Forecast(people[wanted.columns[horizon]].to_numpy())
            else:
                by_model[name] = _forecast(name, applied[name], people, horizon)
    return Study(plan, flow, specifications, applied, forecasts)


def _qualified(applied: Applied, wanted: Specification, plan: Plan) -> Applied:
    """Let a model carry what is known against its score, into its saved file too."""
    model = applied.model
    if SCORE not in model.terms:
        return applied
    if plan.cross_predicted and isinstance(wanted, ToFit):
        model = replace(model, se=model.se | {SCORE: model.se[SCORE] * VARIANCE_FACTOR**0.5})
    return replace(applied, model=replace(model, warning=plan.score_warning or model.warning))


def _forecast(name: str, applied: Applied, people: pd.DataFrame, horizon: float) -> Forecast:
    values = np.empty((2, 2, len(people)))
    so_far = np.minimum(reach(people, horizon), horizon)
    for model, rows in applied.parts:
        values[:, :, rows] = model.project(people.iloc[rows], horizon, so_far[rows])
    if np.isnan(values[0, 0]).mean() > 0.5:
        edges = np.concatenate([h.edges for h in applied.model.baseline.strata.values()])
        raise InputError(
            f"Model '{name}': its rates cover ages {edges.min():g} to {edges.max():g}, but most "
            f"people are outside them at entry or {horizon:g} years later (ages at entry are "
            f"{people['age'].min():.0f} to {people['age'].max():.0f}). Give rates for more ages, "
            "or a shorter --horizon."
        )
    return Forecast(values[0, 0], *values[1])


def _check_horizon(people: pd.DataFrame, horizon: float) -> None:
    if not followed_to(reach(people, horizon), people["status"].to_numpy(), horizon):
        raise InputError(
            f"--horizon {horizon:g} is beyond the follow-up, the longest of which is "
            f"{people['time'].max():.3g} years. Choose a shorter horizon."
        )


def _check_ancestries(name: str, rates: Rates, people: pd.DataFrame, notes: Notes) -> None:
    unlisted = rates.unlisted(people)
    if not unlisted:
        return
    problem = (
        f"The rates have rows for {rates.ancestry} {', '.join(rates.ancestries)}, but none for "
        f"{', '.join(sorted(unlisted))} in the follow-up table"
    )
    if unlisted.total() == len(people):
        raise InputError(
            f"{problem}, so nobody's label matches. Use the same labels in both, or keep only the "
            "rates' rows for 'all'."
        )
    for label, count in unlisted.items():
        notes.count(name, "people", f"take the rates for 'all': {rates.ancestry} {label}", count)
    notes.warn(f"{problem}, who take the rows for 'all'. Check that no label is spelt two ways.")


def _check_deaths(rates: Rates, people: pd.DataFrame, notes: Notes) -> None:
    """Healthy volunteers die at half the population's rate; a tenth is a fault in the input."""
    expected = observed = 0.0
    age, time, status = (people[column].to_numpy() for column in ("age", "time", "status"))
    for hazards, rows in rates.split(people):
        deaths = Hazards(hazards.edges, hazards.mortality, hazards.mortality)
        cumulative = deaths.project(age[rows], time[rows], np.ones(len(rows)))[1]
        expected += np.nansum(cumulative)
        observed += np.count_nonzero((status[rows] == DEATH) & np.isfinite(cumulative))
    if max(expected, observed) > 30 and not expected / 10 < observed < expected * 10:
        notes.warn(
            "Deaths in the follow-up table differ more than tenfold from what the mortality rates "
            "imply. Check the rates' units, and that other-cause deaths have status 2: counted as "
            "censored, they inflate the observed risks."
        )
