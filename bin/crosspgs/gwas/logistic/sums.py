"""Sums over genotypes of the weights and residuals of every fold's null model."""

from dataclasses import dataclass

import numpy as np

from crosspgs.genotypes.block_kinds import GenotypeBlock
from crosspgs.gwas.logistic.null_models import LogisticDesign, LogisticNullModel
from crosspgs.kernels.layout import PANEL, TILE, aligned_zeros, round_up
from crosspgs.kernels.logistic import add_missing_terms
from crosspgs.parallel import chunks
from crosspgs.stats.logistic import risk_and_weight

# This many tiles are summed at once in float32. Their rows stay in cache while every variant
# visits them.
TILES_A_SUM = 16


@dataclass(frozen=True)
class Sums:
    """One training set's sums over people, for each variant.

    A name lists the factors that are summed. The weight and the residual are the null model's.
    `x` is the design's row, which starts with a one, and makes an array variants x columns.
    """

    dosage_weight_x: np.ndarray
    dosage_residual: np.ndarray
    squared_dosage_weight: np.ndarray
    fractional_weight: np.ndarray  # d (d - 1) (d - 2) x weight, which is 0 for hard calls
    missing_weight_x: np.ndarray  # over the people without a call, as are the next two
    missing_residual_x: np.ndarray
    missing_people: np.ndarray


def training_sums(
    design: LogisticDesign, models: list[LogisticNullModel], block: GenotypeBlock, variants: int
) -> list[Sums]:
    """Return one trait's sums over the first `variants` of `block`, for each of its `models`.

    The last model is the whole cohort's. Its sums are not taken anew, but are the average of the
    training sets', scaled up to everybody.
    """
    folds = design.folds
    columns = design.columns
    coefficients = np.column_stack([model.plain.coefficients for model in models[:folds]])
    products = np.zeros((folds, columns + 1, variants))
    squares, cubes = np.zeros((2, folds, variants))
    missing_shape = variants, round_up(3 * folds, 4), design.padded_x.shape[1]
    missing = aligned_zeros(missing_shape, np.float32)
    for fold, tiles in enumerate(design.slots.tiles):
        trained_models = np.delete(np.arange(folds), fold)  # those that this fold's people are in
        for span in chunks(tiles.stop - tiles.start, TILES_A_SUM):
            calls = block[tiles][span]
            slots = slice((tiles.start + span.start) * TILE, (tiles.start + span.stop) * TILE)
            x = design.x[slots]
            status = models[0].status.ravel()[slots, None]
            # These arrays are people x models.
            risk, weight = risk_and_weight(x.astype(np.float64) @ coefficients)
            trains = ~np.isnan(status) & (np.arange(folds) != fold)
            residual = np.where(trains, status - risk, 0)
            terms = _panels(np.hstack([weight * trains, residual, trains]))
            add_missing_terms(calls.words, terms, design.padded_x[slots], missing)
            squares += _products(calls, terms, 2, folds, variants)
            if block.FRACTIONAL:
                cubes += _products(calls, terms, 3, folds, variants)

            matrix = _weighted_x_and_residual(x, terms[:, :folds], residual, trained_models)
            by_column = _products(calls, matrix, 1, (folds - 1) * (columns + 1), variants)
            by_model = by_column.reshape(folds - 1, columns + 1, variants)
            products[:fold] += by_model[:fold]
            products[fold + 1 :] += by_model[fold:]

    lacking = missing[:, : 3 * folds, :columns].reshape(variants, 3, folds, columns)
    missing_weight_x, missing_residual_x, missing_x = lacking.transpose(1, 2, 0, 3)
    by_fold = {
        "dosage_weight_x": products[:, :-1].transpose(0, 2, 1),
        "dosage_residual": products[:, -1],
        "squared_dosage_weight": squares,
        "fractional_weight": (cubes - 3 * squares + 2 * products[:, 0]) * block.FRACTIONAL,
        "missing_weight_x": missing_weight_x,
        "missing_residual_x": missing_residual_x,
        "missing_people": missing_x[..., 0],
    }
    training = [Sums(**{name: sums[k] for name, sums in by_fold.items()}) for k in range(folds)]
    everybody = {
        name: sums.sum(axis=0, dtype=np.float64) / (folds - 1) for name, sums in by_fold.items()
    }
    return [*training, Sums(**everybody)]


def _weighted_x_and_residual(
    x: np.ndarray, weight: np.ndarray, residual: np.ndarray, models: np.ndarray
) -> np.ndarray:
    """For each of the `models`, side by side: `x` times its weight, and then its residual."""
    columns = x.shape[1]
    matrix = _empty_panels(len(x), len(models) * (columns + 1))
    for place, model in enumerate(models):
        start = place * (columns + 1)
        np.multiply(x, weight[:, model, None], out=matrix[:, start : start + columns])
        matrix[:, start + columns] = residual[:, model]
    return matrix


def _empty_panels(rows: int, columns: int) -> np.ndarray:
    return aligned_zeros((rows, round_up(columns, PANEL)), np.float32)


def _panels(values: np.ndarray) -> np.ndarray:
    matrix = _empty_panels(*values.shape)
    matrix[:, : values.shape[1]] = values
    return matrix


def _products(
    calls: GenotypeBlock, matrix: np.ndarray, power: int, columns: int, variants: int
) -> np.ndarray:
    """A power of the dosages times the first `columns` of `matrix`, as columns x variants."""
    products = aligned_zeros((round_up(columns, PANEL) // PANEL, variants, PANEL), np.float32)
    calls.add_products(matrix, products, power)
    return products.transpose(0, 2, 1).reshape(-1, variants)[:columns]
