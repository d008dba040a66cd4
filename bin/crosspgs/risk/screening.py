"""The age at which each person's risk reaches the level at which screening starts."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.risk import SCORE
from crosspgs.risk.models.average import average_risk, knows_average
from crosspgs.risk.models.development import Applied
from crosspgs.risk.models.intervals import Intervals, extremes
from crosspgs.risk.models.model import AGE, Prospects, RiskModel
from crosspgs.risk.predictions import Remarks, at_percentiles, plain
from crosspgs.risk.settings import RiskPlan

HALVINGS = 14  # of a year, which finds an age to within an hour
NEVER_REACHED = "not reached within the ages of the rates"
ALREADY_REACHED = "reached by the first age of the rates"
MIDDLE_AGE = 50  # at which other risk factors are averaged over, unless --screening_age says


def screening_table(
    people: pd.DataFrame, applied: Mapping[str, Applied], plan: RiskPlan, intervals: bool = False
) -> pd.DataFrame:
    """Return the age at which each person would start screening, by each model and rule.

    The rules are each --screening_risk, and then --screening_age.
    """
    reasons = ["", NEVER_REACHED, ALREADY_REACHED]
    parts = []
    for name, fitted in applied.items():
        _check(name, fitted.model, plan)
        remarks = Remarks(people, fitted.model, intervals)
        for risk in _rules(plan):
            columns = {
                column: np.full(len(people), np.nan)
                for column in ["risk", "age", "first_age", *["age_low", "age_high"] * intervals]
            }
            for model, rows in fitted.parts:
                found = _starts(model, people.iloc[rows], risk, plan, intervals)
                for column, values in found.items():
                    columns[column][rows] = values
            reason = np.where(np.isnan(columns["age"]), reasons.index(NEVER_REACHED), 0)
            reason[columns["age"] == columns.pop("first_age")] = reasons.index(ALREADY_REACHED)
            parts.append(remarks.table(_place(name, risk, plan) | columns, reason, reasons))
    return pd.concat(parts, ignore_index=True)


def screening_by_score(applied: Mapping[str, Applied], plan: RiskPlan) -> pd.DataFrame:
    """Return the same ages by sex and percentile of the score, from the models alone."""
    parts = []
    for name, fitted in applied.items():
        model = fitted.model
        if SCORE not in model.terms:
            continue
        typical = at_percentiles(model, np.array([plan.screening_age or MIDDLE_AGE]))
        for risk in _rules(plan):
            found = _starts(model, typical, risk, plan, intervals=False)
            table = pd.DataFrame(_place(name, risk, plan), typical.index)
            table = table.assign(sex=typical["shown_sex"], percentile=typical["percentile"])
            notes = np.select(
                [np.isnan(found["age"]), found["age"] == found["first_age"]],
                [NEVER_REACHED, ALREADY_REACHED],
                "",
            )
            table = table.assign(risk=found["risk"], age=found["age"])
            table["note"] = [
                "; ".join(filter(None, [model.warning, note])) or None for note in notes
            ]
            is_known = all(model.margin(term) for term in model.terms if term != SCORE)
            parts.append(table if is_known else table[:0])
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _rules(plan: RiskPlan) -> Iterator[float | None]:
    """Yield each risk that starts screening. None stands for that of --screening_age."""
    yield from plan.screening_risks
    if plan.screening_age:
        yield None


def _place(name: str, risk: float | None, plan: RiskPlan) -> dict[str, object]:
    """The first columns of a row, which say what it is about."""
    place: dict[str, object] = {"model": name, "horizon": plain(plan.first_horizon)}
    if plan.screening_age:
        place["screening_age"] = np.nan if risk else plan.screening_age
    return place


def _check(name: str, model: RiskModel, plan: RiskPlan) -> None:
    option = "--screening_risk" if plan.screening_risks else "--screening_age"
    if model.time_scale != AGE:
        raise InputError(f"{option} needs risks by age, but '{name}' runs from entry.")
    if not plan.screening_age:
        return
    if not knows_average(model):
        raise InputError(
            f"--screening_age: model '{name}' was saved without the distribution of its risk "
            "factors, so it has no average person. Fit it again, or give --screening_risk."
        )
    first_age = max(hazards.edges[0] for hazards in model.baseline.strata.values())
    last_age = min(hazards.edges[-1] for hazards in model.baseline.strata.values())
    if not first_age <= plan.screening_age <= last_age - plan.first_horizon:
        raise InputError(
            f"--screening_age {plan.screening_age:g}: model '{name}' has {plan.first_horizon:g}-"
            f"year risks only from the ages {first_age:g} to {last_age - plan.first_horizon:g}."
        )


def _starts(
    model: RiskModel, people: pd.DataFrame, risk: float | None, plan: RiskPlan, intervals: bool
) -> dict[str, np.ndarray]:
    """Return each person's threshold `risk`, their `age` of reaching it and the `first_age` tried.

    With `intervals`, `age_low` and `age_high` are the ages at which their risk's limits reach it.
    """
    horizon = plan.first_horizon
    if risk:
        threshold = np.full(len(people), risk)
    else:
        threshold = average_risk(model, people.assign(age=plan.screening_age), horizon)[0]
    age, first_age, last_age, low, high = np.full((5, len(people)), np.nan)
    for stratum in model.prospects(people):
        age[stratum.rows] = _age_of_reaching(stratum, horizon, threshold[stratum.rows])
        first_age[stratum.rows] = stratum.hazards.edges[0]
        last_age[stratum.rows] = stratum.hazards.edges[-1] - horizon
    found = {"risk": threshold, "age": age, "first_age": first_age}
    if not intervals:
        return found
    errors = Intervals.of(model, people)
    # The error is that at the age of reaching the threshold, or else at the last age tried.
    then = errors.people.assign(age=np.fmin(age, last_age))
    against_age = None if risk else plan.screening_age
    log_se = errors.log_se(then, np.full((1, len(people)), horizon), against_age)[0]
    for stratum in model.prospects(errors.people):
        rows = stratum.rows
        # A low risk reaches the threshold late.
        for limit, extreme in zip((high, low), extremes(stratum, log_se[rows]), strict=True):
            limit[rows] = _age_of_reaching(extreme, horizon, threshold[rows])
    low[np.isnan(first_age)] = high[np.isnan(first_age)] = np.nan
    return found | {"age_low": low, "age_high": high}


def _age_of_reaching(people: Prospects, horizon: float, threshold: np.ndarray) -> np.ndarray:
    """Return the first age at which each person's risk within `horizon` reaches their `threshold`.

    Risk may fall again in old age, so the years are tried in order before one is bisected.
    """
    first_age = people.hazards.edges[0]
    last_age = people.hazards.edges[-1] - horizon

    def has_reached(who: np.ndarray, age: np.ndarray) -> np.ndarray:
        risk, _ = people.take(who).project(age, np.full(len(age), horizon))
        # A threshold of 0, as where the average person has no risk, starts nobody's screening.
        return (risk >= threshold[who]) & (risk > 0)

    low = np.full(len(people.rows), np.nan)
    high = np.full(len(people.rows), np.nan)
    waiting = np.arange(len(low))
    previous_age = first_age
    for age in np.append(np.arange(first_age, last_age), last_age):
        reached = has_reached(waiting, np.full(len(waiting), age))
        low[waiting[reached]] = previous_age
        high[waiting[reached]] = age
        waiting = waiting[~reached]
        previous_age = age

    between = np.flatnonzero(high > low)
    for _ in range(HALVINGS):
        middle = (low[between] + high[between]) / 2
        reached = has_reached(between, middle)
        high[between[reached]] = middle[reached]
        low[between[~reached]] = middle[~reached]
    return high.round(3)
