"""A score that has weights for each ancestry, which a person gets in their own shares."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from crosspgs.stats.shares import mixing_shares

LEAST_AGREEMENT = 0.7  # of the shares that the model's PCs give, with those of the run


@dataclass(frozen=True)
class Mixture:
    parts: list[str]  # scores of the model, one for each ancestry
    projection: np.ndarray  # from an intercept and the model's adjusting PCs to the run's PCs
    centres: np.ndarray  # parts x the run's PCs
    correlations: np.ndarray  # of two parts, in the people of those two ancestries

    @classmethod
    def fit(
        cls, scores: pd.DataFrame, centres: np.ndarray, of_run: np.ndarray, pcs: np.ndarray
    ) -> Self | None:
        """From the reference's `scores`, a column a part, its PCs `of_run`, and the model's `pcs`.

        None if those do not tell the ancestries apart as the run's did.
        """
        design, parts = np.column_stack([np.ones(len(pcs)), pcs]), list(scores)
        shares, projection = mixing_shares(of_run, centres), np.linalg.lstsq(design, of_run)[0]
        agreed = np.minimum(mixing_shares(design @ projection, centres), shares).sum(axis=0)
        if (agreed <= LEAST_AGREEMENT * shares.sum(axis=0)).any():
            return None
        correlations = np.eye(len(parts))
        for a, b in zip(*np.triu_indices(len(parts), 1), strict=True):
            weights = (shares[:, [a, b]] / shares[:, [a, b]].sum(axis=0)).sum(axis=1)
            (aa, ab), (_, bb) = np.cov(scores.iloc[:, [a, b]].T, aweights=weights)
            correlations[a, b] = correlations[b, a] = max(ab / (np.sqrt(aa * bb) or 1), 0)
        return cls(parts, projection, centres, correlations)

    def mix(self, pcs: np.ndarray, by_part: np.ndarray) -> np.ndarray:
        """From parts x people x columns. The first column is in SD, and stays so."""
        shares = mixing_shares(self.projection[0] + pcs @ self.projection[1:], self.centres)
        mixed = np.einsum("pk,kpc->pc", shares, by_part)
        mixed[:, 0] /= np.sqrt(((shares @ self.correlations) * shares).sum(axis=1))
        return mixed
