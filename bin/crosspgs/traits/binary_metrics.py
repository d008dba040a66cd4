"""How well a score tells cases from controls.

Every measure is of the score with the covariates regressed out. So ancestry or sex can lend it no
discrimination, and a useless score has an AUC of 0.5 whatever the covariates predict.
"""

import numpy as np

from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.stats.auc import weighted_auc
from crosspgs.stats.inference import Z_95
from crosspgs.stats.logistic import fit_logistic, last_effect, leverage, risk_and_weight
from crosspgs.stats.probit import liability_r2

METRICS = (
    "auc",
    "auc_low",
    "auc_high",
    "or_per_sd",
    "or_per_sd_low",
    "or_per_sd_high",
    "r2_liability",
)
LEAST_CASES = 5  # and as many controls, for any measure, and for each segment of a ROC curve


def has_enough_cases(case: np.ndarray) -> bool:
    """Whether a status of 0 and 1 has LEAST_CASES cases, and as many controls."""
    return bool(min(case.sum(), len(case) - case.sum()) >= LEAST_CASES)


def binary_metrics(
    score: np.ndarray,
    case: np.ndarray,
    covariates: np.ndarray,
    prevalence: float | None,
    variance_factor: float,
) -> dict[str, float]:
    """Return METRICS, with 95% intervals; all NaN for an empty score or too few cases.

    `case` is 0 or 1, never missing. `prevalence` is the population's, by default the sample's.
    """
    case = case.astype(np.float64)
    nothing = dict.fromkeys(METRICS, np.nan)
    if not has_enough_cases(case):
        return nothing
    basis = orthonormal_basis(covariates)
    adjusted = _adjusted(score, basis)
    if not adjusted.any():
        return nothing
    auc = weighted_auc(adjusted, case, 1 - case, variance_factor)
    design = np.column_stack([np.ones(len(case)), basis * np.sqrt(len(case)), adjusted])
    log_or, se, _ = last_effect(design, case)
    odds_ratios = np.exp(log_or + np.array([0, -1, 1]) * Z_95 * se * np.sqrt(variance_factor))
    liability = liability_r2(adjusted, case, prevalence or case.mean())
    values = auc.estimate, *auc.interval(), *odds_ratios, liability
    return {name: float(value) for name, value in zip(METRICS, values, strict=True)}


def odds_ratio_z(or_per_sd: np.ndarray, or_per_sd_high: np.ndarray) -> np.ndarray:
    """The test that goes with the odds ratio's interval.

    A partial correlation's test errs where one group has both more cases and more varied scores.
    """
    return Z_95 * np.log(or_per_sd) / np.log(or_per_sd_high / or_per_sd)


def model_auc(design: np.ndarray, case: np.ndarray) -> float:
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
    return weighted_auc((fit.log_odds - self_influence).round(9), case, 1 - case).estimate


def roc_curve(
    score: np.ndarray, case: np.ndarray, points: int, covariates: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The false and true positive rates at up to `points` cuts, from (0, 0) to (1, 1).

    Every segment pools LEAST_CASES cases and as many controls or more, so none shows a person.
    """
    if covariates is not None:
        score = _adjusted(score, orthonormal_basis(covariates))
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


def _adjusted(score: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """At unit variance, and rounded so that people who were tied still are."""
    return standardise(score.astype(np.float64), basis)[0].round(9)
