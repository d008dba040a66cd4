"""Blocks of calls and of dosages, each with its own kernels for the two products."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from crosspgs.genotypes.blocks import DOSAGE_OF_CALL, DOSAGES_OF_BYTE
from crosspgs.kernels import dense, dosages, products, scores
from crosspgs.kernels.layout import (
    COPY,
    DOSAGE_WORDS,
    DOSAGES_START,
    MISSING,
    NO_DOSAGE,
    PANEL,
    TILE,
    TILE_WORDS,
    aligned_zeros,
)
from crosspgs.parallel import chunks

PERSON_OF_PLACE = scores.lane_order(np.arange(TILE))[dense.SLOT_OF_PLACE]  # in dense scores
DOSAGE_TILES = 2  # decoded at once


def centred_values(weight: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The values of additive terms, less their mean: a missing call takes the mean dosage."""
    values = (DOSAGE_OF_CALL - mean[:, None].astype(np.float32)) * weight[:, None]
    values[:, MISSING] = 0
    return values.astype(np.float32, copy=False)


@dataclass(frozen=True)
class Block(ABC):
    """Tiles x variants x words. Either kind starts with packed calls, which show who has none."""

    words: np.ndarray
    WORDS: ClassVar[int]
    FRACTIONAL: ClassVar[bool]

    def __getitem__(self, tiles: slice) -> Self:
        return type(self)(self.words[tiles])

    def __len__(self) -> int:
        return len(self.words)

    def decode(self, chosen: np.ndarray) -> np.ndarray:
        """The `chosen` variants as float32 variants x slots, NaN where missing."""
        words = np.ascontiguousarray(self.words.transpose(1, 0, 2)[chosen])
        return self._values(words).reshape(len(chosen), len(self) * TILE)

    @abstractmethod
    def _values(self, words: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def add_products(self, matrix: np.ndarray, sums: np.ndarray, power: int = 1) -> np.ndarray:
        """Add the sum over slots of dosage ** `power` x `matrix` row to `sums`.

        `sums` is panels x variants x 16. Returns each variant's sum of d (d - 1) / 2 over its
        dosages d, which for hard calls is the number of people with two copies.
        """

    @abstractmethod
    def add_scores(
        self, bounds: np.ndarray, variants: np.ndarray, values: np.ndarray, sums: np.ndarray
    ) -> None:
        """Add terms that each touch one score; see `kernels.scores.add_scores`."""

    @abstractmethod
    def add_dense_scores(self, weights: np.ndarray, mean: np.ndarray, sums: np.ndarray) -> None:
        """Add centred dosages x `weights` (panels x variants x 16) to tiles x panels x places."""


class CallBlock(Block):
    WORDS, FRACTIONAL = TILE_WORDS, False

    def _values(self, words: np.ndarray) -> np.ndarray:
        return DOSAGES_OF_BYTE.take(words.view(np.uint8), axis=0)

    def add_products(self, matrix: np.ndarray, sums: np.ndarray, power: int = 1) -> np.ndarray:
        pairs, tables = (
            np.zeros(sums.shape[1], np.int32),
            aligned_zeros(products.TABLES, np.float32),
        )
        products.add_products(self.words, matrix, 2**power, tables, sums, pairs)
        return pairs

    def add_scores(
        self, bounds: np.ndarray, variants: np.ndarray, values: np.ndarray, sums: np.ndarray
    ) -> None:
        scores.add_scores(self.words.view(np.uint32), bounds, variants, values, sums)

    def add_dense_scores(self, weights: np.ndarray, mean: np.ndarray, sums: np.ndarray) -> None:
        values = np.zeros((weights.shape[1], 4), np.float32)
        values[: len(mean)] = centred_values(np.ones(len(mean), np.float32), mean)
        tables = aligned_zeros(dense.TABLES, np.float32)
        dense.add_dense_scores(self.words, weights, values, tables, sums)


class DosageBlock(Block):
    WORDS, FRACTIONAL = DOSAGE_WORDS, True

    def _values(self, words: np.ndarray) -> np.ndarray:
        steps = words.view(np.uint16)[..., DOSAGES_START:]
        decoded = steps * np.float32(1 / COPY)
        decoded[steps == NO_DOSAGE] = np.nan
        return decoded

    def add_products(self, matrix: np.ndarray, sums: np.ndarray, power: int = 1) -> np.ndarray:
        pairs = np.zeros(sums.shape[1])
        dosages.add_dosage_products(self.words.view(np.uint16), matrix, power, sums, pairs)
        return pairs

    def add_scores(
        self, bounds: np.ndarray, variants: np.ndarray, values: np.ndarray, sums: np.ndarray
    ) -> None:
        dosages.add_dosage_scores(self.words.view(np.uint16), bounds, variants, values, sums)

    def add_dense_scores(self, weights: np.ndarray, mean: np.ndarray, sums: np.ndarray) -> None:
        by_variant = weights.transpose(1, 0, 2).reshape(weights.shape[1], -1)[: len(mean)]
        for tiles in chunks(len(self), DOSAGE_TILES):
            centred = self[tiles].decode(np.arange(len(mean)))
            centred -= mean[:, None].astype(np.float32)
            centred[np.isnan(centred)] = 0
            found = (centred.T @ by_variant).reshape(-1, TILE, len(weights), PANEL)
            sums[tiles] += found[:, PERSON_OF_PLACE].transpose(0, 2, 1, 3)
