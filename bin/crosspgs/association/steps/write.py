"""Gathers the files' statistics into a table for each trait, and lists the loci."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crosspgs import store
from crosspgs.association.identity import Identities
from crosspgs.association.pieces import Piece, whole_chromosome
from crosspgs.association.scan import STATISTICS
from crosspgs.association.section import association_section
from crosspgs.association.ssf import SsfWriter, site_columns
from crosspgs.association.summary import AssociationSummary
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.sex import is_sex
from crosspgs.errors import InputError
from crosspgs.genotypes.builds import build_name
from crosspgs.genotypes.chromosomes import chromosome_order
from crosspgs.graph import Size, Step, each
from crosspgs.gwas.effects import Gwas
from crosspgs.gwas.missingness import LEFT_OUT, without_biased
from crosspgs.gwas.section import MOST_MANHATTANS
from crosspgs.notes import Notes
from crosspgs.parallel import in_threads
from crosspgs.report.sections import save_section
from crosspgs.tables.names import file_stem
from crosspgs.tables.write import write_tsv

UNTESTED = "not tested for association"
RATIOS = {"binary": "log odds ratio", "onset": "log hazard ratio"}  # by the kind of trait
OWN_UNITS = "the trait's units"
SCALES = {  # by --transform
    "robust": "the trait with its tails drawn in, not its own units",
    "rank": "SDs of the rank-normalised trait",
    "log": "the trait's natural logarithm, with any long tail drawn in",
}


@dataclass(frozen=True)
class WriteSettings:
    """`maf` and `max_missing` filter nothing. If both are off, so is the test of missing calls."""

    build: str | None
    transform: str
    maf: float
    max_missing: float


@dataclass(frozen=True)
class LociSettings:
    min_mac: float


@Step(
    "WRITE_ASSOCIATION",
    "Writes each trait's association as GWAS-SSF, with its metadata and index.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_ASSOCIATION",
    jobs=lambda plan: each(traits=plan.batches(), version=[plan.version]),
    size=lambda plan: Size(
        0.3 + 200e-9 * plan.longest_chromosome,
        3000 * plan.variants * len(plan.batches()[0]),
        thread_gigabytes=0.1 + 80e-9 * plan.longest_chromosome,
    ),
    takes={"cohort": "final_cohort", "as_given": "cohort"},
    makes={"association_summaries": "*.summary"},
    publishes=["association"],
    shares="association",
)
def write_association(
    settings: WriteSettings,
    cohort: Path,
    as_given: Path,
    associated: list[Path],
    identities: list[Path],
    traits: list[int],
    version: str,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write association/<trait>.tsv.gz from the folders of pieces that are `associated`."""
    prepared, notes = Cohort(cohort), Notes()
    tables = [_Table(settings, prepared, Cohort(as_given), number, out) for number in traits]
    # --build is that of --genotypes, which the tested files need not share.
    other_build = any(store.load(path, Identities).other_build for path in identities)
    build = None if other_build else build_name(settings.build) or settings.build
    repeats = 0
    for chrom, paths in _by_chromosome(associated):
        pieces = [store.load(path, Piece) for path in paths]
        sites = pd.concat([piece.sites for piece in pieces], ignore_index=True)
        sites = sites.sort_values("pos", kind="stable")
        repeated = sites.duplicated(["pos", "a1", "a2"])  # where files overlap
        repeats += repeated.sum()
        # GWAS-SSF numbers X, unless another species has a chromosome 23 of its own.
        name = "23" if chrom == "X" and prepared.layout.human else chrom
        columns = site_columns(name, sites[~repeated])
        add = partial(
            _Table.add, chrom=chrom, sites=columns, pieces=pieces, order=sites.index[~repeated]
        )
        in_threads(add, tables, threads)
    if 0 in traits:
        notes.count("cohort", "variants", "tested only once, though in two files", repeats)
    in_threads(lambda table: table.finish(version, build), tables, threads)
    for table in tables:
        table.note(notes)
        store.save(out / f"trait{table.number:04}.summary", table.summary)
    notes.save(out / f"association{traits[0]:04}.notes.json")


def _by_chromosome(folders: list[Path]) -> Iterator[tuple[str, list[Path]]]:
    paths: dict[str, list[Path]] = {}
    for folder in folders:
        for path in sorted(folder.iterdir()):
            paths.setdefault(whole_chromosome(store.load(path, Piece).chrom)[0], []).append(path)
    return ((chrom, paths[chrom]) for chrom in sorted(paths, key=chromosome_order))


def _scale(trait: str, transform: str, cohort: Cohort, as_given: Cohort) -> str:
    """The scale of a trait's effects, in words. `robust` leaves most traits as they are."""
    if (kind := cohort.kind(trait).name) in RATIOS:
        return RATIOS[kind]
    tested, given = cohort.measured([trait]), as_given.measured([trait])
    known = ~np.isnan(tested)
    return OWN_UNITS if np.array_equal(tested[known], given[known]) else SCALES[transform]


