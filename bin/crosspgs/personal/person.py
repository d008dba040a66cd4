"""Gathers the numbers of each person's page. None of them depends on the other people."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from crosspgs.model import OUTSIDE
from crosspgs.risk import MEASURED, OWN_ANCESTRY, PERCENTILE, SCORE
from crosspgs.risk.models.average import average_risk, knows_average
from crosspgs.risk.models.development import Applied
from crosspgs.risk.models.model import AGE, RiskModel
from crosspgs.risk.predictions import Assessed, Horizon, project, project_limits, spans
from crosspgs.stats.inference import Z_95

LAST_AGE = 85  # of the curve by age, unless --to_age or the person's own age calls for more
FEWEST_YEARS = 10  # that the curve of an old person still shows


class Risk(NamedTuple):
    """A person's risk with its 95% interval, beside the average person's. Any may be NaN."""

    risk: float
    low: float
    high: float
    average: float


class Rank(NamedTuple):
    """The percentile of a person's score, and the 95% range of that of the whole score."""

    percentile: float
    low: float
    high: float
    by_ancestry: bool  # whether it is among people of similar ancestry


@dataclass(frozen=True)
class Person:
    """All that one page says."""

    iid: str
    fid: str | None  # only where it takes both IDs to tell people apart
    age: float  # NaN if the model needs none, and none was given
    sex: str | None
    ancestry: str | None
    factors: dict[str, Any]  # their values, but for the score, age and sex; None where unknown
    measured: float | None  # the share of the score; None if the score came in a table
    is_outside: bool  # the ancestries of --model
    rank: Rank | None
    model_name: str
    model: RiskModel
    first_horizon: float
    risks: dict[Horizon, Risk]
    note: str  # that of predictions.tsv for the first horizon, which says why a risk is missing
    # The risk from the first of these ages to each. Without an age, they count the years from now.
    curve: dict[float, Risk]
    screening: list[dict[str, Any]]  # their rows of screening.tsv
    other_models: dict[str, float]  # the risk within the first horizon


def shown_model(assessed: Assessed) -> str:
    """The name of the last model that has the score, or else of the last of all."""
    with_score = [name for name, fitted in assessed.applied.items() if SCORE in fitted.model.terms]
    return (with_score or list(assessed.applied))[-1]


def persons(assessed: Assessed, name: str) -> Iterator[Person]:
    """Yield everybody in the order of their table, with the results of the model `name`."""
    people = assessed.people
    plan = assessed.plan
    applied = assessed.applied[name]
    model = applied.model
    years = spans(people, plan.horizons, plan.to_ages)
    first = plan.horizons.index(plan.first_horizon)
    predicted = _by_person(assessed.predictions, name, len(people))
    averages = _averages(people, applied, years)
    screening = _by_person(assessed.screening, name, len(people))
    others = {
        other: _by_person(assessed.predictions, other, len(people))
        for other in assessed.applied
        if other != name
    }
    curves = _curves(people, applied, max(plan.to_ages, default=0))
    factors = [term for term in model.terms if term not in (SCORE, "age", "sex")]
    for place, row in enumerate(people.to_dict("records")):
        known = {column: value for column, value in row.items() if pd.notna(value)}
        risks = {
            horizon: Risk(own["risk"], own["risk_low"], own["risk_high"], average)
            for horizon, own, average in zip(years, predicted[place], averages[place], strict=True)
        }
        note = predicted[place][first]["note"]
        yield Person(
            iid=known["IID"],
            fid=known.get("FID"),
            age=known.get("age", np.nan),
            sex=known.get("sex"),
            ancestry=known.get(OWN_ANCESTRY),
            factors={term: known.get(term) for term in factors},
            measured=known.get(MEASURED),
            is_outside=known.get(OUTSIDE) == 1,
            rank=_rank(known, model),
            model_name=name,
            model=model,
            first_horizon=plan.first_horizon,
            risks=risks,
            note=note if isinstance(note, str) else "",
            curve=next(curves),
            screening=screening[place],
            other_models={other: rows[place][first]["risk"] for other, rows in others.items()},
        )


def _by_person(table: pd.DataFrame | None, name: str, people: int) -> list[list[dict[str, Any]]]:
    """Return each person's rows for one model, from a table that goes round the people in turn."""
    rows = [] if table is None else table[table["model"] == name].to_dict("records")
    return [rows[place::people] for place in range(people)]


def _averages(
    people: pd.DataFrame, applied: Applied, years: dict[Horizon, np.ndarray]
) -> np.ndarray:
    """Return people x spans: the average person's risk over each of the spans of `years`."""
    averages = np.full((len(years), len(people)), np.nan)
    for model, rows in applied.parts:
        if len(rows) and knows_average(model):
            of_rows = [span[rows] for span in years.values()]
            averages[:, rows] = average_risk(model, people.iloc[rows], *of_rows)
    return averages.T


def _curves(people: pd.DataFrame, applied: Applied, to_age: float) -> Iterator[dict[float, Risk]]:
    """Yield each person's risk up to each whole age. One too young for the rates starts later."""
    model = applied.model
    start = (
        people["age"].fillna(0).to_numpy(copy=True) if "age" in people else np.zeros(len(people))
    )
    if model.time_scale == AGE:
        for _, served in applied.parts:
            for hazards, rows in model.baseline.split(people.iloc[served]):
                start[served[rows]] = start[served[rows]].clip(hazards.edges[0])
    end = np.maximum(max(LAST_AGE, to_age), start + FEWEST_YEARS)
    ages = tuple(np.arange(np.floor(start.min()) + 1, np.floor(end.max()) + 1).tolist())
    starting = people.assign(age=start)
    risks = np.array(list(project(starting, applied, (), ages).values())).T
    limits = np.array(list(project_limits(starting, applied, (), ages).values())).T
    averages = _averages(starting, applied, spans(starting, (), ages))
    for place in range(len(people)):
        points = map(Risk, risks[place], *limits[place], averages[place])
        curve = {
            age: point
            for age, point in zip(ages, points, strict=True)
            if start[place] < age <= end[place] and np.isfinite(point.risk)
        }
        yield {start[place]: Risk(0, 0, 0, 0)} | curve if curve else {}


def _rank(known: dict[str, Any], model: RiskModel) -> Rank | None:
    """From --model if that scored the person, and otherwise in the risk model's population."""
    if SCORE not in model.terms or not isinstance(known.get(SCORE), float):
        return None
    measured = known.get(MEASURED, 1.0)
    if PERCENTILE in known:
        # This is the rank of the measured part, whose correlation with the whole is the fidelity.
        percentile = known[PERCENTILE]
        whole = np.sqrt(measured) * ndtri(np.clip(percentile / 100, 1e-7, 1 - 1e-7))
    else:
        mean, sd = model.score_population
        if not sd:
            return None
        whole = (known[SCORE] - mean) / sd
        percentile = 100 * ndtr(whole)
    low, high = 100 * ndtr(whole + np.array([-Z_95, Z_95]) * np.sqrt(1 - measured))
    return Rank(percentile, low, high, PERCENTILE in known)
