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
from crosspgs.association.pieces import Piece, whole_chromosome
from crosspgs.association.scan import STATISTICS
from crosspgs.association.section import association_section
from crosspgs.association.ssf import SsfWriter, site_columns
from crosspgs.association.summary import AssociationSummary
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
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
EFFECTS = {"binary": "a log odds ratio", "onset": "a log hazard ratio"}  # by the kind of trait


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
    takes={"cohort": "final_cohort"},
    makes={"association_summaries": "*.summary"},
    publishes=["association"],
    shares="association",
)
def write_association(
    settings: WriteSettings,
    cohort: Path,
    associated: list[Path],
    traits: list[int],
    version: str,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write association/<trait>.tsv.gz from the folders of pieces that are `associated`."""
    prepared, notes = Cohort(cohort), Notes()
    tables = [_Table(settings, prepared, number, out) for number in traits]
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
    in_threads(lambda table: table.finish(version), tables, threads)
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


class _Table:
    """One trait's file, its summary, and the counts of what they lack."""

    def __init__(self, settings: WriteSettings, cohort: Cohort, number: int, out: Path) -> None:
        self.settings = settings
        self.cohort = cohort
        self.number = number
        self.trait = cohort.layout.traits[number]
        self.writer = SsfWriter(out / "association" / f"{file_stem(self.trait)}.tsv.gz")
        self.summary = AssociationSummary(self.trait, drawn=number < MOST_MANHATTANS)
        self.people = (0, 0)  # the most in any file, and the cases among them
        self.untestable = self.biased = 0

    def add(self, chrom: str, sites: pa.Table, pieces: list[Piece], order: pd.Index) -> None:
        """Write one chromosome. `order` takes the `pieces`' variants to the `sites`."""
        found = np.concatenate([self._statistics(piece) for piece in pieces])[order]
        self.people = max(self.people, *(piece.people.get(self.number, (0, 0)) for piece in pieces))
        self.untestable += int(np.isnan(found["z"]).sum())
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

    def finish(self, version: str) -> None:
        """Write the index and the metadata."""
        kind, (people, cases) = self.cohort.kind(self.trait), self.people
        sample: dict[str, Any] = {"sample_size": people, "case_control_study": kind.name in EFFECTS}
        if kind.name in EFFECTS:
            sample |= {"case_count": cases, "control_count": people - cases}
        in_units = f"in the trait's units after --transform {self.settings.transform}"
        self.writer.finish(
            {
                "trait_description": [self.trait],
                "genome_assembly": self.settings.build or "NR",
                "samples": [sample],
                "analysis_software": f"crosspgs {version}",
                "adjusted_covariates": [
                    *self.cohort.layout.covariates,
                    "score of the other chromosomes",
                ],
                "author_notes": f"beta is {EFFECTS.get(kind.name, in_units)}.",
            }
        )

    def note(self, notes: Notes) -> None:
        """Count the variants, and warn if none is left."""
        for what, count in {
            "tested for association": self.summary.tested,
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
    tables = [table.assign(trait=own.trait) for own in summaries for table in own.loci]
    if not tables:
        raise InputError(
            f"--association: no variant has {settings.min_mac:g} copies of its minor allele among "
            "the people who have a trait. Lower --min_mac, or check the files of --test_genotypes."
        )
    loci = pd.concat(tables, ignore_index=True)
    loci.insert(0, "trait", loci.pop("trait"))
    write_tsv(loci, out / "association/loci.tsv")
    save_section(out, "association", association_section, summaries, loci, settings.min_mac)
