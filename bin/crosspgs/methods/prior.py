"""The prior of `bayes` and `full`, and the EM step that learns it.

An effect is 0, or comes from one of two normal slabs, so that a few large effects need not share a
variance with thousands of small ones. The slabs' variances change with a variant's frequency and
LD score, and with any annotations.
"""

from copy import copy
from typing import Any, Self

import numpy as np

from crosspgs.kernels.sweeps import SHARES, SLOPES, VARIANCES
from crosspgs.ld.band import padded
from crosspgs.ld.reference import Ld
from crosspgs.methods.enrichment import Enrichment
from crosspgs.methods.sharing import Sharing

FIRST_SHARES = np.array([0.03, 0.002])  # of the variants, in each slab
FIRST_H2_SHARES = np.array([0.7, 0.3])
# A standardised effect's variance goes as (2pq) ** a x (LD score) ** b; LDpred2's alpha is a - 1.
FIRST_SLOPES, LEAST_SLOPES, MOST_SLOPES = np.array([[0.3, 0], [-0.25, -1], [1.25, 1]])
SLOPE_PRECISION = 4.0


class Prior:
    """Starts from a guess at `h2`, for the variants of `ld` that are `tested`.

    `values` has the slabs' shares, their variances, and the slopes of log variance on `features`.
    The effects that it expects never explain more than `most_h2`.
    """

    def __init__(self, h2: float, tested: np.ndarray, ld: Ld, most_h2: float = np.inf) -> None:
        self.variants = np.count_nonzero(tested)
        self.most_h2 = most_h2
        features = np.array([2 * np.log(ld.sd.clip(0.01)), np.log(ld.band.ld_scores)])
        features = np.where(tested, features - features[:, tested].mean(axis=1, keepdims=True), 0)
        self.features = padded(features)
        self.feature_variances = np.square(features).sum(axis=1) / self.variants
        self.first_variances = h2 * FIRST_H2_SHARES / (FIRST_SHARES * self.variants).clip(1)
        self.values = np.r_[FIRST_SHARES, self.first_variances, FIRST_SLOPES].astype(np.float32)
        self.enrichment = ld.annotations and Enrichment(ld.annotations, tested)
        self.annotated = self.enrichment.annotated if self.enrichment else self.features[:0]
        self.sharing: Sharing | None = None  # between ancestries, in the joint fit

    @property
    def polygenicity(self) -> float:
        """The share of the variants that have an effect."""
        return float(self.values[SHARES:VARIANCES].sum())

    def summary(self, ancestry: int = 0) -> dict[str, Any]:
        """What it has learnt, as the settings of one candidate."""
        learnt: dict[str, Any] = {"polygenicity": self.polygenicity}
        if self.enrichment:
            learnt["enrichment"] = [self.enrichment.folds]
        if self.sharing:
            learnt["genetic_correlation"] = self.sharing.correlations[0, ancestry]
        return learnt

    def shared(self, sharing: Sharing) -> Self:
        """A prior for several ancestries, which goes on from this one and leaves it as it is."""
        joint = copy(self)
        joint.values, joint.sharing = self.values.copy(), sharing
        if self.enrichment:
            joint.enrichment = copy(
                self.enrichment
            )  # it replaces its slopes, and never alters them
        return joint

    def of(self, variants: np.ndarray) -> Self:
        """The same prior for some variants alone, from which nothing is to be learnt."""
        part = copy(self)
        part.features = padded(self.features[:, variants])
        part.annotated = padded(self.annotated[:, variants])
        return part

    def learn(self, tallies: np.ndarray, sweeps: int) -> None:
        """An EM step from the `tallies` of so many `sweeps`; see kernels/sweeps.py.

        The first values count as one more variant, which keeps an empty slab alive.
        """
        counts, squares, gradient = np.split(tallies / sweeps, [VARIANCES, SLOPES])
        variances = (self.values[VARIANCES:SLOPES] * squares + self.first_variances) / (counts + 1)
        variances *= min(1, self.most_h2 / max(counts @ variances, 1e-30))
        narrow_first = np.argsort(variances)
        self.values[:VARIANCES] = (counts[narrow_first] + 0.5) / (self.variants + 2)
        self.values[VARIANCES:SLOPES] = variances[narrow_first]

        slopes = self.values[SLOPES:]
        gradient = gradient / 2 - SLOPE_PRECISION * (slopes - FIRST_SLOPES)
        curvature = counts.sum() * self.feature_variances / 2 + SLOPE_PRECISION
        slopes[:] = np.clip(slopes + gradient / curvature, LEAST_SLOPES, MOST_SLOPES)
        if self.enrichment:
            self.enrichment.learn(self.polygenicity, sweeps)
