"""A validation study: the people, the models, and what each model predicts for each person."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import DEATH, DISEASE, FEWEST_CASES, SCORE
from crosspgs.risk.followup import Flow, eligible, reach
from crosspgs.risk.measures.censoring import followed_to
from crosspgs.risk.models.development import INTERNAL, Applied, Developer, Sources
from crosspgs.risk.models.distribution import FEWEST_FOR_DISTRIBUTION
from crosspgs.risk.models.hazards import Hazards, Rates
from crosspgs.risk.models.model import AGE, ExternalRisk, Published, RiskModel, Specification, ToFit
from crosspgs.risk.models.recalibration import recalibrate
from crosspgs.risk.sampling import weights_or_ones
from crosspgs.risk.settings import RiskPlan

RECALIBRATED = "_recalibrated"  # ends the name of a model that --recalibrate made
MANY_LACKING = 0.2  # the share of people without a risk factor above which the report warns


@dataclass(frozen=True)
class Forecast:
    """One model's predictions for one horizon. Each array has a value for each person."""

    risk: np.ndarray  # by the horizon; NaN beyond the ages of the rates
    checked: np.ndarray  # the same, but without competing death if the follow-up records none
    risk_so_far: np.ndarray | None = None  # up to each person's own end of follow-up
    hazard_so_far: np.ndarray | None = None  # the cumulative hazard of the disease until then


@dataclass(frozen=True)
class RiskStudy:
    """The people of a follow-up, with the models that were built for them and their forecasts."""

    plan: RiskPlan
    sources: Sources
    flow: Flow
    specifications: Mapping[str, Specification]
    applied: dict[str, Applied]  # all but the risks computed elsewhere
    forecasts: dict[float, dict[str, Forecast]]  # by horizon, then model

    @property
    def people(self) -> pd.DataFrame:
        """The eligible people, with their risk factors and follow-up."""
        return self.flow.people

    def covered(self, horizon: float) -> np.ndarray:
        """Who has a risk from every model: models are compared on the same people."""
        return np.isfinite(sum(forecast.risk for forecast in self.forecasts[horizon].values()))

    def require_cases(self) -> None:
        """Refuse a follow-up in which nobody fell ill within the shortest horizon."""
        horizon = min(self.plan.horizons)
        people = self.people[self.covered(horizon)]
        if not ((people["status"] == DISEASE) & (people["time"] <= horizon)).any():
            raise InputError(
                f"Nobody in the follow-up table fell ill within {horizon:g} years, so there is "
                "nothing to check the risks against. A case has status 1, or a diagnosis_date "
                "after entry. If the table is right, choose a longer --horizon."
            )

    def variance_factor(self, name: str) -> float:
        """Return what multiplies the variances of model `name`'s measures.

        A cross-predicted score ties the folds together, since each was trained on the others.
        """
        tied = self.plan.cross_predicted and SCORE in self.specifications[name].terms
        return self.plan.variance_factor if tied else 1.0


def followup_columns(
    models: Mapping[str, Specification], rates: Rates | None, has_development: bool
) -> list[str]:
    """What the models must know of a person in the follow-up table."""
    columns: list[str] = []
    for model in models.values():
        if isinstance(model, RiskModel):
            columns += model.baseline_columns
        elif isinstance(model, Published) or (isinstance(model, ToFit) and model.time_scale == AGE):
            columns += ["age"]
        if isinstance(model, Published) and model.sexes:
            columns += ["sex"]
        columns += model.terms
        if rates is not None and isinstance(model, ToFit | Published):
            columns += (rates if model.rates_by_sex else rates.without_sex()).columns
        if isinstance(model, ToFit) and not has_development:
            columns += model.adjust
    return list(dict.fromkeys(columns))


def indispensable(
    columns: Iterable[str], rates: Rates | None, models: Mapping[str, Specification]
) -> list[str]:
    """Return those of `columns` without which a person has no risk.

    They choose the person's hazards, or hold the risk itself. Other columns can be averaged over.
    """
    essential = {"age", "sex", *(rates.columns if rates else [])}
    for model in models.values():
        if isinstance(model, RiskModel):
            essential.update(model.baseline.columns)
        elif isinstance(model, ExternalRisk):
            essential.update(model.terms)
    return [column for column in columns if column in essential]


