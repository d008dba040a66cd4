"""Principal components of packed genotypes: fitted on some people, and projected to all."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crosspgs.genotypes.blocks import DOSAGES_OF_BYTE
from crosspgs.parallel import chunks

VARIANTS_A_PRODUCT = 128
SPARE_DIRECTIONS = 12
MOST_PASSES = 8


@dataclass(frozen=True)
class Standardised:
    """Variants at mean 0 and, on average, variance 1, with 0 for a missing call."""

    variants: np.ndarray  # which of the packed rows
    mean: np.ndarray
    sd: np.ndarray

    @classmethod
    def of(
        cls, variants: np.ndarray, frequency: np.ndarray, inbreeding: np.ndarray
    ) -> "Standardised":
        """Scale as PLINK does, by the allele frequency, and then by the cohort's inbreeding."""
        variance = 2 * frequency * (1 - frequency) * (1 + inbreeding.sum() / max(len(variants), 1))
        return cls(variants, 2 * frequency, np.sqrt(variance))

    def take(self, chosen: np.ndarray) -> "Standardised":
        return Standardised(self.variants[chosen], self.mean[chosen], self.sd[chosen])

    def blocks(self, rows: np.ndarray, people: int) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield successive variants x people, in a reused buffer."""
        packed = rows.view(np.uint8)[:, : -(-people // 4)]
        values = np.empty((VARIANTS_A_PRODUCT, packed.shape[1], 4), np.float32)
        for part in chunks(len(self.variants), VARIANTS_A_PRODUCT):
            mean, sd = (x[part, None, None].astype(np.float32) for x in (self.mean, self.sd))
            tables = (DOSAGES_OF_BYTE - mean) / sd
            tables[:, np.isnan(DOSAGES_OF_BYTE)] = 0
            for table, variant, row in zip(tables, self.variants[part], values, strict=False):
                table.take(packed[variant], axis=0, out=row, mode="clip")
            yield part, values.reshape(len(values), -1)[: len(tables), :people]


@dataclass(frozen=True)
class Components:
    loadings: np.ndarray  # variants x components
    shrinkage: np.ndarray  # of the people outside the fit, towards 0


def fit_components(
    genotypes: Standardised, rows: np.ndarray, people: int, count: int
) -> Components:
    """Find the leading components by block Lanczos iteration, one pass a block."""
    variants = len(genotypes.variants)
    width = min(count + SPARE_DIRECTIONS, variants, people)
    # Starting among the variants makes the result independent of the people's order.
    step = np.random.default_rng(0).standard_normal((variants, width))
    basis, images = np.empty((variants, 0)), []
    for _ in range(min(MOST_PASSES, min(variants, people) // width)):
        for _ in range(2):  # twice, since rounding leaves some of the basis behind
            step = np.linalg.qr(step - basis @ (basis.T @ step))[0]
        basis = np.hstack([basis, step])
        images.append(project(genotypes, rows, people, step))
        step = np.vstack([block @ images[-1] for _, block in genotypes.blocks(rows, people)])
    image = np.hstack(images, dtype=np.float64)
    sizes, directions = np.linalg.eigh(image.T @ image / people)
    sizes, loadings = sizes[::-1][:count], basis @ directions[:, ::-1][:, :count]
    return Components(loadings, _shrinkage(sizes, variants / people))


def project(
    genotypes: Standardised, rows: np.ndarray, people: int, loadings: np.ndarray
) -> np.ndarray:
    """People x components."""
    total, weights = np.zeros((loadings.shape[1], people), np.float32), loadings.astype(np.float32)
    for part, block in genotypes.blocks(rows, people):
        total += weights[part].T @ block
    return total.T


def principal_axes(pcs: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn PCs, within their span, to be uncorrelated `among` these people, and standardise them.

    Also returns their variances. Each PC's longer tail is the positive one.
    """
    centred = pcs - pcs[among].mean(axis=0, dtype=float)
    variances, axes = np.linalg.eigh(centred[among].T @ centred[among] / among.sum())
    turned = centred @ (axes / np.sqrt(variances))[:, ::-1]
    return turned * np.where((turned[among] ** 3).sum(axis=0) < 0, -1, 1), variances[::-1]


def _shrinkage(sizes: np.ndarray, variants_a_person: float) -> np.ndarray:
    """The true eigenvalue over the fitted one (Lee, Zou and Wright 2010)."""
    sizes = sizes.clip((1 + np.sqrt(variants_a_person)) ** 2)  # as large as noise alone makes them
    middle = (sizes + 1 - variants_a_person) / 2
    return (middle + np.sqrt((middle**2 - sizes).clip(0))) / sizes
