"""What the LD step leaves for the methods."""

from dataclasses import dataclass

import numpy as np

from crosspgs.ld.annotations import Annotations
from crosspgs.ld.band import Band


@dataclass(frozen=True)
class Ld:
    """The band, and what goes with it. Arrays are over the band's variants."""

    band: Band
    sd: np.ndarray  # of the dosages, among the people who train
    adjusted_sd: np.ndarray  # the same, once the PCs are taken out and missing calls filled in
    distant: bool  # the band misses much of the LD, as it does in families
    cohort_variants: int
    annotations: Annotations | None = None  # which only the fitting step adds

    def per_allele(self, effects: np.ndarray, sd: np.ndarray) -> np.ndarray:
        """Turn rows of effects per `sd` into weights over all the cohort's variants."""
        weights = np.zeros((len(effects), self.cohort_variants), np.float32)
        weights[:, self.band.variants] = effects / np.where(sd > 0, sd, np.inf)
        return weights
