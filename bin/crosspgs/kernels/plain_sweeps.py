"""The Gibbs sweeps of gibbs.py and joint.py, written plainly: one variant at a time, in NumPy.

No run uses these. Read them first, since they say what the fast kernels compute. The tests give
both the same random numbers, and require the same draws.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Slabs:
    """Each variant's prior, as variants x 2: its effect is 0, or comes from a normal slab."""

    odds: np.ndarray  # of the narrow and of the wide slab, against an effect of 0
    variance: np.ndarray


def sweep(
    ld: np.ndarray,
    marginal: np.ndarray,
    size: np.ndarray,
    lacking: np.ndarray,
    slabs: Slabs,
    uniform: np.ndarray,
    normal: np.ndarray,
    effects: np.ndarray,
) -> np.ndarray:
    """Draw each of the `effects` anew, given the others, and return their conditional means.

    `ld` is variants x variants. The other arrays have a number for each variant: its standardised
    `marginal` effect, that effect's sample `size`, the share of people `lacking` it, and two
    random numbers.
    """
    means = np.zeros(len(effects))
    for variant in np.flatnonzero(size).tolist():
        residual = _residual(ld, marginal, lacking, effects, variant)
        n, variance = size[variant], slabs.variance[variant]
        shrinkage = n * variance / (1 + n * variance)
        log_odds = np.log(slabs.odds[variant] * np.sqrt(1 - shrinkage))
        chances = _chances(log_odds + n * residual**2 * shrinkage / 2)
        means[variant] = chances @ shrinkage * residual

        effects[variant] = 0
        if (slab := _pick(chances, uniform[variant])) is not None:
            # Signed, so that the chain is the same whichever allele is counted.
            sd = np.copysign(np.sqrt(shrinkage[slab] / n), marginal[variant])
            effects[variant] = shrinkage[slab] * residual + sd * normal[variant]
    return means


def sweep_ancestries(
    ld: np.ndarray,
    marginal: np.ndarray,
    size: np.ndarray,
    lacking: np.ndarray,
    relative_sd: np.ndarray,
    sharing: np.ndarray,
    slabs: Slabs,
    uniform: np.ndarray,
    normal: np.ndarray,
    effects: np.ndarray,
) -> np.ndarray:
    """As `sweep`, with ancestries along the first axis of all but `slabs` and `uniform`.

    In a slab of variance v, an ancestry's effect is its loading times a common effect of variance
    v, plus a specific effect whose variance is a share of v. `sharing` is ancestries x those two.
    `normal` has a first row more, for the common effect. The `effects` are per SD of an ancestry's
    genotypes, and the means per SD of the whole cohort's; `relative_sd` is their ratio.
    """
    loading, specific = sharing.T
    means = np.zeros(effects.shape)
    for variant in np.flatnonzero((size * relative_sd).any(axis=0)).tolist():
        residual = np.array(
            [_residual(ld[k], marginal[k], lacking[k], effects[k], variant) for k in range(len(ld))]
        )
        precision = size[:, variant] * relative_sd[:, variant] ** 2
        evidence = size[:, variant] * relative_sd[:, variant] * residual

        # Slabs x ancestries. The specific effects are integrated out, and then the common one.
        specific_variance = np.outer(slabs.variance[variant], specific)
        left = 1 / (1 + precision * specific_variance)
        common_variance = 1 / (1 / slabs.variance[variant] + left * precision @ loading**2)
        common_mean = common_variance * (left * evidence @ loading)
        volume = left.prod(axis=1) * common_variance / slabs.variance[variant]
        fit = common_mean**2 / common_variance + specific_variance * left @ evidence**2
        chances = _chances(np.log(slabs.odds[variant] * np.sqrt(volume)) + fit / 2)
        from_evidence = left * specific_variance * evidence
        means[:, variant] = chances @ (left * np.outer(common_mean, loading) + from_evidence)

        effects[:, variant] = 0
        if (slab := _pick(chances, uniform[variant])) is not None:
            noise = normal[:, variant] * np.copysign(1, size[:, variant] @ marginal[:, variant])
            common = common_mean[slab] + np.sqrt(common_variance[slab]) * noise[0]
            drawn = left[slab] * loading * common + from_evidence[slab]
            drawn += np.sqrt(left[slab] * specific_variance[slab]) * noise[1:]
            effects[:, variant] = drawn * relative_sd[:, variant]
    return means


def _residual(
    ld: np.ndarray, marginal: np.ndarray, lacking: np.ndarray, effects: np.ndarray, variant: int
) -> float:
    """What the other variants leave of one's marginal effect.

    A variant that lacks nobody sees a neighbour's effect only in the people who have both.
    """
    seen = effects * (1 if lacking[variant] else 1 - lacking)
    return marginal[variant] - (ld[variant] @ seen - seen[variant])


def _chances(log_odds: np.ndarray) -> np.ndarray:
    """From each slab's log odds against an effect of 0, to its probability."""
    return np.exp(log_odds - np.logaddexp.reduce([0, *log_odds]))


def _pick(chances: np.ndarray, uniform: float) -> int | None:
    """The slab that a `uniform` number falls in, if any. The wide one comes first."""
    if uniform >= chances.sum():
        return None
    return 1 if uniform < chances[1] else 0
