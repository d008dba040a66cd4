"""A genotyping batch that loses heterozygotes."""

import numpy as np

from crosspgs.simulation.bed import MISSING_DOSAGE
from packing import MAGIC, pack


def lose_heterozygotes(bed, dosages, batch, share=0.05, rate=0.4):
    """Rewrite `bed` with `rate` of them missing at `share` of the variants. Count the losses."""
    rng = np.random.default_rng(11)
    faulty = rng.random(len(dosages)) < share
    lost = faulty[:, None] & batch & (dosages == 1) & (rng.random(dosages.shape) < rate)
    bed.write_bytes(MAGIC + pack(np.where(lost, MISSING_DOSAGE, dosages).astype(np.int8)).tobytes())
    return lost.sum(axis=1)