class _Table:
    """One trait's file, its summary, and the counts of what they lack."""

    def __init__(
        self, settings: WriteSettings, cohort: Cohort, as_given: Cohort, number: int, out: Path
    ) -> None:
        self.settings = settings
        self.cohort = cohort
        self.number = number
        self.trait = cohort.layout.traits[number]
        self.writer = SsfWriter(out / "association" / f"{file_stem(self.trait)}.tsv.gz")
        scale = _scale(self.trait, settings.transform, cohort, as_given)
        self.summary = AssociationSummary(self.trait, number < MOST_MANHATTANS, scale)
        self.people = (0, 0)  # the most in any file, and the cases among them
        self.without_model = self.untestable = self.biased = 0
        self.with_sex = False

    def add(self, chrom: str, sites: pa.Table, pieces: list[Piece], order: pd.Index) -> None:
        """Write one chromosome. `order` takes the `pieces`' variants to the `sites`."""
        found = np.concatenate([self._statistics(piece) for piece in pieces])[order]
        self.people = max(self.people, *(piece.people.get(self.number, (0, 0)) for piece in pieces))
        has_model = [self.number in piece.statistics for piece in pieces]
        modelled = np.repeat(has_model, [len(piece.sites) for piece in pieces])[order]
        self.without_model += int((~modelled).sum())
        self.untestable += int(np.isnan(found["z"][modelled]).sum())
        self.summary.scored |= any(self.number in piece.scored for piece in pieces)
        self.with_sex |= any(piece.with_sex and self.number in piece.statistics for piece in pieces)
        if self.settings.maf > 0 or self.settings.max_missing < 1:
            gwas = Gwas(
                found["beta"], found["se"], found["n"], found["z"], missingness=found["missingness"]
            )
            z = without_biased(gwas).z
            self.biased += int((np.isnan(z) & ~np.isnan(found["z"])).sum())
            found["z"] = z
        self.writer.add(sites, found)
        self.summary.add(chrom, sites, found)

    def _statistics(self, piece: Piece) -> np.ndarray:
        if self.number in piece.statistics:
            return piece.statistics[self.number]
        return np.full(len(piece.sites), np.nan, STATISTICS)

    def finish(self, version: str, build: str | None) -> None:
        """Write the index and the metadata."""
        kind, (people, cases) = self.cohort.kind(self.trait), self.people
        sample: dict[str, Any] = {"sample_size": people, "case_control_study": kind.name in RATIOS}
        if kind.name in RATIOS:
            sample |= {"case_count": cases, "control_count": people - cases}
        covariates = list(self.cohort.layout.covariates)
        if self.with_sex and not any(is_sex(name.partition("=")[0]) for name in covariates):
            covariates.append("sex, on chromosome X")
        if self.summary.scored:
            covariates.append("score of the other chromosomes")
        self.writer.finish(
            {
                "trait_description": [self.trait],
                "genome_assembly": build or "NR",
                "samples": [sample],
                "analysis_software": f"crosspgs {version}",
                "adjusted_covariates": covariates,
                "author_notes": f"The scale of beta: {self.summary.scale}.",
            }
        )

    def note(self, notes: Notes) -> None:
        """Count the variants, and warn if none is left."""
        for what, count in {
            "tested for association": self.summary.tested,
            f"{UNTESTED}: the trait is too rare or constant in their file": self.without_model,
            f"{UNTESTED}: under --min_mac, or explained by covariates": self.untestable,
            f"{UNTESTED}: {LEFT_OUT}": self.biased,
        }.items():
            notes.count(self.trait, "variants", what, count)
        if not self.summary.tested:
            notes.warn(f"{self.trait}: no variant could be tested, so its association is empty.")


@Step(
    "LIST_LOCI",
    "Lists the loci of all traits, and leaves the association's section for the report.",
    workflow="USE_SCORES",
    when=lambda run: run.association,
    publishes=["association"],
    shares="ending",
    labels=["medium"],
)
def list_loci(settings: LociSettings, association_summaries: list[Path], out: Path) -> None:
    """Write association/loci.tsv."""
    paths = sorted(association_summaries, key=lambda path: path.name)
    summaries = [store.load(path, AssociationSummary) for path in paths]
    tables = [
        table.assign(trait=own.trait, scale=own.scale) for own in summaries for table in own.loci
    ]
    if not tables:
        raise InputError(
            f"--association: no variant has {settings.min_mac:g} copies of its minor allele among "
            "the people who have a trait. Lower --min_mac, or check the files of --test_genotypes."
        )
    loci = pd.concat(tables, ignore_index=True)
    loci.insert(0, "trait", loci.pop("trait"))
    write_tsv(loci, out / "association/loci.tsv")
    scored = any(summary.scored for summary in summaries)
    Notes(facts={"association_scored": scored}).save(out / "loci.notes.json")
    save_section(out, "association", association_section, summaries, loci, settings.min_mac)
