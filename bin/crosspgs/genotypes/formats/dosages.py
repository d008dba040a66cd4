"""What the readers of imputed genotypes share."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from crosspgs.genotypes.blocks import DosageSums
from crosspgs.genotypes.formats.source import Contents, GenotypeReader
from crosspgs.kernels.dosages import pack_counts, round_to_counts, sum_dosages, to_steps
from crosspgs.kernels.layout import NO_DOSAGE, TILE, round_up


class DosageSource(GenotypeReader):
    """A genotype file as a `Dosages`. Its calls are the nearest to the dosages."""

    def __init__(self, path: Path, contents: Contents) -> None:
        super().__init__(path, contents)
        males = contents.male[self.places < self.file.people]
        self.haploid_share = males.mean() * self.on_x
        # Laid over a row, this hides the people of the file who are not in the cohort.
        self._outside_cohort = np.full(self.width, NO_DOSAGE, np.uint16)
        self._outside_cohort[self.places] = 0
        self._sums = np.full((len(self.variants), len(DosageSums._fields)), np.nan)

    def dosage_rows(self, variants: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each variant's 16-bit dosages, then at least one zero, in a reused buffer."""
        row = np.zeros(round_up(self.width + 1, TILE), np.uint16)
        row[: self.width] = NO_DOSAGE
        for values in self._decode(variants - self.variants.start):
            to_steps(values, row)
            yield row

    def rows_with_means(self, variants: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        """As `dosage_rows`, with each variant's mean. `sums` then need not decode them again."""
        local = variants - self.variants.start
        for variant, row in zip(local, self._summed_rows(local), strict=True):
            people, total = self._sums[variant, :2]
            yield row, total / max(people, 1)

    def sums(self, variants: np.ndarray) -> DosageSums:
        """Return the sums over the cohort of each of `variants`.

        They are kept from any earlier reading of a variant's calls, which spares a second decoding.
        """
        local = variants - self.variants.start
        for _ in self._summed_rows(local[np.isnan(self._sums[local, 0])]):
            pass
        return DosageSums(*self._sums[local].T)

    def _read(self, local: np.ndarray, rows: np.ndarray) -> None:
        counts = np.empty(round_up(self.width, TILE), np.uint8)
        for row, calls in zip(self._summed_rows(local), rows.view(np.uint8), strict=False):
            round_to_counts(row, counts)
            pack_counts(counts, calls)

    def _summed_rows(self, local: np.ndarray) -> Iterator[np.ndarray]:
        """As `dosage_rows`, with variants counted from the file's first. It notes their sums."""
        for variant, row in zip(local, self.dosage_rows(local + self.variants.start), strict=True):
            if np.isnan(self._sums[variant, 0]):
                sum_dosages(row, self._outside_cohort, self._sums[variant])
            yield row

    def _decode(self, local: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the float32 a1 dosages of the file's people: 0 to 2, else negative or NaN."""
        raise NotImplementedError
