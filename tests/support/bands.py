"""LD samples and bands from plain arrays."""

import numpy as np

from crosspgs.genotypes.blocks import Sample
from crosspgs.kernels.band import UNIT
from crosspgs.kernels.layout import row_words
from crosspgs.ld.band import Band, padded
from crosspgs.ld.sample import AdjustedSample
from packing import pack


def sample_of(calls, pcs=None):
    variants, people = calls.shape
    padded = np.pad(calls, ((0, 0), (0, row_words(people) * 32 - people)), constant_values=-1)
    rows = Sample(np.ascontiguousarray(pack(padded)).view(np.uint64), range(variants), people)
    mean = np.nanmean(np.where(calls < 0, np.nan, calls), axis=1)
    return AdjustedSample([rows], mean, np.empty((people, 0)) if pcs is None else pcs * 1.0)


def as_band(matrix):
    size = len(matrix)
    values = np.rint(padded(matrix - np.eye(size)) * UNIT).astype(np.int16).ravel()
    starts, first = np.arange(size + 1) * (len(values) // size), np.zeros(size, np.int32)
    return Band(np.arange(size), starts, first, values, (matrix**2).sum(axis=1))
