"""Reads the lists of the files of --test_genotypes, and plans the association's tasks."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.association.tasks import AssociationDimensions
from crosspgs.cells import show_people
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.variants import read_variants, select_variants
from crosspgs.configuration.steps import read_settings
from crosspgs.errors import InputError
from crosspgs.genotypes.formats.filesets import read_decoding_counts, read_people
from crosspgs.genotypes.formats.plink import check_bed_size
from crosspgs.genotypes.formats.source import GenotypeFile
from crosspgs.genotypes.steps.decode_vcf import write_pgen
from crosspgs.genotypes.steps.index_bgen import index_bgen
from crosspgs.graph import Step, each
from crosspgs.graph.plan import Plan, plan_tasks
from crosspgs.notes import Notes
from crosspgs.tables.header import listing
from crosspgs.tables.ids import rows_of

NOTABLE_ABSENT = 0.1  # the run warns if a file lacks more than this share of the cohort
MOST_CHROMOSOMES = 100  # each has a score, and a null model for every trait


@dataclass(frozen=True)
class ListSettings:
    test_files: list[dict[str, Any]]  # the `name` and `bytes` of each
    exclude: Path | None


@dataclass(frozen=True)
class AssociationPlanSettings:
    validation: str
    trains: bool
    kinship: str
    pc_count: int


@Step(
    "INDEX_TEST_BGEN",
    "Lists the variants and people of a .bgen of --test_genotypes.",
    workflow="PREPARE_INPUTS",
    jobs=lambda plan: each(test_file=plan.tested.files_of_kind("bgen")),
    makes={"test_variant_lists": "*.variants.parquet", "test_people_lists": "*.people.parquet"},
    labels=["bgen_index"],
)
def index_test_bgen(test_bgen: Path, test_bgen_sample: list[Path], out: Path) -> None:
    """Do as for a file of --genotypes."""
    index_bgen(test_bgen, test_bgen_sample, out)


@Step(
    "DECODE_TEST_VCF",
    "Turns a VCF or BCF of --test_genotypes into a .pgen and its lists.",
    workflow="PREPARE_INPUTS",
    jobs=lambda plan: each(test_file=plan.tested.files_of_kind("vcf")),
    makes={
        "test_genotypes": "*.pgen",
        "test_variant_lists": "*.variants.parquet",
        "test_people_lists": "*.people.parquet",
    },
    labels=["vcf_decoding"],
)
def decode_test_vcf(test_vcf: Path, out: Path) -> None:
    """Do as for a file of --genotypes."""
    write_pgen(test_vcf, out)


@Step(
    "LIST_TEST_VARIANTS",
    "Finds the cohort's people in a file of --test_genotypes, and puts its variants in order.",
    workflow="PREPARE_INPUTS",
    jobs=lambda plan: each(test_file=plan.tested.files),
    makes={"test_roster": "*.roster"},
    labels=["tables"],
)
def list_test_variants(
    settings: ListSettings,
    roster: Path,
    test_variant_lists: Path,
    test_people_lists: Path,
    test_file: int,
    out: Path = Path(),
) -> None:
    """Write <test_file>.roster: the cohort as it would be with this one genotype file."""
    cohort, notes = Cohort(roster), Notes()
    name, size = (settings.test_files[test_file][key] for key in ("name", "bytes"))
    listed = read_people(test_people_lists).ids
    notes.counts += read_decoding_counts(test_people_lists)
    places = rows_of(cohort.ids, listed, notes)
    _count_people(name, places, len(listed), notes)

    catalogue = read_variants([test_variant_lists], None, cohort.layout.human)
    if name.endswith(".bed"):
        check_bed_size(name, size, len(listed), catalogue.sites[0])
    of_file = Notes()
    variants = select_variants(catalogue, [name], None, settings.exclude, of_file)
    notes.counts += [replace(row, scope=name) for row in of_file.counts if row.scope == "cohort"]
    file = GenotypeFile(name, len(listed), catalogue.sites[0], 0, len(variants))
    Cohort.save(
        out / f"{test_file}.roster",
        layout=replace(cohort.layout, files=[file]),
        people=cohort.people[["male"]],
        places=places[None].astype(np.int32),
        variants=variants.drop(columns="file").reset_index(drop=True),
    )
    notes.save(out / f"test_file{test_file:04}.notes.json")


def _count_people(name: str, places: np.ndarray, listed: int, notes: Notes) -> None:
    absent = int((places < 0).sum())
    notes.count(name, "people", "not tested: not in this file", absent)
    notes.count(name, "people", "ignored: not in the cohort", listed - len(places) + absent)
    if absent > NOTABLE_ABSENT * len(places):
        notes.warn(
            f"{name} lacks {show_people(absent)} of the cohort's {show_people(len(places))} "
            "people, so its variants were tested without them."
        )


@Step(
    "PLAN_ASSOCIATION",
    "Cuts the association into tasks, and refuses what only those would otherwise.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.association,
    labels=["medium"],
)
def plan_association(
    settings: AssociationPlanSettings,
    configuration: Path,
    cohort: Path,
    roster: Path,
    test_roster: list[Path],
    out: Path = Path(),
) -> Plan:
    """Return the tasks that test the variants and write the results."""
    if not settings.trains or settings.validation == "stack":
        raise InputError(
            "--association needs scores that this run trains, and that do not overfit. Leave out "
            "--validation stack, --model and --methods none."
        )
    prepared, notes = Cohort(cohort), Notes()
    trained = set(prepared.variants(["chrom"])["chrom"].unique())
    if len(trained) > MOST_CHROMOSOMES:
        raise InputError(
            f"--association leaves out each of at most {MOST_CHROMOSOMES} chromosomes in turn, and "
            f"the genotypes have {len(trained):,}. Choose some with --extract."
        )
    rosters = [Cohort(path) for path in test_roster]
    _check_test_files(rosters, trained)
    if settings.kinship == "ignore":
        notes.warn(
            "--relatives ignore: the association treats everybody as unrelated. If the cohort has "
            "relatives, its p-values are too small."
        )
    notes.save(out / "association_plan.notes.json")
    listed = rosters or [Cohort(roster)]
    files = [file for own in listed for file in own.layout.files]
    by_chromosome = pd.concat(own.variants(["chrom"])["chrom"].value_counts() for own in listed)
    configured = read_settings(configuration)
    run = AssociationDimensions(
        len(prepared.people),
        len(prepared.layout.covariates) + settings.pc_count,
        len(prepared.layout.traits),
        [file.stop - file.start for file in files],
        longest_chromosome=int(by_chromosome.groupby(level=0).sum().max()),
        other_files=bool(rosters),
        version=configured["versions"]["crosspgs"],
    )
    return Plan(plan_tasks("PLAN_ASSOCIATION", configured, run))


def _check_test_files(rosters: list[Cohort], trained: set[str]) -> None:
    """Refuse chromosomes that the score may hold under another name, and copies of a file."""
    holder: dict[tuple, str] = {}
    for roster in rosters:
        name, sites = roster.layout.files[0].name, roster.variants(["chrom", "pos"])
        extents = sites.groupby("chrom")["pos"].agg(["min", "max", "sum"])
        others = [chrom for chrom in extents.index if chrom not in trained]
        if others and not all(map(_is_plain, [*others, *trained])):
            raise InputError(
                f"{name} has chromosome {listing(others)}, and --genotypes has "
                f"{listing(sorted(trained))}. A variant's own chromosome must be left out of the "
                "score, so give the chromosomes the same names in both."
            )
        for extent in extents.itertuples(name=None):
            if extent in holder:
                raise InputError(
                    f"{holder[extent]} and {name} hold the same variants of chromosome "
                    f"{extent[0]}. Make --test_genotypes match each variant once. If the files "
                    "have different people, join them with `bcftools merge` or `plink --bmerge`."
                )
            holder[extent] = name


def _is_plain(chrom: str) -> bool:
    return chrom.isdecimal() or chrom in ("X", "XY", "Z", "W")
