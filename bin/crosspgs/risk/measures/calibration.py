"""Expected against observed: in all, and by stratum of the score."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.risk import DISEASE, SCORE
from crosspgs.risk.measures.censoring import Incidence
from crosspgs.risk.measures.groups import equal_groups
from crosspgs.risk.models.factors import Factor, design, independent_columns
from crosspgs.risk.models.smoothing import FEWEST_CASES
from crosspgs.risk.sampling import sampling_weights, weights_or_ones
from crosspgs.stats.cox import RiskSets, fit_cox
from crosspgs.stats.inference import Z_95

Row = dict[str, Any]


def with_interval(
    name: str,
    estimate: float,
    se: float,
    exponent: bool = False,
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> Row:
    """An estimate and its 95% interval, which stays within the `limits` of what it measures."""
    values = np.clip([estimate, estimate - Z_95 * se, estimate + Z_95 * se], *limits)
    names = (name, f"{name}_low", f"{name}_high")
    return dict(zip(names, np.exp(values) if exponent else values, strict=True))


def ratio_to_count(own: np.ndarray, case: np.ndarray, weight: np.ndarray, suffix: str = "") -> Row:
    """E/O from each person's `own` part of E: a Poisson count's interval, and a sample's error."""
    expected, observed = weight @ own, weight @ case
    if not (observed and expected):
        return _ratio(expected, observed, 1.0, suffix)
    sampling = (weight * (weight - 1)) @ (case / observed - own / expected) ** 2
    return _ratio(expected, observed, np.sqrt(1 / observed + sampling), suffix)


def ratio_to_incidence(mean_risk: float, observed: float, incidence: Incidence) -> Row:
    """E/O for risks that come without hazards. `expected` is scaled to the follow-up there was."""
    if not incidence.estimate > 0:
        return _ratio(np.nan, observed, np.nan)
    expected = observed * mean_risk / incidence.estimate
    return _ratio(expected, observed, incidence.se / incidence.estimate)


def _ratio(expected: float, observed: float, log_se: float, suffix: str = "") -> Row:
    ratio, spread = expected / observed if observed else np.nan, np.exp(Z_95 * log_se)
    return {
        f"expected{suffix}": expected,
        f"eo{suffix}": ratio,
        f"eo{suffix}_low": ratio / spread,
        f"eo{suffix}_high": ratio * spread,
    }


def hazard_ratio_per_sd(people: pd.DataFrame, sd: float, variance_factor: float) -> Row:
    """Of the score, by time since entry over all follow-up, adjusted for age and sex."""
    case = people["status"].to_numpy() == DISEASE
    known = [c for c in ("age", "sex") if c in people and people[c].notna().all()]
    terms = design([Factor.describe(people[column]) for column in known], people)
    terms = terms.assign(**{SCORE: people[SCORE] / sd})
    terms = terms[independent_columns(terms)]
    estimate, se, note = np.nan, np.nan, "too few cases for a hazard ratio"
    if case.sum() >= FEWEST_CASES and SCORE in terms:
        sets = RiskSets(people["time"].to_numpy(), case, weight=sampling_weights(people))
        if (fit := fit_cox(terms.to_numpy(float), sets)).converged:
            estimate, se, note = fit.coefficients[-1], fit.se[-1] * variance_factor**0.5, ""
    counts = {"n": len(people), "cases": np.count_nonzero(case)}
    return counts | with_interval("hr", estimate, se, exponent=True) | {"note": note}


def relative_risks(
    people: pd.DataFrame, score: np.ndarray, log_rr: np.ndarray, variance_factor: float, strata: int
) -> Iterator[Row]:
    """Compare the score's part of the model, `log_rr`, with hazard ratios between its strata.

    The `strata` are of equal size. Their number is odd, and the middle one is the reference.
    """
    time, case = people["time"].to_numpy(), people["status"].to_numpy() == DISEASE
    sampled, weight = sampling_weights(people), weights_or_ones(people)
    stratum = equal_groups(score, strata, sampled)
    middle = (strata + 1) // 2
    reference = stratum == middle
    reference_log_rr = (
        np.average(log_rr[reference], weights=weight[reference]) if reference.any() else np.nan
    )
    for number in np.unique(stratum):
        inside = stratum == number
        observed, spread, note = np.nan, np.nan, ""
        if number == middle:
            observed, note = 1.0, "reference"
        elif not (case[inside].any() and case[reference].any()):
            note = "no cases here or in the reference stratum"
        else:
            pair = inside | reference
            sets = RiskSets(
                time[pair], case[pair], weight=None if sampled is None else weight[pair]
            )
            fit = fit_cox(inside[pair, None].astype(float), sets)
            if fit.converged:
                observed = np.exp(fit.coefficients[0])
                spread = np.exp(Z_95 * fit.se[0] * np.sqrt(variance_factor))
            else:
                note = "too few cases for a hazard ratio"
        yield {
            "stratum": number,
            "n": np.count_nonzero(inside),
            "cases": np.count_nonzero(case[inside]),
            "expected": np.exp(
                np.average(log_rr[inside], weights=weight[inside]) - reference_log_rr
            ),
            "observed": observed,
            "observed_low": observed / spread,
            "observed_high": observed * spread,
            "note": note,
        }
