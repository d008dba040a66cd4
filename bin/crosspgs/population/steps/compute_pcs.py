"""Computes the ancestry PCs of a cohort whose covariates hold none."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.kin.families import unrelated_people
from crosspgs.cohort.kin.pairs import TooManyPairs
from crosspgs.errors import InputError
from crosspgs.genotypes.blocks import Sample
from crosspgs.genotypes.counts import sample_rows
from crosspgs.population.kinship_search import calibrated_search, pairs_among, passed_people
from crosspgs.population.panel import people_blocks
from crosspgs.population.panel_files import PCA, Panel, block_name
from crosspgs.population.pca import Standardised, fit_components, principal_axes, project
from crosspgs.population.pruning import in_long_range_ld, prune
from crosspgs.population.quality import inbreeding

PRUNING_PEOPLE = 2000
LEAST_A_PC = 50  # people and variants; more PCs would take the scores' signal with them


@dataclass(frozen=True)
class PcSettings:
    pc_count: int


def compute_pcs(
    settings: PcSettings,
    roster: Path,
    panel: Path,
    statistics: Path,
    call_rates: Path,
    out: Path = Path(),
) -> None:
    """Write pcs.parquet, with how they were fitted as the table's attributes."""
    prepared, passed = Cohort(roster), passed_people(call_rates)
    calls = Panel(panel, prepared, statistics)
    drawn = calls.groups[PCA]
    chosen, unrelated = _people_to_fit(calls, passed)
    sample = Sample(calls.rows(PCA), range(len(calls.variants)), len(drawn))

    def rows_of(people: np.ndarray) -> np.ndarray:
        return sample_rows(sample, np.array(sample.variants), people)

    variants = calls.variants.join(prepared.variants(["chrom", "pos"]))
    wanted = variants["usable"].copy()
    if prepared.layout.human:
        wanted &= ~in_long_range_ld(variants)
    sites = variants[wanted]
    genotypes = Standardised.of(
        np.flatnonzero(wanted), sites["frequency"].to_numpy(), inbreeding(sites)
    )
    few = chosen[:PRUNING_PEOPLE]
    genotypes = genotypes.take(prune(genotypes, sites, rows_of(few), len(few)))
    size = len(genotypes.variants)
    if size < LEAST_A_PC:
        raise InputError(
            f"The genotypes have {size} independent variants, too few to compute ancestry PCs. "
            "Give PCs in --covar, or say --pcs none."
        )

    count = max(1, min(settings.pc_count, min(size, len(chosen)) // LEAST_A_PC))
    fit = fit_components(genotypes, rows_of(chosen), len(chosen), count)
    pcs = np.vstack(
        [
            project(genotypes, calls.rows(block_name(number)), part.stop - part.start, fit.loadings)
            for number, part in enumerate(people_blocks(len(passed)))
        ]
    )
    # Relatives of the fitted people share their noise, and so need no such correction.
    pcs[np.delete(np.arange(len(pcs)), drawn)] /= fit.shrinkage
    pcs, variances = principal_axes(pcs, passed)
    table = pd.DataFrame(pcs.astype(np.float32), columns=[f"PC{k + 1}" for k in range(count)])
    table.attrs = {
        "people": len(chosen),
        "unrelated": unrelated,
        "variants": size,
        "variance": (variances / size).tolist(),
    }
    table.to_parquet(out / "pcs.parquet", index=False)


def _people_to_fit(calls: Panel, passed: np.ndarray) -> tuple[np.ndarray, bool]:
    """Places in the PCA's sample, and whether these people are unrelated.

    The sample has a search of its own, so that the PCs are the same with and without a fold file.
    """
    drawn = calls.groups[PCA]
    search = calibrated_search(calls, passed, len(drawn))
    try:
        pairs = pairs_among(calls, [PCA], search.only_certain(), passed)
    except TooManyPairs:
        return np.flatnonzero(passed[drawn]), False
    turn = np.zeros(len(passed), int)
    turn[drawn] = np.arange(len(drawn))
    unrelated = (unrelated_people(pairs, turn) & passed)[drawn]
    # Where nearly everyone is related, as in a breeding colony, the families are the structure.
    enough = bool(unrelated.sum() >= passed[drawn].sum() / 4)
    return np.flatnonzero(unrelated if enough else passed[drawn]), enough
