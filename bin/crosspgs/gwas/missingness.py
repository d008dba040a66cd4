"""Finds the variants whose missing calls go with the trait, in one training set.

A batch that fails to call one genotype shifts the allele's frequency. If it also holds more cases,
the variant predicts the trait in every fold, though the trait has no genetic part.
"""

import math
from dataclasses import replace

import numpy as np

from crosspgs.gwas.effects import Gwas

LEFT_OUT = "its missing calls go with the trait"
# No variant is left out unless one has a false discovery rate below this, which is therefore the
# chance that a clean GWAS loses any.
FIRST_DISCOVERY = 1e-4
FALSE_DISCOVERIES = 0.05  # then this false discovery rate decides which go
LEAST_DEVIATE = 1.9  # a smaller deviate cannot reach that rate, so its p-value is not computed
MEDIAN_DEVIATE = 0.6745  # the median of the absolute value of a normal deviate
LEAST_LEAN = 0.3  # some z lean one way if their mean is this share of their root mean square
RESIDUAL_BINS = 256  # residuals are grouped, so that the test's cost does not grow with people
# The cumulant generating function is tabulated at these arguments, per SD of the residuals. They
# lie closest around 0.
SADDLEPOINTS = np.sinh(np.linspace(-4, 4, 160)) / 3


class MissingnessTest:
    """Whether the people without a call are a random draw from the null model's residuals.

    It is a likelihood-ratio test by the residuals' own cumulant generating function, since a few
    people's mean of a rare disease or a skewed trait is far from normal.
    """

    def __init__(self, residuals: np.ndarray) -> None:
        self.people = len(residuals)
        self.sd = float(residuals.std()) if self.people else 0.0
        if not self.sd > 0:
            return
        scaled = (residuals - residuals.mean()) / self.sd
        bins = ((scaled - scaled.min()) * (RESIDUAL_BINS / np.ptp(scaled))).astype(np.intp)
        counts = np.bincount(bins)
        filled = counts > 0
        counts = counts[filled]
        values = np.bincount(bins, scaled)[filled] / counts
        exponents = np.outer(SADDLEPOINTS, values) + np.log(counts / self.people)
        cumulant = np.logaddexp.reduce(exponents, axis=1)
        # At each saddlepoint: the mean residual, and one person's signed root likelihood ratio.
        self.means = (np.exp(exponents - cumulant[:, None]) * values).sum(axis=1)
        self.roots = np.sign(SADDLEPOINTS) * np.sqrt(
            2 * (SADDLEPOINTS * self.means - cumulant).clip(0)
        )

    def deviates(self, total: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Return a normal deviate for each variant.

        `people` is its number of people without a call, and `total` is the sum of their residuals.
        """
        if not self.sd > 0:
            return np.zeros(len(total))
        most = 2 * people > self.people  # then those with a call are the small sample
        fewer = np.where(most, self.people - people, people).clip(0)
        mean = np.where(most, -total, total) / fewer.clip(1) / self.sd
        size = np.sqrt(fewer / (1 - fewer / self.people))
        return np.interp(mean, self.means, self.roots) * size


def without_biased(gwas: Gwas) -> Gwas:
    """Blank the statistics of the variants that fail the test, judging all variants together."""
    assert gwas.missingness is not None
    tested = np.flatnonzero(np.isfinite(gwas.z))
    deviates = gwas.missingness[tested]
    failed = _discoveries(deviates)
    # Calls that fail by family or by poor sample go with the trait at most variants, but spare no
    # genotype and so bias nothing. Then only what stands out from the rest is suspect.
    if len(failed) and not _one_sided(np.sign(deviates[failed]) * gwas.z[tested[failed]]):
        failed = _discoveries(deviates / max(1, np.median(abs(deviates)) / MEDIAN_DEVIATE))
    biased = np.zeros(len(gwas.z), bool)
    biased[tested[failed]] = True
    beta, se, z = (np.where(biased, np.nan, values) for values in (gwas.beta, gwas.se, gwas.z))
    return replace(gwas, beta=beta, se=se, z=z, biased=biased)


def _discoveries(deviates: np.ndarray) -> np.ndarray:
    """The indices that Benjamini and Hochberg's rule rejects, if any passes FIRST_DISCOVERY."""
    suspects = np.flatnonzero(abs(deviates) > LEAST_DEVIATE)
    p = np.array([math.erfc(abs(z) / 2**0.5) for z in deviates[suspects].tolist()])
    order = np.argsort(p, kind="stable")
    rates = p[order] * len(deviates) / np.arange(1, len(p) + 1)
    count = (
        np.flatnonzero(rates < FALSE_DISCOVERIES)[-1] + 1 if (rates < FIRST_DISCOVERY).any() else 0
    )
    return suspects[order[:count]]


def _one_sided(z: np.ndarray) -> bool:
    """Whether the minor alleles' effects lean one way, as they do when one genotype is lost."""
    return bool(abs(z.mean()) > np.sqrt((z**2).mean()) * max(LEAST_LEAN, 4 / np.sqrt(len(z))))
