"""A measurement, such as height."""

import numpy as np

from crosspgs.stats.adjust import residuals
from crosspgs.stats.inference import Z_95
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
        in_units = residuals(units - units.mean(), group.basis)
        slopes = np.where(scores.any(axis=1), scores @ in_units / people, np.nan)
        # Robust (HC1) standard errors, which allow for a skewed trait.
        influence = scores * (in_units - slopes[:, None] * scores)
        margins = Z_95 * np.sqrt(factors * (influence**2).mean(axis=1) / freedom)

        adjusted = residuals(group.trait - group.trait.mean(), group.basis)
        variance = group.trait.var(ddof=1) or np.nan
        squares_without = adjusted @ adjusted
        squares_with = squares_without - (scores @ adjusted) ** 2 / people
        return {
            "effect_per_sd": slopes,
            "effect_per_sd_low": slopes - margins,
            "effect_per_sd_high": slopes + margins,
            "r2_without": 1 - squares_without / (people - covariates) / variance,
            "r2_with": 1 - squares_with / freedom / variance,
        }

    def sentence(self, transform: str) -> str:
        """What --transform did."""
        return TRANSFORM_SENTENCES[transform]
