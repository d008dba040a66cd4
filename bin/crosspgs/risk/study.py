"""A validation study: the people, the models, and what each model predicts for each person."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import DEATH, DISEASE, SCORE
from crosspgs.risk.followup import Flow, eligible, reach
from crosspgs.risk.measures.censoring import followed_to
from crosspgs.risk.models.development import INTERNAL, Applied, Developer, Sources
from crosspgs.risk.models.distribution import FEWEST_PEOPLE
from crosspgs.risk.models.hazards import Hazards, Rates
from crosspgs.risk.models.model import AGE, Given, Outside, RiskModel, Specification, ToFit
from crosspgs.risk.models.recalibration import recalibrate
from crosspgs.risk.models.smoothing import FEWEST_CASES
from crosspgs.risk.sampling import weights_or_ones
from crosspgs.risk.settings import Plan

RECALIBRATED = "_recalibrated"
MANY_LACKING = 0.2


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
        return self.plan.variance_factor if tied else 1.0


def followup_columns(
    models: Mapping[str, Specification], rates: Rates | None, has_development: bool
) -> list[str]:
    """What the models must know of a person in the follow-up table."""
    columns: list[str] = []
    for wanted in models.values():
        if isinstance(wanted, RiskModel):
            columns += wanted.baseline_columns
        elif isinstance(wanted, Given) or (isinstance(wanted, ToFit) and wanted.time_scale == AGE):
            columns += ["age"]
        columns += wanted.terms
        if rates is not None and isinstance(wanted, ToFit | Given):
            columns += (rates if wanted.rates_by_sex else rates.without_sex()).columns
        if isinstance(wanted, ToFit) and not has_development:
            columns += wanted.adjust
    return list(dict.fromkeys(columns))


def indispensable(
    columns: Iterable[str], rates: Rates | None, models: Mapping[str, Specification]
) -> list[str]:
    """Those that pick a person's hazards or are their risk. Others can be averaged over."""
    essential = {"age", "sex", *(rates.columns if rates else [])}
    for model in models.values():
        if isinstance(model, RiskModel):
            essential.update(model.baseline.columns)
        elif isinstance(model, Outside):
            essential.update(model.terms)
    return [column for column in columns if column in essential]


def build_models(
    specifications: Mapping[str, Specification], developer: Developer, plan: Plan
) -> dict[str, Applied]:
    """All but the risks computed elsewhere, each followed by its recalibrated form."""
    built = {}
    for name, wanted in specifications.items():
        if isinstance(wanted, Outside):
            continue
        applied = _qualified(developer.build(name, wanted), wanted, plan)
        if not isinstance(wanted, RiskModel):
            applied = _for_the_sex_studied(applied, developer)
        built[name] = applied
        _check_strata(name, applied.model.baseline, developer)
        _refuse_lifetime_net_risk(name, applied.model, developer.sources, plan)
        if plan.recalibrate and applied.label != INTERNAL:
            if name + RECALIBRATED in specifications:
                raise InputError(
                    f"--recalibrate would make a second '{name}{RECALIBRATED}'. Rename that model, "
                    "or give just one of the two with --risk_models."
                )
            rates = developer.sources.rates if isinstance(wanted, RiskModel) else None
            slope = plan.recalibrate == "slope"
            years = max(plan.horizons)
            moved = recalibrate(name, applied.model, developer, slope, rates, years)
            _check_strata(name, moved.model.baseline, developer)
            built[name + RECALIBRATED] = replace(moved, label=applied.label or moved.label)
    if plan.recalibrate and built.keys() <= specifications.keys():
        raise InputError(
            "--recalibrate has no model to work on. A model that is fitted on --followup is "
            "calibrated to it already, and a risk_column has no hazards to move."
        )
    return built


def _for_the_sex_studied(applied: Applied, developer: Developer) -> Applied:
    """Hazards that were fitted or validated in one sex alone are not the other's."""
    tables = [developer.sources.development, developer.people if developer.followed else None]
    with_sex = [table for table in tables if table is not None and "sex" in table]
    sexes = {sex for table in with_sex for sex in table["sex"].dropna().unique()}
    if len(sexes) != 1:
        return applied
    baseline = applied.model.baseline.only_for(sexes.pop())
    return replace(applied, model=replace(applied.model, baseline=baseline))


