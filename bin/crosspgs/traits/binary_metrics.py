"""How well a score tells cases from controls.

Every measure is of the score with the covariates regressed out. So ancestry or sex can lend it no
discrimination, and a useless score has an AUC of 0.5 whatever the covariates predict.
"""

import numpy as np
import pandas as pd

from crosspgs.kernels.saddlepoint import case_residuals, tail_z
from crosspgs.stats.added_terms import added_effects
from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.stats.auc import Auc, status_auc, weighted_auc
from crosspgs.stats.inference import Z_95
from crosspgs.stats.logistic import LogisticFit, fit_logistic, leverage, risk_and_weight
from crosspgs.stats.probit import liability_r2

METRICS = (
    *("auc", "auc_low", "auc_high"),
    *("or_per_sd", "or_per_sd_low", "or_per_sd_high"),
    *("r2_liability", "beta", "se", "z"),
)
CELLS_A_UNIT = 32  # of the score's SD and of the log odds, in the saddlepoint's grid
NORMAL_WITHIN = 2.0  # SDs; so near its mean, a score test needs no saddlepoint, as in SAIGE
LEAST_CASES = 5  # and as many controls, for any measure, and for each segment of a ROC curve


def has_enough_cases(case: np.ndarray) -> bool:
    """Whether a status of 0 and 1 has LEAST_CASES cases, and as many controls."""
    return bool(min(case.sum(), len(case) - case.sum()) >= LEAST_CASES)


def logistic_design(basis: np.ndarray) -> np.ndarray:
    """Return people x covariates as `fit_logistic` needs them, from an `orthonormal_basis`."""
    people, rank = basis.shape
    # The basis spans a constant. It is turned so that its first column is that constant.
    turn = np.linalg.qr(np.column_stack([basis.sum(axis=0), np.eye(rank)]))[0]
    design = basis @ (turn * np.sqrt(people))
    design[:, 0] = 1
    return design


def binary_metrics(
    scores: np.ndarray,
    case: np.ndarray,
    basis: np.ndarray,
    prevalence: float | None,
    factors: np.ndarray,
) -> pd.DataFrame:
    """Return METRICS for each of `scores` x people; all NaN for an empty one or too few cases.

    The scores are adjusted for the `basis`, and have SD 1. Their variances are multiplied by
    `factors`. `case` is 0 or 1, and `prevalence` is the population's, by default the sample's.
    """
    table = pd.DataFrame(np.nan, range(len(scores)), METRICS)
    varies = scores.any(axis=1)
    if not (has_enough_cases(case) and varies.any()):
        return table
    if not varies.all():
        scores = scores[varies]
        factors = factors[varies]
    design = logistic_design(basis)
    null = fit_logistic(design, case)
    log_ratios, errors = added_effects(design, case, null, scores)
    errors *= np.sqrt(factors)
    deviates = _score_tests(design, case, null, scores, factors)

    rows = []
    for place, score in enumerate(scores):
        auc = status_auc(with_ties(score), case > 0, factors[place])
        odds_ratios = np.exp(log_ratios[place] + np.array([0, -1, 1]) * Z_95 * errors[place])
        liability = liability_r2(score, case, prevalence or case.mean())
        test = log_ratios[place], errors[place], deviates[place]
        rows.append([auc.estimate, *auc.interval(), *odds_ratios, liability, *test])
    table.loc[varies] = rows
    return table


def _score_tests(
    design: np.ndarray, case: np.ndarray, null: LogisticFit, scores: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """Return the deviate of each score's test in the logistic model, by a saddlepoint.

    With few cases, or a skewed score, both the normal tail and Wald's test are far too thin.
    """
    risk, weight = risk_and_weight(null.log_odds)
    terms = (scores * weight) @ design @ null.covariance @ design.T
    np.subtract(scores, terms, out=terms)
    sums = terms @ (case - risk) / np.sqrt(factors)
    deviates = sums / np.sqrt([term**2 @ weight for term in terms])
    for row in np.flatnonzero(np.abs(deviates) > NORMAL_WITHIN):
        deviate = _saddlepoint_z(sums[row], terms[row], null.log_odds, risk)
        if np.isfinite(deviate):  # it has none where the score separates cases from controls
            deviates[row] = deviate
    return deviates


def _saddlepoint_z(total: float, term: np.ndarray, log_odds: np.ndarray, risk: np.ndarray) -> float:
    """The deviate of `total` = sum term x (status - risk), with alike people taken together."""
    bands = (log_odds.clip(-20, 20) * CELLS_A_UNIT).round().astype(np.intp)
    bands -= bands.min()
    steps = ((term - term.min()) * CELLS_A_UNIT).astype(np.intp)
    cell = steps * (bands.max() + 1) + bands
    counts = np.bincount(cell)
    filled = np.flatnonzero(counts)
    counts = counts[filled]
    terms = np.bincount(cell, term)[filled] / counts
    risks = np.bincount(cell, risk)[filled] / counts
    # What the cells lose of the variance comes back as a normal term.
    lost = max(term**2 @ (risk * (1 - risk)) - terms**2 @ (counts * risks * (1 - risks)), 0)
    cells = terms[None], counts[None], np.arange(len(filled)), *case_residuals(risks)
    return float(tail_z(np.array([total]), *cells, blur=lost)[0])


def model_auc(design: np.ndarray, case: np.ndarray) -> Auc:
    """The AUC of a logistic regression on `design` (people x columns), corrected for fitting it.

    Each person's log odds lose what their own status did to the slopes. Otherwise twenty useless
    covariates would tell fifty cases from controls with an AUC near 0.7.
    """
    fit = fit_logistic(design, case)
    risk, weight = risk_and_weight(fit.log_odds)
    variance = leverage(design, fit.covariance)
    self_influence = (
        (variance - 1 / weight.sum()) * (case - risk) / (1 - weight * variance).clip(0.01)
    )
    return weighted_auc((fit.log_odds - self_influence).round(9), case, 1 - case)


def roc_curve(
    score: np.ndarray, case: np.ndarray, points: int, covariates: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The false and true positive rates at up to `points` cuts, from (0, 0) to (1, 1).

    Every segment pools LEAST_CASES cases and as many controls or more, so none shows a person.
    """
    if covariates is not None:
        score = with_ties(standardise(score, orthonormal_basis(covariates))[0])
    _, rank = np.unique(-score, return_inverse=True)
    # 2 x distinct scores: the controls and the cases at or above each.
    above = np.cumsum([np.bincount(rank, 1 - case), np.bincount(rank, case)], axis=1)
    total = above[:, -1]
    # The cuts are spaced evenly along the curve.
    distance = (above / above[:, -1:]).mean(axis=0)
    cuts = np.searchsorted(distance, np.linspace(0, 1, points)[1:-1])
    kept = [np.zeros(2)]
    for counts in above.T[cuts]:
        if min(*(counts - kept[-1]), *(total - counts)) >= LEAST_CASES:
            kept.append(counts)
    false_positives, true_positives = (np.array([*kept, total]) / total).T
    return false_positives, true_positives


def with_ties(adjusted: np.ndarray) -> np.ndarray:
    """Round an adjusted score, so that people who were tied still are."""
    return adjusted.round(9)
