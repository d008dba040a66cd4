"""Picks the pairs with few opposite homozygotes, for 512 pairs in each step of counting."""

from collections.abc import Iterator

import numpy as np

from crosspgs.kernels.kinship import (
    DIGITS,
    GROUP_PEOPLE,
    HIGH,
    HOMOZYGOUS,
    LINE_WORDS,
    STAGE,
    list_rows,
    screen_pairs,
    transpose_bits,
)
from crosspgs.kernels.layout import aligned_zeros
from crosspgs.parallel import chunks

PEOPLE_A_STRIP = 1024  # this many are screened against each group while it is in cache


def screened_pairs(
    people: np.ndarray, limits: np.ndarray, others: np.ndarray, scales: np.ndarray, within: bool
) -> Iterator[np.ndarray]:
    """Yield batches (pairs x 2) of the pairs with fewer opposite homozygotes than limit x scale.

    `people` and `others` are people x planes x words, of one stage. Each of the `people` has one of
    the `limits`, and each of the `others` one of the `scales`. `within` says that they are the same
    people, and each pair is then listed once.
    """
    other_order = np.argsort(scales, kind="stable")  # so that a group's scales are nearly the same
    people_order = other_order if within else np.arange(len(people))
    groups = chunks(len(others), GROUP_PEOPLE)
    homozygotes = _homozygotes(others, others[:, HIGH])
    # Each group has a row for each variant's two homozygotes, and then an empty one for padding.
    carriers = aligned_zeros((len(groups), 2 * STAGE + 1, LINE_WORDS), np.uint64)
    for group, in_group in zip(groups, carriers, strict=True):
        transpose_bits(homozygotes, other_order[group], 0, in_group[:-1])

    opposite = np.empty((PEOPLE_A_STRIP, STAGE), np.uint16)
    digits = aligned_zeros((DIGITS + 1, LINE_WORDS), np.uint64)
    carries = aligned_zeros(((STAGE // 8 + 8) * LINE_WORDS,), np.uint64)
    listed = np.empty((PEOPLE_A_STRIP * GROUP_PEOPLE, 2), np.int32)
    for strip in chunks(len(people), PEOPLE_A_STRIP):
        chosen = people_order[strip]
        sizes = np.empty(len(chosen), np.int32)
        list_rows(_homozygotes(people[chosen], ~people[chosen, HIGH]), opposite, sizes)
        for group, in_group in zip(groups, carriers, strict=True):
            if within and group.start >= strip.stop:
                break
            group_scales = scales[other_order[group]]
            count = screen_pairs(
                opposite,
                sizes,
                limits[chosen],
                in_group.ravel(),
                group_scales,
                digits,
                carries,
                listed,
            )
            one = listed[:count, 0] + strip.start
            other = listed[:count, 1] + group.start
            pairs = np.column_stack([people_order[one], other_order[other]]).astype(np.int32)
            yield pairs[other < one] if within else pairs


def _homozygotes(planes: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Each person's homozygous calls that are among `first`, and then their other ones."""
    return np.hstack([planes[:, HOMOZYGOUS] & first, planes[:, HOMOZYGOUS] & ~first])
