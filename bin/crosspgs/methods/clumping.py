"""Clumping and thresholding."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from crosspgs.gwas.effects import Gwas
from crosspgs.kernels.ld import take_greedily
from crosspgs.ld.graph import LdGraph
from crosspgs.methods.candidates import Nested
from crosspgs.methods.training import Context, Training, each_source

THRESHOLDS = np.array(
    [float(f"{digit}e{power}") for power in range(-20, -2) for digit in (1, 5)]
    + [percent / 100 for percent in range(1, 101)]
)


@each_source
def fit(training: Training[LdGraph], source: str, _context: Context) -> Nested:
    """Clump one source's GWAS, and return a candidate for each of THRESHOLDS."""
    return threshold_candidates(training.sources[source].gwas, training.sources[source].ld)


def clump(z: np.ndarray, graph: LdGraph) -> np.ndarray:
    """Return the index variants, strongest first; of equals, the earlier variant leads."""
    order = np.argsort(-np.abs(z), kind="stable")[: np.count_nonzero(~np.isnan(z))]
    is_index = np.zeros(len(z), np.bool_)
    take_greedily(order, graph.starts, graph.partners, is_index)
    return order[is_index[order]]


def threshold_candidates(gwas: Gwas, graph: LdGraph) -> Nested:
    """One candidate per p-value threshold, each holding the index variants that pass it."""
    index = clump(gwas.z, graph)
    smallest_z = np.array([-NormalDist().inv_cdf(p / 2) for p in THRESHOLDS])
    first_passed = np.searchsorted(-smallest_z, -np.abs(gwas.z[index]))
    sizes = np.bincount(first_passed, minlength=len(THRESHOLDS)).cumsum()
    settings = pd.DataFrame({"threshold": THRESHOLDS, "variants": sizes})
    return Nested(settings, index.astype(np.int32), first_passed.astype(np.int16), gwas.beta[index])
