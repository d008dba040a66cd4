"""How far values lie from the bulk of a sample, by measures that the far ones cannot move.

What a covariate explains is no outlier, so a sample is judged in the parts that `comparable` cuts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from crosspgs.stats.adjust import NEGLIGIBLE, sums_of_squares

SD_PER_MAD = 1.4826  # a normal distribution's SD over its median absolute deviation
REACH = 6  # ordinary values lie within this many robust SDs, as all but 2 in 10^9 normal ones do
SMALL_SAMPLE_REACH = 100  # this over the sample size is added to REACH, for the error of the SD
HEAP = 0.1  # a value that this share have, such as a zero, is no outlier and shows no spread
DETACHED_RATIO = 3  # a detached value is this many times as far from the centre as the one before
FEWEST_SHARING = 5  # a value that fewer people have may be a typo
TYPO_SHARE = 0.01  # a larger share of far values is a group of people
SIGNIFICANCE = 0.05  # the chance that some covariate seems to explain a typo
COVARIATES_TRIED = 3  # only the best associated covariates are tried, since each costs a sort


@dataclass(frozen=True)
class Bulk:
    """The centre and the spread of a sample's ordinary values."""

    centre: float
    sd: float  # robust; 0 if the values show no spread
    reach: float  # how far from the centre ordinary values lie
    heap: float  # the commonest value, if at least the share HEAP have it; otherwise NaN

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """Describe `values`, which must not be empty or hold NaN."""
        centre = float(np.median(values))
        distinct, counts = np.unique(values, return_counts=True)
        heap = distinct[counts.argmax()] if counts.max() >= max(3, HEAP * len(values)) else np.nan
        informative = (distinct != centre) & (distinct != heap)
        distances = np.repeat(abs(distinct - centre)[informative], counts[informative])
        if not len(distances):
            return cls(centre, 0.0, np.inf, heap)
        sd = SD_PER_MAD * float(np.median(distances))
        reach = sd * (REACH + SMALL_SAMPLE_REACH / len(distances))
        return cls(centre, sd, reach, heap)

    def offsets(self, values: np.ndarray) -> np.ndarray:
        """Return each value less the centre, or 0 if it is the heap's value."""
        return np.where(values == self.heap, 0, values - self.centre)

    def detached(self, values: np.ndarray) -> np.ndarray:
        """Mask the values that are out of reach and beyond a wide gap."""
        detached = np.zeros(len(values), bool)
        for distance in (self.offsets(values), -self.offsets(values)):
            far = np.sort(distance[distance > self.reach])
            if len(far):
                last_in_reach = max(self.sd, distance[distance <= self.reach].max())
                after_a_gap = far[far > DETACHED_RATIO * np.r_[last_in_reach, far[:-1]]]
                detached |= distance >= after_a_gap.min(initial=np.inf)
        return detached


