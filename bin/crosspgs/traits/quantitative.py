"""A measurement, such as height."""

import numpy as np

from crosspgs.stats.adjust import residuals
from crosspgs.stats.inference import Z_95, robust_slopes
from crosspgs.stats.tuning import Tuning
from crosspgs.traits.kind import RawPhenotype, TraitKind

TRANSFORM_SENTENCES = {
    "robust": "Within each half, isolated outliers of a quantitative trait were set to missing, "
    "and tails that reached over six robust standard deviations from the median were compressed "
    "logarithmically.",
    "rank": "Quantitative traits were rank-based inverse normal transformed within each half.",
    "log": "Quantitative traits were log-transformed, and within each half isolated outliers "
    "were set to missing and long tails compressed.",
    "none": "",
}


class Quantitative(TraitKind):
    """Any column of numbers that no other kind recognises."""

    name = "quantitative"
    measured = True

    def recognises(self, phenotype: RawPhenotype) -> bool:
        """Always, so it comes last in KINDS. Reading refuses what is not a number."""
        return True

    def added_value(
        self, scores: np.ndarray, group: Tuning, units: np.ndarray, factors: np.ndarray
    ) -> dict[str, np.ndarray | float]:
        """Each score's effect in the trait's units, and the adjusted R2 without and with it."""
        people, covariates = group.basis.shape
        freedom = people - covariates - 1
        slopes, errors, _ = robust_slopes(scores, units, group.basis)
        margins = Z_95 * np.sqrt(factors) * errors

        adjusted = residuals(group.trait - group.trait.mean(), group.basis)
        variance = group.trait.var(ddof=1) or np.nan
        squares_without = adjusted @ adjusted
        squares_with = squares_without - (scores @ adjusted) ** 2 / people
        gains = [_r2_gain(score, group, f) for score, f in zip(scores, factors, strict=True)]
        gain, low, high = np.array(gains).T
        return {
            "effect_per_sd": slopes,
            "effect_per_sd_low": slopes - margins,
            "effect_per_sd_high": slopes + margins,
            "r2_without": 1 - squares_without / (people - covariates) / variance,
            "r2_with": 1 - squares_with / freedom / variance,
            "r2_gain": gain,
            "r2_gain_low": low,
            "r2_gain_high": high,
        }

    def sentence(self, transform: str) -> str:
        """What --transform did."""
        return TRANSFORM_SENTENCES[transform]


def _r2_gain(score: np.ndarray, group: Tuning, factor: float) -> tuple[float, float, float]:
    """Return what an adjusted score adds to R2, and the limits of its 95% interval.

    The interval is made for the gain's signed root, whose error stays normal near 0.
    """
    people, covariates = group.basis.shape
    trait = (group.trait - group.trait.mean()) / (group.trait.std() or np.nan)
    root = score @ trait / people
    left = residuals(trait, group.basis) - root * score
    influence = score * left + root / 2 * (score**2 - trait**2)
    margin = Z_95 * np.sqrt(factor * influence.var() / (people - covariates - 1))
    return root**2, max(abs(root) - margin, 0) ** 2, min(abs(root) + margin, 1) ** 2
