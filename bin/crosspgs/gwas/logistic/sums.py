"""Sums over genotypes of the weights and residuals of every fold's null model."""

from dataclasses import dataclass

import numpy as np

from crosspgs.genotypes.block_kinds import Block
from crosspgs.gwas.logistic.null_models import Design, NullModel
from crosspgs.kernels.layout import PANEL, TILE, aligned_zeros, round_up
from crosspgs.kernels.logistic import add_missing_terms
from crosspgs.parallel import chunks
from crosspgs.stats.logistic import risk_and_weight

SPAN = 16  # tiles summed in float32, whose rows stay in cache while every variant visits them


@dataclass(frozen=True)
class Sums:
    """One training set's, by variant. `x` is the design's row, which starts with a one."""

    dosage_weight_x: np.ndarray
    dosage_residual: np.ndarray
    squared_dosage_weight: np.ndarray
    fractional_weight: np.ndarray  # d (d - 1) (d - 2) x weight, which is 0 for hard calls
    missing_weight_x: np.ndarray  # over the people without a call, as are the next two
    missing_residual_x: np.ndarray
    missing_people: np.ndarray


def training_sums(
    design: Design, models: list[NullModel], block: Block, variants: int
) -> list[Sums]:
    """Sums for each fold's model of one trait, and last their average, scaled up to everybody."""
    folds, columns = design.folds, design.columns
    coefficients = np.column_stack([model.plain.coefficients for model in models[:folds]])
    products = np.zeros((folds, columns + 1, variants))
    squares, cubes = np.zeros((2, folds, variants))
    shape = variants, round_up(3 * folds, 4), design.padded_x.shape[1]
    missing = aligned_zeros(shape, np.float32)
    for fold, tiles in enumerate(design.slots.tiles):
        others = np.delete(np.arange(folds), fold)
        for span in chunks(tiles.stop - tiles.start, SPAN):
            calls = block[tiles][span]
            slots = slice((tiles.start + span.start) * TILE, (tiles.start + span.stop) * TILE)
            x, status = design.x[slots], models[0].status.ravel()[slots, None]
            risk, weight = risk_and_weight(x.astype(np.float64) @ coefficients)
            trains = ~np.isnan(status) & (np.arange(folds) != fold)
            weight, residual = weight * trains, np.where(trains, status - risk, 0)
            terms = _panels(np.hstack([weight, residual, trains]))
            add_missing_terms(calls.words, terms, design.padded_x[slots], missing)
            squares += _products(calls, terms, 2, folds, variants)
            if block.FRACTIONAL:
                cubes += _products(calls, terms, 3, folds, variants)

            matrix = _empty_panels(len(x), len(others) * (columns + 1))
            for place, other in enumerate(others):
                own = matrix[:, place * (columns + 1) :]
                np.multiply(x, terms[:, other, None], out=own[:, :columns])
                own[:, columns] = residual[:, other]
            found = _products(calls, matrix, 1, len(others) * (columns + 1), variants)
            by_model = found.reshape(len(others), columns + 1, variants)
            products[:fold] += by_model[:fold]
            products[fold + 1 :] += by_model[fold:]
    lacking = missing[:, : 3 * folds, :columns].reshape(variants, 3, folds, columns)
    weight_x, residual_x, people = lacking.transpose(1, 2, 0, 3)
    by_fold = (
        products[:, :-1].transpose(0, 2, 1),
        products[:, -1],
        squares,
        (cubes - 3 * squares + 2 * products[:, 0]) * block.FRACTIONAL,
        weight_x,
        residual_x,
        people[..., 0],
    )
    everybody = Sums(*(part.sum(axis=0, dtype=np.float64) / (folds - 1) for part in by_fold))
    return [*(Sums(*own) for own in zip(*by_fold, strict=True)), everybody]


def _empty_panels(rows: int, columns: int) -> np.ndarray:
    return aligned_zeros((rows, round_up(columns, PANEL)), np.float32)


def _panels(values: np.ndarray) -> np.ndarray:
    matrix = _empty_panels(*values.shape)
    matrix[:, : values.shape[1]] = values
    return matrix


def _products(
    calls: Block, matrix: np.ndarray, power: int, columns: int, variants: int
) -> np.ndarray:
    """A power of the dosages times the first `columns` of `matrix`, as columns x variants."""
    products = aligned_zeros((round_up(columns, PANEL) // PANEL, variants, PANEL), np.float32)
    calls.add_products(matrix, products, power)
    return products.transpose(0, 2, 1).reshape(-1, variants)[:columns]
