"""Correlations between traits' scores, free of the part that shared training people cause.

Two traits' GWAS in the same people have correlated errors, and so have their scores, even with no
genetic correlation. So one trait's weights come from one half of the cohort and the other's from
the other half, and then the other way round.
"""

import numpy as np

from crosspgs.ld.band import Band
from crosspgs.parallel import shares

FEWEST_BLOCKS, MOST_BLOCKS = 8, 100


def genome_blocks(band: Band) -> list[slice]:
    """Even stretches for the jackknife, as many as leave each longer than LD mostly reaches."""
    reach = len(band.values) / len(band.variants) / 4
    return shares(len(band.variants), int(np.clip(len(band.variants) / reach, 1, MOST_BLOCKS)))


def freedom(blocks: list[slice]) -> float:
    """Of the standard error, which sums three products for each block."""
    return (len(blocks) - 1) / 3


def score_correlations(
    effects: np.ndarray, band: Band, blocks: list[slice]
) -> tuple[np.ndarray, np.ndarray]:
    """Return r and its standard error, both traits x traits.

    `effects` is halves x traits x the band's variants, standardised, and is overwritten.
    """
    variances = np.empty((*effects.shape[:2], len(blocks)))
    for half, trait in np.ndindex(effects.shape[:2]):
        own = effects[half, trait]
        spread = band.times(own)
        variances[half, trait] = [own[block] @ spread[block] for block in blocks]
        if half == 1:
            own[:] = spread
    covariances = np.stack([effects[0, :, block] @ effects[1, :, block].T for block in blocks], -1)

    def correlations(covariance: np.ndarray, variance: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):
            r = covariance / np.sqrt(variance[0][:, None] * variance[1])
        return (r + r.swapaxes(0, 1)) / 2

    covariance = covariances.sum(axis=-1, keepdims=True, dtype=float)
    variance = variances.sum(axis=-1, keepdims=True)
    left_out = correlations(covariance - covariances, variance - variances)
    shifts = left_out - left_out.mean(axis=-1, keepdims=True)
    # LD crosses the edges of blocks, so neighbours vary together (Newey and West).
    together = (shifts[..., 1:] * shifts[..., :-1]).sum(axis=-1).clip(0)
    se = np.sqrt((1 - 1 / len(blocks)) * ((shifts**2).sum(axis=-1) + 2 * together))
    return correlations(covariance, variance)[..., 0], se
