"""The byte products of `full`, against plain algebra."""

import os
import subprocess
import sys

import numpy as np
import pytest

from crosspgs.genotypes.blocks import Sample, Slots
from crosspgs.genotypes.matrix import ByteWeights, MatrixReader
from crosspgs.kernels.layout import row_words
from packing import pack


def source_of(calls, start):
    width = calls.shape[1]
    padded = np.pad(calls, ((0, 0), (0, row_words(width) * 32 - width)), constant_values=-1)
    rows = np.ascontiguousarray(pack(padded)).view(np.uint64)
    return Sample(rows, range(start, start + len(calls)), width)


def products(people, columns, threads=1):
    """Both products, and what they should be, for two files whose variants come out of order."""
    rng = np.random.default_rng(columns)
    calls = rng.choice(np.array([-1, 0, 1, 2], np.int8), (700, 1300), p=[0.05, 0.5, 0.3, 0.15])
    mean = np.nanmean(np.where(calls < 0, np.nan, calls), axis=1)
    chosen, variants = rng.permutation(1300)[:people], np.r_[420:700, 3:400:2]
    sources = [source_of(calls[:400], 0), source_of(calls[400:], 400)]
    matrix = MatrixReader(sources, Slots([chosen]).people, threads).read(variants, mean)
    x = np.where(calls < 0, 0, calls - mean[:, None])[np.ix_(variants, chosen)]
    weights, residuals = (rng.standard_normal((columns, n), np.float32) for n in x.shape)
    exact = weights @ x, residuals @ x.T
    both = matrix.times(weights)[:, :people], matrix.transposed_times(residuals)
    return both, exact, ByteWeights(weights).values @ x


@pytest.mark.parametrize(("people", "columns"), [(1290, 1), (1300, 33), (300, 5)])
def test_both_products_are_right_to_eight_bits(people, columns):
    found, exact, of_rounded_weights = products(people, columns)
    for own, right in zip(found, exact, strict=True):
        assert (own - right).std() < 0.012 * right.std()
    assert (found[0] - of_rounded_weights).std() < 0.003 * exact[0].std()
    assert all(map(np.array_equal, found, products(people, columns, threads=3)[0]))


@pytest.mark.slow
@pytest.mark.parametrize("features", ["+avx2,+avx,+fma", ""], ids=["AVX2", "any CPU"])
def test_other_cpus_give_the_same_products(features, tmp_path):
    code = "from test_genotype_matrix import *; np.savez('found', *products(1300, 3)[0])"
    paths = os.pathsep.join([os.path.dirname(__file__), *sys.path])
    given = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features, "PYTHONPATH": paths}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | given, check=True)
    for own, theirs in zip(
        products(1300, 3)[0], np.load(tmp_path / "found.npz").values(), strict=True
    ):
        np.testing.assert_allclose(own, theirs, atol=1e-4)
