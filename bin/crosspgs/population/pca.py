"""Principal components that measure ancestry: fitted on some people, and projected to all.

Ancestry shows in the whole genome, whereas LD and noise differ from one chromosome to the next.
So each half of the genome gets PCs of its own, and only what both halves show counts.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import DOSAGES_OF_BYTE, Sample, Slots
from crosspgs.genotypes.matrix import MatrixReader
from crosspgs.parallel import chunks
from crosspgs.population.repetition import genome_halves, share_fine_structure, shared_directions
from crosspgs.stats.adjust import orthonormal_basis, residuals

DECODED_AT_ONCE = 128  # variants
# Each PC needs this many people and variants. More PCs would take the scores' signal with them.
LEAST_A_PC = 50
SPARE_DIRECTIONS = 12  # up to this many more PCs are fitted than sought, which speeds convergence
MOST_LANCZOS_PASSES = 8  # of the Lanczos iteration, each of which multiplies by the genotypes twice
ROUGH_BLOCKS = 4  # fine structure is sought in this many times as many directions as were fitted


@dataclass(frozen=True)
class StandardisedVariants:
    """Variants at mean 0 and, on average, variance 1, with 0 for a missing call."""

    variants: np.ndarray  # which of the packed rows, in ascending order
    mean: np.ndarray
    sd: np.ndarray

    @classmethod
    def of(
        cls, variants: np.ndarray, frequency: np.ndarray, inbreeding: np.ndarray
    ) -> "StandardisedVariants":
        """Scale as PLINK does, by the allele frequency, and then by the cohort's mean inbreeding.

        Each argument has one value for each variant.
        """
        variance = 2 * frequency * (1 - frequency) * (1 + inbreeding.sum() / max(len(variants), 1))
        return cls(variants, 2 * frequency, np.sqrt(variance))

    def take(self, chosen: np.ndarray) -> "StandardisedVariants":
        """Keep the variants that a mask or a list of places chooses."""
        return StandardisedVariants(self.variants[chosen], self.mean[chosen], self.sd[chosen])

    def blocks(self, rows: np.ndarray, people: int) -> Iterator[tuple[slice, np.ndarray]]:
        """Decode packed `rows`, and yield successive variants x people in a reused buffer."""
        packed = rows.view(np.uint8)[:, : -(-people // 4)]
        values = np.empty((DECODED_AT_ONCE, packed.shape[1], 4), np.float32)
        for part in chunks(len(self.variants), DECODED_AT_ONCE):
            mean = self.mean[part, None, None].astype(np.float32)
            sd = self.sd[part, None, None].astype(np.float32)
            tables = (DOSAGES_OF_BYTE - mean) / sd
            tables[:, np.isnan(DOSAGES_OF_BYTE)] = 0
            for table, variant, row in zip(tables, self.variants[part], values, strict=False):
                table.take(packed[variant], axis=0, out=row, mode="clip")
            yield part, values.reshape(len(values), -1)[: len(tables), :people]


class StandardisedMatrix:
    """Multiplies the standardised genotypes of packed `rows` without decoding them."""

    def __init__(self, genotypes: StandardisedVariants, rows: np.ndarray, people: int) -> None:
        sample = Sample(rows, range(len(rows)), people)
        mean = np.zeros(len(rows))
        mean[genotypes.variants] = genotypes.mean
        reader = MatrixReader([sample], Slots([sample.places]).people)
        self.dosages = reader.read(genotypes.variants, mean)
        self.people = people
        self.sd = genotypes.sd

    def scores(self, loadings: np.ndarray) -> np.ndarray:
        """Turn `loadings` (components x variants) into scores (components x people)."""
        return self.dosages.times(loadings / self.sd)[:, : self.people]

    def loadings(self, scores: np.ndarray) -> np.ndarray:
        """Turn `scores` (components x people) into loadings (components x variants)."""
        return self.dosages.transposed_times(scores) / self.sd


@dataclass(frozen=True)
class Components:
    """Fitted PCs, and what the two halves of the genome said of them."""

    loadings: np.ndarray  # components x variants, orthonormal
    shrinkage: np.ndarray  # the factor by which each PC shrinks in people outside the fit
    repeated: int  # how many of the first are ancestry: both halves of the genome show them
    sought: int  # how many could have been
    fine_structure: bool  # whether the halves also share structure that those do not hold


def fit_components(
    genotypes: StandardisedVariants,
    chrom: pd.Series,
    rows: np.ndarray,
    user_pcs: np.ndarray,
    most: int,
    least: int = 0,
) -> Components:
    """Find the PCs that both halves of the genome show.

    Parameters
    ----------
    genotypes, chrom, rows
        The variants to use, each one's chromosome, and the packed calls.
    user_pcs
        People x the PCs that the user gave, which may be none. New PCs are uncorrelated with them.
    most, least
        The limits on their number. If fewer than `least` are repeated, the next best are added.
    """
    people = len(user_pcs)
    variants = len(genotypes.variants)
    sought = max(1, least, min(most, min(variants, people) // LEAST_A_PC))
    width = sought + min(sought, SPARE_DIRECTIONS)
    known = orthonormal_basis(user_pcs)
    one, other = (
        _leading_scores(StandardisedMatrix(genotypes.take(half), rows, people), known, width)
        for half in genome_halves(chrom)
    )
    directions, repeated = shared_directions(one[:width], other[:width], known.shape[1])
    repeated = min(repeated, sought)
    fine_structure = share_fine_structure(one, other, directions[:repeated], known.shape[1])
    count = max(repeated, least)
    if not count:
        return Components(np.empty((0, variants)), np.empty(0), 0, sought, fine_structure)

    # The loadings come from all variants. Those of the repeated directions are kept apart from
    # the rest, or else a large stretch of LD among the rest would mix into them.
    matrix = StandardisedMatrix(genotypes, rows, people)
    basis = np.linalg.qr(matrix.loadings(directions[:count]).T)[0].T
    scores = residuals(matrix.scores(basis), known)
    loadings = []
    variances = []
    for part in (slice(repeated), slice(repeated, count)):
        if len(basis[part]):
            part_variances, rotation = _principal(scores[part])
            loadings.append(rotation @ basis[part])
            variances.append(part_variances)
    shrinkage = _shrinkage(np.hstack(variances), variants / people)
    return Components(np.vstack(loadings), shrinkage, repeated, sought, fine_structure)


def _leading_scores(matrix: StandardisedMatrix, known: np.ndarray, count: int) -> np.ndarray:
    """The first PCs x people of what the basis `known` leaves, by block Lanczos iteration.

    After the `count` that are wanted come some rougher ones.
    """
    variants = len(matrix.sd)
    room = min(variants, len(known) - known.shape[1])
    # Starting among the variants makes the result independent of the people's order.
    step = np.random.default_rng(0).standard_normal((max(1, min(count, room)), variants))
    basis = np.empty((0, variants))
    images: list[np.ndarray] = []
    for _ in range(max(1, min(MOST_LANCZOS_PASSES, room // len(step)))):
        if images:
            step = matrix.loadings(images[-1])
        for _ in range(2):  # twice, since rounding leaves some of the basis behind
            step = np.linalg.qr(residuals(step, basis.T).T)[0].T
        basis = np.vstack([basis, step])
        images.append(residuals(matrix.scores(step), known))
    scores = np.vstack(images)
    return _principal(scores)[1][: ROUGH_BLOCKS * count] @ scores


def _principal(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variances of centred rows' principal axes, largest first, and the rotation to them."""
    variances, axes = np.linalg.eigh(scores @ scores.T / scores.shape[1])
    return variances[::-1], axes.T[::-1]


def principal_axes(pcs: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rotate `pcs` (PCs x people) to be uncorrelated in the people whom `among` masks.

    Returns them standardised, and the variances that they had. Each PC's longer tail is the
    positive one.
    """
    centred = pcs - pcs[:, among].mean(axis=1, dtype=float, keepdims=True)
    variances, rotation = _principal(centred[:, among])
    rotated = rotation @ centred / np.sqrt(variances)[:, None]
    skew = (rotated[:, among] ** 3).sum(axis=1, keepdims=True)
    return rotated * np.where(skew < 0, -1, 1), variances


def _shrinkage(eigenvalues: np.ndarray, variants_a_person: float) -> np.ndarray:
    """The true eigenvalue over the fitted one (Lee, Zou and Wright 2010)."""
    eigenvalues = eigenvalues.clip(
        (1 + np.sqrt(variants_a_person)) ** 2
    )  # as large as noise alone makes them
    middle = (eigenvalues + 1 - variants_a_person) / 2
    return (middle + np.sqrt((middle**2 - eigenvalues).clip(0))) / eigenvalues
