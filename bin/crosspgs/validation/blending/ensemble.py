"""Blends a trait's scores, for each half of a fold with weights fitted in the other half."""

import numpy as np

from crosspgs.stats.adjust import residuals, sums_of_squares
from crosspgs.stats.tuning import Tuning

# The prior SD of a weight, over the favourite's. A hundred people then move a blend a little,
# and ten thousand decide it.
DOUBT = 0.25


def blend(members: np.ndarray, choosers: Tuning) -> np.ndarray:
    """Non-negative weights for standardised `members`, whose blend has unit variance too.

    The fit is drawn towards the favourite: the first member that is not empty.
    """
    varies = members.any(axis=1)
    weights = np.zeros(len(members))
    if not varies.any():
        return weights
    weights[np.argmax(varies)] = 1
    r = choosers.correlations(members)
    known = ~np.isnan(r)
    if known.any():
        adjusted = residuals(members[known].take(choosers.people, axis=1), choosers.basis)
        fitted = _fit(adjusted, r[known], weights[known], choosers.basis.shape[1])
        if fitted.any():
            weights[:] = 0
            weights[known] = fitted
    return weights / (weights @ members).std()


def _fit(adjusted: np.ndarray, r: np.ndarray, favourite: np.ndarray, covariates: int) -> np.ndarray:
    from scipy.optimize import nnls  # slow to import

    freedom = max(1, adjusted.shape[1] - covariates)
    lengths = np.sqrt(sums_of_squares(adjusted))
    best = min(max(r.max(), freedom**-0.5), 0.99)
    penalty = (1 - best**2) / (freedom * (DOUBT * best) ** 2)
    gram = adjusted @ adjusted.T / np.outer(lengths, lengths) + penalty * np.eye(len(r))
    factor = np.linalg.cholesky(gram)
    return nnls(factor.T, np.linalg.solve(factor, r + penalty * best * favourite))[0] / lengths
