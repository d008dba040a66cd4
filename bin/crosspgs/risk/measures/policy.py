"""Screening by age against screening by risk, with as many people screened by each."""

from collections.abc import Iterator, Mapping

import numpy as np

from crosspgs.risk import BAND_YEARS
from crosspgs.risk.measures.calibration import Row, with_interval
from crosspgs.risk.measures.censoring import Outcomes
from crosspgs.stats.auc import proportion_interval

BY_AGE, BY_RISK = "age", "risk"  # the policies
SMALLEST_SHARE = 0.02  # a starting age that screens fewer people, or spares fewer, is no policy
POLICY_COLUMNS = [
    *("horizon", "group", "level", "from_age", "policy", "model", "threshold", "screened"),
    *(name + end for name in ("covered", "gain", "per_case") for end in ("", "_low", "_high")),
    *("n", "cases", "n_screened", "cases_screened", "note"),
]


def starting_ages(age: np.ndarray, weight: np.ndarray, chosen: float | None) -> list[float]:
    """Return every fifth age that divides the cohort, and any that was `chosen`."""
    ages = np.arange(0, age.max() + 1, BAND_YEARS)
    shares = np.array([np.average(age >= start, weights=weight) for start in ages])
    dividing = ages[(shares >= SMALLEST_SHARE) & (shares <= 1 - SMALLEST_SHARE)]
    return sorted({*dividing.tolist(), *filter(None, [chosen])})


def compare_policies(
    age: np.ndarray,
    risks: Mapping[str, np.ndarray],
    outcomes: Outcomes,
    weight: np.ndarray,
    starts: list[float],
    variance_factors: Mapping[str, float],
) -> Iterator[Row]:
    """Yield rows for screening everybody from each of the ages `starts`, and as many by each model.

    `age`, `risks` (by model) and the sampling `weight` have a value for each person.
    """
    ranked = {name: _Ranking(risk, weight) for name, risk in risks.items()}
    for start in starts:
        by_age = (age >= start).astype(float)
        if by_age.all() or not by_age.any():
            continue
        place = {"from_age": start, "screened": np.average(by_age, weights=weight)}
        yield place | {"policy": BY_AGE, "model": None} | _yield(by_age, outcomes, weight, 1.0)
        for name, ranking in ranked.items():
            threshold, by_risk = ranking.highest(weight @ by_age)
            factor = variance_factors[name]
            row = place | {"policy": BY_RISK, "model": name, "threshold": threshold}
            row |= _yield(by_risk, outcomes, weight, factor)
            gain, influence = _share_of_cases(by_risk - by_age, outcomes)
            se = np.sqrt(factor * influence @ influence)
            yield row | with_interval("gain", gain, se, limits=(-1, 1))


class _Ranking:
    """People in the order of their risk."""

    def __init__(self, risk: np.ndarray, weight: np.ndarray) -> None:
        descending, self.rank = np.unique(-risk, return_inverse=True)
        self.risks = -descending
        self.tied = np.bincount(self.rank, weight)
        self.higher = self.tied.cumsum() - self.tied

    def highest(self, people: float) -> tuple[float, np.ndarray]:
        """Return the lowest risk among so many `people` at the top, and everybody's chance of that.

        Those who tie at the threshold draw lots, so that the number is met exactly.
        """
        chance = ((people - self.higher) / self.tied).clip(0, 1)
        return float(self.risks[chance > 1e-9][-1]), chance[self.rank]


def _yield(screened: np.ndarray, outcomes: Outcomes, weight: np.ndarray, factor: float) -> Row:
    """What a policy achieves. `screened` is each person's chance of being screened."""
    covered, influence = _share_of_cases(screened, outcomes)
    low, high = proportion_interval(covered, influence, factor)
    row: Row = {
        "n": len(screened),
        "cases": np.count_nonzero(outcomes.case),
        "n_screened": round(screened.sum()),
        "cases_screened": round(screened @ outcomes.case),
        "covered": covered,
        "covered_low": low,
        "covered_high": high,
    }
    if not covered:
        return row
    people = weight * screened
    cases = outcomes.case_weight * screened
    log_se = np.sqrt(factor) * np.linalg.norm(people / people.sum() - cases / cases.sum())
    log_ratio = np.log(people.sum() / cases.sum())
    return row | with_interval("per_case", log_ratio, log_se, exponent=True, limits=(0, np.inf))


def _share_of_cases(values: np.ndarray, outcomes: Outcomes) -> tuple[float, np.ndarray]:
    """Return the mean of `values` among the cases, and each person's share of its error."""
    share = outcomes.case_weight / outcomes.case_weight.sum()
    mean = float(share @ values)
    return mean, share * (values - mean)
