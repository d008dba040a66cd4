"""The people and the windows of variants whose LD the overlap test uses."""

import numpy as np

SAMPLE_PEOPLE = 5000  # in each of three disjoint samples
WINDOW_VARIANTS = 512
MOST_VARIANTS = 100_000  # over the whole genome, which caps the test's cost
DENSEST = 1_000_000  # variants a genome; more are thinned, so that a window outreaches the LD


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
