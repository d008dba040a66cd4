"""The yardstick of accuracy: a plain Gibbs sampler on all training genotypes, fold by fold.

Effects have a spike at 0 and two normal slabs. It shares no code with the product.
"""

import numpy as np
from bed_reader import open_bed
from numba import njit

SWEEPS = 300


def read_calls(bed):
    """Variants x people; a missing call takes the rounded mean."""
    calls = open_bed(bed).read(dtype="int8", order="F", num_threads=1).T
    for row in calls:
        row[row < 0] = round(row[row >= 0].mean())
    return calls


@njit(fastmath=True)
def posterior_mean(calls, trait):
    """Effects per allele, for a trait with mean 0 and variance 1."""
    np.random.seed(1)
    variants, people = calls.shape
    mean, sd = np.empty(variants, np.float32), np.empty(variants, np.float32)
    for v in range(variants):
        mean[v], sd[v] = calls[v].mean(), max(calls[v].std(), 1e-3)
    residual, effects, total = trait.copy(), np.zeros(variants), np.zeros(variants)
    shares, noise, burn_in = np.array([0.03, 0.002]), 0.6, SWEEPS // 3
    variances = first = np.array([0.28, 0.12]) / (shares * variants)
    for sweep in range(SWEEPS):
        counts, squares, n = np.zeros(2), np.zeros(2), people / noise
        for v in range(variants):
            row, product = calls[v], np.float32(0)
            for i in range(people):
                product += np.float32(row[i]) * residual[i]
            alone = product / sd[v] / people + effects[v]
            left_a, left_b = 1 / (1 + n * variances[0]), 1 / (1 + n * variances[1])
            evidence = n * alone * alone / 2
            spike = (1 - shares[0] - shares[1]) * np.exp(evidence * (left_b - 1))
            a = shares[0] * np.sqrt(left_a) * np.exp(evidence * (left_b - left_a))
            b = shares[1] * np.sqrt(left_b)
            a, b = a / (spike + a + b), b / (spike + a + b)
            if sweep >= burn_in:
                total[v] += (a * (1 - left_a) + b * (1 - left_b)) * alone
            drawn, chance = 0.0, np.random.random()
            if chance < a + b:
                slab = int(chance < b)
                kept = 1 - (left_b if slab else left_a)
                drawn = kept * alone + np.sqrt(kept / n) * np.random.randn()
                counts[slab] += 1
                squares[slab] += drawn * drawn
            if drawn != effects[v]:
                step, centre = np.float32((drawn - effects[v]) / sd[v]), mean[v]
                for i in range(people):
                    residual[i] -= step * (np.float32(row[i]) - centre)
                effects[v] = drawn
        shares, variances = (counts + 0.5) / (variants + 2), (squares + first) / (counts + 1)
        order = np.argsort(variances)
        shares, variances, noise = shares[order], variances[order], (residual**2).mean()
    return total / (SWEEPS - burn_in) / sd


def cross_predict(calls, trait, folds):
    """Each fold's scores, standardised, from the other folds' `trait`."""
    scores = np.empty(len(trait))
    for fold in np.unique(folds):
        known = trait[folds != fold]
        known = ((known - known.mean()) / known.std()).astype(np.float32)
        weights = posterior_mean(calls.compress(folds != fold, axis=1), known)
        own = np.einsum("v,vp->p", weights, calls.compress(folds == fold, axis=1))
        scores[folds == fold] = (own - own.mean()) / own.std()
    return scores
