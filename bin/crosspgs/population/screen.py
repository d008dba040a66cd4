"""Picks the pairs with few opposite homozygotes, for 512 pairs in each step of counting."""

from collections.abc import Iterator

import numpy as np

from crosspgs.kernels.kinship import (
    DIGITS,
    GROUP,
    HIGH,
    HOMOZYGOUS,
    LANES,
    STAGE,
    list_rows,
    screen_pairs,
    transpose_bits,
)
from crosspgs.kernels.layout import aligned_zeros
from crosspgs.parallel import chunks

PEOPLE_A_STRIP = 1024


def screened_pairs(
    people: np.ndarray, limits: np.ndarray, others: np.ndarray, scales: np.ndarray, within: bool
) -> Iterator[np.ndarray]:
    """Yield batches of the pairs with fewer opposite homozygotes than limit x scale.

    `people` and `others` are planes of one stage. `within` says that they are the same people.
    """
    order = np.argsort(scales, kind="stable")  # so that a group's scales are nearly the same
    own_order = order if within else np.arange(len(people))
    groups, homozygotes = chunks(len(others), GROUP), _homozygotes(others, others[:, HIGH])
    carriers = aligned_zeros((len(groups), 2 * STAGE + 1, LANES), np.uint64)  # the last is empty
    for group, own in zip(groups, carriers, strict=True):
        transpose_bits(homozygotes, order[group], 0, own[:-1])

    opposite = np.empty((PEOPLE_A_STRIP, STAGE), np.uint16)
    digits = aligned_zeros((DIGITS + 1, LANES), np.uint64)
    carries = aligned_zeros(((STAGE // 8 + 8) * LANES,), np.uint64)
    found = np.empty((PEOPLE_A_STRIP * GROUP, 2), np.int32)
    for strip in chunks(len(people), PEOPLE_A_STRIP):
        chosen = own_order[strip]
        sizes = np.empty(len(chosen), np.int32)
        list_rows(_homozygotes(people[chosen], ~people[chosen, HIGH]), opposite, sizes)
        for group, own in zip(groups, carriers, strict=True):
            if within and group.start >= strip.stop:
                break
            whole_group = own.ravel(), scales[order[group]]
            count = screen_pairs(
                opposite, sizes, limits[chosen], *whole_group, digits, carries, found
            )
            one, other = found[:count, 0] + strip.start, found[:count, 1] + group.start
            pairs = np.column_stack([own_order[one], order[other]]).astype(np.int32)
            yield pairs[other < one] if within else pairs


def _homozygotes(planes: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Each person's homozygous calls that are among `first`, and then their other ones."""
    return np.hstack([planes[:, HOMOZYGOUS] & first, planes[:, HOMOZYGOUS] & ~first])
