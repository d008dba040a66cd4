"""The observed cumulative incidence in groups of the score, by time since entry and by age."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from crosspgs.risk import CENSORED, DISEASE
from crosspgs.risk.measures.calibration import Row
from crosspgs.risk.measures.censoring import Incidence, Outcomes
from crosspgs.risk.measures.groups import equal_groups
from crosspgs.risk.sampling import quantiles

SCORE_CUTS = (0, 20, 80, 95, 100)  # the percentiles that bound the groups
POINTS_SINCE_ENTRY = 20
# A curve by age leaves out this share of the youngest entries and of the oldest exits, where so few
# are at risk that one case would move all of it.
SPARSE_AGES = 0.05


def score_groups(
    score: np.ndarray, ancestry: pd.Series, weight: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and the positions of each group. People are ranked within their ancestry."""
    percentile = np.empty(len(score))
    for rows in ancestry.groupby(ancestry, dropna=False).indices.values():
        percentile[rows] = equal_groups(score[rows], 100, weight[rows])
    for low, high in pairwise(SCORE_CUTS):
        rows = np.flatnonzero((percentile > low) & (percentile <= high))
        if len(rows):
            yield f"{low}-{high}", rows


def since_entry(time: np.ndarray, outcomes: Outcomes, horizon: float) -> Iterator[Row]:
    """Yield the share who fell ill by each of some times, weighted for loss until the `horizon`."""
    total = outcomes.weight.sum()
    for years in np.linspace(0, horizon, POINTS_SINCE_ENTRY + 1).round(12):
        case = outcomes.case & (time <= years)
        estimate = outcomes.weight @ case / total
        se = np.linalg.norm(outcomes.weight * (case - estimate)) / total
        yield _point(years, int(case.sum()), Incidence(estimate, float(se)))


def curve_ages(entry: np.ndarray, time: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return the whole ages at which enough of a cohort is at risk."""
    first = np.ceil(quantiles(entry, np.array(SPARSE_AGES), weight))
    last = quantiles(entry + time, np.array(1 - SPARSE_AGES), weight)
    return np.arange(float(first), float(last))


def by_age(
    entry: np.ndarray, time: np.ndarray, status: np.ndarray, weight: np.ndarray, ages: np.ndarray
) -> Iterator[Row]:
    """Yield Aalen and Johansen's risk from the first of the `ages` to each, with delayed entry.

    The errors come from each person's influence, so they hold with sampling weights too.
    """
    leaving = entry + time
    inside = (leaving > ages[0]) & (leaving <= ages[-1]) & (time > 0)
    event = inside & (status != CENSORED)
    case = inside & (status == DISEASE)
    times = np.unique(leaving[event])
    # Each person is at risk at `times[first:stop]`.
    first = np.searchsorted(times, entry, side="right")
    stop = np.searchsorted(times, leaving, side="right")
    size = len(times) + 1
    at_risk = (np.bincount(first, weight, size) - np.bincount(stop, weight, size)).cumsum()[:-1]
    either = np.bincount(stop[event] - 1, weight[event], len(times)) / at_risk
    disease = np.bincount(stop[case] - 1, weight[case], len(times)) / at_risk
    healthy = np.append(1, np.cumprod(1 - either))[:-1]  # just before each time
    risk = np.cumsum(healthy * disease)

    for age in ages:
        until = int(np.searchsorted(times, age, side="right"))
        estimate = risk[until - 1] if until else 0.0
        counted = np.arange(len(times)) < until
        # What one more case at each time adds to the estimate, and one more event takes from it.
        adds = counted * healthy / at_risk
        takes = counted * (estimate - risk) / (at_risk * (1 - either).clip(1e-12))
        expected = np.append(0, np.cumsum(adds * disease - takes * either))
        influence = expected[first] - expected[stop]
        influence[case] += adds[stop[case] - 1]
        influence[event] -= takes[stop[event] - 1]
        observed = Incidence(estimate, float(np.linalg.norm(weight * influence)))
        yield _point(age, int(np.sum(case & (leaving <= age))), observed)


def _point(time: float, cases: int, observed: Incidence) -> Row:
    low, high = observed.interval()
    estimates = {"observed": observed.estimate, "observed_low": low, "observed_high": high}
    return {"time": time, "cases": cases} | estimates
