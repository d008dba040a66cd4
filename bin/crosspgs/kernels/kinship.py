"""Compares people's genotypes, 64 variants to a word.

A person's calls are two bit planes. HOMOZYGOUS is set for two copies of either allele. HIGH is the
call's upper bit, which tells the two homozygotes apart, and a heterozygote from a missing call.
"""

from typing import Annotated, Any

import numpy as np
from numba import types
from numba.core import cgutils

from crosspgs.kernels.jit import Double1, Int1, Int2, Long1, Word1, Word2, Word3, kernel, part
from crosspgs.kernels.layout import ALL_BITS
from crosspgs.kernels.simd.vectors import filled, intrinsic, item, load, lowest_bit, prefetch, store

Short2 = Annotated[np.ndarray, types.uint16[:, ::1]]

HOMOZYGOUS, HIGH = range(2)
BITS, LANES = 64, 8  # of a word, and the words of a cache line
GROUP = BITS * LANES  # people whom one person is screened against at once
STAGE_WORDS = 48
STAGE = BITS * STAGE_WORDS  # variants
ROUNDS, DIGITS = 4, 12  # a round of adding yields three binary digits of a count
FIELD = 0xFFFF  # four counts of a stage share a word
AVX512_LOGIC, ODD, CARRY_GIVEN_SUM = "llvm.x86.avx512.pternlog.q.512", 0x96, 0xB2  # truth tables


