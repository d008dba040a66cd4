"""The linear GWAS of every fold and trait, from one pass over the genotypes.

A regression needs only cross-products, and a training set's are the sum of its folds'. They are
taken once over everyone. Those of the people who lack a trait, or a call, are then subtracted,
which gives the complete-case result that PLINK does.
"""

from dataclasses import dataclass

import numpy as np

from crosspgs.genotypes.block_kinds import GenotypeBlock
from crosspgs.genotypes.blocks import Genotypes, Slots
from crosspgs.genotypes.tilers import BlockFiller, tiler_for
from crosspgs.gwas.effects import Gwas, normal_deviate
from crosspgs.gwas.missingness import MissingnessTest
from crosspgs.kernels.layout import NOBODY, PANEL, TILE, WORD, aligned_zeros, round_up
from crosspgs.kernels.missing import GATHERED, SUMMED_ROWS, add_missing_products
from crosspgs.kernels.solve import REDUNDANT, regress
from crosspgs.parallel import chunks, in_threads, shares
from crosspgs.progress import Progress
from crosspgs.stats.adjust import uncorrelated

# Each thread works on one block of variants at a time. These limit its memory, and its length.
BLOCK_BYTES = 384 << 20
MOST_VARIANTS_A_BLOCK = 4096


def linear_gwas(
    genotypes: Genotypes,
    variants: np.ndarray,
    mean_dosage: np.ndarray,
    traits: np.ndarray,
    covariates: np.ndarray,
    fold: np.ndarray,
    threads: int = 1,
) -> Gwas:
    """Regress each trait on each variant, in every training set.

    Parameters
    ----------
    genotypes
        A source that holds the variants.
    variants, mean_dosage
        The cohort's indices of the variants to test, and each one's mean dosage of a1.
    traits
        People x traits, with NaN where a value is missing.
    covariates
        People x covariates, with no intercept.
    fold
        Each person's fold, counted from 0.

    Returns
    -------
    Arrays of (folds + 1) x traits x variants. Entry k leaves out fold k, and the last leaves out
    nobody.
    """
    design = _Design(traits, covariates, fold)
    tiler = tiler_for(genotypes, design.slots.people)
    results = np.empty((5, design.folds + 1, traits.shape[1], len(variants)), np.float32)
    swapped = mean_dosage > 1  # sums over the rarer allele lose the least to rounding
    progress = Progress("GWAS", len(variants))

    def analyse(share: slice) -> None:
        size = min(design.variants_a_block(tiler), share.stop - share.start)
        block = tiler.empty_block(size)
        workspace = aligned_zeros((2, size * design.folds * design.rows * design.width), np.float32)
        for part in chunks(share.stop - share.start, size):
            part = slice(share.start + part.start, share.start + part.stop)
            tiler.fill(variants[part], block, swapped=swapped[part])
            design.analyse(block, workspace, results[..., part])
            progress.advance(part.stop - part.start)

    in_threads(analyse, shares(len(variants), threads, WORD), threads)
    beta, se, people, freedom, missingness = results
    beta[..., swapped] *= -1
    missingness[..., swapped] *= -1
    z = np.empty_like(beta)
    for training in range(len(z)):
        z[training] = normal_deviate(beta[training] / se[training], freedom[training])
    return Gwas(beta, se, people, z, missingness=missingness)


@dataclass(frozen=True)
class _Pattern:
    """A pattern of missing values: the traits that exactly the same people have.

    In each fold, sums are taken over the smaller of two groups: the people who have the traits, or
    those who lack them. The sums of the latter are then subtracted from everyone's.
    """

    traits: list[int]
    lack: list[bool]  # for each fold, whether its group is of those who lack the traits
    groups: list[np.ndarray]  # for each fold, the people of its group


@dataclass(frozen=True)
class _Sums:
    """A block's cross-products by fold, as the kernels lay them out."""

    missing: np.ndarray  # folds x variants x rows x columns, over the people without a call
    products: np.ndarray  # folds x panels x variants x PANEL: the dosage times each column
    pairs: np.ndarray  # folds x variants: the sum of d (d - 1) / 2 over the dosages d

    def subtract_from(self, everyone: "_Sums", folds: np.ndarray) -> None:
        """In these `folds`, turn the sums into those of all the other people."""
        for whole, part in zip(vars(everyone).values(), vars(self).values(), strict=True):
            for k in folds:
                np.subtract(whole[k], part[k], out=part[k])


