"""Holds the calls in a file of --test_genotypes against those of --genotypes, and against sex."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.association.identity import (
    SHORTEST_X,
    Comparison,
    Identities,
    calls_of,
    sexes_are_mixed,
    shared_variants,
    spread,
)
from crosspgs.association.sexes import known_sex
from crosspgs.association.steps.files import WRONG_IDS, leave_out_strangers
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.genotypes.blocks import Genotypes, held_by
from crosspgs.graph import Size, Step
from crosspgs.notes import Notes

SITES = ["chrom", "pos", "id", "a1", "a2"]


@Step(
    "CHECK_TEST_PEOPLE",
    "Stops the run if the people in a file of --test_genotypes are not who its IDs say.",
    workflow="PREPARE_INPUTS",
    planned_by="PLAN_ASSOCIATION",
    jobs=lambda plan: plan.checks(),
    size=lambda plan: Size(plan.check_gigabytes),
    makes={"identities": "*.identities"},
)
def check_test_people(
    roster: Path,
    genotypes: list[Path],
    test_roster: Path,
    test_genotypes: Path,
    test_file: int,
    files: list[int],
    out: Path = Path(),
) -> None:
    """Write the `Identities`. The `genotypes` are those `files` that have the same chromosomes."""
    cohort, listed, notes = Cohort(roster), Cohort(test_roster), Notes()
    name, sites = listed.layout.files[0].name, listed.variants(SITES)
    tested, present = listed.open(test_genotypes, 0), listed.places(0) >= 0
    trained = [cohort.open(path, file) for file, path in zip(files, genotypes, strict=True)]

    shared = shared_variants(cohort.variants(SITES), sites)
    shared = shared.iloc[spread(len(shared))]
    comparison = Comparison(_pairs(trained, tested, shared), len(present))
    strangers = comparison.strangers() & present
    leave_out_strangers(name, "other calls than in --genotypes", strangers, present, cohort, notes)
    if comparison.is_telling:
        notes.count(name, "variants", "compared with --genotypes", len(comparison.correlations))
    else:
        notes.warn(
            "A file of --test_genotypes shares too few common variants with --genotypes to show "
            "that its IDs are right. counts.tsv names the files that could be compared."
        )

    on_x = sites["pos"][sites["chrom"] == "X"]
    if len(on_x) and np.ptp(on_x) >= SHORTEST_X and not comparison.is_telling:
        calls = calls_of(tested, on_x.index.to_numpy()[spread(len(on_x))])
        if sexes_are_mixed(calls, known_sex(listed)):
            raise InputError(
                f"{name}: many of its males have the calls of two X chromosomes, and many of its "
                f"females those of one. {WRONG_IDS}"
            )
    identities = Identities(strangers, other_build=bool(shared["moved"].mean() > 0.5))
    store.save(out / f"{test_file}.identities", identities)
    notes.save(out / f"test_people{test_file:04}.notes.json")


def _pairs(
    trained: Sequence[Genotypes], tested: Genotypes, shared: pd.DataFrame
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    ours, theirs = shared["trained"].to_numpy(), shared["tested"].to_numpy()
    for source in trained:
        held = held_by(source, ours)
        yield from zip(calls_of(source, ours[held]), calls_of(tested, theirs[held]), strict=True)
