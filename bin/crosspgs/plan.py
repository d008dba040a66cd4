"""Cuts a run into tasks that fit in memory. The results do not depend on the cut."""

import numpy as np

from crosspgs.parallel import chunks, shares

MOST_TRAITS_A_BATCH = 32  # the GWAS gains little from more
SCORE_BYTES = 1.7e9  # people x candidates, held while scoring
GWAS_BYTES = 1.2e9  # variants x folds x traits, held in the GWAS and, as weights, in scoring
BYTES_A_STATISTIC = 28
DENSE_BYTES = 2e9  # variants x dense candidates, held while a fold is fitted
WIDEST_WINDOW = 1024  # variants on each side, in the band of LD
MOST_BAND_ENTRIES = 1_500_000_000  # of two bytes each; windows narrow to keep within it
MOST_BAND_VARIANTS = 3_000_000  # with more, they would be too narrow
MOST_RIDGE_PEOPLE = 8000  # its time grows with their cube
LEAST_RIDGE_SHARE = 0.25  # of those who train
MOST_CORRELATED = 400_000_000  # traits x variants, which --correlate holds twice
MOST_PARTIAL_SCORES = 4  # each further scoring task writes another people x candidates file
GENOTYPES_A_SCORING_TASK = 4e10


def trait_batches(
    traits: int, people: int, variants: int, folds: int, candidates: int, dense: int = 0
) -> list[range]:
    """Even batches of traits, each of which has `candidates` scores, `dense` of them dense."""
    fitting = min(
        MOST_TRAITS_A_BATCH,
        SCORE_BYTES // (4 * people * candidates),
        GWAS_BYTES // (BYTES_A_STATISTIC * variants * (folds + 1)),
        DENSE_BYTES // max(1, 4 * variants * dense),
    )
    count = len(chunks(traits, max(1, int(fitting))))
    return [range(traits)[part] for part in shares(traits, count)]


def band_bytes(variants: int) -> int:
    """The most that the band of LD can take."""
    return 2 * min(2 * WIDEST_WINDOW * variants, MOST_BAND_ENTRIES)


def ridge_fits(ld_people: int, trainers: int) -> bool:
    """Whether exact ridge regression on the LD sample is affordable, and able to compete."""
    return LEAST_RIDGE_SHARE * trainers <= ld_people <= MOST_RIDGE_PEOPLE


def scoring_groups(variants_by_file: list[int], people: int, batches: int) -> list[list[int]]:
    """Share the files that hold variants among a few scoring tasks of similar size."""
    sizes = np.array(variants_by_file)
    worthwhile = int(sizes.sum() * people // GENOTYPES_A_SCORING_TASK)
    count = max(1, min(worthwhile, MOST_PARTIAL_SCORES // batches))
    group = np.where(sizes > 0, (np.cumsum(sizes) - sizes / 2) * count // sizes.sum(), -1)
    return [np.flatnonzero(group == g).tolist() for g in np.unique(group[sizes > 0])]
