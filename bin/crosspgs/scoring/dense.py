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
    """A `Rider`. `weights(group, variants)` gives that group's `columns[group]` x variants."""

    def __init__(
        self,
        groups: Sequence[np.ndarray],
        weights: Callable[[int, np.ndarray], np.ndarray],
        columns: Sequence[int],
        variants: np.ndarray,
        mean: np.ndarray,
    ) -> None:
        self.weights, self.columns, self.variants, self.mean = weights, columns, variants, mean
        self.sizes, self.tiles = [len(group) for group in groups], Slots(groups).tiles
        self.sums = [
            aligned_zeros((tiles.stop - tiles.start, -(-count // PANEL), TILE, PANEL), np.float32)
            for tiles, count in zip(self.tiles, columns, strict=True)
        ]

    def add(self, block: Block, variants: np.ndarray, threads: int) -> None:
        length = round_up(len(variants), WORD)
        for group, (tiles, sums) in enumerate(zip(self.tiles, self.sums, strict=True)):
            if panels := sums.shape[1]:
                weights = np.zeros((panels * PANEL, length), np.float32)
                weights[: self.columns[group], : len(variants)] = self.weights(group, variants)
                by_panel = aligned_zeros((panels, length, PANEL), np.float32)
                by_panel[:] = weights.reshape(panels, PANEL, length).mT
                work = partial(_add, block[tiles], by_panel, self.mean[variants], sums)
                in_threads(work, chunks(len(sums), SPAN), threads)

    def scores(self, group: int) -> np.ndarray:
        """Return columns x people."""
        in_order = self.sums[group][:, :, np.argsort(PERSON_OF_PLACE)]
        by_column = in_order.transpose(1, 3, 0, 2).reshape(-1, len(in_order) * TILE)
        return by_column[: self.columns[group], : self.sizes[group]]


def _add(
    block: Block, weights: np.ndarray, mean: np.ndarray, sums: np.ndarray, span: slice
) -> None:
    block[span].add_dense_scores(weights, mean, sums[span])