def _check_strata(name: str, rates: Rates, developer: Developer) -> None:
    """One of --people may lack rates for their sex, but nobody in a follow-up may."""
    people = developer.people
    if not developer.followed:
        people = people[rates.serves_sex(people)]
    check_ancestries(name, rates, people, developer.notes)


def _refuse_lifetime_net_risk(name: str, model: RiskModel, sources: Sources, plan: Plan) -> None:
    if plan.to_ages and model.ignores_death and not (sources.rates or sources.denies_other_deaths):
        raise InputError(
            f"Model '{name}' was fitted on a cohort with no other deaths, so its risks --to_age "
            "would be too high. Fit it with those deaths as status 2, or with --rates. If nothing "
            "competes, as when the outcome is death itself, say so with --followup_columns death="
        )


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
            needed += ["sex"] * ("sex" in followup and wanted.time_scale == AGE)
    if sources.rates and plan.recalibrate:
        needed += sources.rates.columns
    # A score is validated in those who have one.
    required = indispensable(needed, sources.rates, specifications) + [SCORE] * (SCORE in needed)
    flow = eligible(followup, left_out, required + ["fold"] * plan.cross_predicted, notes)
    if flow.people[list(dict.fromkeys(needed))].notna().all(axis=1).sum() < 2 * FEWEST_PEOPLE:
        flow.require(needed)
    people = flow.people
    for horizon in plan.horizons:
        _check_horizon(people, horizon)

    applied = build_models(specifications, Developer(people, sources, notes), plan)
    note_lacking(people, applied, flow.scope, notes)
    specifications = {
        version: wanted if version == name else applied[version].model
        for name, wanted in specifications.items()
        for version in (name, name + RECALIBRATED)
        if version == name or version in applied
    }
    forecasts: dict[float, dict[str, Forecast]] = {horizon: {} for horizon in plan.horizons}
    for name, wanted in specifications.items():
        net = name in applied and _deaths_unrecorded(name, applied[name].model, people, notes)
        for horizon, by_model in forecasts.items():
            if isinstance(wanted, Outside):
                risk = people[wanted.columns[horizon]].to_numpy()
                by_model[name] = Forecast(risk, risk)
            else:
                by_model[name] = _forecast(name, applied[name], people, horizon, net)
    return Study(plan, sources, flow, specifications, applied, forecasts)


def note_lacking(
    people: pd.DataFrame, applied: Mapping[str, Applied], scope: str, notes: Notes
) -> None:
    for term in dict.fromkeys(term for one in applied.values() for term in one.model.terms):
        lacks = people[term].isna()
        notes.count(scope, "people", f"lack {term}: risk averaged over its values", lacks.sum())
        if lacks.mean() > MANY_LACKING:
            notes.warn(
                f"Over {MANY_LACKING:.0%} of {scope} lack {term}, so their risks are averaged over "
                "its distribution. The column `imputed` of risk/predictions.tsv marks them."
            )


def _qualified(applied: Applied, wanted: Specification, plan: Plan) -> Applied:
    """Let a model carry what is known against its score, into its saved file too."""
    model = applied.model
    if SCORE not in model.terms:
        return applied
    if plan.cross_predicted and isinstance(wanted, ToFit):
        of_score = [term for term in model.se if SCORE in re.split(" x | at ", term)]
        wider = {term: model.se[term] * plan.variance_factor**0.5 for term in of_score}
        model = replace(model, se=model.se | wider)
    return replace(applied, model=replace(model, warning=plan.score_warning or model.warning))


