"""Compares people's genotypes, 64 variants to a word.

A person's calls are two bit planes. HOMOZYGOUS is set for two copies of either allele. HIGH is the
call's upper bit, which tells the two homozygotes apart, and a heterozygote from a missing call.
"""

from typing import Any

import numpy as np
from numba.core import cgutils

from crosspgs.kernels.jit import Double1, Int2, Word3, kernel
from crosspgs.kernels.simd import count_bits, filled, intrinsic, item, load, store

HOMOZYGOUS, HIGH = range(2)
LANES = 16  # people whom one person is screened against at once


@intrinsic
def _count_lane_bits(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = cgutils.ir.FunctionType(values[0].type, [values[0].type])
        name = f"llvm.ctpop.v{vector.width}i64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return vector(vector), emit


@kernel
def screen_pairs(
    people: Word3, limits: Double1, others: Word3, scales: Double1, pairs: Int2
) -> int:
    """List the pairs with fewer opposite homozygotes than limit x scale, and return how many.

    `people` is people x planes x words; `others` is groups x (planes x words) x LANES people.
    """
    words, found = people.shape[2], 0
    counts = np.empty((1, LANES), np.uint64)
    for group in range(len(others)):
        for person in range(len(people)):
            opposite = filled(np.uint64(0), LANES)
            for word in range(words):
                differ = load(others, (group, words + word, 0), LANES)
                differ = differ ^ item(people, (person, HIGH, word))
                both = load(others, (group, word, 0), LANES)
                both = both & item(people, (person, HOMOZYGOUS, word))
                opposite += _count_lane_bits(differ & both)
            store(counts, (0, 0), opposite)
            limit = item(limits, (person,))
            for lane in range(LANES):
                other = group * LANES + lane
                if np.int64(item(counts, (0, lane))) < limit * item(scales, (other,)):
                    pairs[found, 0], pairs[found, 1] = person, other
                    found += 1
    return found


@kernel
def estimate_kinship(
    people: Word3,
    others: Word3,
    pairs: Int2,
    bounds: Double1,
    floors: Double1,
    other_floors: Double1,
    kinship: Double1,
) -> None:
    """KING-robust kinship, over the variants that both people have a call at.

    People are (stages x planes) x words. A pair is given up once its estimate is under the
    bound for that many stages. Stage 0 comes last, since the pairs were chosen for looking alike
    there. A person's heterozygosity counts as at least their floor.
    """
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        distance = one_heterozygous = other_heterozygous = called = 0
        for step in range(len(bounds)):
            stage = step + 1 if 2 * (step + 1) < people.shape[1] else 0
            for word in range(people.shape[2]):
                one_same = item(people, (one, 2 * stage + HOMOZYGOUS, word))
                one_high = item(people, (one, 2 * stage + HIGH, word))
                other_same = item(others, (other, 2 * stage + HOMOZYGOUS, word))
                other_high = item(others, (other, 2 * stage + HIGH, word))
                both = (one_same | one_high) & (other_same | other_high)
                distance += 4 * count_bits(one_same & other_same & (one_high ^ other_high))
                distance += count_bits(both & (one_same ^ other_same))
                one_heterozygous += count_bits(both & ~one_same)
                other_heterozygous += count_bits(both & ~other_same)
                called += count_bits(both)
            fewer = min(
                max(one_heterozygous, floors[one] * called),
                max(other_heterozygous, other_floors[other] * called),
            )
            kinship[pair] = 0.5 - distance / (4 * fewer)
            if kinship[pair] < bounds[step]:
                kinship[pair] = -np.inf
                break
