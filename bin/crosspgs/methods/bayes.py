"""A sparse Bayesian model of summary statistics, like LDpred2-auto (Privé et al. 2023)."""

import numpy as np

from crosspgs.ld.reference import Ld
from crosspgs.methods.candidates import Dense
from crosspgs.methods.chain import chain_on_band, describe
from crosspgs.methods.training import Context, Training, each_source, marginal_effects

BURN_IN, KEPT = 50, 30  # passes


@each_source
def fit(training: Training[Ld], source: str, context: Context) -> Dense:
    ld = training.sources[source].ld
    marginal, size = marginal_effects(training.sources[source])
    chain = chain_on_band(ld, marginal, size, context.seed, BURN_IN, KEPT) if size.any() else None
    weights = ld.per_allele((chain.mean if chain else np.zeros_like(marginal))[None], ld.sd)
    h2_scale = 1 / training.worth if source == "cohort" else 1
    # With distant LD, or another ancestry's, it would count each effect many times.
    unknown = ld.distant or training.sources[source].foreign
    return describe(chain, size, np.nan if unknown else h2_scale, weights)