def _forecast(
    name: str, applied: Applied, people: pd.DataFrame, horizon: float, net: bool
) -> Forecast:
    values = np.empty((2, 2, len(people)))
    so_far = np.minimum(reach(people, horizon), horizon)
    for model, rows in applied.parts:
        values[:, :, rows] = model.project(people.iloc[rows], horizon, so_far[rows])
    if np.isnan(values[0, 0]).mean() > 0.5:
        refuse_uncovered(name, applied.model, people, horizon)
    risk, hazard = values[0]
    checked = -np.expm1(-hazard) if net else risk
    return Forecast(risk, checked.round(12), *values[1])  # rounding error must not break ties


def refuse_uncovered(name: str, model: RiskModel, people: pd.DataFrame, horizon: float) -> NoReturn:
    edges = np.concatenate([hazards.edges for hazards in model.baseline.strata.values()])
    if model.time_scale != AGE:
        raise InputError(
            f"Model '{name}' was fitted on {edges.max():.3g} years of follow-up, so it has no "
            f"risks for {horizon:g}. Choose a shorter --horizon."
        )
    raise InputError(
        f"Model '{name}': its rates cover ages {edges.min():g} to {edges.max():g}, but most "
        f"people are outside them at entry or {horizon:g} years later (ages at entry are "
        f"{people['age'].min():.0f} to {people['age'].max():.0f}). Give rates for more ages, "
        "or a shorter --horizon."
    )


def _check_horizon(people: pd.DataFrame, horizon: float) -> None:
    if not followed_to(reach(people, horizon), people["status"].to_numpy(), horizon):
        raise InputError(
            f"--horizon {horizon:g} is beyond the follow-up, the longest of which is "
            f"{people['time'].max():.3g} years. Choose a shorter horizon, or check --time_unit."
        )


def check_ancestries(name: str, rates: Rates, people: pd.DataFrame, notes: Notes) -> None:
    unlisted = rates.unlisted(people)
    if not unlisted:
        return
    problem = (
        f"The rates have rows for {rates.ancestry} {', '.join(rates.ancestries)}, but none for "
        f"{', '.join(sorted(unlisted))} among the people"
    )
    if unlisted.total() == len(people):
        raise InputError(
            f"{problem}, so nobody's label matches. Use the same labels in both, or keep only the "
            "rates' rows for 'all'."
        )
    for label, count in unlisted.items():
        notes.count(name, "people", f"take the rates for 'all': {rates.ancestry} {label}", count)
    notes.warn(f"{problem}, who take the rows for 'all'. Check that no label is spelt two ways.")


def _deaths_unrecorded(name: str, model: RiskModel, people: pd.DataFrame, notes: Notes) -> bool:
    """Healthy volunteers die at half the population's rate; a tenth is a fault in the input."""
    expected = observed = 0.0
    time = people["time"].to_numpy()
    status = people["status"].to_numpy()
    start = model.start(people)
    weight = weights_or_ones(people)
    for stratum in model.prospects(people):
        mortality = stratum.hazards.mortality
        rows = stratum.rows
        deaths = Hazards(stratum.hazards.edges, mortality, mortality)
        relative = (
            np.ones(len(rows))
            if stratum.death is None
            else (stratum.weight * stratum.death).sum(axis=1)
        )
        cumulative = deaths.project(start[rows], time[rows], relative)[1]
        expected += np.nansum(weight[rows] * cumulative)
        observed += weight[rows] @ ((status[rows] == DEATH) & np.isfinite(cumulative))
    if expected > FEWEST_CASES and not (status == DEATH).any():
        notes.warn(
            f"The follow-up table records no deaths, so model '{name}' was checked by its risks "
            "without competing death. predictions.tsv and the curves by age allow for death."
        )
        return True
    if expected > 10 * max(observed, 3):
        raise InputError(
            f"The follow-up table has under a tenth of the deaths that model '{name}' expects, "
            "and deaths that count as censored inflate the observed risks. Check the unit of the "
            "mortality, and give every other-cause death status 2. If most are unknown, give none "
            "that status: the model is then checked without competing death."
        )
    if observed > 10 * max(expected, 3):
        notes.warn(
            f"The follow-up table has over ten times the deaths that model '{name}' expects, so "
            "its risks are too high for these people. Check the unit of the mortality, and that "
            "only deaths have status 2."
        )
    return False
