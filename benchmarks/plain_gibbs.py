"""The yardstick of accuracy: a plain Gibbs sampler on all training genotypes.

Effects have a spike at 0 and two normal slabs. It shares no code with the product.
"""

import numpy as np
from bed_reader import open_bed
from numba import njit
from scipy.special import expit

SWEEPS = 300
BURN_IN = 100


def read_calls(bed, people=slice(None)):
    """Return variants x people, as int8. A missing call takes the rounded mean."""
    calls = open_bed(bed).read(np.s_[people, :], dtype="int8", order="F", num_threads=1).T
    for row in calls:
        row[row < 0] = round(row[row >= 0].mean())
    return calls


def posterior_mean(calls, trait, covariates, logistic=False):
    """Return the effects per allele of `calls` (variants x people), on an arbitrary scale.

    `covariates` (people x columns) include the intercept, and are projected out of the trait and
    of every variant. With `logistic`, the trait is 0 or 1, and the sampler gets the weights and
    working response of a logistic model of the covariates.
    """
    weights = np.ones(len(trait))
    if logistic:
        risk = _logistic_risk(trait, covariates)
        weights = risk * (1 - risk)
        trait = (trait - risk) / weights
    weights = weights / weights.mean()

    # These columns span the covariates, and are orthonormal under the weights.
    root = np.sqrt(weights)[:, None]
    basis = np.linalg.qr(root * covariates)[0] / root
    residual = trait - basis @ ((weights * trait) @ basis)
    residual /= np.sqrt(np.mean(weights * residual**2))

    weighted_basis = weights[:, None] * basis
    loadings = np.array([row @ weighted_basis for row in calls])
    squares = np.array([row**2 @ weights for row in calls]) - (loadings**2).sum(axis=1)
    # A variant that is the same in everybody gets an SD of 0, whatever the rounding.
    sd = np.sqrt(np.where(squares > 1e-6, squares, 0) / len(trait))
    weighted_residual = (weights * residual).astype(np.float32)
    return _sample(
        calls, sd, loadings, weighted_basis, weights.astype(np.float32), weighted_residual
    )


def predict(calls, effects):
    """Return each person's score."""
    return np.einsum("v,vp->p", effects, calls)


def cross_predict(calls, trait, folds):
    """Return each fold's scores, standardised, from the other folds' `trait`."""
    scores = np.empty(len(trait))
    for fold in np.unique(folds):
        training = np.asarray(folds != fold)
        intercept = np.ones((training.sum(), 1))
        effects = posterior_mean(calls.compress(training, axis=1), trait[training], intercept)
        held_out = predict(calls.compress(~training, axis=1), effects)
        scores[~training] = (held_out - held_out.mean()) / held_out.std()
    return scores


def _logistic_risk(status, covariates):
    """Fit a logistic regression by Newton's method, and return each person's risk."""
    slopes = np.zeros(covariates.shape[1])
    for _ in range(12):
        risk = expit(covariates @ slopes)
        information = covariates.T * (risk * (1 - risk)) @ covariates
        slopes += np.linalg.solve(information, covariates.T @ (status - risk))
    return expit(covariates @ slopes)


@njit(fastmath=True)
def _sample(calls, sd, loadings, weighted_basis, weights, weighted_residual):
    """Run the chain. `loadings` (variants x covariates) are the calls' on the basis."""
    np.random.seed(1)
    variants, people = calls.shape
    effects = np.zeros(variants)  # per SD of the genotype
    total = np.zeros(variants)
    shares = np.array([0.03, 0.002])  # of the variants in each slab
    first_variances = np.array([0.28, 0.12]) / (shares * variants)
    variances = first_variances
    noise = 0.6
    for sweep in range(SWEEPS):
        counts = np.zeros(2)
        squares = np.zeros(2)
        # An update subtracts the raw calls. What the covariates explain of them is tracked here,
        # and put back once a sweep.
        explained = np.zeros(loadings.shape[1])
        for variant in np.flatnonzero(sd):
            row = calls[variant]
            product = np.float32(0)
            for person in range(people):
                product += np.float32(row[person]) * weighted_residual[person]
            adjusted = product + loadings[variant] @ explained
            marginal = adjusted / sd[variant] / people + effects[variant]
            mean, drawn, slab = _draw_effect(marginal, people / noise, shares, variances)
            if sweep >= BURN_IN:
                total[variant] += mean / sd[variant]
            if drawn != 0:
                counts[slab] += 1
                squares[slab] += drawn**2
            if drawn != effects[variant]:
                step = np.float32((drawn - effects[variant]) / sd[variant])
                for person in range(people):
                    weighted_residual[person] -= step * weights[person] * np.float32(row[person])
                explained += step * loadings[variant]
                effects[variant] = drawn
        weighted_residual += weighted_basis @ explained
        noise = np.mean(weighted_residual**2 / weights)
        variances = (squares + first_variances) / (counts + 1)
        order = np.argsort(variances)
        variances = variances[order]
        shares = (counts[order] + 0.5) / (variants + 2)
    return total / (SWEEPS - BURN_IN)


@njit(fastmath=True)
def _draw_effect(marginal, precision, shares, variances):
    """Return one effect's conditional mean, a draw of it, and the slab of that draw."""
    narrow_shrinkage = 1 / (1 + precision * variances[0])
    wide_shrinkage = 1 / (1 + precision * variances[1])
    evidence = precision * marginal**2 / 2
    # The odds are relative to the wide slab's, so that none overflows.
    spike = (1 - shares[0] - shares[1]) * np.exp(evidence * (wide_shrinkage - 1))
    narrow = shares[0] * np.sqrt(narrow_shrinkage)
    narrow *= np.exp(evidence * (wide_shrinkage - narrow_shrinkage))
    wide = shares[1] * np.sqrt(wide_shrinkage)
    odds = spike + narrow + wide
    mean = (narrow * (1 - narrow_shrinkage) + wide * (1 - wide_shrinkage)) / odds * marginal

    chance = np.random.random() * odds
    if chance >= narrow + wide:
        return mean, 0.0, 0
    slab = int(chance < wide)
    kept = 1 - (wide_shrinkage if slab else narrow_shrinkage)
    return mean, kept * marginal + np.sqrt(kept / precision) * np.random.randn(), slab
