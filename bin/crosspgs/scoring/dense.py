"""Scores dense candidates on the blocks that the one scoring pass reads."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from crosspgs.genotypes.blocks import Slots, decode, holds_dosages
from crosspgs.kernels.dense import SLOT_OF_PLACE, SPAN, TABLES, add_dense_scores
from crosspgs.kernels.layout import PANEL, TILE, WORD, aligned_zeros, round_up
from crosspgs.kernels.scores import lane_order
from crosspgs.parallel import chunks, in_threads
from crosspgs.scoring.sparse import centred_values

PERSON_OF_PLACE = lane_order(np.arange(TILE))[SLOT_OF_PLACE]  # within a tile
DOSAGE_TILES = 2  # decoded at once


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

    def add(self, block: np.ndarray, variants: np.ndarray, threads: int) -> None:
        add = _add_dosages if holds_dosages(block) else _add_calls
        for group, tiles in enumerate(self.tiles):
            weights = np.zeros((self.panels * PANEL, round_up(len(variants), WORD)), np.float32)
            weights[: self.columns, : len(variants)] = self.weights(group, variants)
            by_panel = aligned_zeros((self.panels, weights.shape[1], PANEL), np.float32)
            by_panel[:] = weights.reshape(self.panels, PANEL, -1).transpose(0, 2, 1)
            work = partial(add, block[tiles], by_panel, self.mean[variants], self.sums[tiles])
            in_threads(work, chunks(tiles.stop - tiles.start, SPAN), threads)

    def scores(self, group: int) -> np.ndarray:
        """Return columns x people."""
        in_order = self.sums[self.tiles[group]][:, :, np.argsort(PERSON_OF_PLACE)]
        by_column = in_order.transpose(1, 3, 0, 2).reshape(self.panels * PANEL, -1)
        return by_column[: self.columns, : self.sizes[group]]


def _add_calls(
    block: np.ndarray, weights: np.ndarray, mean: np.ndarray, sums: np.ndarray, span: slice
) -> None:
    values = np.zeros((weights.shape[1], 4), np.float32)
    values[: len(mean)] = centred_values(np.ones(len(mean), np.float32), mean)
    add_dense_scores(block[span], weights, values, aligned_zeros(TABLES, np.float32), sums[span])


def _add_dosages(
    block: np.ndarray, weights: np.ndarray, mean: np.ndarray, sums: np.ndarray, span: slice
) -> None:
    by_variant = weights.transpose(1, 0, 2).reshape(weights.shape[1], -1)[: len(mean)]
    for tiles in chunks(span.stop - span.start, DOSAGE_TILES):
        centred = decode(block[span][tiles], np.arange(len(mean)))
        centred -= mean[:, None].astype(np.float32)
        centred[np.isnan(centred)] = 0
        products = (centred.T @ by_variant).reshape(-1, TILE, len(weights), PANEL)
        sums[span][tiles] += products[:, PERSON_OF_PLACE].transpose(0, 2, 1, 3)
