"""A sparse Bayesian model of summary statistics, like LDpred2-auto (Privé et al. 2023)."""

import numpy as np

from crosspgs.ld.reference import Ld
from crosspgs.methods.candidates import Dense
from crosspgs.methods.chain import REPEATS, Chain, Statistics, full_size, moment_h2, share_lacking
from crosspgs.methods.prior import Prior
from crosspgs.methods.training import Context, Training, each_source, marginal_effects

BURN_IN, KEPT = 50, 30  # rounds of the chain
TRUST = (1.0, 0.9, 0.7, 0.4)  # LD is multiplied by the first of these that does not diverge
MOST_LACKING = 0.2  # beyond it, effects count both for themselves and through their proxies


@each_source
def fit(training: Training[Ld], source: str, context: Context) -> Dense:
    """The one candidate, whose weights are in SDs of the cohort's trait."""
    ld = training.sources[source].ld
    marginal, size = marginal_effects(training.sources[source])
    chain = sample_effects(ld, marginal, size, context.seed) if size.any() else None
    if chain is None:
        nothing = np.zeros((1, ld.cohort_variants), np.float32)
        return Dense.of(nothing, unexplained=np.nan, polygenicity=np.nan, ld_trust=1.0 - size.any())

    # Other sources have the effects of a study with as many cases as controls.
    scale = 1.0 if source == "cohort" else training.case_balance
    mean, h2 = chain.mean[0], float(chain.h2[0])
    # With distant LD, or another ancestry's, the chain counts each effect many times.
    if ld.distant or training.sources[source].foreign or mean_lacking(chain) >= MOST_LACKING:
        h2 = np.nan
    return Dense.of(
        ld.per_allele(mean[None] * np.sqrt(scale), ld.sd),
        unexplained=(h2 - mean @ ld.band.times(mean)) * scale,
        h2=h2 * scale,
        h2_se=_h2_error(ld, size, h2) * scale,
        ld_trust=chain.trust,
        **chain.prior.summary(),
    )


def sample_effects(ld: Ld, marginal: np.ndarray, size: np.ndarray, seed: int) -> Chain | None:
    """A chain that trusts the LD as far as it can; None if it diverges however little that is.

    `marginal` and `size` have each variant's standardised effect and sample size, in the band's
    order.
    """
    lacking = share_lacking(size, full_size(size)) * (size > 0)
    statistics = Statistics([ld.band], marginal[None], size[None], lacking[None])
    first_h2 = moment_h2(ld.band, marginal, size)
    for trust in TRUST:
        prior = Prior(first_h2, size > 0, ld)
        chain = Chain(statistics, prior, np.random.default_rng(seed), trust=trust)
        for number in range(BURN_IN + KEPT):
            if number == BURN_IN:
                chain.forget()
            chain.run(1, 1 if number < BURN_IN else REPEATS, learn=True)
            if chain.cancelling(chain.explained()).any():  # the statistics contradict the LD
                break
        else:
            return chain
    return None


def mean_lacking(chain: Chain) -> float:
    """The share of the people in whom the average variant of a chain was not measured."""
    return float(chain.statistics.lacking[chain.statistics.size > 0].mean())


def _h2_error(ld: Ld, size: np.ndarray, h2: float) -> float:
    """That of Haseman-Elston regression, given the number of independent variants."""
    people = np.median(size[size > 0])
    independent = (1 / ld.band.ld_scores[size > 0]).sum()
    return float(np.sqrt(2 / people * (independent / people + 2 * h2)))
