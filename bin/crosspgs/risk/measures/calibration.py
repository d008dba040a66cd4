"""Expected against observed: in all, and by stratum of the score."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.risk import DISEASE
from crosspgs.risk.measures.censoring import Incidence
from crosspgs.risk.measures.groups import equal_groups
from crosspgs.risk.models.cox import RiskSets, fit_cox
from crosspgs.stats.inference import Z_95

SCORE_STRATA = 7
REFERENCE_STRATUM = 4

Row = dict[str, Any]


def ratio_to_count(expected: float, observed: int, suffix: str = "") -> Row:
    """E/O, with the interval of a Poisson count."""
    return _ratio(expected, observed, 1 / np.sqrt(max(observed, 1)), suffix)


def ratio_to_incidence(mean_risk: float, observed: int, incidence: Incidence) -> Row:
    """E/O for risks that come without hazards. `expected` is scaled to the follow-up there was."""
    if not incidence.estimate > 0:
        return _ratio(np.nan, observed, np.nan)
    expected = observed * mean_risk / incidence.estimate
    return _ratio(expected, observed, incidence.se / incidence.estimate)


def _ratio(expected: float, observed: int, log_se: float, suffix: str = "") -> Row:
    ratio, spread = expected / observed if observed else np.nan, np.exp(Z_95 * log_se)
    return {
        f"expected{suffix}": expected,
        f"eo{suffix}": ratio,
        f"eo{suffix}_low": ratio / spread,
        f"eo{suffix}_high": ratio * spread,
    }


def relative_risks(
    people: pd.DataFrame, score: np.ndarray, log_rr: np.ndarray, variance_factor: float
) -> Iterator[Row]:
    """Compare the score's part of the model, `log_rr`, with hazard ratios between its strata."""
    time, case = people["time"].to_numpy(), people["status"].to_numpy() == DISEASE
    stratum = equal_groups(score, SCORE_STRATA)
    reference = stratum == REFERENCE_STRATUM
    reference_log_rr = log_rr[reference].mean() if reference.any() else np.nan
    for number in np.unique(stratum):
        inside = stratum == number
        observed, spread, note = np.nan, np.nan, ""
        if number == REFERENCE_STRATUM:
            observed, note = 1.0, "reference"
        elif not (case[inside].any() and case[reference].any()):
            note = "no cases here or in the reference stratum"
        else:
            pair = inside | reference
            fit = fit_cox(inside[pair, None].astype(float), RiskSets(time[pair], case[pair]))
            if fit.converged:
                observed = np.exp(fit.coefficients[0])
                spread = np.exp(Z_95 * fit.se[0] * np.sqrt(variance_factor))
            else:
                note = "too few cases for a hazard ratio"
        yield {
            "stratum": number,
            "n": np.count_nonzero(inside),
            "cases": np.count_nonzero(case[inside]),
            "expected": np.exp(log_rr[inside].mean() - reference_log_rr),
            "observed": observed,
            "observed_low": observed / spread,
            "observed_high": observed * spread,
            "note": note,
        }
