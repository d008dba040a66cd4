"""Time-dependent AUC and Brier score, weighted for censoring, and the C-index."""

import numpy as np
from scipy.special import ndtr

from crosspgs.risk.measures.calibration import Row, with_interval
from crosspgs.risk.measures.censoring import Outcomes
from crosspgs.stats.auc import Auc, weighted_auc
from crosspgs.stats.inference import Z_95


def auc(risk: np.ndarray, outcomes: Outcomes, variance_factor: float = 1.0) -> Auc:
    return weighted_auc(risk, outcomes.case_weight, outcomes.control_weight, variance_factor)


def auc_difference(a: Auc, b: Auc) -> tuple[float, float, float, float]:
    """Return b - a for the same people, its 95% interval and its two-sided p-value."""
    difference, influence = b.estimate - a.estimate, b.influence - a.influence
    se = np.sqrt(max(a.variance_factor, b.variance_factor) * influence @ influence)
    p = 2 * ndtr(-abs(difference) / se) if se > 1e-12 else np.nan
    low, high = np.clip([difference - Z_95 * se, difference + Z_95 * se], -1, 1)
    return difference, low, high, p


def brier(risk: np.ndarray, outcomes: Outcomes, variance_factor: float = 1.0) -> Row:
    """The score, and the share by which it is less than that of one risk for everybody."""
    share = outcomes.weight / outcomes.weight.sum()
    loss, null = ((outcomes.case - own) ** 2 for own in (risk, share @ outcomes.case))
    score, worst = share @ loss, share @ null
    gain = np.linalg.norm(share * (loss - score / worst * null)) / worst * variance_factor**0.5
    error = float(np.linalg.norm(share * (loss - score)))
    plain = with_interval("brier", score, error, limits=(0, 1))
    return plain | with_interval("scaled_brier", 1 - score / worst, gain, limits=(-np.inf, 1))


def concordance(
    risk: np.ndarray, time: np.ndarray, case: np.ndarray, weight: np.ndarray, variance_factor: float
) -> Auc:
    """Harrell's C: how often a case has a higher risk than somebody who stayed well for longer."""
    # Only the places among the cases' times and risks matter, which keeps the ranks few.
    moment = 2 * np.searchsorted(np.unique(time[case]), time, side="right") - case
    values = np.unique(risk[case])
    rank = np.searchsorted(values, risk) + np.searchsorted(values, risk, side="right")
    cases = np.flatnonzero(case)
    won, pairs = _lower_among_later(moment, rank, weight, moment[cases], rank[cases])
    lost, earlier = _lower_among_later(-moment[cases], -rank[cases], weight[cases], -moment, -rank)
    if not (total := weight[cases] @ pairs):
        return Auc(np.nan, np.zeros(len(risk)), variance_factor)
    estimate = float(weight[cases] @ won / total)
    influence = lost - estimate * earlier
    influence[cases] += won - estimate * pairs
    return Auc(estimate, weight * influence / total, variance_factor)


def _lower_among_later(
    moment: np.ndarray, rank: np.ndarray, weight: np.ndarray, after: np.ndarray, below: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the weight of the later points of lower rank (ties count half), and of all.

    A wavelet matrix: each bit of the rank splits the points, and every query's range follows them.
    """
    order, lowest = np.argsort(moment, kind="stable"), min(rank.min(), below.min())
    rank, weight, below = rank[order] - lowest, weight[order], below - lowest
    start = np.searchsorted(moment[order], after, side="right")
    stop, lower = np.full(len(after), len(rank)), np.zeros(len(after))

    def within(values: np.ndarray) -> np.ndarray:
        running = np.append(0, values.cumsum())
        return running[stop] - running[start]

    later = within(weight)
    for bit in reversed(range(int(max(rank.max(), below.max())).bit_length())):
        zero, high = rank >> bit & 1 == 0, below >> bit & 1 == 1
        lower += high * within(weight * zero)
        zeros = np.append(0, zero.cumsum())
        start, stop = (np.where(high, zeros[-1] + e - zeros[e], zeros[e]) for e in (start, stop))
        rank, weight = (np.concatenate([own[zero], own[~zero]]) for own in (rank, weight))
    return lower + within(weight) / 2, later
