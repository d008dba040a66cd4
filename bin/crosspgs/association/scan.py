"""The score test of many variants against a batch of traits, in one pass over the genotypes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crosspgs.association.null_models import NullModel
from crosspgs.association.participants import Participants
from crosspgs.association.tails import Tails
from crosspgs.genotypes.block_kinds import GenotypeBlock
from crosspgs.genotypes.blocks import Genotypes, Slots
from crosspgs.genotypes.tilers import tiler_for
from crosspgs.gwas.effects import normal_deviate
from crosspgs.gwas.missingness import MissingnessTest
from crosspgs.kernels.association import add_missing_sums
from crosspgs.kernels.layout import PANEL, WORD, aligned_zeros, round_up
from crosspgs.kernels.solve import MAX_VIF
from crosspgs.parallel import chunks, in_threads, shares
from crosspgs.progress import Progress
from crosspgs.stats.logistic import NO_INFORMATION, ROWS_IN_CACHE

# Each thread works on one block of variants at a time. These limit its memory, and its length.
BLOCK_BYTES = 256 << 20
MOST_VARIANTS_A_BLOCK = 4096
UNEVEN = 1.5  # the factor that counts as much, in `_Covariates`
ROUNDING = 1e-5  # the share of a sum of squares that may be rounding error
ON_THE_LIMIT = 1e-3  # a count of alleles this near --min_mac passes, whatever the rounding

# Effects and frequencies are of a1. `missingness` is as in gwas/effects.py.
STATISTICS = np.dtype(
    [(name, np.float32) for name in ("beta", "se", "z", "frequency", "n", "missingness")]
)


class _Columns:
    """Columns over the slots, as the kernels take them. Equal ones are multiplied only once."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._numbers: dict[bytes, int] = {}

    def add(self, values: np.ndarray, seen: np.ndarray | None = None) -> int:
        """Return the number of a column with the `values` of everybody, or of those `seen`."""
        column = np.zeros(self.slots, np.float32)
        column[slice(len(values)) if seen is None else np.flatnonzero(seen)] = values
        return self._numbers.setdefault(column.tobytes(), len(self._numbers))

    def close(self) -> None:
        """Lay the columns out as `matrix` (slots x columns), and find their `totals`."""
        columns = [np.frombuffer(column, np.float32) for column in self._numbers]
        self.matrix = aligned_zeros((self.slots, round_up(len(columns), PANEL)), np.float32)
        for part in chunks(self.slots, ROWS_IN_CACHE):
            self.matrix[part, : len(columns)] = np.transpose([own[part] for own in columns])
        self.totals = self.matrix.sum(axis=0, dtype=np.float64)
        self._numbers.clear()

    def products(self, block: GenotypeBlock, variants: int, power: int = 1) -> np.ndarray:
        """Columns x variants: sums of the column times a `power` of the dosage, if there is one."""
        sums = aligned_zeros((self.matrix.shape[1] // PANEL, variants, PANEL), np.float32)
        block.add_products(self.matrix, sums, power)
        return sums.mT.reshape(-1, variants).astype(np.float64)

    def of_missing(self, block: GenotypeBlock, variants: int) -> np.ndarray:
        """Columns x variants: sums of the column over the people without a call."""
        sums = aligned_zeros((variants, self.matrix.shape[1]), np.float32)
        add_missing_sums(block.words, self.matrix, sums)
        return sums.T.astype(np.float64, order="C")


class _Covariates:
    """Finds how much of a variant's weighted sum of squares the covariates explain, for one trait.

    An exact answer would need a column for each trait and covariate. But genotypes follow ancestry
    alike whoever has the trait, so a variant's slopes in everybody serve for all traits. They are
    fitted anew only along the axes of ancestry whose variance the trait's weights change much.
    """

    def __init__(self, model: NullModel, people: Participants, columns: _Columns) -> None:
        gram, everybody = model.gram, len(people.design)
        means = gram[0, 1:] / gram[0, 0]
        self.squares = gram[1:, 1:] - np.outer(means, gram[0, 1:])
        ancestry = people.ancestry_axes
        ratios, axes = np.linalg.eigh(ancestry.T @ self.squares @ ancestry / gram[0, 0])
        uneven = (ratios < 1 / UNEVEN) | (ratios > UNEVEN)
        own = uneven & (ratios > NO_INFORMATION)
        self.axes = ancestry @ axes[:, own]
        self.axis_squares = gram[0, 0] * ratios[own, None]
        places = (people.design[:, 1:] @ self.axes - means @ self.axes)[model.seen]
        self.columns = [columns.add(place * model.weights, model.seen) for place in places.T]
        # Among fewer people, the other covariates explain more by chance.
        self.by_chance = (len(means) - uneven.sum()) * (1 / model.seen.sum() - 1 / everybody)

    def left_of(self, spread: np.ndarray, slopes: np.ndarray, products: np.ndarray) -> np.ndarray:
        """What they leave of each variant's `spread`, given its `products` with `self.columns`."""
        unexpected = products - self.axes.T @ self.squares @ slopes
        slopes = slopes + self.axes @ (unexpected / self.axis_squares)
        return (spread - (self.squares @ slopes * slopes).sum(axis=0)) * (1 - self.by_chance)


@dataclass(frozen=True)
class _Trait:
    """A null model, and the numbers of its columns."""

    model: NullModel
    residuals: int
    weights: int
    seen: int
    weights_of_squares: int
    covariates: _Covariates
    tails: Tails
    missingness: MissingnessTest


class ScoreTests:
    """The tests of some null models, which all cover the same `people`."""

    def __init__(self, people: Participants, models: Iterable[NullModel], min_mac: float) -> None:
        self.min_mac = min_mac
        self.slots = Slots([people.rows]).people
        self.columns, self.of_squares = _Columns(len(self.slots)), _Columns(len(self.slots))
        self.design = [self.columns.add(column) for column in people.design.T]
        self.traits = [
            _Trait(
                model,
                self.columns.add(model.residuals, model.seen),
                self.columns.add(model.weights, model.seen),
                self.columns.add(model.seen),
                self.of_squares.add(model.weights, model.seen),
                _Covariates(model, people, self.columns),
                Tails(model, len(self.slots)),
                MissingnessTest(model.residuals),
            )
            for model in models
        ]
        self.columns.close()
        self.of_squares.close()

    def scan(self, genotypes: Genotypes, threads: int = 1) -> np.ndarray:
        """Return the STATISTICS of models x the variants of `genotypes`.

        `z` is NaN where the minor allele is too rare, or where the covariates explain the variant.
        """
        variants, tiler = np.array(genotypes.variants), tiler_for(genotypes, self.slots)
        results = np.empty((len(self.traits), len(variants)), STATISTICS)
        longest = min(tiler.variants_in(BLOCK_BYTES), MOST_VARIANTS_A_BLOCK)
        progress = Progress("Association", len(variants))

        def analyse(share: slice) -> None:
            block = tiler.empty_block(min(longest, len(variants[share])))
            for part in chunks(len(variants[share]), longest):
                # Sums over the rarer allele lose the least to rounding.
                swapped = tiler.fill_minor(variants[share][part], block)
                found = results[:, share][:, part]
                self._analyse(block, found)
                for signed in ("beta", "z", "missingness"):
                    found[signed][:, swapped] *= -1
                found["frequency"][:, swapped] = 1 - found["frequency"][:, swapped]
                progress.advance(len(swapped))

        in_threads(analyse, shares(len(variants), threads, WORD), threads)
        return results

    @np.errstate(invalid="ignore", divide="ignore")
    def _analyse(self, block: GenotypeBlock, results: np.ndarray) -> None:
        """Fill `results` (traits x the block's variants). A missing call counts as the mean."""
        variants = results.shape[1]
        sums = self.columns.products(block, variants)
        squares = self.of_squares.products(block, variants, power=2)
        missing = self.columns.of_missing(block, variants)
        called = self.columns.totals[:, None] - missing
        intercept, *covariates = self.design
        overall_mean = sums[intercept] / called[intercept]
        slopes = (sums + overall_mean * missing)[covariates] / self.columns.totals[intercept]

        for trait, found in zip(self.traits, results, strict=True):
            n, copies = called[trait.seen], sums[trait.seen]
            minor = np.minimum(copies, 2 * n - copies)
            first, second = sums[trait.weights], squares[trait.weights_of_squares]
            mean = first / called[trait.weights]
            spread = second - mean * first
            own = trait.covariates.columns
            information = trait.covariates.left_of(spread, slopes, sums[own] + mean * missing[own])
            varies = (spread > ROUNDING * second) & (information * MAX_VIF > spread)
            information[~varies | (minor < self.min_mac - ON_THE_LIMIT)] = np.nan
            score = sums[trait.residuals] + mean * missing[trait.residuals]

            found["beta"], found["se"], found["z"] = _estimates(trait.model, score, information)
            trait.tails.correct(found, block, score, information, first, second, minor)
            found["n"], found["frequency"] = n, copies / (2 * n)
            found["missingness"] = trait.missingness.deviates(
                missing[trait.residuals], missing[trait.seen]
            )


def _estimates(
    model: NullModel, score: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The effects, standard errors and normal deviates of the plain score test."""
    beta = score / (model.gain * information)
    se = np.sqrt(model.dispersion / information) / model.gain
    if model.freedom is None:
        return beta, se, beta / se
    # As in least squares, the residuals' variance is what the variant too leaves.
    left = (model.freedom - (beta / se) ** 2).clip(np.finfo(np.float32).eps)
    se *= np.sqrt(left / (model.freedom - 1))
    return beta, se, normal_deviate(beta / se, np.array(model.freedom - 1))
