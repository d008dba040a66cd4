"""The people and the windows of variants whose LD the overlap test uses."""

import math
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
WINDOW_VARIANTS = 512  # LD is measured within windows of up to this many variants
MOST_TESTED_VARIANTS = 100_000  # over the whole genome, which caps the test's cost
DENSEST = 1_000_000  # a cohort with more variants is thinned, so that a window outreaches the LD


@dataclass
class Windows:
    """Windows of the cohort's variants, chosen on first use and read anew for each sample."""

    cohort: Cohort
    genotypes: Sequence[Path]
    seed: int

    @cached_property
    def _by_file(self) -> list[tuple[Genotypes, np.ndarray]]:
        chrom, _ = genome_order(self.cohort.variants(["chrom", "pos"]))
        usable = self.cohort.statistics["usable"].to_numpy()
        windows: list[tuple[Genotypes, np.ndarray]] = []
        for source in self.cohort.open_all(self.genotypes):
            held = np.array(source.variants)
            for window in spread_windows(chrom[held], usable[held], len(usable)):
                windows.append((source, held[window]))
        return windows

    @cached_property
    def variants(self) -> np.ndarray:
        """The cohort's indices of all the windows' variants, end to end."""
        return np.concatenate([np.arange(0), *(window for _, window in self._by_file)])

    def sample(self, people: np.ndarray) -> tuple[Iterator[np.ndarray], np.ndarray]:
        """Draw a sample of `people`, who are rows of the cohort.

        Returns each window's dosages in turn (variants x people), and the sample's covariates.
        """
        people = people[choose_people(len(people), self.seed)]
        calls = (_calls(source, window, people) for source, window in self._by_file)
        return calls, self.cohort.covariates[people]


def _calls(genotypes: Genotypes, variants: np.ndarray, people: np.ndarray) -> np.ndarray:
    sample = Sample(sample_rows(genotypes, variants, people), range(len(variants)), len(people))
    return dosages(sample, np.arange(len(variants)))


def choose_people(cohort_size: int, seed: int) -> np.ndarray:
    """Return the sorted indices of a random sample, drawn without regard to phenotype."""
    shuffled = np.random.default_rng([seed, 3]).permutation(cohort_size)
    return np.sort(shuffled[: 3 * SAMPLE_PEOPLE])


def spread_windows(chrom: np.ndarray, usable: np.ndarray, total: int) -> list[np.ndarray]:
    """Return the indices of runs of usable variants, spread evenly along each chromosome.

    `chrom` and the mask `usable` may cover one file of a cohort that has `total` variants.
    """
    chrom = np.asarray(chrom)
    chromosome_starts = np.flatnonzero(chrom[1:] != chrom[:-1]) + 1
    thinning = math.ceil(total / DENSEST)
    windows = []
    for on_chromosome in np.split(np.arange(len(chrom)), chromosome_starts):
        places = on_chromosome[usable[on_chromosome]][::thinning]
        if len(places):
            runs = np.array_split(places, math.ceil(len(places) / WINDOW_VARIANTS))
            affordable = MOST_TESTED_VARIANTS / WINDOW_VARIANTS * len(on_chromosome) / total
            count = min(len(runs), round(affordable))
            windows += [runs[int((step + 0.5) * len(runs) / count)] for step in range(count)]
    return windows
