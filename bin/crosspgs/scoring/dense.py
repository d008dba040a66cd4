"""Scores dense candidates on the blocks that the one scoring pass reads."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from crosspgs.genotypes.block_kinds import PERSON_OF_PLACE, Block
from crosspgs.genotypes.blocks import Slots
from crosspgs.kernels.dense import SPAN
from crosspgs.kernels.layout import PANEL, TILE, WORD, aligned_zeros, round_up
from crosspgs.parallel import chunks, in_threads


class DenseScorer:
    """A `Rider`. `weights(group, variants)` gives that group's `columns` x variants."""

    def __init__(
        self,
        groups: Sequence[np.ndarray],
        weights: Callable[[int, np.ndarray], np.ndarray],
        columns: int,
        variants: np.ndarray,
        mean: np.ndarray,
    ) -> None:
        self.weights, self.columns, self.variants, self.mean = weights, columns, variants, mean
        self.sizes, self.tiles = [len(group) for group in groups], Slots(groups).tiles
        self.panels = round_up(columns, PANEL) // PANEL
        self.sums = aligned_zeros((self.tiles[-1].stop, self.panels, TILE, PANEL), np.float32)

    def add(self, block: Block, variants: np.ndarray, threads: int) -> None:
        for group, tiles in enumerate(self.tiles):
            weights = np.zeros((self.panels * PANEL, round_up(len(variants), WORD)), np.float32)
            weights[: self.columns, : len(variants)] = self.weights(group, variants)
            by_panel = aligned_zeros((self.panels, weights.shape[1], PANEL), np.float32)
            by_panel[:] = weights.reshape(self.panels, PANEL, -1).transpose(0, 2, 1)
            work = partial(_add, block[tiles], by_panel, self.mean[variants], self.sums[tiles])
            in_threads(work, chunks(tiles.stop - tiles.start, SPAN), threads)

    def scores(self, group: int) -> np.ndarray:
        """Return columns x people."""
        in_order = self.sums[self.tiles[group]][:, :, np.argsort(PERSON_OF_PLACE)]
        by_column = in_order.transpose(1, 3, 0, 2).reshape(self.panels * PANEL, -1)
        return by_column[: self.columns, : self.sizes[group]]


def _add(
    block: Block, weights: np.ndarray, mean: np.ndarray, sums: np.ndarray, span: slice
) -> None:
    block[span].add_dense_scores(weights, mean, sums[span])
