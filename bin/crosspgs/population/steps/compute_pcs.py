"""Computes the cohort's ancestry PCs, or those that the given ones miss."""

from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.kin.families import unrelated_people
from crosspgs.cohort.kin.pairs import TooManyPairs
from crosspgs.errors import InputError
from crosspgs.genotypes.blocks import Sample
from crosspgs.genotypes.counts import sample_rows
from crosspgs.graph import Size, Step, first_of, folder_of
from crosspgs.population.kinship_search import calibrated_search, pairs_among, passed_people
from crosspgs.population.panel import people_blocks
from crosspgs.population.panel_files import PCA, Panel, block_name
from crosspgs.population.pca import (
    LEAST_A_PC,
    Components,
    StandardisedMatrix,
    StandardisedVariants,
    fit_components,
    principal_axes,
)
from crosspgs.population.pruning import independent_variants
from crosspgs.population.quality import inbreeding
from crosspgs.stats.adjust import orthonormal_basis, residuals


@dataclass(frozen=True)
class PcSettings:
    """The most PCs that may be computed."""

    pc_count: int


@Step(
    "COMPUTE_PCS",
    "Computes the ancestry PCs that the covariates lack.",
    workflow="SURVEY_COHORT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: [{}] if plan.compute_pcs else [],
    size=lambda plan: Size(0.2 + plan.panel_gigabytes),
    takes={
        "roster": first_of("thinned", "roster"),
        "panel": folder_of("block_panel", "pilot_panel", "pca_panel"),
    },
    makes={"computed_pcs": "pcs.parquet"},
    shares="survey",
)
def compute_pcs(
    settings: PcSettings,
    roster: Path,
    panel: Path,
    statistics: Path,
    call_rates: Path,
    out: Path = Path(),
) -> None:
    """Write pcs.parquet: people x the given PCs and then the computed ones, which may be none.

    The table's attributes say how they were fitted.
    """
    prepared = Cohort(roster)
    passed = passed_people(call_rates)
    calls = Panel(panel, prepared, statistics)
    table = pd.DataFrame(prepared.pcs, columns=prepared.layout.pcs)
    drawn = calls.groups[PCA]
    sample = Sample(calls.rows(PCA), range(len(calls.variants)), len(drawn))

    usable = np.flatnonzero(calls.variants["usable"])
    sites = calls.variants.iloc[usable]
    genotypes = StandardisedVariants.of(usable, sites["frequency"].to_numpy(), inbreeding(sites))
    independent = independent_variants(genotypes, sites, sample, np.flatnonzero(passed[drawn]))
    genotypes = genotypes.take(independent)
    described = {"given": table.shape[1], "variants": len(independent), "sought": 0}

    if len(independent) >= LEAST_A_PC:
        fitted, unrelated = _people_to_fit(calls, passed)
        rows = sample_rows(sample, np.array(sample.variants), fitted)
        chrom = sites["chrom"].iloc[independent]
        fit = fit_components(genotypes, chrom, rows, prepared.pcs[drawn[fitted]], settings.pc_count)
        pcs, variances = _project(fit, genotypes, calls, prepared.pcs, passed)
        names = _new_names(prepared, len(pcs))
        table = table.join(pd.DataFrame(pcs.T.astype(np.float32), columns=names))
        described |= {
            "sought": fit.sought,
            "fine_structure": fit.fine_structure,
            "people": len(fitted),
            "unrelated": unrelated,
            "variance": (variances / len(independent)).tolist(),
        }
    elif not prepared.layout.pcs:
        raise InputError(
            f"The genotypes have {len(independent)} independent variants, too few to compute "
            "ancestry PCs. Give PCs in --covar, or say --pcs none."
        )
    table.attrs = described
    table.to_parquet(out / "pcs.parquet", index=True)  # without a column, only that has the rows


def _project(
    fit: Components,
    genotypes: StandardisedVariants,
    calls: Panel,
    user_pcs: np.ndarray,
    passed: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Standardised PCs x everybody, uncorrelated with the `user_pcs`, and their variances."""
    if not fit.repeated:
        return np.empty((0, len(passed))), np.empty(0)
    blocks = []
    for number, block in enumerate(people_blocks(len(passed))):
        rows = calls.rows(block_name(number))
        matrix = StandardisedMatrix(genotypes, rows, block.stop - block.start)
        blocks.append(matrix.scores(fit.loadings))
    pcs = residuals(np.hstack(blocks), orthonormal_basis(user_pcs))
    # Projected PCs shrink towards 0, which is undone here. The sample's people who were not fitted
    # are relatives of those who were: they share their noise, and need no such correction.
    outside_sample = np.delete(np.arange(len(passed)), calls.groups[PCA])
    pcs[:, outside_sample] /= fit.shrinkage[:, None]
    return principal_axes(pcs, passed)


def _new_names(roster: Cohort, wanted: int) -> list[str]:
    prefix = "added_PC" if roster.layout.pcs else "PC"
    names = (f"{prefix}{number}" for number in count(1))
    return list(islice((name for name in names if name not in roster.layout.covariates), wanted))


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