def beyond_a_long_tail(high: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Mask the values of `high`, which exceed all the `rest`, that no long tail accounts for.

    The long tail of an amount is an ordinary one on the log scale. A quantity that can be negative
    is not allowed such a tail.
    """
    if rest.min() < 0 or rest.max() == 0:
        return np.ones(len(high), bool)
    logs = Bulk.of(np.log(rest[rest > 0]))
    return np.log(high) > min(
        logs.centre + logs.reach, np.log(rest.max()) + DETACHED_RATIO * logs.sd
    )


def comparable(
    values: np.ndarray, covariates: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Cut a sample into parts within which no covariate explains the far values.

    `values` has one for each person and `covariates` is covariates x people, both without NaN.
    Yields the indices of each part's people, and their values less any trend in a measured
    covariate. Most samples are one part, with their values as they are.
    """
    pending = [(np.arange(len(values)), values, covariates)]
    while pending:
        people, values, covariates = pending.pop()
        explanation = _explanation(values, covariates)
        if explanation is None:
            yield people, values
            continue
        row, group = explanation
        covariate = covariates[row]
        others = np.delete(covariates, row, axis=0)
        if two_valued(covariate):
            pending += [(people[who], values[who], others[:, who]) for who in (group, ~group)]
        else:
            trend = _slope(values, covariate, group) * covariate
            pending.append((people, values - trend, others))


def _slope(values: np.ndarray, covariate: np.ndarray, group: np.ndarray) -> float:
    """The median slope from the others' centre to the group's people, weighted by its precision."""
    rise = values[group] - np.median(values[~group])
    run = covariate[group] - np.median(covariate[~group])
    order = np.argsort(rise / run)
    weight_so_far = np.cumsum(run[order] ** 2)
    middle = order[np.searchsorted(weight_so_far, weight_so_far[-1] / 2)]
    return float(rise[middle] / run[middle])


def two_valued(covariates: np.ndarray) -> np.ndarray:
    """Whether a covariate, or each row of covariates x people, has exactly two values."""
    lowest = covariates == covariates.min(axis=-1, keepdims=True)
    highest = covariates == covariates.max(axis=-1, keepdims=True)
    return (lowest != highest).all(axis=-1)


def _explanation(values: np.ndarray, covariates: np.ndarray) -> tuple[int, np.ndarray] | None:
    """Find a covariate that explains the far values, if there is one.

    Returns its row, and a mask of the people at one end of it, most of whose values lie far out.
    They must lie farther out than chance would put them, given how many covariates were tried.
    """
    bulk = Bulk.of(values)
    distance = abs(bulk.offsets(values))
    if not len(covariates) or distance.max() <= bulk.reach:
        return None
    from scipy.special import bdtrc  # slow to load, and most traits have no far value

    apart = distance > bulk.reach / 2
    for row, direction in _best_associated(covariates, apart):
        group = _leading_group(direction * covariates[row], apart)
        size = group.sum()
        if not size:
            continue
        if two_valued(covariates[row]):
            tries = two_valued(covariates).sum()
        elif _lies_apart(covariates[row], group):
            tries = 2 * len(covariates)  # either end of each
        else:
            continue
        majority = size // 2 + 1
        share_as_far = np.mean(distance >= np.sort(distance[group])[-majority])
        if tries * bdtrc(majority - 1, size, share_as_far) < SIGNIFICANCE:
            return row, group
    return None


def _best_associated(covariates: np.ndarray, apart: np.ndarray) -> list[tuple[int, int]]:
    """The rows of the few covariates that correlate best with lying `apart`, each with its sign."""
    means = covariates @ np.full(len(apart), 1 / len(apart))
    mean_squares = sums_of_squares(covariates) / len(apart)
    variances = mean_squares - means**2
    sds = np.sqrt(np.where(variances > NEGLIGIBLE * mean_squares, variances, np.inf))
    association = (covariates[:, apart].mean(axis=1) - means) / sds
    best = np.argsort(-abs(association))[:COVARIATES_TRIED]
    return [(int(row), 1 if association[row] > 0 else -1) for row in best]


def _lies_apart(covariate: np.ndarray, group: np.ndarray) -> bool:
    """A trend can carry people far out only if their covariate lies far out too."""
    others = Bulk.of(covariate[~group])
    return (
        group.sum() > 1
        and abs(np.median(covariate[group]) - others.centre) > DETACHED_RATIO * others.sd
    )


def _leading_group(covariate: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """Mask the people above a cut-off in `covariate`, among whom those `apart` are a majority.

    The cut-off makes that majority as large as it can be. The mask is empty if there is none.
    """
    order = np.argsort(-covariate)
    lead = np.cumsum(np.where(apart[order], 1, -1))
    cuts = np.flatnonzero(np.diff(covariate[order]))
    if lead[cuts].max(initial=0) == 0:
        return np.zeros(len(covariate), bool)
    return covariate >= covariate[order[cuts[lead[cuts].argmax()]]]
