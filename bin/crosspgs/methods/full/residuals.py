"""What the genotypes so far leave of each regression's trait, in one ancestry's people."""

from collections.abc import Iterable

import numpy as np

from crosspgs.genotypes.matrix import ByteColumns, ByteWeights, GenotypeMatrix
from crosspgs.kernels.byte_products import COLUMNS, SLOT_OF_ROW
from crosspgs.kernels.layout import NOBODY, TILE, aligned_zeros, round_up
from crosspgs.kernels.residuals import (
    COVARIATES_AT_ONCE,
    add_moments,
    round_residuals,
    subtract_scores,
)
from crosspgs.parallel import chunks, in_threads
from crosspgs.stats.adjust import orthonormal_basis
from crosspgs.stats.logistic import cross_products, pseudo_inverse

TILES_IN_CACHE = 16
DITHER = np.random.default_rng(0).permutation(np.linspace(-0.499, 0.499, TILE, dtype=np.float32))


class Residuals:
    """A column for each regression, over the people of some `tiles` of a `GenotypeMatrix`.

    A residual is weighted: it is 0 for whoever does not train, and for a disease it starts as the
    status less the risk. It is always free of the covariates, which have their own effects in each
    ancestry. It holds the Onsager term, so it is what a fit without that person would leave.
    """

    def __init__(
        self,
        tiles: slice,
        slots: np.ndarray,
        covariates: np.ndarray,
        mean: np.ndarray,
        columns: int,
        threads: int,
    ) -> None:
        """`slots` has the rows of `covariates` that these tiles hold. `mean` is by variant."""
        self.tiles, self.mean, self.threads = tiles, mean.astype(np.float32), threads
        self.people = slots.reshape(-1, TILE)[:, SLOT_OF_ROW].ravel()
        self.present = self.people != NOBODY
        basis = orthonormal_basis(covariates[self.people[self.present]])
        width = round_up(basis.shape[1], COVARIATES_AT_ONCE)
        self.covariates = np.zeros((len(slots), width), np.float32)
        self.covariates[self.present, : basis.shape[1]] = basis * np.sqrt(len(basis))

        self._make_room(columns)
        self.inverses = np.zeros((columns, width, width))  # of the covariates' cross-products
        self.total_weights = np.zeros(columns)  # less what the covariates use up

    def start(self, column: int, residuals: np.ndarray, weights: np.ndarray) -> None:
        """Set a column from a `NullModel`'s arrays over all who may train."""
        residuals = residuals[self.people] * self.present
        weights = weights[self.people] * self.present
        information = cross_products(self.covariates, weights)
        self.inverses[column] = pseudo_inverse(information)
        residuals -= weights * (
            self.covariates @ (self.inverses[column] @ (residuals @ self.covariates))
        )
        used_up = np.trace(self.inverses[column] @ information) / max(1, np.count_nonzero(weights))
        self.total_weights[column] = max(0, weights.sum() * (1 - used_up))

        panel, lane = divmod(column, COLUMNS)
        self.values[:, panel, :, lane] = residuals.reshape(-1, TILE)
        self.weights[:, panel, :, lane] = weights.reshape(-1, TILE)

    def keep(self, columns: Iterable[int]) -> None:
        """Drop the other columns, and round these for the next `associations`."""
        kept = np.array(list(columns))
        if len(kept) < len(self.inverses):
            panels, lanes = np.divmod(kept, COLUMNS)
            earlier = self.values, self.weights, self.onsager
            self._make_room(len(kept))
            for old, new in zip(earlier, (self.values, self.weights, self.onsager), strict=True):
                for panel, part in enumerate(chunks(len(kept), COLUMNS)):
                    moved = old.swapaxes(1, 2)[:, :, panels[part], lanes[part]]
                    new[:, panel, :, : moved.shape[2]] = moved
            self.inverses, self.total_weights = self.inverses[kept], self.total_weights[kept]
        self._set_sums(in_threads(self._round, self._spans(), self.threads))

    def associations(self, matrix: GenotypeMatrix, variants: np.ndarray) -> np.ndarray:
        """Columns x `variants`, which `matrix` holds: the sums of centred dosage x residual."""
        mean = self.mean[variants]
        products = matrix.of_tiles(self.tiles, mean).products(self.rounded)
        return products[: len(self.sums)] - self.sums[:, None] * mean

    def propose(
        self, matrix: GenotypeMatrix, variants: np.ndarray, change: ByteWeights
    ) -> np.ndarray:
        """Score a `change` of the weights. Return each score's weighted sum of squares.

        That is of what the covariates leave of the score. Nothing changes until `accept`.
        """
        ancestry = matrix.of_tiles(self.tiles, self.mean[variants])
        width = self.covariates.shape[1]
        covariates = self.covariates.reshape(-1, TILE, width)

        def score(span: slice) -> np.ndarray:
            moments = aligned_zeros((self.scores.shape[1], width + 1, COLUMNS), np.float32)
            ancestry.of_tiles(span).add_scores(change, self.scores[span])
            add_moments(self.scores[span], self.weights[span], covariates[span], moments)
            return moments

        moments = self._by_column(in_threads(score, self._spans(), self.threads))
        self.slopes = np.vecdot(self.inverses, moments[:, None, :-1])
        return (moments[:, -1] - np.vecdot(self.slopes, moments[:, :-1])).clip(0)

    def accept(
        self, steps: np.ndarray, onsager_kept: np.ndarray, onsager_added: np.ndarray
    ) -> None:
        """Subtract the proposed scores times `steps`, and renew the Onsager term.

        The term keeps a share of itself, and gains a share of the present residuals.
        """
        by_column = np.column_stack([steps, onsager_kept, onsager_added, self.slopes])
        factors = np.zeros((self.scores.shape[1] * COLUMNS, by_column.shape[1]), np.float32)
        factors[: len(by_column)] = by_column
        factors = factors.reshape(-1, COLUMNS, by_column.shape[1]).mT.copy()
        covariates = self.covariates.reshape(len(self.scores), TILE, -1)

        def update(span: slice) -> np.ndarray:
            subtract_scores(
                self.scores[span],
                self.weights[span],
                covariates[span],
                factors,
                self.values[span],
                self.onsager[span],
            )
            return self._round(span)

        self._set_sums(in_threads(update, self._spans(), self.threads))

    def _make_room(self, columns: int) -> None:
        tiles, panels = len(self.people) // TILE, round_up(columns, COLUMNS) // COLUMNS
        self.values, self.weights, self.onsager, self.scores = (
            aligned_zeros((tiles, panels, TILE, COLUMNS), np.float32) for _ in range(4)
        )
        self.rounded = ByteColumns.zeros(tiles, columns)

    def _spans(self) -> list[slice]:
        """Sums are taken span by span, so that no rounding depends on the number of threads."""
        return chunks(len(self.values), TILES_IN_CACHE)

    def _round(self, span: slice) -> np.ndarray:
        sums = aligned_zeros((self.values.shape[1], 2, COLUMNS), np.float32)
        rounded, scales = self.rounded.bytes[span], self.rounded.scales[span]
        round_residuals(self.values[span], DITHER, rounded, scales, sums)
        return sums

    def _set_sums(self, by_span: list[np.ndarray]) -> None:
        sums, self.squares = self._by_column(by_span).T
        self.sums = sums.astype(np.float32)

    def _by_column(self, by_span: list[np.ndarray]) -> np.ndarray:
        """Add up arrays of panels x rows x 32, and return columns x rows."""
        total = np.sum(by_span, axis=0, dtype=np.float64)
        return np.ascontiguousarray(total.mT.reshape(-1, total.shape[1])[: len(self.inverses)])
