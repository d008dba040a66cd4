"""Chooses variants that are nearly independent, so that PCs show ancestry and not LD."""

import numpy as np
import pandas as pd

from crosspgs.population.pca import Standardised

NEAR_BP = 1_000_000
MOST_R2_NEAR, MOST_R2_FAR = 0.2, 0.5  # far apart, ancestry itself gives an r2 of 0.2
WINDOW = 512  # kept variants: some 50 Mb of a human panel, which spans any inversion
# Megabases of long-range LD in the human genome (Price et al. 2008), and the 17q21 inversion.
LONG_RANGE_LD: dict[str, list[tuple[float, float]]] = {
    "1": [(48, 52)],
    "2": [(86, 100.5), (134.5, 138), (183, 190)],
    "3": [(47.5, 50), (83.5, 87), (89, 97.5)],
    "5": [(44.5, 50.5), (98, 100.5), (129, 132), (135.5, 138.5)],
    "6": [(25.5, 33.5), (57, 64), (140, 142.5)],
    "7": [(55, 66)],
    "8": [(8, 12), (43, 50), (112, 115)],
    "10": [(37, 43)],
    "11": [(46, 57), (87.5, 90.5)],
    "12": [(33, 40), (109.5, 112)],
    "17": [(42, 45.5)],
    "20": [(32, 34.5)],
}
BUILD_MARGIN = 2  # megabases by which the genome builds differ there


def in_long_range_ld(variants: pd.DataFrame) -> np.ndarray:
    inside, megabases = np.zeros(len(variants), bool), variants["pos"] / 1e6
    for chrom, regions in LONG_RANGE_LD.items():
        for start, end in regions:
            near = megabases.between(start - BUILD_MARGIN, end + BUILD_MARGIN)
            inside |= (near & (variants["chrom"] == chrom)).to_numpy()
    return inside


def prune(
    genotypes: Standardised, sites: pd.DataFrame, rows: np.ndarray, people: int
) -> np.ndarray:
    """Mask the variants that vary, and are in LD with no earlier one that is kept."""
    kept, position = np.zeros(len(sites), bool), sites["pos"].to_numpy()

    def in_ld(r: np.ndarray, these: np.ndarray, those: np.ndarray) -> np.ndarray:
        near = np.abs(position[these, None] - position[those]) < NEAR_BP
        return r**2 > np.where(near, MOST_R2_NEAR, MOST_R2_FAR)

    for own in sites.groupby("chrom").indices.values():
        recent, calls = own[:0], np.empty((0, people), np.float32)
        for part, block in genotypes.take(own).blocks(rows, people):
            block = block - block.mean(axis=1, keepdims=True)
            length = np.linalg.norm(block, axis=1)
            block /= length.clip(0.1)[:, None]
            free = (length > 0.1) & ~in_ld(block @ calls.T, own[part], recent).any(axis=1)
            linked = np.triu(in_ld(block @ block.T, own[part], own[part]), 1)
            for variant in np.flatnonzero(linked.any(axis=1)):
                if free[variant]:
                    free &= ~linked[variant]
            kept[own[part]] = free
            recent = np.r_[recent, own[part][free]][-WINDOW:]
            calls = np.vstack([calls, block[free]])[-WINDOW:]
    return kept
