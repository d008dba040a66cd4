"""Least squares for every training set, from each fold's cross-products."""

import numpy as np

from crosspgs.kernels.jit import Double2, Double3, Float4, Int1, kernel, part
from crosspgs.kernels.layout import PANEL
from crosspgs.kernels.simd.vectors import load, store, widen

LANES = 8
REDUNDANT = 1e-5  # a covariate with less than this share of its variance left is skipped
MAX_VIF = 50  # plink2's limit for a variant that the covariates explain

# A variant's cross-products are one matrix: a row per covariate (the intercept first), then
SQUARES = 3  # from the end: each column's sum of squares,
DOSAGE = 2  # the dosage x each column,
DOSAGE_SQUARED = 1  # and the dosage's own sum of squares, in column 0.


@part
def _add(left: Double2, right: Double2, total: Double2) -> None:
    for at in range(0, total.size, LANES):
        store(total, (0, at), load(left, (0, at), LANES) + load(right, (0, at), LANES))


@part
def _undo_centring(sums: Double2, means: Double2, fold: int) -> None:
    """Add back the fold's trait means, which were taken out to keep float32 sums exact."""
    squares, dosage = len(sums) - SQUARES, len(sums) - DOSAGE
    for column in range(0, sums.shape[1], LANES):
        mean, total = load(means, (fold, column), LANES), load(sums, (0, column), LANES)
        gain = mean * (total * 2.0 + mean * sums[0, 0])
        store(sums, (squares, column), load(sums, (squares, column), LANES) + gain)
        for row in range(dosage + 1):
            if row != squares:
                weight = sums[0, row] if row < squares else sums[dosage, 0]
                store(sums, (row, column), load(sums, (row, column), LANES) + mean * weight)


@part
def _subtract_row(sums: Double2, row: int, factor: float, pivot: int, start: int) -> None:
    for column in range(start - start % LANES, sums.shape[1], LANES):
        rest = load(sums, (row, column), LANES) - load(sums, (pivot, column), LANES) * factor
        store(sums, (row, column), rest)


@part
def _adjust_for(sums: Double2, covariates: int, scale: Double2, training: int) -> int:
    """Sweep the covariates out of the last three rows, and return how many were not redundant."""
    squares, dosage = len(sums) - SQUARES, len(sums) - DOSAGE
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
        for column in range(covariates - covariates % LANES, sums.shape[1], LANES):
            values = load(sums, (pivot, column), LANES)
            rest = load(sums, (squares, column), LANES) - values * values * inverse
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

    By fold: `complete` is the cross-products of everyone, laid out as those of the people
    `missing` a call; `products` and `pairs` come from `Block.add_products`. `scale` is each
    covariate's size in each training set. `results` is (beta, se, people, degrees of freedom) x
    (folds + 1) x traits x variants.
    """
    folds, rows, width = len(complete), complete.shape[1] + 2, complete.shape[2]
    squares, dosage = rows - SQUARES, rows - DOSAGE
    own = np.zeros((folds + 1, rows, width))
    after = np.zeros((folds + 1, rows, width))
    work = np.zeros((3, rows, width))
    before, sums, nothing = work[0], work[1], work[2]
    for variant in range(results.shape[3]):
        for fold in range(folds):
            for at in range(0, (squares + 1) * width, LANES):
                lacking = widen(load(missing, (fold, variant, 0, at), LANES))
                store(own, (fold, 0, at), load(complete, (fold, 0, at), LANES) - lacking)
            for panel in range(width // PANEL):
                product = widen(load(products, (fold, panel, variant, 0), PANEL))
                store(own, (fold, dosage, panel * PANEL), product)
            own[fold, rows - 1, 0] = own[fold, dosage, 0] + 2 * pairs[fold, variant]
            _undo_centring(own[fold], means, fold)

        # Adding the folds before and after, where "all minus this one" would be shorter, keeps
        # even the rounding of a fold's GWAS free of that fold's phenotypes.
        for fold in range(folds - 1, 0, -1):
            _add(own[fold], after[fold], after[fold - 1])
        _add(nothing, nothing, before)
        for training in range(folds + 1):
            _add(before, after[training], sums)
            _add(before, own[training], before)
            people = sums[0, 0]
            spread = sums[rows - 1, 0] - sums[dosage, 0] ** 2 / people
            freedom = people - 1 - _adjust_for(sums, covariates, scale, training)
            left = sums[rows - 1, 0]
            testable = freedom > 0 and spread > 0.25 and left * MAX_VIF > spread
            for trait in range(len(traits)):
                product = sums[dosage, traits[trait]]
                residual = sums[squares, traits[trait]] - product * product / left
                known = testable and residual > 0
                results[0, training, trait, variant] = product / left if known else np.nan
                error = np.sqrt(residual / freedom / left) if known else np.nan
                results[1, training, trait, variant] = error
                results[2, training, trait, variant] = people
                results[3, training, trait, variant] = freedom
