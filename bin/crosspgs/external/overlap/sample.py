"""The people and the windows of variants whose LD the overlap test uses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.external.direction import genome_order
from crosspgs.genotypes.blocks import Genotypes, Sample, dosages
from crosspgs.genotypes.counts import sample_rows

SAMPLE_PEOPLE = 5000  # in each of three disjoint samples
WINDOW_VARIANTS = 512
MOST_VARIANTS = 100_000  # over the whole genome, which caps the test's cost
DENSEST = 1_000_000  # variants a genome; more are thinned, so that a window outreaches the LD


@dataclass
class Windows:
    """They are chosen on first use, and read anew for each sample of people."""

    cohort: Cohort
    genotypes: Sequence[Path]
    seed: int

    @cached_property
    def _by_file(self) -> list[tuple[Genotypes, np.ndarray]]:
        chrom, _ = genome_order(self.cohort.variants(["chrom", "pos"]))
        usable = self.cohort.statistics["usable"].to_numpy()
        return [
            (source, held[window])
            for source in self.cohort.open_all(self.genotypes)
            for held in [np.array(source.variants)]
            for window in choose_windows(chrom[held], usable[held], len(usable))
        ]

    @cached_property
    def variants(self) -> np.ndarray:
        return np.concatenate([np.arange(0), *(window for _, window in self._by_file)])

    def sample(self, people: np.ndarray) -> tuple[Iterator[np.ndarray], np.ndarray]:
        """Each window's dosages in some of `people`, and their covariates."""
        people = people[choose_people(len(people), self.seed)]
        calls = (_calls(source, window, people) for source, window in self._by_file)
        return calls, self.cohort.covariates[people]


def _calls(genotypes: Genotypes, variants: np.ndarray, people: np.ndarray) -> np.ndarray:
    sample = Sample(sample_rows(genotypes, variants, people), range(len(variants)), len(people))
    return dosages(sample, np.arange(len(variants)))


def choose_people(cohort_size: int, seed: int) -> np.ndarray:
    """Sorted rows of the cohort, drawn without regard to phenotype."""
    return np.sort(np.random.default_rng([seed, 3]).permutation(cohort_size)[: 3 * SAMPLE_PEOPLE])


def choose_windows(chrom: np.ndarray, usable: np.ndarray, total: int) -> list[np.ndarray]:
    """Runs of usable variants, spread evenly along each chromosome.

    `chrom` and `usable` may cover one file of a cohort that has `total` variants.
    """
    chrom, windows = np.asarray(chrom), []
    for on_chromosome in np.split(
        np.arange(len(chrom)), np.flatnonzero(chrom[1:] != chrom[:-1]) + 1
    ):
        places = on_chromosome[usable[on_chromosome]][:: -(-total // DENSEST)]
        if len(places):
            runs = np.array_split(places, -(-len(places) // WINDOW_VARIANTS))
            share = MOST_VARIANTS / WINDOW_VARIANTS * len(on_chromosome) / total
            count = min(len(runs), round(share))
            windows += [runs[int((step + 0.5) * len(runs) / count)] for step in range(count)]
    return windows
