"""Least squares for every training set, from each fold's cross-products."""

import numpy as np

from crosspgs.kernels.jit import Double2, Double3, Float4, Int1, kernel, part
from crosspgs.kernels.layout import PANEL
from crosspgs.kernels.simd.vectors import load, store, widen

DOUBLES = 8  # the float64 values in one cache line
REDUNDANT = 1e-5  # a covariate with less than this share of its variance left is skipped
MAX_VIF = 50  # plink2's limit for a variant that the covariates explain

# A variant's cross-products are one matrix: a row per covariate (the intercept first), then
SQUARES = 3  # from the end: each column's sum of squares,
DOSAGE = 2  # the dosage x each column,
DOSAGE_SQUARED = 1  # and the dosage's own sum of squares, in column 0.


@part
def _add(left: Double2, right: Double2, total: Double2) -> None:
    for at in range(0, total.size, DOUBLES):
        store(total, (0, at), load(left, (0, at), DOUBLES) + load(right, (0, at), DOUBLES))


@part
def _undo_centring(sums: Double2, means: Double2, fold: int) -> None:
    """Add back the fold's trait means, which were taken out to keep float32 sums exact."""
    squares = len(sums) - SQUARES
    dosage = len(sums) - DOSAGE
    for column in range(0, sums.shape[1], DOUBLES):
        mean = load(means, (fold, column), DOUBLES)
        total = load(sums, (0, column), DOUBLES)
        gain = mean * (total * 2.0 + mean * sums[0, 0])
        store(sums, (squares, column), load(sums, (squares, column), DOUBLES) + gain)
        for row in range(dosage + 1):
            if row != squares:
                weight = sums[0, row] if row < squares else sums[dosage, 0]
                store(sums, (row, column), load(sums, (row, column), DOUBLES) + mean * weight)


@part
def _subtract_row(sums: Double2, row: int, factor: float, pivot: int, start: int) -> None:
    for column in range(start - start % DOUBLES, sums.shape[1], DOUBLES):
        rest = load(sums, (row, column), DOUBLES) - load(sums, (pivot, column), DOUBLES) * factor
        store(sums, (row, column), rest)


@part
def _adjust_for(sums: Double2, covariates: int, scale: Double2, training: int) -> int:
    """Sweep the covariates out of the last three rows, and return how many were not redundant."""
    squares = len(sums) - SQUARES
    dosage = len(sums) - DOSAGE
    rank = 0
    for pivot in range(covariates):
        if sums[pivot, pivot] <= REDUNDANT * scale[training, pivot]:
            continue
        rank += 1
        inverse = 1.0 / sums[pivot, pivot]
        for row in range(pivot + 1, covariates):
            _subtract_row(sums, row, sums[pivot, row] * inverse, pivot, row)
        sums[len(sums) - DOSAGE_SQUARED, 0] -= sums[dosage, pivot] ** 2 * inverse
        _subtract_row(sums, dosage, sums[dosage, pivot] * inverse, pivot, pivot)
        for column in range(covariates - covariates % DOUBLES, sums.shape[1], DOUBLES):
            values = load(sums, (pivot, column), DOUBLES)
            rest = load(sums, (squares, column), DOUBLES) - values * values * inverse
            store(sums, (squares, column), rest)
    return rank


@kernel
def regress(
    complete: Double3,
    missing: Float4,
    products: Float4,
    pairs: Double2,
    means: Double2,
    scale: Double2,
    covariates: int,
    traits: Int1,
    results: Float4,
) -> None:
    """Regress the `traits` columns on each variant, leaving out each fold in turn, then none.

    Parameters
    ----------
    complete
        Folds x rows x columns: the cross-products of all the people who have the traits.
    missing
        Folds x variants x rows x columns: those of the people among them without a call.
    products, pairs
        For each fold, what `Block.add_products` gives.
    means
        Folds x columns: what was subtracted from each trait.
    scale
        Training sets x covariates: the sizes against which a covariate is judged redundant.
    covariates
        How many of the first columns are covariates, the intercept among them.
    results
        Is filled with (beta, se, people, degrees of freedom) x (folds + 1) x traits x variants.
    """
    folds = len(complete)
    rows = complete.shape[1] + 2
    width = complete.shape[2]
    squares = rows - SQUARES
    dosage = rows - DOSAGE
    by_fold = np.zeros((folds + 1, rows, width))
    after = np.zeros((folds + 1, rows, width))  # for each fold, the sum of the later ones
    work = np.zeros((3, rows, width))
    before = work[0]  # the sum of the earlier folds
    sums = work[1]
    nothing = work[2]
    for variant in range(results.shape[3]):
        for fold in range(folds):
            for at in range(0, (squares + 1) * width, DOUBLES):
                lacking = widen(load(missing, (fold, variant, 0, at), DOUBLES))
                store(by_fold, (fold, 0, at), load(complete, (fold, 0, at), DOUBLES) - lacking)
            for panel in range(width // PANEL):
                product = widen(load(products, (fold, panel, variant, 0), PANEL))
                store(by_fold, (fold, dosage, panel * PANEL), product)
            by_fold[fold, rows - 1, 0] = by_fold[fold, dosage, 0] + 2 * pairs[fold, variant]
            _undo_centring(by_fold[fold], means, fold)

        # Adding the folds before and after, where "all minus this one" would be shorter, keeps
        # even the rounding of a fold's GWAS free of that fold's phenotypes.
        for fold in range(folds - 1, 0, -1):
            _add(by_fold[fold], after[fold], after[fold - 1])
        _add(nothing, nothing, before)
        for training in range(folds + 1):
            _add(before, after[training], sums)
            _add(before, by_fold[training], before)
            people = sums[0, 0]
            centred_squares = sums[rows - 1, 0] - sums[dosage, 0] ** 2 / people
            freedom = people - 1 - _adjust_for(sums, covariates, scale, training)
            adjusted_squares = sums[rows - 1, 0]
            testable = (
                freedom > 0
                and centred_squares > 0.25
                and adjusted_squares * MAX_VIF > centred_squares
            )
            for trait in range(len(traits)):
                product = sums[dosage, traits[trait]]
                residual = sums[squares, traits[trait]] - product * product / adjusted_squares
                known = testable and residual > 0
                results[0, training, trait, variant] = (
                    product / adjusted_squares if known else np.nan
                )
                error = np.sqrt(residual / freedom / adjusted_squares) if known else np.nan
                results[1, training, trait, variant] = error
                results[2, training, trait, variant] = people
                results[3, training, trait, variant] = freedom
