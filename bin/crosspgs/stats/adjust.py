"""Takes covariates out of scores and traits. Scores are rows here, and people columns."""

from collections.abc import Iterable

import numpy as np

NEGLIGIBLE = 1e-10  # of a sum of squares: what is left is rounding
LEAST_NEW_VARIANCE = 1e-8  # the share of a row that earlier ones must leave unexplained


def orthonormal_basis(covariates: np.ndarray) -> np.ndarray:
    """People x rank columns that span an intercept and `covariates`, which may be redundant."""
    design = np.column_stack([np.ones(len(covariates)), covariates])
    return design @ orthonormal_directions(design)


def orthonormal_directions(design: np.ndarray) -> np.ndarray:
    """What turns the columns of `design` into an orthonormal basis."""
    sizes, directions = np.linalg.eigh(design.T @ design)
    kept = sizes > NEGLIGIBLE * sizes[-1]
    return directions[:, kept] / np.sqrt(sizes[kept])


def independent_rows(rows: np.ndarray, order: Iterable[int]) -> list[int]:
    """Go through `rows` in `order`, keeping those that vary and that the kept do not explain."""
    varies, centred = np.ptp(rows, axis=1) > 0, rows - rows.mean(axis=1, keepdims=True)
    left, kept = centred @ centred.T, []
    squares = left.diagonal().copy()
    for row in order:
        if varies[row] and left[row, row] > LEAST_NEW_VARIANCE * squares[row]:
            kept.append(row)
            left -= np.outer(left[row], left[row] / left[row, row])
    return sorted(kept)


def residuals(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    fitted = (rows @ basis) @ basis.T
    return np.subtract(rows, fitted, out=fitted)


def sums_of_squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", rows, rows)


def partial_correlations(scores: np.ndarray, trait: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each score's correlation with `trait`, given `basis`; NaN where either has no spread."""
    centred = trait - trait.mean()
    adjusted = residuals(centred, basis)
    total = sums_of_squares(scores)
    left = total - sums_of_squares(scores @ basis)
    varies = (left > NEGLIGIBLE * total) & (adjusted @ adjusted > NEGLIGIBLE * (centred @ centred))
    return scores @ adjusted / np.sqrt(np.where(varies, left * (adjusted @ adjusted), np.nan))


def standardise(scores: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the adjusted scores at unit variance, and what each was multiplied by.

    An empty score, or one that `basis` explains, becomes zeros.
    """
    adjusted = residuals(scores, basis)
    left = sums_of_squares(adjusted)
    varies = left > NEGLIGIBLE * sums_of_squares(scores)
    scale = np.sqrt(scores.shape[-1] / np.where(varies, left, np.inf))
    adjusted *= scale[..., None]
    return adjusted, scale


def uncorrelated(covariates: np.ndarray) -> np.ndarray:
    """The same span in columns of unit variance, for which float32 sums are exact enough."""
    centred = covariates - covariates.mean(axis=0)
    factor = np.linalg.cholesky(centred.T @ centred / len(centred))
    return centred @ np.linalg.inv(factor).T
