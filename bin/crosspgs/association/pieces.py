"""The statistics of a stretch of one chromosome, as they pass from the tests to the tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

X_AND_ITS_ENDS = ("X", "XY")


@dataclass(frozen=True)
class Piece:
    """Some variants of one file, in the order of their positions."""

    chrom: str
    sites: pd.DataFrame  # `pos id a1 a2 info`
    statistics: dict[int, np.ndarray]  # by the number of a trait; see STATISTICS in scan.py
    people: dict[int, tuple[int, int]]  # by trait: all who were tested, and the cases among them
    scored: list[int]  # the traits whose null models have a score of the other chromosomes
    with_sex: bool  # as a covariate


def whole_chromosome(chrom: str) -> tuple[str, ...]:
    """The names of all parts of a chromosome. PLINK calls the pseudoautosomal ends of X XY."""
    return X_AND_ITS_ENDS if chrom in X_AND_ITS_ENDS else (chrom,)
