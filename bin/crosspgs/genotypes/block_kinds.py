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

# For each place in a tile of dense scores, the person of the tile whose score stands there.
PERSON_OF_PLACE = scores.lane_order(np.arange(TILE))[dense.SLOT_OF_PLACE]
DOSAGE_TILES = 2  # tiles of dosages that are decoded at once; few, so that they stay in cache


def centred_values(weight: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return variants x 4 calls: what each call adds to a score, less the variant's mean.

    `weight` and `mean` are by variant. A missing call takes the mean dosage, and so adds 0.
    """
    values = (DOSAGE_OF_CALL - mean[:, None].astype(np.float32)) * weight[:, None]
    values[:, MISSING] = 0
    return values.astype(np.float32, copy=False)


@dataclass(frozen=True)
class GenotypeBlock(ABC):
    """Some variants of some people, as `words`: tiles x variants x words.

    A tile is a fixed number of people, and a slot is one person's place. Either kind of block
    starts with packed calls, which show who has none.
    """

    words: np.ndarray
    WORDS: ClassVar[int]  # that one variant takes in one tile
    FRACTIONAL: ClassVar[bool]  # whether a dosage can lie between whole numbers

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
        """Add the centred dosages times `weights` to `sums`.

        `weights` is panels x variants x 16, where a panel is 16 scores. `mean` is by variant, and
        `sums` is tiles x panels x places x 16.
        """


class CallBlock(GenotypeBlock):
    """Hard calls, at two bits each."""

    WORDS = TILE_WORDS
    FRACTIONAL = False

    def _values(self, words: np.ndarray) -> np.ndarray:
        return DOSAGES_OF_BYTE.take(words.view(np.uint8), axis=0)

    def add_products(self, matrix: np.ndarray, sums: np.ndarray, power: int = 1) -> np.ndarray:
        """See `GenotypeBlock.add_products`. It looks sums up in tables, and decodes no call."""
        pairs = np.zeros(sums.shape[1], np.int32)
        tables = aligned_zeros(products.TABLES, np.float32)
        products.add_products(self.words, matrix, 2**power, tables, sums, pairs)
        return pairs

    def add_scores(
        self, bounds: np.ndarray, variants: np.ndarray, values: np.ndarray, sums: np.ndarray
    ) -> None:
        """See `GenotypeBlock.add_scores`."""
        scores.add_scores(self.words.view(np.uint32), bounds, variants, values, sums)

    def add_dense_scores(self, weights: np.ndarray, mean: np.ndarray, sums: np.ndarray) -> None:
        """See `GenotypeBlock.add_dense_scores`."""
        values = np.zeros((weights.shape[1], 4), np.float32)
        values[: len(mean)] = centred_values(np.ones(len(mean), np.float32), mean)
        tables = aligned_zeros(dense.TABLES, np.float32)
        dense.add_dense_scores(self.words, weights, values, tables, sums)


class DosageBlock(GenotypeBlock):
    """Imputed dosages, at 16 bits each, after their nearest calls."""

    WORDS = DOSAGE_WORDS
    FRACTIONAL = True

    def _values(self, words: np.ndarray) -> np.ndarray:
        steps = words.view(np.uint16)[..., DOSAGES_START:]
        decoded = steps * np.float32(1 / COPY)
        decoded[steps == NO_DOSAGE] = np.nan
        return decoded

    def add_products(self, matrix: np.ndarray, sums: np.ndarray, power: int = 1) -> np.ndarray:
        """See `GenotypeBlock.add_products`."""
        pairs = np.zeros(sums.shape[1])
        dosages.add_dosage_products(self.words.view(np.uint16), matrix, power, sums, pairs)
        return pairs

    def add_scores(
        self, bounds: np.ndarray, variants: np.ndarray, values: np.ndarray, sums: np.ndarray
    ) -> None:
        """See `GenotypeBlock.add_scores`."""
        dosages.add_dosage_scores(self.words.view(np.uint16), bounds, variants, values, sums)

    def add_dense_scores(self, weights: np.ndarray, mean: np.ndarray, sums: np.ndarray) -> None:
        """See `GenotypeBlock.add_dense_scores`. It multiplies a few decoded tiles at a time."""
        by_variant = weights.transpose(1, 0, 2).reshape(weights.shape[1], -1)[: len(mean)]
        for tiles in chunks(len(self), DOSAGE_TILES):
            centred = self[tiles].decode(np.arange(len(mean)))
            centred -= mean[:, None].astype(np.float32)
            centred[np.isnan(centred)] = 0
            by_person = (centred.T @ by_variant).reshape(-1, TILE, len(weights), PANEL)
            sums[tiles] += by_person[:, PERSON_OF_PLACE].transpose(0, 2, 1, 3)
