"""A score with the accuracy of all folds together, from which a person's own value is taken out.

A cross-predicted score is trained on four fifths of the people, which costs an association up to 5%
of its chi-squared. The mean of all folds' weights has seen everybody, but it holds some of each
person's own value y. To first order,

    mean score = kept x clean score + influence x y,

where the clean score is what the same folds would give had they never seen that person. The result
is only nearly free of y, so it is never published, and no accuracy is measured with it.
"""

import numpy as np

from crosspgs.stats.adjust import orthonormal_basis, residuals

# A score that explains less of the trait, or that holds less of a person's own residual, would
# gain under 1% of chi-squared, and its two coefficients would be mostly noise.
LEAST_R2 = 0.05
LEAST_LEVERAGE = 0.01
MOST_LEVERAGE = 0.75  # beyond it, the mean score is more the person's value than their genes
MOST_BY_ANCESTRY = 4  # times the average


def without_own_values(
    mean_parts: np.ndarray,
    crossed_parts: np.ndarray,
    values: np.ndarray,
    covariates: np.ndarray,
    pcs: np.ndarray,
) -> np.ndarray:
    """Return the clean score's parts, or `crossed_parts` where nothing is to be gained.

    `mean_parts` and `crossed_parts` are chromosomes x people, of the mean score and of the
    cross-predicted one. `values` are NaN for those who trained nothing.
    """
    trained = ~np.isnan(values)
    basis = orthonormal_basis(covariates[trained])
    wholes = (parts.sum(axis=0, dtype=float)[trained] for parts in (mean_parts, crossed_parts))
    mean, crossed, y = residuals(np.array([*wholes, values[trained]]), basis)
    if not crossed @ y > np.sqrt(LEAST_R2 * (crossed @ crossed) * (y @ y)):
        return crossed_parts
    excess = (mean - crossed) * y
    slope = (crossed @ y) / (crossed @ crossed)
    if not LEAST_LEVERAGE < slope * excess.sum() / ((y - slope * crossed) @ y) < MOST_LEVERAGE:
        return crossed_parts

    # The cross-predicted score is the clean one plus noise, which neither y nor the mean score
    # shares. So those two are instruments for the equation above.
    instruments = np.array([y, mean])
    kept, influence = np.linalg.solve(instruments @ np.array([crossed, y]).T, instruments @ mean)
    own = mean - (mean - influence * y) / kept

    # A person weighs more in their own score if few others share their ancestry.
    axes = orthonormal_basis(pcs[trained])
    by_ancestry = axes @ np.linalg.lstsq((axes.T * (own * y)) @ axes, excess @ axes)[0]
    own *= by_ancestry.clip(0, MOST_BY_ANCESTRY)

    shares = (mean_parts - crossed_parts)[:, trained] @ y / excess.sum()
    clean = mean_parts.copy()
    clean[:, trained] -= np.outer(shares, own)
    return clean
