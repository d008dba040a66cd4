"""What a score test needs besides products: missing calls, tables of carriers, Firth's fit."""

import numpy as np

from crosspgs.kernels.dosages import Short3
from crosspgs.kernels.jit import Byte1, Double1, Double2, Double3, Float2, Long1, Word3, kernel
from crosspgs.kernels.layout import (
    COPY,
    DOSAGES_START,
    LOW_BITS,
    NO_DOSAGE,
    PANEL,
    TILE,
    TILE_WORDS,
    WORD,
)
from crosspgs.kernels.missing import CACHED_TILES, find_missing
from crosspgs.kernels.simd.vectors import item, load, lowest_bit, store

ONE, THREE = np.uint64(1), np.uint64(3)
LEVEL_OF_CALL = np.array([2, 3, 1, 0])
LEVELS_A_COPY = 8  # a table of dosages has a row for 0, and this many for each copy
MOST_FIRTH_STEPS = 50
SETTLED = 1e-6  # the fit ends when a step's squared length, in standard errors, is below this
LARGEST_STEP = 1.0  # in log odds


@kernel
def add_missing_sums(tiles: Word3, matrix: Float2, sums: Float2) -> None:
    """Add to `sums` (variants x columns) the rows of `matrix` of the people without a call."""
    slots = np.empty(CACHED_TILES * TILE + 4, np.int32)
    for start in range(0, len(tiles), CACHED_TILES):
        stop = min(start + CACHED_TILES, len(tiles))
        for variant in range(len(sums)):
            count = find_missing(tiles, start, stop, variant, slots)
            for column in range(0, matrix.shape[1], PANEL):
                total = load(sums, (variant, column), PANEL)
                for person in range(count):
                    total += load(matrix, (item(slots, (person,)), column), PANEL)
                store(sums, (variant, column), total)


@kernel
def tabulate_calls(
    tiles: Word3, variants: Long1, kinds: Byte1, trials: Double1, tables: Double3
) -> None:
    """Add each carrier's `trials` to `tables`: variants x copies x the people's `kinds`.

    Those without a call get a last row, after that of two copies.
    """
    for row, variant in enumerate(variants):
        for tile in range(len(tiles)):
            for word in range(TILE_WORDS):
                calls = tiles[tile, variant, word]
                carriers = ~(calls & (calls >> ONE)) & LOW_BITS
                while carriers:
                    bit = np.uint64(lowest_bit(carriers))
                    slot = tile * TILE + word * WORD + np.int64(bit >> ONE)
                    tables[row, LEVEL_OF_CALL[(calls >> bit) & THREE], kinds[slot]] += trials[slot]
                    carriers &= carriers - ONE


@kernel
def tabulate_dosages(
    tiles: Short3,
    variants: Long1,
    strides: Long1,
    kinds: Byte1,
    trials: Double1,
    tables: Double3,
    totals: Double2,
) -> None:
    """As `tabulate_calls`, by level of dosage, for everybody in one of so many `strides` of tiles.

    `totals` gets each level's sum of dosage x trials.
    """
    width = COPY // LEVELS_A_COPY
    for row, variant in enumerate(variants):
        for tile in range(0, len(tiles), strides[row]):
            for place in range(TILE):
                steps = np.int64(item(tiles, (tile, variant, DOSAGES_START + place)))
                slot = tile * TILE + place
                level = -1 if steps == NO_DOSAGE else (steps + width - 1) // width
                tables[row, level, kinds[slot]] += trials[slot]
                totals[row, level] += trials[slot] * steps * (1 / COPY)


@kernel
def firth_effects(
    scores: Double1, dosages: Double2, tables: Double3, risks: Double1, effects: Double1
) -> None:
    """Fill `effects` with log odds ratios, from a fit with an intercept and Firth's penalty.

    `tables` is variants x levels x kinds, and counts people. A level has one of the centred
    `dosages`, and a kind one of the null model's `risks`. The cases need not be tabulated, since
    the likelihood depends on them only through the sums of dosage x residual, which are `scores`.
    """
    odds = risks / (1 - risks)
    weight, excess, skew = np.empty((3, tables.shape[1]))
    for row in range(len(scores)):
        x = dosages[row]
        intercept = effect = 0.0
        for _ in range(MOST_FIRTH_STEPS):
            w0 = w1 = w2 = 0.0
            for level in range(len(x)):
                ratio = np.exp(intercept + effect * x[level])
                weight[level] = excess[level] = skew[level] = 0
                for kind in range(len(risks)):
                    risk = ratio * odds[kind] / (1 + ratio * odds[kind])
                    variance = tables[row, level, kind] * risk * (1 - risk)
                    weight[level] += variance
                    excess[level] += tables[row, level, kind] * (risk - risks[kind])
                    skew[level] += variance * (0.5 - risk)
                w0 += weight[level]
                w1 += weight[level] * x[level]
                w2 += weight[level] * x[level] ** 2
            determinant = w0 * w2 - w1 * w1
            of_intercept, of_effect = 0.0, scores[row]  # the penalised likelihood's gradient
            for level in range(len(x)):
                leverage = (w2 - 2 * w1 * x[level] + w0 * x[level] ** 2) / determinant
                pull = leverage * skew[level] - excess[level]
                of_intercept += pull
                of_effect += pull * x[level]
            intercept_step = (w2 * of_intercept - w1 * of_effect) / determinant
            effect_step = (w0 * of_effect - w1 * of_intercept) / determinant
            length = min(1.0, LARGEST_STEP / abs(effect_step))
            intercept += length * intercept_step
            effect += length * effect_step
            if intercept_step * of_intercept + effect_step * of_effect < SETTLED:
                break
        effects[row] = effect
