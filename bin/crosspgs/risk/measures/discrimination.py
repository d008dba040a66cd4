"""Time-dependent AUC, ROC curve and Brier score, weighted for censoring, and the C-index."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from crosspgs.risk.measures.calibration import Row, with_interval
from crosspgs.risk.measures.censoring import Outcomes
from crosspgs.risk.sampling import quantiles
from crosspgs.stats.auc import Auc, weighted_auc
from crosspgs.stats.inference import Z_95

ROC_PERCENTILES = np.arange(99, 0, -1)  # of the risk, each of which is a threshold


def auc(risk: np.ndarray, outcomes: Outcomes, variance_factor: float = 1.0) -> Auc:
    """Return the chance that a case by the horizon has a higher `risk` than a non-case."""
    return weighted_auc(risk, outcomes.case_weight, outcomes.control_weight, variance_factor)


def auc_within(
    risk: np.ndarray, outcomes: Outcomes, strata: np.ndarray, variance_factor: float
) -> Auc:
    """Return the chance that a case has a higher `risk` than a non-case of the same stratum.

    Each stratum counts by its cases. One that lacks cases or non-cases does not count.
    """
    cases, controls = outcomes.case_weight, outcomes.control_weight
    share = np.zeros(len(risk))  # each case's, of all that count
    area = np.zeros(len(risk))  # the AUC of each person's stratum
    influence = np.zeros(len(risk))
    order = np.argsort(strata, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        if cases[rows].any() and controls[rows].any():
            within = weighted_auc(risk[rows], cases[rows], controls[rows])
            share[rows] = cases[rows]
            area[rows] = within.estimate
            influence[rows] = cases[rows].sum() * within.influence
    total = share.sum()
    if not total:
        return Auc(np.nan, influence, variance_factor)
    estimate = float(share @ area / total)
    return Auc(estimate, (influence + share * (area - estimate)) / total, variance_factor)


def roc_curve(risk: np.ndarray, outcomes: Outcomes, weight: np.ndarray) -> Iterator[Row]:
    """Yield the sensitivity and specificity at each percentile of the risk, from the highest."""
    thresholds = np.unique(quantiles(risk, ROC_PERCENTILES / 100, weight))
    reached = np.searchsorted(thresholds, risk, side="right")

    def flagged(weights: np.ndarray) -> np.ndarray:
        return np.bincount(reached, weights, len(thresholds) + 1)[:0:-1].cumsum()

    columns = {
        "threshold": thresholds[::-1],
        "n": flagged(np.ones(len(risk))).astype(int),
        "cases": flagged(outcomes.case).astype(int),
        "sensitivity": flagged(outcomes.case_weight) / outcomes.case_weight.sum(),
        "specificity": 1 - flagged(outcomes.control_weight) / outcomes.control_weight.sum(),
    }
    for values in zip(*columns.values(), strict=True):
        yield dict(zip(columns, values, strict=True))


def auc_difference(a: Auc, b: Auc) -> tuple[float, float, float, float]:
    """Return b - a for the same people, its 95% interval and its two-sided p-value."""
    difference = b.estimate - a.estimate
    influence = b.influence - a.influence
    se = np.sqrt(max(a.variance_factor, b.variance_factor) * influence @ influence)
    p = 2 * ndtr(-abs(difference) / se) if se > 1e-12 else np.nan
    low, high = np.clip([difference - Z_95 * se, difference + Z_95 * se], -1, 1)
    return difference, low, high, p


def brier(risk: np.ndarray, outcomes: Outcomes, variance_factor: float = 1.0) -> Row:
    """Return the Brier score of each person's `risk`, and the scaled score, with their intervals.

    The scaled score is the share by which the score is below that of one risk for everybody.
    """
    share = outcomes.weight / outcomes.weight.sum()
    loss = (outcomes.case - risk) ** 2
    null_loss = (outcomes.case - share @ outcomes.case) ** 2
    score = share @ loss
    null_score = share @ null_loss
    se = float(np.linalg.norm(share * (loss - score)))
    ratio = score / null_score
    ratio_se = np.linalg.norm(share * (loss - ratio * null_loss)) / null_score
    scaled_se = ratio_se * variance_factor**0.5
    scaled = with_interval("scaled_brier", 1 - ratio, scaled_se, limits=(-np.inf, 1))
    return with_interval("brier", score, se, limits=(0, 1)) | scaled


def concordance(
    risk: np.ndarray, time: np.ndarray, case: np.ndarray, weight: np.ndarray, variance_factor: float
) -> Auc:
    """Return Harrell's C: how often a case has a higher risk than one who stayed well for longer.

    The arrays hold each person's predicted risk, years without the disease, case status and
    sampling weight.
    """
    # Only the places among the cases' times and risks matter, which keeps the ranks few.
    moment = 2 * np.searchsorted(np.unique(time[case]), time, side="right") - case
    case_risks = np.unique(risk[case])
    rank = np.searchsorted(case_risks, risk) + np.searchsorted(case_risks, risk, side="right")
    cases = np.flatnonzero(case)
    # A person is in a pair either as the case, or as the one who stayed well for longer.
    concordant_as_case, pairs_as_case = _lower_among_later(
        moment, rank, weight, moment[cases], rank[cases]
    )
    concordant_as_well, pairs_as_well = _lower_among_later(
        -moment[cases], -rank[cases], weight[cases], -moment, -rank
    )
    pairs = weight[cases] @ pairs_as_case
    if not pairs:
        return Auc(np.nan, np.zeros(len(risk)), variance_factor)
    estimate = float(weight[cases] @ concordant_as_case / pairs)
    influence = concordant_as_well - estimate * pairs_as_well
    influence[cases] += concordant_as_case - estimate * pairs_as_case
    return Auc(estimate, weight * influence / pairs, variance_factor)


def _lower_among_later(
    moment: np.ndarray, rank: np.ndarray, weight: np.ndarray, after: np.ndarray, below: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, return the weight of the later points of lower rank, and of all later ones.

    `moment`, `rank` and `weight` describe the points, and `after` and `below` the queries. Ties in
    rank count half. This is a wavelet matrix: each bit of the rank in turn splits the points in
    two, and each query's range of points follows those that agree with it in that bit.
    """
    order = np.argsort(moment, kind="stable")
    lowest = min(rank.min(), below.min())
    rank = rank[order] - lowest
    below = below - lowest
    weight = weight[order]
    start = np.searchsorted(moment[order], after, side="right")
    stop = np.full(len(after), len(rank))

    def sum_in_range(values: np.ndarray) -> np.ndarray:
        running = np.append(0, values.cumsum())
        return running[stop] - running[start]

    later = sum_in_range(weight)
    lower = np.zeros(len(after))
    for bit in reversed(range(int(max(rank.max(), below.max())).bit_length())):
        point_is_low = (rank >> bit) & 1 == 0
        query_is_high = (below >> bit) & 1 == 1
        lower += query_is_high * sum_in_range(weight * point_is_low)
        # The low points move to the front, and the high ones follow in their old order.
        lows = np.append(0, point_is_low.cumsum())
        start = np.where(query_is_high, lows[-1] + start - lows[start], lows[start])
        stop = np.where(query_is_high, lows[-1] + stop - lows[stop], lows[stop])
        rank = np.concatenate([rank[point_is_low], rank[~point_is_low]])
        weight = np.concatenate([weight[point_is_low], weight[~point_is_low]])
    tied = sum_in_range(weight)
    return lower + tied / 2, later
