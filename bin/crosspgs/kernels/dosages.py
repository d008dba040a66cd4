"""Brings imputed dosages into blocks, and does for them what other kernels do for calls."""

from typing import Annotated

import numba as nb
import numpy as np

from crosspgs.kernels.jit import Byte1, Double1, Float1, Float2, Float3, Int1, Long1, kernel, part
from crosspgs.kernels.layout import COPY, DOSAGES_START, NO_DOSAGE, PANEL, TILE
from crosspgs.kernels.simd.vectors import filled, item, load, prefetch, store

Short1 = Annotated[np.ndarray, nb.uint16[::1]]
Short3 = Annotated[np.ndarray, nb.uint16[:, :, ::1]]

# Plain Python numbers would make Numba compute in float64.
ZERO, HALF, ONE, TWO = (np.float32(number) for number in (0, 0.5, 1, 2))
STEP = np.float32(1 / COPY)  # the dosage of one step
DECODED_VARIANTS = 4  # at once: with a panel of columns, that is as many sums as the registers hold


@kernel
def to_steps(values: Float1, row: Short1) -> None:
    """Write dosages from 0 to 2 into `row` as counts of steps. Negative or NaN is missing."""
    for person in range(len(values)):
        value = values[person]
        steps = np.int32(min(value, TWO) * np.float32(COPY) + HALF)
        row[person] = steps if value >= ZERO else np.int32(NO_DOSAGE)


@kernel
def pack_counts(counts: Byte1, calls: Byte1) -> None:
    """Pack counts of a1, four for each byte of `calls`. Two set low bits mean missing."""
    quartets = counts.view(np.uint32)
    for at in range(len(calls)):
        # The product gathers the low two bits of four bytes in the top byte.
        packed = np.uint32((quartets[at] & 0x03030303) * 0x01041040) >> 24
        calls[at] = ~(packed ^ ((packed >> 1) & 0x55))  # the complement of the Gray code


@kernel
def round_to_counts(row: Short1, counts: Byte1) -> None:
    """The nearest call, for `pack_counts`. A tie goes to one copy, whichever allele is a1."""
    for person in range(len(counts)):
        steps = row[person]
        counts[person] = (steps >= COPY // 2) + (steps > 3 * COPY // 2) + (steps == NO_DOSAGE)


@kernel
def count_other_allele(row: Short1) -> None:
    """Turn a row of dosages, in place, into those of the other allele."""
    for person in range(len(row)):
        steps = row[person]
        row[person] = NO_DOSAGE if steps == NO_DOSAGE else 2 * COPY - steps


@kernel
def fill_tiles(row: Short1, places: Int1, tiles: Short3, variant: int) -> None:
    """Write the dosages at `places`, and their calls, into `tiles[:, variant]`."""
    counts = np.empty(TILE, np.uint8)
    for tile in range(len(tiles)):
        for line in range(0, tiles.shape[2], 32):
            prefetch(tiles, (tile + 2, variant, line))
        dosages = tiles[tile, variant, DOSAGES_START:]
        for slot in range(TILE):
            dosages[slot] = item(row, (item(places, (tile * TILE + slot,)),))
        round_to_counts(dosages, counts)
        pack_counts(counts, tiles[tile, variant, :DOSAGES_START].view(np.uint8))


@kernel
def sum_dosages(row: Short1, outside_cohort: Short1, sums: Double1) -> None:
    """Fill `sums` with the five fields of `DosageSums`, for one variant's `row`.

    `outside_cohort` is 0 for each of the file's people who is in the cohort, and else NO_DOSAGE.
    """
    called = total = squares = beyond_one = fractions = 0
    for person in range(len(outside_cohort)):
        known = (row[person] | outside_cohort[person]) != NO_DOSAGE
        steps = np.int64(row[person]) * known
        called += known
        total += steps
        squares += steps * steps
        beyond_one += max(steps - COPY, 0)
        fractions |= steps
    sums[0] = called
    sums[1] = total / COPY
    sums[2] = squares / COPY**2
    sums[3] = beyond_one / COPY
    sums[4] = fractions % COPY == 0


@part
def _decode(tiles: Short3, tile: int, variant: int, power: int, decoded: Float1) -> float:
    """Raise dosages to `power`, with 0 for missing. Return the sum of d (d - 1) / 2."""
    pairs = np.int64(0)
    for slot in range(TILE):
        steps = np.int32(item(tiles, (tile, variant, DOSAGES_START + slot)))
        steps = np.int32(0) if steps == NO_DOSAGE else steps
        dosage = np.float32(steps) * STEP
        decoded[slot] = dosage * (dosage if power > 1 else ONE) * (dosage if power > 2 else ONE)
        pairs += np.int32(steps * (steps - COPY))
    return pairs / (2 * COPY**2)


@kernel
def add_dosage_products(
    tiles: Short3, matrix: Float2, power: int, products: Float3, pairs: Double1
) -> None:
    """Do as `add_products` does, for dosages to the first, second or third `power`.

    Each variant's sum of d (d - 1) / 2 over its dosages d is added to `pairs`.
    """
    decoded = np.zeros((DECODED_VARIANTS, TILE), np.float32)
    for tile in range(len(tiles)):
        for first in range(0, len(pairs), DECODED_VARIANTS):
            stop = min(first + DECODED_VARIANTS, len(pairs))
            for variant in range(first, stop):
                pairs[variant] += _decode(tiles, tile, variant, power, decoded[variant - first])
            for panel in range(len(products)):
                a = b = c = d = filled(ZERO, PANEL)
                for slot in range(TILE):
                    row = load(matrix, (tile * TILE + slot, panel * PANEL), PANEL)
                    a += row * item(decoded, (0, slot))
                    b += row * item(decoded, (1, slot))
                    c += row * item(decoded, (2, slot))
                    d += row * item(decoded, (3, slot))
                for place, total in enumerate((a, b, c, d)):
                    if first + place < stop:
                        at = (panel, first + place, 0)
                        store(products, at, load(products, at, PANEL) + total)


@kernel
def add_dosage_scores(
    tiles: Short3, bounds: Long1, variants: Int1, values: Float2, scores: Float3
) -> None:
    """Do as `add_scores` does. Between two calls, a term's value follows a straight line."""
    total = np.empty(TILE, np.float32)
    for tile in range(len(tiles)):
        for column in range(len(bounds) - 1):
            if bounds[column] == bounds[column + 1]:
                continue
            total[:] = 0
            for term in range(bounds[column], bounds[column + 1]):
                two = values[term, 0]
                missing = values[term, 1]
                one = values[term, 2]
                none = values[term, 3]
                variant = variants[term]
                for slot in range(TILE):
                    steps = np.int32(item(tiles, (tile, variant, DOSAGES_START + slot)))
                    slope = two - one if steps > COPY else one - none
                    value = one + slope * (np.float32(steps) * STEP - ONE)
                    total[slot] += missing if steps == NO_DOSAGE else value
            for slot in range(TILE):
                scores[tile, column, slot] += total[slot]
