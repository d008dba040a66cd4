"""Scores dense candidates on the blocks that the one scoring pass reads."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from crosspgs.genotypes.block_kinds import PERSON_OF_PLACE, GenotypeBlock
from crosspgs.genotypes.blocks import Slots
from crosspgs.kernels.dense import TILES_AT_ONCE
from crosspgs.kernels.layout import PANEL, TILE, WORD, aligned_zeros, round_up
from crosspgs.parallel import chunks, in_threads


class DenseScorer:
    """Sums the scores whose weights touch most variants, as the `rider` of `score_groups`.

    Parameters
    ----------
    groups
        The people of each group, as `score_groups` gets them.
    weights
        Takes a group's number and some variants, and returns that group's columns x variants.
    columns
        How many scores each group has.
    variants
        The variants that may have a weight.
    mean
        The mean dosage of each of the cohort's variants, on which the scores are centred.
    """

    def __init__(
        self,
        groups: Sequence[np.ndarray],
        weights: Callable[[int, np.ndarray], np.ndarray],
        columns: Sequence[int],
        variants: np.ndarray,
        mean: np.ndarray,
    ) -> None:
        self.weights = weights
        self.columns = columns
        self.variants = variants
        self.mean = mean
        self.sizes = [len(group) for group in groups]
        self.tiles = Slots(groups).tiles
        self.sums = []
        for tiles, count in zip(self.tiles, columns, strict=True):
            panels = round_up(count, PANEL) // PANEL
            shape = tiles.stop - tiles.start, panels, TILE, PANEL
            self.sums.append(aligned_zeros(shape, np.float32))

    def add(self, block: GenotypeBlock, variants: np.ndarray, threads: int) -> None:
        """Add the `variants` that `block` holds to every group's scores."""
        length = round_up(len(variants), WORD)
        for group, (tiles, sums) in enumerate(zip(self.tiles, self.sums, strict=True)):
            panels = sums.shape[1]
            if panels:
                weights = np.zeros((panels * PANEL, length), np.float32)
                weights[: self.columns[group], : len(variants)] = self.weights(group, variants)
                by_panel = aligned_zeros((panels, length, PANEL), np.float32)
                by_panel[:] = weights.reshape(panels, PANEL, length).mT
                work = partial(_add, block[tiles], by_panel, self.mean[variants], sums)
                in_threads(work, chunks(len(sums), TILES_AT_ONCE), threads)

    def scores(self, group: int) -> np.ndarray:
        """Return one group's scores, as columns x people."""
        in_order = self.sums[group][:, :, np.argsort(PERSON_OF_PLACE)]
        by_column = in_order.transpose(1, 3, 0, 2).reshape(-1, len(in_order) * TILE)
        return by_column[: self.columns[group], : self.sizes[group]]


def _add(
    block: GenotypeBlock, weights: np.ndarray, mean: np.ndarray, sums: np.ndarray, span: slice
) -> None:
    block[span].add_dense_scores(weights, mean, sums[span])