def build_models(
    specifications: Mapping[str, Specification],
    developer: Developer,
    plan: RiskPlan,
    is_disease_of_one_sex: bool = False,
) -> dict[str, Applied]:
    """Build every model but the risk columns, and with --recalibrate also its recalibrated form.

    A saved model keeps its sexes, unless the follow-up showed that it `is_disease_of_one_sex`.
    """
    built = {}
    for name, specification in specifications.items():
        if isinstance(specification, ExternalRisk):
            continue
        applied = _with_score_caveats(developer.build(name, specification), specification, plan)
        if not isinstance(specification, RiskModel):
            built[name] = _for_the_sex_studied(applied, developer, developer.sources.rates)
        elif is_disease_of_one_sex:
            built[name] = _for_the_sex_studied(applied, developer, None)
        else:
            built[name] = applied
        _check_strata(name, built[name].model.baseline, developer)
        _refuse_lifetime_net_risk(name, applied.model, developer.sources, plan)
        if plan.recalibrate and applied.label != INTERNAL:
            if name + RECALIBRATED in specifications:
                raise InputError(
                    f"--recalibrate would make a second '{name}{RECALIBRATED}'. Rename that model, "
                    "or give just one of the two with --risk_models."
                )
            rates = developer.sources.rates if isinstance(specification, RiskModel) else None
            slope = plan.recalibrate == "slope"
            years = max(plan.horizons)
            recalibrated = recalibrate(name, applied.model, developer, slope, rates, years)
            recalibrated = _for_the_sex_studied(recalibrated, developer, developer.sources.rates)
            _check_strata(name, recalibrated.model.baseline, developer)
            built[name + RECALIBRATED] = replace(
                recalibrated, label=applied.label or recalibrated.label
            )
    if plan.recalibrate and built.keys() <= specifications.keys():
        raise InputError(
            "--recalibrate has no model to work on. A model that is fitted on --followup is "
            "calibrated to it already, and a risk_column has no hazards to move."
        )
    return built


def _for_the_sex_studied(applied: Applied, developer: Developer, rates: Rates | None) -> Applied:
    """Hazards that were fitted or validated in one sex alone are not the other's.

    `rates` are those that the model's baseline came from, if any.
    """
    tables = [developer.sources.development, developer.people if developer.followed else None]
    with_sex = [table for table in tables if table is not None and "sex" in table]
    sexes = {sex for table in with_sex for sex in table["sex"].dropna().unique()}
    if len(sexes) != 1:
        return applied
    baseline = applied.model.baseline.only_for(
        sexes.pop(), rates.shared_by if rates else frozenset()
    )
    return replace(applied, model=replace(applied.model, baseline=baseline))


def _check_strata(name: str, rates: Rates, developer: Developer) -> None:
    """One of --people may lack rates for their sex, but nobody in a follow-up may."""
    people = developer.people
    if not developer.followed:
        people = people[rates.serves_sex(people)]
    check_rates_ancestries(name, rates, people, developer.notes)


def _refuse_lifetime_net_risk(
    name: str, model: RiskModel, sources: Sources, plan: RiskPlan
) -> None:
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
    plan: RiskPlan,
    notes: Notes,
) -> RiskStudy:
    """Choose the eligible people of `followup`, build the models and predict each person's risks.

    `left_out` counts, by reason, those who were taken out of the table before.
    """
    flow = _choose_people(specifications, followup, left_out, sources, plan, notes)
    people = flow.people
    for horizon in plan.horizons:
        _check_horizon(people, horizon)

    developer = Developer(people, sources, notes)
    applied = build_models(specifications, developer, plan, flow.is_disease_of_one_sex)
    note_lacking(people, applied, flow.scope, notes)
    models: dict[str, Specification] = {}
    for name, specification in specifications.items():
        models[name] = specification
        if name + RECALIBRATED in applied:
            models[name + RECALIBRATED] = applied[name + RECALIBRATED].model

    forecasts: dict[float, dict[str, Forecast]] = {horizon: {} for horizon in plan.horizons}
    for name, model in models.items():
        net = name in applied and _deaths_unrecorded(name, applied[name].model, people, notes)
        for horizon, by_model in forecasts.items():
            if isinstance(model, ExternalRisk):
                risk = people[model.columns[horizon]].to_numpy()
                by_model[name] = Forecast(risk, risk)
            else:
                by_model[name] = _forecast(name, applied[name], people, horizon, net)
    return RiskStudy(plan, sources, flow, models, applied, forecasts)


