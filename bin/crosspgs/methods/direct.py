"""The Gibbs sampler on the genotypes themselves, which reads them all in every sweep."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from crosspgs.kernels.byte_products import STEPS
from crosspgs.kernels.gibbs import find_moments, sweep_genotypes
from crosspgs.kernels.layout import aligned_zeros
from crosspgs.ld.band import padded
from crosspgs.methods.chain import Chain, Diverged, moment_h2
from crosspgs.methods.regression import Regression
from crosspgs.methods.training import Context
from crosspgs.parallel import in_threads

MOST_GENOTYPES = 2_000_000_000  # held in memory, at a byte each
BURN_IN, KEPT = 100, 200  # sweeps
MOST_FIRST_H2 = 0.5  # distant LD inflates the first guess
STUDY_TRUST = (1.0, 0.2, 0.04, 0.008)  # an external GWAS's size is cut until it does not diverge


def sample_directly(
    regressions: Sequence[Regression], calls: np.ndarray, step: int, context: Context
) -> None:
    """`calls` has every `step`th variant of the band."""
    in_threads(lambda own: _sample(own, calls, step, context.seed), regressions, context.threads)


def _sample(fit: Regression, calls: np.ndarray, step: int, seed: int) -> None:
    trains, residuals = aligned_zeros((2, calls.shape[1]), np.float32)
    people = slice(len(fit.values))
    trains[people] = fit.trains

    variants = np.arange(len(fit.size))
    mean, sd = find_moments(calls, trains)[:, variants // step]
    own = fit.own & (variants % step == 0) & (sd > 0)
    moments = padded(np.array([mean, own / np.where(own, sd, 1), own * fit.people]))
    outside_size = fit.outside_size * (variants % step == 0)
    if not (tested := own | (outside_size > 0)).any():
        return
    rows = padded(variants // step).astype(np.int32)
    outside, has_study = (*fit.ld.band.rows, padded(fit.outside_marginal)), outside_size.any()

    def sweep(chain: Chain, trusted_size: np.ndarray, *arguments: Any) -> float:
        noise = fit.spread(residuals)
        given = calls, rows, moments, trains, residuals, noise
        sweep_genotypes(*given, *outside, trusted_size, *arguments)
        residuals[people] = fit.adjusted(residuals[people])
        h2 = fit.spread(fit.values - residuals[people])
        if has_study:  # the genotypes cannot disagree with their own LD, but a study can
            chain.check(h2)
        return h2

    h2 = min(moment_h2(fit.ld, fit.marginal, fit.size), MOST_FIRST_H2)
    for trust in STUDY_TRUST:
        chain, residuals[people] = Chain(fit.ld, h2, tested, seed, trust), fit.values
        own_sweep = partial(sweep, chain, padded(trust * outside_size))
        try:
            chain.run(own_sweep, BURN_IN, burn_in=True)
            chain.run(own_sweep, KEPT)
        except Diverged:
            continue
        fit.chain, fit.effects, fit.sd = chain, chain.mean, np.where(own, sd / STEPS, fit.sd)
        return
