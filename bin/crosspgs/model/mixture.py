"""A score that has weights for each ancestry, which a person gets in their own shares."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crosspgs.stats.shares import mixing_shares

LEAST_AGREEMENT = 0.7  # of the shares that the model's PCs give, with those of the run


@dataclass(frozen=True)
class Mixture:
    parts: list[str]  # scores of the model, one for each ancestry
    centres: np.ndarray  # parts x the model's adjusting PCs
    correlations: np.ndarray  # of two parts, in the people of those two ancestries

    @classmethod
    def fit(
        cls, parts: list[str], shares: np.ndarray, pcs: np.ndarray, scores: np.ndarray
    ) -> Self | None:
        """From the reference's `shares` and `scores`, both people x parts.

        None if the model's PCs do not tell the ancestries apart as the run's did.
        """
        if pcs.shape[1] == 0 or shares.sum(axis=0).min() < 1:
            return None
        centres = np.linalg.lstsq(shares, pcs)[0]
        agreement = np.minimum(mixing_shares(pcs, centres), shares).sum(axis=0) / shares.sum(axis=0)
        if agreement.min() < LEAST_AGREEMENT:
            return None
        correlations = np.eye(len(parts))
        for a, b in zip(*np.triu_indices(len(parts), 1), strict=True):
            weights = (shares[:, [a, b]] / shares[:, [a, b]].sum(axis=0)).sum(axis=1)
            (aa, ab), (_, bb) = np.cov(scores[:, [a, b]].T, aweights=weights)
            correlations[a, b] = correlations[b, a] = max(ab / (np.sqrt(aa * bb) or 1), 0)
        return cls(parts, centres, correlations)

    def mix(self, pcs: np.ndarray, by_part: np.ndarray) -> np.ndarray:
        """From parts x people x columns. The first column is in SD, and stays so."""
        shares = mixing_shares(pcs, self.centres)
        mixed = np.einsum("pk,kpc->pc", shares, by_part)
        mixed[:, 0] /= np.sqrt(((shares @ self.correlations) * shares).sum(axis=1))
        return mixed