@intrinsic
def _count_lane_bits(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = cgutils.ir.FunctionType(values[0].type, [values[0].type])
        name = f"llvm.ctpop.v{vector.width}i64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return vector(vector), emit


@kernel
def transpose_bits(rows: Word2, chosen: Long1, blank: int, columns: Word2) -> None:
    """Make bit i of `columns[j]` bit j of `rows[chosen[i]]`. Rows beyond `chosen` are `blank`."""
    square = np.empty((BITS, LANES), np.uint64)
    for start in range(0, -(-len(columns) // BITS), LANES):
        for word in range(columns.shape[1]):
            for bit in range(BITS):
                place = word * BITS + bit
                if place + BITS < len(chosen):
                    prefetch(rows, (item(chosen, (place + BITS,)), start))
                if place < len(chosen):
                    store(square, (bit, 0), load(rows, (item(chosen, (place,)), start), LANES))
                else:
                    store(square, (bit, 0), filled(np.uint64(blank), LANES))
            for step in (32, 16, 8, 4, 2, 1):
                mask = ALL_BITS // np.uint64((1 << step) + 1)
                for pair in range(BITS // 2):
                    bit = pair + (pair & -step)
                    upper = load(square, (bit, 0), LANES)
                    lower = load(square, (bit + step, 0), LANES)
                    difference = ((upper >> step) ^ lower) & mask
                    store(square, (bit, 0), upper ^ (difference << step))
                    store(square, (bit + step, 0), lower ^ difference)
            for place in range(min(GROUP, len(columns) - start * BITS)):
                value = item(square, (place % BITS, place // BITS))
                store(columns, (start * BITS + place, word), filled(value, 1))


@kernel
def list_rows(words: Word2, starts: Short2, sizes: Int1) -> None:
    """For each person's set bits, where rows of those numbers start, at LANES words a row.

    A list is filled up to a multiple of 8 with the row after the last.
    """
    for person in range(len(words)):
        size = 0
        for word in range(words.shape[1]):
            left = words[person, word]
            while left:
                starts[person, size] = (word * BITS + lowest_bit(left)) * LANES
                left &= left - np.uint64(1)
                size += 1
        sizes[person] = size + -size % 8
        for spare in range(size, sizes[person]):
            starts[person, spare] = words.shape[1] * BITS * LANES


@intrinsic
def _add_bits(_: Any, a: Any, b: Any, c: Any) -> Any:
    """The sum and the carry of three vectors, bit by bit."""

    def with_logic(builder: Any, a: Any, b: Any, c: Any) -> list[Any]:
        differ = builder.xor(a, b)
        return [builder.xor(differ, c), builder.or_(builder.and_(a, b), builder.and_(differ, c))]

    def with_avx512(builder: Any, a: Any, b: Any, c: Any) -> list[Any]:  # LLVM needs three steps
        kind = cgutils.ir.FunctionType(a.type, [a.type] * 3 + [cgutils.int32_t])
        by_table = cgutils.get_or_insert_function(builder.module, kind, AVX512_LOGIC)
        total = builder.call(by_table, [a, b, c, cgutils.int32_t(ODD)])
        return [total, builder.call(by_table, [b, total, c, cgutils.int32_t(CARRY_GIVEN_SUM)])]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        has_avx512 = "+avx512f" in context.codegen().magic_tuple()[2].split(",")
        both = (with_avx512 if has_avx512 else with_logic)(builder, *values)
        return context.make_tuple(builder, signature.return_type, both)

    return types.UniTuple(a, 2)(a, b, c), emit


@part
def _add_two(total: Any, rows: Word1, starts: Short2, line: int, at: int) -> Any:
    one, other = item(starts, (line, at)), item(starts, (line, at + 1))
    return _add_bits(total, load(rows, (one,), LANES), load(rows, (other,), LANES))


@part
def _add_rows(
    rows: Word1, starts: Short2, line: int, size: int, digits: Word2, at: int, carries: Word1
) -> int:
    """Count the set bits at each place of the rows in `starts[line, :size]` (Harley and Seal).

    The counts' three lowest digits go to `digits[at:]`. Every eight rows leave one row of
    `carries`, whose number is returned, filled up to a multiple of 8.
    """
    ones = twos = fours = nothing = filled(np.uint64(0), LANES)
    count = size // 8
    for eight in range(count):
        prefetch(starts, (line + 1, 8 * eight))
        ones, a = _add_two(ones, rows, starts, line, 8 * eight)
        ones, b = _add_two(ones, rows, starts, line, 8 * eight + 2)
        twos, first = _add_bits(twos, a, b)
        ones, a = _add_two(ones, rows, starts, line, 8 * eight + 4)
        ones, b = _add_two(ones, rows, starts, line, 8 * eight + 6)
        twos, second = _add_bits(twos, a, b)
        fours, eights = _add_bits(fours, first, second)
        store(carries, (eight * LANES,), eights)
    store(digits, (at, 0), ones)
    store(digits, (at + 1, 0), twos)
    store(digits, (at + 2, 0), fours)
    for spare in range(8):
        store(carries, ((count + spare) * LANES,), nothing)
    return count + -count % 8


@kernel
def screen_pairs(
    opposite: Short2,
    sizes: Int1,
    limits: Double1,
    carriers: Word1,
    scales: Double1,
    digits: Word2,
    carries: Word1,
    pairs: Int2,
) -> int:
    """List the pairs with fewer opposite homozygotes than limit x scale, and return how many.

    A row of `carriers` marks who in one group has a certain homozygote. A person's `opposite`
    lists the rows that are opposite to their own, so adding these counts for the whole group.
    `digits` and `carries` are room to work in.
    """
    in_turn, largest, found = np.empty((1, len(carries) // LANES), np.uint16), 0.0, 0
    for row in range(in_turn.shape[1]):
        in_turn[0, row] = row * LANES
    for scale in scales:
        largest = max(largest, scale)
    for person in range(len(sizes)):
        if not limits[person] * largest > 0:
            continue
        size = np.int64(sizes[person])
        size = _add_rows(carriers, opposite, person, size, digits, np.int64(0), carries)
        for later in range(1, ROUNDS):
            size = _add_rows(carries, in_turn, np.int64(0), size, digits, 3 * later, carries)
        bound, under = int(min(limits[person] * largest, STAGE)) + 1, filled(np.uint64(0), LANES)
        for digit in range(DIGITS):  # the borrow of count - bound
            own = filled(np.uint64(-(bound >> digit & 1)), LANES)
            _, under = _add_bits(load(digits, (digit, 0), LANES) ^ ALL_BITS, own, under)
        store(digits, (DIGITS, 0), under)
        for lane in range(LANES):
            left = item(digits, (DIGITS, lane))
            while left:
                bit, count = lowest_bit(left), 0
                left &= left - np.uint64(1)
                for digit in range(DIGITS):
                    count |= (np.int64(item(digits, (digit, lane))) >> bit & 1) << digit
                other = lane * BITS + bit
                if other < len(scales) and count < limits[person] * scales[other]:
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

    People are planes x words. A pair is given up once its estimate is under the bound for that
    many stages. Stage 0 comes last, since the pairs were chosen for looking alike there. A
    person's heterozygosity counts as at least their floor.
    """
    lanes = np.empty((1, LANES), np.uint64)
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        if pair + 1 < len(pairs) and people.shape[2] > STAGE_WORDS:
            for word in range(STAGE_WORDS, 2 * STAGE_WORDS, LANES):
                for plane in range(2):
                    prefetch(people, (pairs[pair + 1, 0], plane, word))
                    prefetch(others, (pairs[pair + 1, 1], plane, word))
        distance = one_heterozygous = other_heterozygous = called = 0
        for step in range(len(bounds)):
            start = (step + 1) * STAGE_WORDS if (step + 1) * STAGE_WORDS < people.shape[2] else 0
            counts = filled(np.uint64(0), LANES)
            for word in range(start, start + STAGE_WORDS, LANES):
                one_same = load(people, (one, HOMOZYGOUS, word), LANES)
                one_high = load(people, (one, HIGH, word), LANES)
                other_same = load(others, (other, HOMOZYGOUS, word), LANES)
                other_high = load(others, (other, HIGH, word), LANES)
                both = (one_same | one_high) & (other_same | other_high)
                counts += _count_lane_bits(one_same & other_same & (one_high ^ other_high)) << 2
                counts += _count_lane_bits(both & (one_same ^ other_same))
                counts += _count_lane_bits(both & (one_same ^ ALL_BITS)) << 16
                counts += _count_lane_bits(both & (other_same ^ ALL_BITS)) << 32
                counts += _count_lane_bits(both) << 48
            store(lanes, (0, 0), counts)
            total: Any = 0
            for lane in range(LANES):
                total += np.int64(item(lanes, (0, lane)))
            distance += total & FIELD
            one_heterozygous += total >> 16 & FIELD
            other_heterozygous += total >> 32 & FIELD
            called += total >> 48
            fewer = min(
                max(one_heterozygous, floors[one] * called),
                max(other_heterozygous, other_floors[other] * called),
            )
            kinship[pair] = 0.5 - distance / (4 * fewer)
            if kinship[pair] < bounds[step]:
                kinship[pair] = -np.inf
                break
