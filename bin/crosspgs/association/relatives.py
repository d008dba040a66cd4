"""Allows for relatives, through the sparse matrix K of twice their kinship, with 1 on its diagonal.

At a variant without an effect, people's genotypes covary as K does. So the sum of genotype x
residual has a variance in proportion to r'Kr, whatever makes the relatives' residuals r alike.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.sparse.csgraph import connected_components

from crosspgs.cohort.kin.pairs import relationships

# A larger web of relatives is not whitened. Its unlisted, more distant pairs add up, and whitening
# by the listed ones alone inflated the tests of laboratory mice by a fifth.
LARGEST_FAMILY = 100
MOST_SHARED = 0.9  # of the residuals' variance; a person listed twice would take it to 1


@dataclass(frozen=True)
class Relatives:
    """The related `pairs` (`one other kinship`) among so many `people`."""

    pairs: pd.DataFrame
    people: int

    def among(self, members: np.ndarray) -> "Relatives":
        """Those of whom the mask `members` marks both, numbered among the members."""
        one, other = self.pairs["one"].to_numpy(), self.pairs["other"].to_numpy()
        number = np.cumsum(members) - 1
        pairs = self.pairs.assign(one=number[one], other=number[other])
        return Relatives(pairs[members[one] & members[other]], int(members.sum()))

    def variance_factor(self, residuals: np.ndarray) -> float:
        """r'Kr / r'r: by how much the relatives widen a sum of genotype x residual."""
        shared = residuals @ (self._links @ residuals) / (residuals @ residuals)
        return max(1 + shared, 1 - MOST_SHARED)  # estimated kinships need not be consistent

    def whiten(self, residuals: np.ndarray) -> tuple[np.ndarray, float]:
        """Take out of each residual what the person's relatives predict of it.

        That is V^-1 r, for the likeliest covariance V = (1 - share) I + share K. Also returns by
        how much this multiplies a variant's effect on the sum of genotype x residual.
        """
        values, vectors = self._eigen
        if not len(values):
            return residuals, 1.0
        along = vectors.T @ residuals
        of_others = residuals @ residuals - along @ along

        def deviance(share: float) -> float:
            variances = 1 + share * (values - 1)
            squares = of_others + along**2 @ (1 / variances)
            return np.log(variances).sum() + self.people * np.log(squares)

        share = minimize_scalar(deviance, bounds=(0, MOST_SHARED), options={"xatol": 1e-3}).x
        precisions = 1 / (1 + share * (values - 1))
        gain = 1 + (values * precisions - 1).sum() / self.people
        return residuals + vectors @ ((precisions - 1) * along), gain

    @cached_property
    def _links(self) -> sparse.csr_array:
        """K without its diagonal."""
        return relationships(self.pairs, self.people)

    @cached_property
    def _eigen(self) -> tuple[np.ndarray, sparse.csr_array]:
        """The eigenvalues and eigenvectors (people x values) of each family's part of K."""
        family = connected_components(self._links, directed=False)[1]
        by_family = np.argsort(family, kind="stable")
        sizes = np.bincount(family)[family[by_family]]
        values, vectors = [np.empty(0)], [sparse.coo_array((self.people, 0))]
        for size in np.unique(sizes[(sizes > 1) & (sizes <= LARGEST_FAMILY)]):
            members = by_family[sizes == size].reshape(-1, size)
            rows = np.repeat(members, size, axis=1).ravel()
            columns = np.tile(members, size).ravel()
            blocks = self._links[rows, columns].reshape(-1, size, size) + np.eye(size)
            own_values, own_vectors = np.linalg.eigh(blocks)
            numbers = np.tile(np.arange(members.size).reshape(-1, size), size).ravel()
            shape = self.people, members.size
            values.append(own_values.ravel().clip(0))
            vectors.append(sparse.coo_array((own_vectors.ravel(), (rows, numbers)), shape))
        return np.concatenate(values), sparse.hstack(vectors, format="csr")
