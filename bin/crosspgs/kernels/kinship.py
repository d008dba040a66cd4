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
BITS = 64  # in a word
LINE_WORDS = 8  # in a cache line
GROUP_PEOPLE = BITS * LINE_WORDS  # one person is screened against this many at once
STAGE_WORDS = 48
STAGE = BITS * STAGE_WORDS  # kinship is estimated in stages of this many variants
# An estimate is a ratio to a count of heterozygous calls. A stage of rare variants may hold so few
# that it is wild, or infinite, even for siblings. A stage of common ones holds over 1,000.
LEAST_HETEROZYGOUS_CALLS = 100
ROUNDS = 4  # of adding rows; each yields three binary digits of a count
DIGITS = 3 * ROUNDS
FIELD = 0xFFFF  # the mask of one of the four counts of a stage that share a word
# This instruction applies any truth table to three vectors. The next two are such tables.
AVX512_LOGIC = "llvm.x86.avx512.pternlog.q.512"
ODD = 0x96
CARRY_GIVEN_SUM = 0xB2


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
    square = np.empty((BITS, LINE_WORDS), np.uint64)
    for start in range(0, -(-len(columns) // BITS), LINE_WORDS):
        for word in range(columns.shape[1]):
            for bit in range(BITS):
                place = word * BITS + bit
                if place + BITS < len(chosen):
                    prefetch(rows, (item(chosen, (place + BITS,)), start))
                if place < len(chosen):
                    store(square, (bit, 0), load(rows, (item(chosen, (place,)), start), LINE_WORDS))
                else:
                    store(square, (bit, 0), filled(np.uint64(blank), LINE_WORDS))
            for step in (32, 16, 8, 4, 2, 1):
                mask = ALL_BITS // np.uint64((1 << step) + 1)
                for pair in range(BITS // 2):
                    bit = pair + (pair & -step)
                    upper = load(square, (bit, 0), LINE_WORDS)
                    lower = load(square, (bit + step, 0), LINE_WORDS)
                    difference = ((upper >> step) ^ lower) & mask
                    store(square, (bit, 0), upper ^ (difference << step))
                    store(square, (bit + step, 0), lower ^ difference)
            for place in range(min(GROUP_PEOPLE, len(columns) - start * BITS)):
                value = item(square, (place % BITS, place // BITS))
                store(columns, (start * BITS + place, word), filled(value, 1))


@kernel
def list_rows(words: Word2, starts: Short2, sizes: Int1) -> None:
    """List each person's set bits in `starts`, and the length of their list in `sizes`.

    Bit i is listed as the start of row i in an array with LINE_WORDS words a row. A list is filled
    up to a multiple of 8 with the row after the last.
    """
    for person in range(len(words)):
        size = 0
        for word in range(words.shape[1]):
            left = words[person, word]
            while left:
                starts[person, size] = (word * BITS + lowest_bit(left)) * LINE_WORDS
                left &= left - np.uint64(1)
                size += 1
        sizes[person] = size + -size % 8
        for spare in range(size, sizes[person]):
            starts[person, spare] = words.shape[1] * BITS * LINE_WORDS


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
    one = item(starts, (line, at))
    other = item(starts, (line, at + 1))
    return _add_bits(total, load(rows, (one,), LINE_WORDS), load(rows, (other,), LINE_WORDS))


@part
def _add_rows(
    rows: Word1, starts: Short2, line: int, size: int, digits: Word2, at: int, carries: Word1
) -> int:
    """Count the set bits at each place of the rows in `starts[line, :size]` (Harley and Seal).

    The counts' three lowest digits go to `digits[at:]`. Every eight rows leave one row of
    `carries`, whose number is returned, filled up to a multiple of 8.
    """
    ones = twos = fours = nothing = filled(np.uint64(0), LINE_WORDS)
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
        store(carries, (eight * LINE_WORDS,), eights)
    store(digits, (at, 0), ones)
    store(digits, (at + 1, 0), twos)
    store(digits, (at + 2, 0), fours)
    for spare in range(8):
        store(carries, ((count + spare) * LINE_WORDS,), nothing)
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

    Parameters
    ----------
    opposite, sizes
        From `list_rows`: for each person, the rows of `carriers` that are opposite to their
        homozygotes. Adding those rows counts their opposite homozygotes with the whole group.
    limits, scales
        A number for each person, and one for each member of the group.
    carriers
        For each variant and homozygote, a row with a bit for each member who has it.
    digits, carries
        Working space.
    pairs
        Gets a row for each pair: the person, and the member of the group.
    """
    in_turn = np.empty((1, len(carries) // LINE_WORDS), np.uint16)  # lists every row of `carries`
    largest = 0.0
    listed = 0
    for row in range(in_turn.shape[1]):
        in_turn[0, row] = row * LINE_WORDS
    for scale in scales:
        largest = max(largest, scale)
    for person in range(len(sizes)):
        if not limits[person] * largest > 0:
            continue
        size = np.int64(sizes[person])
        size = _add_rows(carriers, opposite, person, size, digits, np.int64(0), carries)
        for later in range(1, ROUNDS):
            size = _add_rows(carries, in_turn, np.int64(0), size, digits, 3 * later, carries)
        # Subtracting the bound from each count leaves a borrow where the count is under it.
        bound = int(min(limits[person] * largest, STAGE)) + 1
        under = filled(np.uint64(0), LINE_WORDS)
        for digit in range(DIGITS):
            bound_digit = filled(np.uint64(-(bound >> digit & 1)), LINE_WORDS)
            _, under = _add_bits(
                load(digits, (digit, 0), LINE_WORDS) ^ ALL_BITS, bound_digit, under
            )
        store(digits, (DIGITS, 0), under)
        for lane in range(LINE_WORDS):
            left = item(digits, (DIGITS, lane))
            while left:
                bit = lowest_bit(left)
                count = 0
                left &= left - np.uint64(1)
                for digit in range(DIGITS):
                    count |= (np.int64(item(digits, (digit, lane))) >> bit & 1) << digit
                other = lane * BITS + bit
                if other < len(scales) and count < limits[person] * scales[other]:
                    pairs[listed, 0] = person
                    pairs[listed, 1] = other
                    listed += 1
    return listed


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
    """Fill `kinship` with KING-robust estimates, over the variants called in both of a pair.

    Stage 0 is counted last, since the pairs were chosen for looking alike there.

    Parameters
    ----------
    people, others
        People x planes x words.
    pairs
        Pairs x 2: an index into `people`, and one into `others`.
    bounds
        After each stage, a pair whose estimate is under that stage's bound is given up, as -inf,
        provided that both people have had LEAST_HETEROZYGOUS_CALLS.
    floors, other_floors
        The least that the heterozygosity of each of the `people` and the `others` counts as.
    """
    lanes = np.empty((1, LINE_WORDS), np.uint64)
    for pair in range(len(pairs)):
        one = pairs[pair, 0]
        other = pairs[pair, 1]
        if pair + 1 < len(pairs) and people.shape[2] > STAGE_WORDS:
            for word in range(STAGE_WORDS, 2 * STAGE_WORDS, LINE_WORDS):
                for plane in range(2):
                    prefetch(people, (pairs[pair + 1, 0], plane, word))
                    prefetch(others, (pairs[pair + 1, 1], plane, word))
        distance = one_heterozygous = other_heterozygous = called = 0
        for step in range(len(bounds)):
            start = (step + 1) * STAGE_WORDS if (step + 1) * STAGE_WORDS < people.shape[2] else 0
            counts = filled(np.uint64(0), LINE_WORDS)
            for word in range(start, start + STAGE_WORDS, LINE_WORDS):
                one_same = load(people, (one, HOMOZYGOUS, word), LINE_WORDS)
                one_high = load(people, (one, HIGH, word), LINE_WORDS)
                other_same = load(others, (other, HOMOZYGOUS, word), LINE_WORDS)
                other_high = load(others, (other, HIGH, word), LINE_WORDS)
                both = (one_same | one_high) & (other_same | other_high)
                # The lowest field is the squared distance: 4 for opposite homozygotes, and 1 for a
                # homozygote against a heterozygote. Then come each one's heterozygotes, and calls.
                counts += _count_lane_bits(one_same & other_same & (one_high ^ other_high)) << 2
                counts += _count_lane_bits(both & (one_same ^ other_same))
                counts += _count_lane_bits(both & (one_same ^ ALL_BITS)) << 16
                counts += _count_lane_bits(both & (other_same ^ ALL_BITS)) << 32
                counts += _count_lane_bits(both) << 48
            store(lanes, (0, 0), counts)
            total: Any = 0
            for lane in range(LINE_WORDS):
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
            if kinship[pair] < bounds[step] and fewer >= LEAST_HETEROZYGOUS_CALLS:
                kinship[pair] = -np.inf
                break
