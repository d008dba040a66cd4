"""The calls that a genome gives at the variants of one score."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

INFERRED = "made without a record of the variant"
UNKNOWN_REFERENCE = "left out: no allele is known to be the reference's"


@dataclass(frozen=True)
class Found:
    """The arrays have a row for each wanted variant."""

    # Masks those that the genome speaks of. The others are absent, as on an array that lacks them.
    listed: np.ndarray
    flipped: np.ndarray  # masks those that the score gives on the other strand
    on_ref: np.ndarray  # masks those whose effect allele is the genome's REF
    copies: np.ndarray  # variants x people: of the effect allele, or MISSING
    # `chrom pos other_allele` as the genome has them, for the variants whose score gives none.
    described: pd.DataFrame
    counts: Counter[tuple[str, str]]  # by unit, and what
    unrecorded: int = 0  # those at whose place an array has no record, on a chromosome that it has
