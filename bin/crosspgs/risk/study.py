"""A validation study: the people, the models, and what each model predicts for each person."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import DEATH, DISEASE, SCORE
from crosspgs.risk.followup import Flow, eligible, reach
from crosspgs.risk.measures.censoring import followed_to
from crosspgs.risk.models.development import Applied, Developer, Sources
from crosspgs.risk.models.hazards import Hazards, Rates
from crosspgs.risk.models.model import Given, Outside, RiskModel, Specification, ToFit
from crosspgs.risk.settings import Plan
from crosspgs.stats.inference import VARIANCE_FACTOR

FEWEST_DEATHS = 10  # expected, for their absence to mean that they were not recorded


@dataclass(frozen=True)
class Forecast:
    risk: np.ndarray  # by the horizon; NaN beyond the ages of the rates
    checked: np.ndarray  # the same, but without competing death if the follow-up records none
    risk_so_far: np.ndarray | None = None  # up to each person's own end of follow-up
    hazard_so_far: np.ndarray | None = None


@dataclass(frozen=True)
class Study:
    plan: Plan
    sources: Sources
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

    def require_cases(self) -> None:
        horizon = min(self.plan.horizons)
        people = self.people[self.covered(horizon)]
        if not ((people["status"] == DISEASE) & (people["time"] <= horizon)).any():
            raise InputError(
                f"Nobody in the follow-up table fell ill within {horizon:g} years, so there is "
                "nothing to check the risks against. A case has status 1, or a diagnosis_date "
                "after entry. If the table is right, choose a longer --horizon."
            )

    def variance_factor(self, name: str) -> float:
        tied = self.plan.cross_predicted and SCORE in self.specifications[name].terms
        return VARIANCE_FACTOR if tied else 1.0


def followup_columns(
    models: Mapping[str, Specification], rates: Rates | None, has_development: bool
) -> list[str]:
    """What the models must know of a person in the follow-up table."""
    columns: list[str] = []
    for wanted in models.values():
        if isinstance(wanted, RiskModel):
            columns += wanted.baseline.columns
        elif not isinstance(wanted, Outside):
            columns += ["age"]
        columns += wanted.terms
        if rates is not None and isinstance(wanted, ToFit | Given):
            columns += (rates if wanted.rates_by_sex else rates.without_sex()).columns
        if isinstance(wanted, ToFit) and not has_development:
            columns += wanted.adjust
    return list(dict.fromkeys(columns))


def conduct(
    specifications: Mapping[str, Specification],
    followup: pd.DataFrame,
    left_out: dict[str, int],
    sources: Sources,
    plan: Plan,
    notes: Notes,
) -> Study:
    """`left_out` counts those who were in the follow-up table, but may not be used."""
    needed = followup_columns(specifications, sources.rates, sources.development is not None)
    for wanted in specifications.values():
        if isinstance(wanted, ToFit) and sources.rates is None and wanted.rates_by_sex:
            needed += ["sex"] * ("sex" in followup)
    flow = eligible(followup, left_out, needed + ["fold"] * plan.cross_predicted, notes)
    people = flow.people
    for horizon in plan.horizons:
        _check_horizon(people, horizon)

    developer = Developer(people, sources, notes)
    applied = {}
    forecasts: dict[float, dict[str, Forecast]] = {horizon: {} for horizon in plan.horizons}
    for name, wanted in specifications.items():
        if not isinstance(wanted, Outside):
            applied[name] = _qualified(developer.build(name, wanted), wanted, plan)
            _check_ancestries(name, applied[name].model.baseline, people, notes)
            net = _deaths_unrecorded(name, applied[name].model.baseline, people, notes)
        for horizon, by_model in forecasts.items():
            if isinstance(wanted, Outside):
                risk = people[wanted.columns[horizon]].to_numpy()
                by_model[name] = Forecast(risk, risk)
            else:
                by_model[name] = _forecast(name, applied[name], people, horizon, net)
    return Study(plan, sources, flow, specifications, applied, forecasts)


def _qualified(applied: Applied, wanted: Specification, plan: Plan) -> Applied:
    """Let a model carry what is known against its score, into its saved file too."""
    model = applied.model
    if SCORE not in model.terms:
        return applied
    if plan.cross_predicted and isinstance(wanted, ToFit):
        model = replace(model, se=model.se | {SCORE: model.se[SCORE] * VARIANCE_FACTOR**0.5})
    return replace(applied, model=replace(model, warning=plan.score_warning or model.warning))


def _forecast(
    name: str, applied: Applied, people: pd.DataFrame, horizon: float, net: bool
) -> Forecast:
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
    risk, hazard = values[0]
    checked = -np.expm1(-hazard) if net else risk
    return Forecast(risk, checked.round(12), *values[1])  # rounding error must not break ties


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


def _deaths_unrecorded(name: str, rates: Rates, people: pd.DataFrame, notes: Notes) -> bool:
    """Healthy volunteers die at half the population's rate; a tenth is a fault in the input."""
    expected = observed = 0.0
    age, time, status = (people[column].to_numpy() for column in ("age", "time", "status"))
    for hazards, rows in rates.split(people):
        deaths = Hazards(hazards.edges, hazards.mortality, hazards.mortality)
        cumulative = deaths.project(age[rows], time[rows], np.ones(len(rows)))[1]
        expected += np.nansum(cumulative)
        observed += np.count_nonzero((status[rows] == DEATH) & np.isfinite(cumulative))
    if expected > FEWEST_DEATHS and not (status == DEATH).any():
        notes.warn(
            f"The follow-up table records no deaths, so model '{name}' was checked by its risks "
            "without competing death. predictions.tsv and the curves by age allow for death."
        )
        return True
    if max(expected, observed) > 30 and not expected / 10 < observed < expected * 10:
        notes.warn(
            "Deaths in the follow-up table differ more than tenfold from what the mortality rates "
            "imply. Check the rates' units, and that other-cause deaths have status 2: counted as "
            "censored, they inflate the observed risks."
        )
    return False
