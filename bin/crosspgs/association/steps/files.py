"""Reads the lists of the files of --test_genotypes, and plans the association's tasks."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.association.sexes import as_columns, has_sex_chromosome, known_sex
from crosspgs.association.tasks import AssociationDimensions
from crosspgs.cells import show_people
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.sex import MOST_CONTRADICTED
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
from crosspgs.tables.lists import excluded_examples, listed_variants

NOTABLE_ABSENT = 0.1  # the run warns if a file lacks more than this share of the cohort
MOST_CHROMOSOMES = 100  # each has a score, and a null model for every trait
WRONG_IDS = (
    "Check that its list of people (.sample, .fam or .psam) is the one that was written with it, "
    "in the same order, and that its IDs mean the same people as those of --genotypes."
)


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
    exclude: Path | None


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
    people = read_people(test_people_lists)
    listed = people.ids
    notes.counts += read_decoding_counts(test_people_lists)
    places = rows_of(cohort.ids, listed, notes)
    _count_people(name, places, len(listed), notes)

    in_file = np.where(places < 0, np.nan, np.array([np.nan, 1, 0])[people.sex[places]])
    sex = known_sex(cohort, in_file)
    compared = ~np.isnan(sex + in_file)
    differs = compared & (sex != in_file)
    leave_out_strangers(name, "another sex than in the cohort", differs, compared, cohort, notes)
    places = np.where(differs, -1, places)
    sex = np.where(np.isnan(sex), in_file, sex)

    catalogue = read_variants([test_variant_lists], None, cohort.layout.human)
    if name.endswith(".bed"):
        check_bed_size(name, size, len(listed), catalogue.sites[0])
    of_file = Notes()
    variants = select_variants(catalogue, [name], None, settings.exclude, of_file)
    notes.counts += [replace(row, scope=name) for row in of_file.counts if row.scope == "cohort"]
    file = GenotypeFile(name, len(listed), catalogue.sites[0], 0, len(variants))
    ids = catalogue.variants["id"]
    Cohort.save(
        out / f"{test_file}.roster",
        layout=replace(cohort.layout, files=[file]),
        people=as_columns(sex),
        stated_sex=sex,
        excluded_examples=excluded_examples(settings.exclude, ids) if settings.exclude else [],
        places=places[None].astype(np.int32),
        variants=variants.drop(columns="file").reset_index(drop=True),
    )
    notes.save(out / f"test_file{test_file:04}.notes.json")


def leave_out_strangers(
    name: str, sign: str, strangers: np.ndarray, compared: np.ndarray, cohort: Cohort, notes: Notes
) -> None:
    """Count the `strangers`, who have this `sign` in a file. More than a few stop the run."""
    if strangers.sum() > MOST_CONTRADICTED * compared.sum():
        raise InputError(
            f"{name}: {strangers.sum():,} of {compared.sum():,} people have {sign}, such as "
            f'"{cohort.people["IID"][strangers].iloc[0]}". {WRONG_IDS}'
        )
    notes.count(name, "people", f"not tested: {sign}", strangers.sum())
    if strangers.any():
        notes.warn(
            f"--test_genotypes: some people have {sign}. Their samples may be swapped, so they "
            "were left out of that file's tests. counts.tsv has their number."
        )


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
    training = Cohort(roster)
    if settings.exclude and rosters:
        ids = [name for one in [training, *rosters] for name in one.part("excluded_examples", list)]
        listed_variants(settings.exclude, pd.Series(ids, dtype="str"), notes, required=False)
    listed = rosters or [training]
    for one in listed:
        _check_sexes(one, trained, notes)
    notes.save(out / "association_plan.notes.json")
    files = [file for own in listed for file in own.layout.files]
    by_chromosome = pd.concat(own.variants(["chrom"])["chrom"].value_counts() for own in listed)
    configured = read_settings(configuration)
    run = AssociationDimensions(
        len(prepared.people),
        len(prepared.layout.covariates) + settings.pc_count,
        len(prepared.layout.traits),
        [file.stop - file.start for file in files],
        longest_chromosome=int(by_chromosome.groupby(level=0).sum().max()),
        trained_variants=len(training.variants(["pos"])),
        counterparts=_counterparts(training, rosters),
        version=configured["versions"]["crosspgs"],
    )
    return Plan(plan_tasks("PLAN_ASSOCIATION", configured, run))


def _check_sexes(roster: Cohort, trained: set[str], notes: Notes) -> None:
    """Count the people of unknown sex, who are left out on X. If that is everybody, stop."""
    chromosomes = roster.variants(["chrom"])["chrom"]
    unknown = np.isnan(known_sex(roster))
    for number, file in enumerate(roster.layout.files):
        held = set(chromosomes[file.start : file.stop].unique())
        if "X" not in held or not has_sex_chromosome(held | trained):
            continue
        present = roster.places(number) >= 0
        if unknown[present].all():
            raise InputError(
                f"{file.name} has chromosome X, but no input says who is male. Without that, "
                "--association would find too much on X. Give the sexes in the .fam, .psam or "
                ".sample, or in a column `sex` of --covar. Or name X's variants in --exclude."
            )
        notes.count(file.name, "people", "not tested on X: unknown sex", unknown[present].sum())
        if unknown[present].mean() > NOTABLE_ABSENT:
            notes.warn(f"{file.name}: many people have no known sex, so X was tested without them.")


def _counterparts(training: Cohort, rosters: list[Cohort]) -> list[list[int]]:
    """For each of the `rosters`, the files of --genotypes that have any of its chromosomes."""
    chromosomes = training.variants(["chrom"])["chrom"]
    held = [set(chromosomes[file.start : file.stop].unique()) for file in training.layout.files]
    # A job that names no file would be given them all.
    any_file = [next(file for file, own in enumerate(held) if own)]
    tested = (set(roster.variants(["chrom"])["chrom"].unique()) for roster in rosters)
    return [[file for file, own in enumerate(held) if own & names] or any_file for names in tested]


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
