"""A score that has weights for each ancestry, which a person gets in their own shares."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from crosspgs.stats.shares import ancestry_axes, mixing_shares

# Of each ancestry's total share in the run, the model's PCs must give this much to the same people.
LEAST_AGREEMENT = 0.7


@dataclass(frozen=True)
class Mixture:
    """Finds a person's share of each ancestry from their PCs, and mixes the parts in those."""

    parts: list[str]  # scores of the model, one for each ancestry
    projection: np.ndarray  # from an intercept and the model's adjusting PCs to coordinates
    centres: np.ndarray  # parts x coordinates
    correlations: np.ndarray  # of two parts, in the people of those two ancestries

    @classmethod
    def fit(
        cls, scores: pd.DataFrame, centres: np.ndarray, run_pcs: np.ndarray, pcs: np.ndarray
    ) -> Self | None:
        """Learn to find a person's shares from the model's PCs, in the reference people.

        `scores` is people x parts, `centres` is parts x the run's PCs, and `run_pcs` and the
        model's `pcs` have a row for each person. Returns None if the model's PCs do not tell the
        ancestries apart as the run's did.
        """
        axes = ancestry_axes(run_pcs, centres)
        coordinates = run_pcs @ axes
        centres = centres @ axes
        shares = mixing_shares(coordinates, centres)

        design = np.column_stack([np.ones(len(pcs)), pcs])
        projection = np.linalg.lstsq(design, coordinates)[0]
        agreed = np.minimum(mixing_shares(design @ projection, centres), shares)
        if (agreed.sum(axis=0) <= LEAST_AGREEMENT * shares.sum(axis=0)).any():
            return None

        correlations = np.eye(len(centres))
        for pair in map(list, combinations(range(len(centres)), 2)):
            weights = (shares[:, pair] / shares[:, pair].sum(axis=0)).sum(axis=1)
            covariance = np.cov(scores.iloc[:, pair].T, aweights=weights)
            correlation = covariance[0, 1] / (np.sqrt(covariance.diagonal().prod()) or 1)
            correlations[pair, pair[::-1]] = max(correlation, 0)
        return cls(list(scores), projection, centres, correlations)

    def mix(self, pcs: np.ndarray, by_part: np.ndarray) -> np.ndarray:
        """Turn parts x people x columns into people x columns, by the people's `pcs`.

        The first column is in SD, and stays so.
        """
        shares = mixing_shares(self.projection[0] + pcs @ self.projection[1:], self.centres)
        mixed = np.einsum("pk,kpc->pc", shares, by_part)
        mixed[:, 0] /= np.sqrt(((shares @ self.correlations) * shares).sum(axis=1))
        return mixed
