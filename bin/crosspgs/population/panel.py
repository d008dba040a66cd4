"""The panel: the few variants that call rates, kinship and PCs are measured on."""

import numpy as np
import pandas as pd

from crosspgs.kernels.layout import TILE
from crosspgs.parallel import chunks, shares

PANEL_VARIANTS = 32_768  # about this many make the panel, however many the cohort has
CALL_RATE_VARIANTS = 16_384  # about this many measure each person's call rate
PEOPLE_A_BLOCK = 65_536  # their calls in the panel take half a gigabyte
PILOT_PEOPLE = 256  # their pairs show how noisy kinship is
PCA_PEOPLE = 30_000  # PCs are fitted among this many, and projected to the rest


def spread_variants(chrom: pd.Series, merit: np.ndarray, share: float) -> np.ndarray:
    """Mask about `share` of the variants: the best of each stretch of a chromosome.

    A variant whose `merit` is NaN is never taken.
    """
    place = chrom.groupby(chrom, sort=False).cumcount().to_numpy()
    within_chromosome = np.floor(place * min(share, 1))
    starts_stretch = (place == 0) | (np.diff(within_chromosome, prepend=0) > 0)
    stretch = np.cumsum(starts_stretch)
    order = np.lexsort([-merit, stretch])
    is_best = np.diff(stretch[order], prepend=-1) > 0
    chosen = np.zeros(len(merit), bool)
    chosen[order[is_best]] = True
    return chosen & ~np.isnan(merit)


def people_blocks(people: int) -> list[slice]:
    """Cut the cohort's `people` into even blocks that start on whole tiles of packed calls."""
    return shares(people, len(chunks(people, PEOPLE_A_BLOCK)), TILE)