def _choose_people(
    specifications: Mapping[str, Specification],
    followup: pd.DataFrame,
    left_out: dict[str, int],
    sources: Sources,
    plan: RiskPlan,
    notes: Notes,
) -> Flow:
    needed = followup_columns(specifications, sources.rates, sources.development is not None)
    for model in specifications.values():
        fits_rates = isinstance(model, ToFit) and model.rates_by_sex and model.time_scale == AGE
        if fits_rates and sources.rates is None and "sex" in followup:
            needed.append("sex")
    if sources.rates and plan.recalibrate:
        needed += sources.rates.columns
    required = indispensable(needed, sources.rates, specifications)
    if SCORE in needed:  # a score is validated in those who have one
        required.append(SCORE)
    if plan.cross_predicted:
        required.append("fold")
    flow = eligible(followup, left_out, required, notes)
    # Averaging over a missing value needs enough complete rows to show its distribution.
    is_complete = flow.people[list(dict.fromkeys(needed))].notna().all(axis=1)
    if is_complete.sum() < 2 * FEWEST_FOR_DISTRIBUTION:
        flow.require(needed)
    return flow


def note_lacking(
    people: pd.DataFrame, applied: Mapping[str, Applied], scope: str, notes: Notes
) -> None:
    """Count the people who lack each of the models' risk factors, and warn if they are many."""
    terms = [term for fitted in applied.values() for term in fitted.model.terms]
    for term in dict.fromkeys(terms):
        lacks = people[term].isna()
        notes.count(scope, "people", f"lack {term}: risk averaged over its values", lacks.sum())
        if lacks.mean() > MANY_LACKING:
            notes.warn(
                f"Over {MANY_LACKING:.0%} of {scope} lack {term}, so their risks are averaged over "
                "its distribution. The column `imputed` of risk/predictions.tsv marks them."
            )


def _with_score_caveats(applied: Applied, specification: Specification, plan: RiskPlan) -> Applied:
    """Give a model its score's warning and wider standard errors, which are saved with it."""
    model = applied.model
    if SCORE not in model.terms:
        return applied
    if plan.cross_predicted and isinstance(specification, ToFit):
        of_score = [term for term in model.se if SCORE in re.split(" x | at ", term)]
        wider = {term: model.se[term] * plan.variance_factor**0.5 for term in of_score}
        model = replace(model, se=model.se | wider)
    return replace(applied, model=replace(model, warning=plan.score_warning or model.warning))


def _forecast(
    name: str, applied: Applied, people: pd.DataFrame, horizon: float, net: bool
) -> Forecast:
    """With `net`, the risks to check against the follow-up ignore competing death."""
    projected = np.empty((2, 2, len(people)))
    years_so_far = np.minimum(reach(people, horizon), horizon)
    for model, rows in applied.parts:
        projected[:, :, rows] = model.project(people.iloc[rows], horizon, years_so_far[rows])
    risk, hazard = projected[0]
    risk_so_far, hazard_so_far = projected[1]
    if np.isnan(risk).mean() > 0.5:
        refuse_uncovered(name, applied.model, people, horizon)
    checked = -np.expm1(-hazard) if net else risk
    checked = checked.round(12)  # rounding error must not break ties
    return Forecast(risk, checked, risk_so_far, hazard_so_far)


def refuse_uncovered(name: str, model: RiskModel, people: pd.DataFrame, horizon: float) -> NoReturn:
    """Stop the run, because the model's hazards do not reach the people's `horizon`."""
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


def check_rates_ancestries(name: str, rates: Rates, people: pd.DataFrame, notes: Notes) -> None:
    """Warn of people whose ancestry has no rates of its own, and stop if that is everybody."""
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


def _expected_and_observed_deaths(model: RiskModel, people: pd.DataFrame) -> tuple[float, float]:
    """Return the other-cause deaths that `model` expects in the follow-up, and those seen."""
    expected = observed = 0.0
    time = people["time"].to_numpy()
    status = people["status"].to_numpy()
    start = model.start(people)
    weight = weights_or_ones(people)
    for stratum in model.prospects(people):
        mortality = stratum.hazards.mortality
        rows = stratum.rows
        deaths = Hazards(stratum.hazards.edges, mortality, mortality)
        relative_risk = np.ones(len(rows))
        if stratum.death is not None:
            relative_risk = (stratum.weight * stratum.death).sum(axis=1)
        _, cumulative = deaths.project(start[rows], time[rows], relative_risk)
        expected += np.nansum(weight[rows] * cumulative)
        observed += weight[rows] @ ((status[rows] == DEATH) & np.isfinite(cumulative))
    return expected, observed


def _deaths_unrecorded(name: str, model: RiskModel, people: pd.DataFrame, notes: Notes) -> bool:
    """Return whether the follow-up records no deaths, although the model expects some.

    Healthy volunteers die at half the population's rate, so a tenth is refused as a fault.
    """
    expected, observed = _expected_and_observed_deaths(model, people)
    if expected > FEWEST_CASES and not (people["status"] == DEATH).any():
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
