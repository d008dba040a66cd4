"""The panel: the few variants that call rates, kinship and PCs are measured on."""

import numpy as np
import pandas as pd

from crosspgs.kernels.layout import TILE
from crosspgs.parallel import chunks, shares

PANEL_VARIANTS = 32_768
CALL_RATE_VARIANTS = 16_384
PEOPLE_A_BLOCK = 65_536  # half a gigabyte of panel
PILOT_PEOPLE = 256  # who show how noisy kinship is
PCA_PEOPLE = 30_000  # among whom PCs are fitted


def spread_variants(chrom: pd.Series, merit: np.ndarray, share: float) -> np.ndarray:
    """Mask about `share` of the variants: the best of each stretch of a chromosome.

    A variant whose `merit` is NaN is never taken.
    """
    place = chrom.groupby(chrom, sort=False).cumcount().to_numpy()
    stretch = np.cumsum((place == 0) | (np.diff(np.floor(place * min(share, 1)), prepend=0) > 0))
    order = np.lexsort([-merit, stretch])
    chosen = np.zeros(len(merit), bool)
    chosen[order[np.diff(stretch[order], prepend=-1) > 0]] = True
    return chosen & ~np.isnan(merit)


def people_blocks(people: int) -> list[slice]:
    """Even blocks that start on whole tiles of packed calls."""
    return shares(people, len(chunks(people, PEOPLE_A_BLOCK)), TILE)
