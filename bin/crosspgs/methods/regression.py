"""One trait, training set and source, as `full` fits it."""

import numpy as np

from crosspgs.ld.reference import Ld
from crosspgs.methods.chain import Chain
from crosspgs.methods.training import Context, Training, marginal_effects
from crosspgs.stats.adjust import orthonormal_directions


class Regression:
    """Arrays over variants are in the band's order. A binary trait is fitted as 0 and 1."""

    def __init__(self, training: Training[Ld], source: str, context: Context) -> None:
        self.trait, self.ld = training.trait, training.sources[source].ld
        self.covariates, self.trains = context.covariates, ~np.isnan(training.values)
        self.people = int(self.trains.sum())
        design = np.column_stack([np.ones(self.people), self.covariates[self.trains]])
        self.directions = orthonormal_directions(design)

        # The first marginal effects are the source's GWAS. It has none for a variant to leave out.
        self.marginal, self.size = marginal_effects(training.sources[source])
        in_cohort = np.isfinite(training.sources["cohort"].gwas.z[self.ld.band.variants])
        self.own = in_cohort & (self.size > 0) & (self.ld.adjusted_sd > 0)
        self.outside_marginal = self.outside_size = np.broadcast_to(np.float32(0), len(self.size))
        self.variance, self.h2_scale = 1.0, 1 / training.worth
        if source == "meta":  # whose effects are those of a study with half cases
            self.variance, self.h2_scale = 1 / training.worth, 1.0
            self.outside_marginal, size = marginal_effects(training.sources["external"])
            self.outside_size = size * (self.size > 0)

        adjusted = self.adjusted(np.nan_to_num(training.values))
        self.values = adjusted * np.float32(np.sqrt(self.variance / (self.spread(adjusted) or 1)))
        self.chain: Chain | None = None
        self.effects, self.sd = np.zeros_like(self.marginal), self.ld.adjusted_sd

    def adjusted(self, values: np.ndarray) -> np.ndarray:
        """What the covariates leave of `values` among those who train; 0 for everybody else."""
        values = np.where(self.trains, values, 0).astype(np.float64)
        effects = self.directions @ (
            np.r_[values.sum(), values @ self.covariates] @ self.directions
        )
        return ((values - effects[0] - self.covariates @ effects[1:]) * self.trains).astype(
            np.float32
        )

    def spread(self, adjusted: np.ndarray) -> float:
        """The variance of what `adjusted` returned."""
        freedom = max(1, self.people - self.directions.shape[1])
        return float(np.square(adjusted).sum(dtype=np.float64)) / freedom
