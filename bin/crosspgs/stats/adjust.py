"""Takes covariates out of scores and traits. Scores are rows here, and people columns."""

from collections.abc import Iterable

import numpy as np

# A remainder below this share of a sum of squares is rounding error.
NEGLIGIBLE = 1e-10
# A row adds something new if earlier rows leave this share of its variance unexplained.
LEAST_NEW_VARIANCE = 1e-8


def orthonormal_basis(covariates: np.ndarray) -> np.ndarray:
    """Return orthonormal columns (people x rank) that span an intercept and `covariates`.

    `covariates` is people x covariates, and may have redundant columns.
    """
    design = np.column_stack([np.ones(len(covariates)), covariates])
    return design @ orthonormal_directions(design)


def orthonormal_directions(design: np.ndarray) -> np.ndarray:
    """Return the matrix (columns x rank) that turns `design` into an orthonormal basis."""
    eigenvalues, eigenvectors = np.linalg.eigh(design.T @ design)
    kept = eigenvalues > NEGLIGIBLE * eigenvalues[-1]
    return eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])


def independent_rows(rows: np.ndarray, order: Iterable[int]) -> list[int]:
    """Return the sorted indices of a linearly independent set of `rows` (rows x people).

    The rows are tried in `order`. One is kept if it varies, and those already kept do not
    explain it.
    """
    varies = np.ptp(rows, axis=1) > 0
    centred = rows - rows.mean(axis=1, keepdims=True)
    unexplained = centred @ centred.T
    total_squares = unexplained.diagonal().copy()
    kept = []
    for row in order:
        if varies[row] and unexplained[row, row] > LEAST_NEW_VARIANCE * total_squares[row]:
            kept.append(row)
            unexplained -= np.outer(unexplained[row], unexplained[row] / unexplained[row, row])
    return sorted(kept)


def residuals(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return `rows` (... x people) less their projection on `basis` (people x rank)."""
    fitted = (rows @ basis) @ basis.T
    return np.subtract(rows, fitted, out=fitted)


def sums_of_squares(rows: np.ndarray) -> np.ndarray:
    """Return the sum of squares along the last axis, without making a squared copy."""
    return np.einsum("...i,...i->...", rows, rows)


def partial_correlations(scores: np.ndarray, trait: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return each score's correlation with `trait`, after adjusting both for `basis`.

    `scores` is scores x people, and `basis` comes from `orthonormal_basis`. The correlation is NaN
    where the adjusted score or the adjusted trait does not vary.
    """
    centred = trait - trait.mean()
    adjusted = residuals(centred, basis)
    trait_squares = adjusted @ adjusted
    trait_varies = trait_squares > NEGLIGIBLE * (centred @ centred)

    total_squares = sums_of_squares(scores)
    score_squares = total_squares - sums_of_squares(scores @ basis)
    score_varies = score_squares > NEGLIGIBLE * total_squares

    squares = np.where(score_varies & trait_varies, score_squares * trait_squares, np.nan)
    return scores @ adjusted / np.sqrt(squares)


def standardise(scores: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Adjust `scores` (... x people) for `basis`, and scale them to unit variance.

    Returns the new scores, and the factor by which each was multiplied. An empty score, or one that
    `basis` explains, becomes zeros.
    """
    adjusted = residuals(scores, basis)
    adjusted_squares = sums_of_squares(adjusted)
    varies = adjusted_squares > NEGLIGIBLE * sums_of_squares(scores)
    scale = np.sqrt(scores.shape[-1] / np.where(varies, adjusted_squares, np.inf))
    adjusted *= scale[..., None]
    return adjusted, scale


def uncorrelated(covariates: np.ndarray) -> np.ndarray:
    """Return uncorrelated columns of unit variance that span `covariates` (people x covariates).

    Sums over such columns are accurate enough in float32.
    """
    centred = covariates - covariates.mean(axis=0)
    factor = np.linalg.cholesky(centred.T @ centred / len(centred))
    return centred @ np.linalg.inv(factor).T