class _Design:
    """The people and columns to sum over: intercept, covariates, then traits."""

    def __init__(self, traits: np.ndarray, covariates: np.ndarray, fold: np.ndarray) -> None:
        self.folds = int(fold.max()) + 1
        self.covariates = 1 + covariates.shape[1]
        # The shape of one matrix of cross-products, padded as the kernels need.
        self.rows = round_up(self.covariates, SUMMED_ROWS) + 1
        self.width = round_up(self.covariates + traits.shape[1], PANEL)
        seen = ~np.isnan(traits)
        phenotyped = seen.any(axis=1)
        everyone = [np.flatnonzero(phenotyped & (fold == k)) for k in range(self.folds)]
        self.patterns = _patterns(seen, everyone)
        pattern_groups = [group for pattern in self.patterns for group in pattern.groups]
        self.slots = Slots(everyone + pattern_groups)

        columns = np.zeros((len(fold) + 1, self.width), np.float32)  # the last row is NOBODY's
        columns[:NOBODY, 0] = 1
        columns[:NOBODY, 1 : self.covariates] = uncorrelated(covariates)
        of_traits = slice(self.covariates, self.covariates + traits.shape[1])
        # Traits are centred within each fold, so that no fold's mean touches another's sums.
        self.means = np.zeros((self.folds, self.width))
        for k, people in enumerate(everyone):
            values = traits[people]
            known = seen[people]
            self.means[k, of_traits] = np.nansum(values, axis=0) / known.sum(axis=0).clip(1)
            columns[people, of_traits] = np.where(known, values - self.means[k, of_traits], 0)
        self.matrix = aligned_zeros((len(self.slots.people), self.width), np.float32)
        columns.take(self.slots.people, axis=0, out=self.matrix, mode="wrap")

        # For each pattern and fold, the cross-products of the people who have its traits.
        totals = np.array([self._cross_products(tiles) for tiles in self.slots.tiles])
        of_everyone, *of_groups = totals.reshape(-1, self.folds, self.rows, self.width)
        self.complete = [
            np.where(np.array(pattern.lack)[:, None, None], of_everyone - of_group, of_group)
            for pattern, of_group in zip(self.patterns, of_groups, strict=True)
        ]
        x = np.ascontiguousarray(columns[:NOBODY, : self.covariates])
        self.null_models = {
            trait: self._null_models(complete, x, traits[:, trait], fold, self.covariates + trait)
            for pattern, complete in zip(self.patterns, self.complete, strict=True)
            for trait in pattern.traits
        }

    def variants_a_block(self, tiler: BlockFiller) -> int:
        """Return how many variants' genotypes and sums fit in BLOCK_BYTES."""
        bytes_of_sums = 2 * self.folds * (self.rows + 1) * self.width * 4
        fitting = BLOCK_BYTES // (tiler.bytes_of(tiler.slots) + bytes_of_sums)
        return min(round_up(fitting + 1, WORD), MOST_VARIANTS_A_BLOCK)

    def analyse(self, block: GenotypeBlock, workspace: np.ndarray, results: np.ndarray) -> None:
        """Fill `results` (5 statistics x training sets x traits x variants) for one block.

        `workspace` has two rows for the largest sums, since clearing memory is cheaper than getting
        it anew.
        """
        variants = results.shape[-1]
        everyone = self._sum(block, variants, 0, workspace[0])
        for index, pattern in enumerate(self.patterns):
            sums = everyone
            if not all(pattern.lack) or any(map(len, pattern.groups)):
                sums = self._sum(block, variants, (index + 1) * self.folds, workspace[1])
                sums.subtract_from(everyone, np.flatnonzero(pattern.lack))
            estimates = np.empty((4, self.folds + 1, len(pattern.traits), variants), np.float32)
            regress(
                self.complete[index],
                sums.missing,
                sums.products,
                sums.pairs,
                self.means,
                self._covariate_sizes(self.complete[index]),
                self.covariates,
                np.array(pattern.traits, np.int32) + self.covariates,
                estimates,
            )
            results[:4, :, pattern.traits] = estimates
            self._test_missingness(sums.missing[:, :, 0], pattern.traits, results[4])

    def _null_models(
        self, complete: np.ndarray, x: np.ndarray, trait: np.ndarray, fold: np.ndarray, column: int
    ) -> list[tuple[np.ndarray, MissingnessTest]]:
        """For each training set, the trait's slopes on the covariates, and a test of residuals."""
        squares = complete[:, : self.covariates, : self.covariates]
        products = complete[:, : self.covariates, column] + self.means[:, [column]] * squares[:, 0]
        slopes = [
            np.linalg.lstsq(_others(squares, k), _others(products, k), REDUNDANT**2)[0]
            for k in range(self.folds + 1)
        ]
        residuals = trait - np.array(slopes) @ x.T
        known = ~np.isnan(trait)
        return [
            (slopes[k], MissingnessTest(residuals[k, known & (fold != k)]))
            for k in range(self.folds + 1)
        ]

    def _test_missingness(self, lacking: np.ndarray, traits: list[int], out: np.ndarray) -> None:
        """Fill `out` (training sets x traits x variants) with the test's deviates.

        `lacking` is folds x variants x columns, summed over the people without a call.
        """
        uncentred = lacking + lacking[..., :1] * self.means[:, None]
        for k in range(self.folds + 1):
            sums = _others(uncentred, k)
            for trait in traits:
                slopes, test = self.null_models[trait][k]
                fitted = np.einsum("vc,c->v", sums[:, : self.covariates], slopes)
                residual_sum = sums[:, self.covariates + trait] - fitted
                out[k, trait] = test.deviates(residual_sum, people=sums[:, 0])

    def _matrix_of(self, tiles: slice) -> np.ndarray:
        return self.matrix[tiles.start * TILE : tiles.stop * TILE]

    def _cross_products(self, tiles: slice) -> np.ndarray:
        matrix = self._matrix_of(tiles).astype(np.float64)
        square = matrix.T @ matrix
        return np.vstack([square[: self.rows - 1], np.diag(square)])

    def _covariate_sizes(self, complete: np.ndarray) -> np.ndarray:
        """What rounding errors scale with, for each training set and covariate."""
        squares = np.maximum(complete[:, -1, : self.covariates], complete[:, -1, :1])
        training = ~np.eye(self.folds + 1, self.folds, dtype=bool)
        return np.array([squares[folds].sum(axis=0) for folds in training])

    def _sum(
        self, block: GenotypeBlock, variants: int, first_group: int, workspace: np.ndarray
    ) -> _Sums:
        """Sum over one group of people in each fold, starting at `first_group` of the slots."""
        missing = workspace[: self.folds * variants * self.rows * self.width]
        missing.fill(0)
        sums = _Sums(
            missing.reshape(self.folds, variants, self.rows, self.width),
            aligned_zeros((self.folds, self.width // PANEL, variants, PANEL), np.float32),
            np.zeros((self.folds, variants)),
        )
        gathered = aligned_zeros((GATHERED, self.width), np.float32)
        for k, tiles in enumerate(self.slots.tiles[first_group : first_group + self.folds]):
            matrix = self._matrix_of(tiles)
            sums.pairs[k] = block[tiles].add_products(matrix, sums.products[k])
            add_missing_products(block[tiles].words, matrix, gathered, sums.missing[k])
        return sums


def _others(by_fold: np.ndarray, left_out: int) -> np.ndarray:
    """Add up all folds but one. Subtracting it from the total would let it affect the rounding."""
    return by_fold[:left_out].sum(axis=0) + by_fold[left_out + 1 :].sum(axis=0)


def _patterns(seen: np.ndarray, everyone: list[np.ndarray]) -> list[_Pattern]:
    """Group the traits by who has them. `seen` is people x traits, and `everyone` is by fold."""
    alike: dict[bytes, list[int]] = {}
    for trait, column in enumerate(seen.T):
        alike.setdefault(column.tobytes(), []).append(trait)
    patterns = []
    for traits in alike.values():
        lack = []
        groups = []
        for people in everyone:
            have = seen[people, traits[0]]
            most_have = 2 * have.sum() >= len(have)
            lack.append(most_have)
            groups.append(people[~have] if most_have else people[have])
        patterns.append(_Pattern(traits, lack, groups))
    return patterns
