"""What a score adds to the covariates, and its effect in the trait's own units."""

import numpy as np
import pandas as pd

from crosspgs.stats.adjust import residuals, standardise
from crosspgs.stats.auc import weighted_auc
from crosspgs.stats.inference import Z_95
from crosspgs.stats.logistic import fit_logistic, leverage, risk_and_weight
from crosspgs.stats.tuning import Tuning
from crosspgs.traits import BINARY, TraitKind
from crosspgs.traits.binary_metrics import FEWEST

COLUMNS = ["effect_per_sd", "effect_per_sd_low", "effect_per_sd_high"]
COLUMNS += ["r2_without", "r2_with", "auc_without", "auc_with"]


def added_value(
    scores: pd.DataFrame, factor: float, group: Tuning, units: np.ndarray, kind: TraitKind
) -> pd.DataFrame:
    """A row for each of `scores`. The first is cross-predicted, with this variance `factor`.

    `units` are the group's values before --transform.
    """
    table = pd.DataFrame(np.nan, pd.Index(scores.columns, name="score"), COLUMNS)
    people, covariates = group.basis.shape
    if people <= covariates + 2:
        return table.reset_index()
    adjusted = standardise(scores.to_numpy(np.float64).T, group.basis)[0]
    if kind.measured:
        factors = np.r_[factor, np.ones(len(adjusted) - 1)]
        table[COLUMNS[:3]] = _effects(
            adjusted, residuals(units - units.mean(), group.basis), factors, people - covariates - 1
        )
        left = residuals(group.trait - group.trait.mean(), group.basis)
        whole = group.trait.var(ddof=1) or np.nan
        after = left @ left - (adjusted @ left) ** 2 / people
        table["r2_without"] = 1 - left @ left / (people - covariates) / whole
        table["r2_with"] = 1 - after / (people - covariates - 1) / whole
    elif kind is BINARY and min(group.trait.sum(), people - group.trait.sum()) >= FEWEST:
        design = np.column_stack([np.ones(people), group.basis * np.sqrt(people)])
        table["auc_without"] = _auc(design, group.trait) if covariates > 1 else 0.5
        table["auc_with"] = [_auc(np.column_stack([design, own]), group.trait) for own in adjusted]
    return table.reset_index()


def _effects(
    scores: np.ndarray, trait: np.ndarray, factors: np.ndarray, freedom: int
) -> np.ndarray:
    """Scores x (slope, low, high), with errors that allow for a skewed trait (HC1)."""
    slopes = np.where(scores.any(axis=1), scores @ trait / len(trait), np.nan)
    influence = scores * (trait - slopes[:, None] * scores)
    margins = Z_95 * np.sqrt(factors * (influence**2).mean(axis=1) / freedom)
    return np.column_stack([slopes, slopes - margins, slopes + margins])


def _auc(design: np.ndarray, case: np.ndarray) -> float:
    """Of a logistic regression, less what each person's own status did to their slopes.

    Otherwise twenty useless covariates would tell fifty cases from controls with an AUC near 0.7.
    """
    fit = fit_logistic(design, case)
    (risk, weight), variance = risk_and_weight(fit.log_odds), leverage(design, fit.covariance)
    pull = (variance - 1 / weight.sum()) * (case - risk) / (1 - weight * variance).clip(0.01)
    return weighted_auc((fit.log_odds - pull).round(9), case, 1 - case).estimate
