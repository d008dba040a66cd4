"""Plain definitions of what the kernels compute. Dosages are variants x people; NaN is missing."""

import numpy as np

from crosspgs.genotypes.blocks import Sample
from crosspgs.kernels.layout import row_words


def as_sample(dosages):
    """Pack one call at a time."""
    variants, people = dosages.shape
    codes = np.ones((variants, row_words(people) * 32), np.uint64)
    codes[:, :people] = np.select([dosages == 2, dosages == 1, dosages == 0], [0, 2, 3], 1)
    shifts = np.arange(0, 64, 2, dtype=np.uint64)
    rows = (codes.reshape(variants, -1, 32) << shifts).sum(axis=2, dtype=np.uint64)
    return Sample(rows, range(variants), people)


def random_dosages(rng, variants, people, missing=0.05):
    """Neighbours are in LD, and a1 may be the rarer or the commoner allele."""
    latent = rng.standard_normal((variants, 2, people))
    for variant in range(1, variants):
        latent[variant] = 0.9 * latent[variant - 1] + np.sqrt(0.19) * latent[variant]
    dosages = (latent < rng.uniform(-1.8, 1.8, (variants, 1, 1))).sum(axis=1).astype(float)
    dosages[rng.random(dosages.shape) < missing * rng.exponential(size=(variants, 1))] = np.nan
    return dosages


def regression(dosage, trait, covariates):
    """Beta, its standard error and the number of complete cases."""
    complete = ~np.isnan(dosage) & ~np.isnan(trait)
    design = np.column_stack([np.ones(len(trait)), covariates])[complete]
    both = np.column_stack([dosage, trait])[complete]
    g, y = (both - design @ np.linalg.lstsq(design, both, rcond=1e-10)[0]).T
    freedom = complete.sum() - np.linalg.matrix_rank(design) - 1
    if g @ g < 1e-9 or freedom < 1:
        return np.nan, np.nan, complete.sum()
    beta = g @ y / (g @ g)
    return beta, np.sqrt(np.sum((y - beta * g) ** 2) / freedom / (g @ g)), complete.sum()


def haplotype_r2(first, second):
    """By a search over the frequency of the haplotype that carries both a1."""
    called = ~np.isnan(first) & ~np.isnan(second)
    first, second = first[called].astype(int), second[called].astype(int)
    p, q = first.mean() / 2, second.mean() / 2
    if not (0 < p < 1 and 0 < q < 1):
        return np.nan
    both = np.linspace(max(0, p + q - 1), min(p, q), 4001)
    haplotypes = {(1, 1): both, (1, 0): p - both, (0, 1): q - both, (0, 0): 1 - p - q + both}
    chance = np.zeros((3, 3, len(both)))
    for (a, b), one in haplotypes.items():
        for (c, d), other in haplotypes.items():
            chance[a + c, b + d] += one * other
    table = np.bincount(3 * first + second, minlength=9)
    best = both[np.argmax(table @ np.log(chance.reshape(9, -1).clip(1e-300)))]
    return (best - p * q) ** 2 / (p * (1 - p) * q * (1 - q))


def partial_correlation(score, trait, covariates):
    design = np.column_stack([np.ones(len(trait)), covariates])
    both = np.column_stack([score, trait])
    return np.corrcoef((both - design @ np.linalg.lstsq(design, both)[0]).T)[0, 1]


def robust_ratio(score, trait, covariates):
    """The robust variance of a score's slope over its usual one, or 1 if that is more."""
    import statsmodels.api as sm  # slow to import

    design = np.column_stack([np.ones(len(score)), covariates, score])
    fit = sm.OLS(np.asarray(trait, float), design, missing="drop").fit()
    return max(1, (fit.HC1_se[-1] / fit.bse[-1]) ** 2)
