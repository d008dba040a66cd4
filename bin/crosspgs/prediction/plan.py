"""Cuts a run into tasks that fit in memory. The results do not depend on the cut."""

import numpy as np

from crosspgs.progress import chunks, shares

MOST_TRAITS_A_BATCH = 32  # the GWAS gains little from more
SCORE_BYTES = 1.7e9  # people x candidates, held while scoring
GWAS_BYTES = 1.2e9  # variants x folds x traits, held in the GWAS and, as weights, in scoring
BYTES_A_STATISTIC = 28
MOST_PARTIAL_SCORES = 4  # each further scoring task writes another people x candidates file
GENOTYPES_A_SCORING_TASK = 4e10


def trait_batches(
    traits: int, people: int, variants: int, folds: int, candidates: int
) -> list[range]:
    """Even batches of traits, each of which has `candidates` scores."""
    fitting = min(
        MOST_TRAITS_A_BATCH,
        SCORE_BYTES // (4 * people * candidates),
        GWAS_BYTES // (BYTES_A_STATISTIC * variants * (folds + 1)),
    )
    count = len(chunks(traits, max(1, int(fitting))))
    return [range(traits)[part] for part in shares(traits, count)]


def scoring_groups(variants_by_file: list[int], people: int, batches: int) -> list[list[int]]:
    """Share the files that hold variants among a few scoring tasks of similar size."""
    sizes = np.array(variants_by_file)
    worthwhile = int(sizes.sum() * people // GENOTYPES_A_SCORING_TASK)
    count = max(1, min(worthwhile, MOST_PARTIAL_SCORES // batches))
    group = np.where(sizes > 0, (np.cumsum(sizes) - sizes / 2) * count // sizes.sum(), -1)
    return [np.flatnonzero(group == g).tolist() for g in np.unique(group[sizes > 0])]
