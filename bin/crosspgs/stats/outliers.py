"""How far values lie from the bulk of a sample, by measures that the far ones cannot move."""

from dataclasses import dataclass
from typing import Self

import numpy as np

SD_PER_MAD = 1.4826
REACH = 6  # robust SDs, which a normal value passes twice in a billion
SMALL_SAMPLE_REACH = 100  # over the sample's size, is added for the error of its SD
HEAP = 0.1  # a value that this share have, such as a zero, is no outlier and shows no spread
GAP = 3  # a detached value is this many times as far from the centre as the bulk's last


@dataclass(frozen=True)
class Bulk:
    centre: float
    sd: float  # robust; 0 if the values show no spread
    reach: float  # how far from the centre ordinary values lie
    heap: float  # NaN if there is none

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """`values` has no NaN, and is not empty."""
        centre = float(np.median(values))
        distinct, counts = np.unique(values, return_counts=True)
        heap = distinct[counts.argmax()] if counts.max() >= max(3, HEAP * len(values)) else np.nan
        informative = (distinct != centre) & (distinct != heap)
        distances = np.repeat(abs(distinct - centre)[informative], counts[informative])
        if not len(distances):
            return cls(centre, 0.0, np.inf, heap)
        sd = SD_PER_MAD * float(np.median(distances))
        return cls(centre, sd, sd * (REACH + SMALL_SAMPLE_REACH / len(distances)), heap)

    def offsets(self, values: np.ndarray) -> np.ndarray:
        return np.where(values == self.heap, 0, values - self.centre)

    def detached(self, values: np.ndarray) -> np.ndarray:
        """Which values are out of reach and beyond a wide gap, as no long tail is."""
        found = np.zeros(len(values), bool)
        for distance in (self.offsets(values), -self.offsets(values)):
            far = np.sort(distance[distance > self.reach])
            if len(far):
                last = max(self.sd, distance[distance <= self.reach].max())
                gaps = far[far > GAP * np.r_[last, far[:-1]]]
                found |= distance >= gaps.min(initial=np.inf)
        return found


def lone_outliers(values: np.ndarray, share: float) -> np.ndarray:
    """The detached values, if they are two or at most `share` of all. NaN is passed over."""
    known, lone = ~np.isnan(values), np.zeros(len(values), bool)
    if known.any():
        lone[known] = Bulk.of(values[known]).detached(values[known])
    return lone & (lone.sum() <= max(2, share * known.sum()))
