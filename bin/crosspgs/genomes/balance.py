"""Holds a person's alternative alleles against the frequencies that a score or model gives.

Whether a site has a call should say nothing of its genotype. If it does, the calls that remain have
too many or too few alternative alleles. Another ancestry moves the counts too, but chiefly in a way
of its own: rare alleles become commoner, whether they are the reference's or not. So the counts
are compared in bands of frequency, by generalised least squares that allow for that.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

BANDS = 20  # of equal width. An even number, so that each has a mirror image
BLOCKS = 20  # runs of neighbouring variants, between which LD shows as extra variance
# How far another ancestry may move a person's mean copies, each as one SD.
TOWARDS_HALF = 0.25  # the share of their way to 1/2 that all frequencies go
TOWARDS_ALT = 0.05  # at a frequency of 1/2, by a nearer or a more distant kinship to the reference
IN_ONE_BAND = 0.02
USUAL = 0.8  # at this frequency of an allele, 96% of people carry it
CHANCE_SDS = 4.5  # fewer than 1 in 100,000 people lie so far out on one side


@dataclass(frozen=True)
class Balance:
    """One person's mean copies of ALT. The arrays have an entry for each band of its frequency."""

    called: np.ndarray  # the number of variants
    expected: np.ndarray
    excess: np.ndarray
    covariance: np.ndarray  # of the `excess`, by chance and by ancestry

    @classmethod
    def of(cls, frequency: np.ndarray, copies: np.ndarray) -> Self:
        """Both are of the ALT alleles of the called variants, in the order of the genome."""
        band = _band(frequency)
        called = np.bincount(band, minlength=BANDS)
        divisor = called.clip(1)
        residual = copies - 2 * frequency
        expected = np.bincount(band, 2 * frequency, BANDS) / divisor
        excess = np.bincount(band, residual, BANDS) / divisor

        # A person's two alleles are taken to be one, as on a man's X or in an inbred line.
        middle = (np.arange(BANDS) + 0.5) / BANDS
        variance = 4 * middle * (1 - middle)
        block = np.arange(len(band)) * BLOCKS // max(len(band), 1)
        squares = (np.bincount(block, residual - excess[band]) ** 2).sum()
        inflation = max(1, squares / max(variance @ called, 1))
        by_chance = inflation * variance / divisor

        shapes = np.array([TOWARDS_HALF * (1 - 2 * middle), TOWARDS_ALT * variance])
        covariance = shapes.T @ shapes + np.diag(by_chance + IN_ONE_BAND**2)
        return cls(called, expected, excess, covariance)

    def falls_short(self) -> bool:
        """Whether ALT alleles are lacking. A distant ancestry can do that too."""
        seen, _ = self._along(-self.expected)
        return seen > CHANCE_SDS

    def gaps_are_reference(self, gap_frequency: np.ndarray) -> bool:
        """Whether the calls hold the ALT alleles that are expected of the gaps as well.

        The reference allele of a gap is not known, so it is taken to be the commoner one.
        """
        rarer = np.minimum(gap_frequency, 1 - gap_frequency)
        of_gaps = np.bincount(_band(rarer).clip(max=BANDS // 2 - 1), 2 * rarer, BANDS)
        # Even where all are carriers, most have one copy.
        if_so = np.minimum(of_gaps / self.called.clip(1), 1 - self.expected / 2)
        seen, predicted = self._along(if_so)
        return min(seen, predicted) > CHANCE_SDS

    def _along(self, pattern: np.ndarray) -> tuple[float, float]:
        """How much of this `pattern` the excess has, and the size of the whole pattern, in SDs."""
        used = self.called > 0
        weights = np.linalg.solve(self.covariance[np.ix_(used, used)], pattern[used])
        size = float(np.sqrt(weights @ pattern[used]))
        return (float(weights @ self.excess[used]) / size if size else 0.0), size


def lacks_usual_alleles(frequency: np.ndarray, copies: np.ndarray) -> bool:
    """Whether too many of the ALT alleles that nearly everybody carries are gone altogether.

    Another ancestry makes more of these sites heterozygous than homozygous for REF. Inbreeding
    makes them homozygous only as often as REF occurs. A lost record takes both copies at once.
    """
    usual = frequency > USUAL
    calls = copies[usual]
    allowed = max((calls == 1).sum(), (1 - frequency[usual]).sum(), 1)
    # Neighbours count once, since one haplotype may explain them all.
    runs = (np.diff(calls == 0, prepend=False) & (calls == 0)).sum()
    return bool(runs > allowed + CHANCE_SDS * np.sqrt(allowed))


def _band(frequency: np.ndarray) -> np.ndarray:
    return (frequency * BANDS).astype(np.int64).clip(max=BANDS - 1)
