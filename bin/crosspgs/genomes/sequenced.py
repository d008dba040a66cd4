"""Calls a score's variants in a genome that lists where it differs from the reference."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from crosspgs.errors import InputError
from crosspgs.genomes.edits import edit_table
from crosspgs.genomes.fasta import UNKNOWN, Fasta
from crosspgs.genomes.found import INFERRED, UNKNOWN_REFERENCE, Found
from crosspgs.genomes.genome import MISSING, UNKNOWN_ALLELE, Genome
from crosspgs.genomes.loci import NOWHERE, POSITION_MASK, Regions, chromosome_start, overlapping
from crosspgs.genomes.orientation import Sites
from crosspgs.genomes.wanted import INDEL_REACH, Wanted
from crosspgs.genotypes.matching import Reason
from crosspgs.notes import Notes
from crosspgs.parallel import chunks
from crosspgs.weights.placing import MOST_FLIPPED_SHARE, is_ambiguous
from crosspgs.weights.scoring_file import stated_build

CALLS_AT_ONCE = 20_000_000
DELETED = "*"  # the allele of a site that a deletion further up has removed


@dataclass(frozen=True)
class _Links:
    """Which rows of the genome bear on each wanted variant. Each is variants x rows, of 0 and 1."""

    same: sparse.csr_array  # the row's ALT is, or holds, the variant's
    touching: sparse.csr_array  # its record speaks for one of the variant's bases
    rivals: sparse.csr_array  # its ALT is a further allele at the variant's site
    deleted: sparse.csr_array  # its ALT is DELETED there
    doubtful: sparse.csr_array  # it may be the variant in another spelling

    def copies(self, calls: np.ndarray, on_ref: np.ndarray) -> np.ndarray:
        """Variants x people: the copies of each effect allele, from `calls` (rows x people)."""
        carried = calls.clip(0).astype(np.int16)
        uncalled = (calls < 0).astype(np.int16)
        alt = self.same @ carried
        further = np.maximum(self.rivals @ carried, self.deleted @ carried)
        # A variant's own record outweighs its neighbours'.
        has_own = np.diff(self.same.indptr)[:, None] > 0
        missing = np.where(has_own, self.same @ (1 - uncalled) == 0, self.touching @ uncalled > 0)
        missing |= (alt > 2) | ((alt == 0) & (self.doubtful @ carried > 0))
        copies = np.where(on_ref[:, None], (2 - alt - further).clip(0), alt)
        return np.where(missing, MISSING, copies)


class Sequenced:
    """A gVCF, or a VCF in which an absent site is as in the reference."""

    def __init__(self, genome: Genome, fasta: Fasta | None) -> None:
        if fasta:
            fasta.require_same_genome(genome)
        # The calls of small variants stand, whatever a structural variant around them may be.
        genome = genome.take(~genome.rows["alt"].str.contains(r"[<\[\]]").to_numpy())
        if not len(genome.rows):
            raise InputError(f"{genome.name} holds only structural variants, which no score uses.")
        failed = genome.rows["failed"].to_numpy()[:, None]
        self.genome = replace(genome, copies=np.where(failed, np.int8(MISSING), genome.copies))
        self.fasta = fasta
        rows = genome.rows
        self.first, self.last = genome.spans
        self.edits = edit_table(self.first, rows["ref"], rows["alt"], fasta, split=True)

    @cached_property
    def _spoken_for(self) -> Regions:
        """Where no record of a variant means that there is none."""
        if self.genome.has_blocks:
            return Regions.covering(self.first, self.last)
        starts = np.array([chromosome_start(name) for name in self.genome.chromosomes])
        return Regions.covering(starts, starts + POSITION_MASK - 1)

    def find(self, wanted: Wanted, ambiguous: str, notes: Notes) -> Found:
        """Return the calls at the `wanted` variants, or stop if they cannot be known."""
        sites = self._on_right_build(wanted)
        table = sites.variants
        alleles = sites.oriented(self.fasta)
        starts = [chromosome_start(name) for name in self.genome.chromosomes]
        on_chromosome = np.isin(sites.locus & ~POSITION_MASK, starts)
        told = alleles["ref"].notna().to_numpy()
        self._require_reference(wanted, sites, on_chromosome & ~told)

        listed = on_chromosome & told
        counts: Counter[tuple[str, str]] = Counter()
        if ambiguous == "auto" and sites.flipped.sum() > MOST_FLIPPED_SHARE * sites.compared.sum():
            unknown = listed & is_ambiguous(table["effect_allele"], table["other_allele"])
            counts["variants", f"left out: {Reason.AMBIGUOUS.value}"] = unknown.sum()
            listed &= ~unknown
        edits = self._wanted_edits(sites.locus, alleles, listed)
        listed &= np.isin(np.arange(len(table)), edits["row"])
        on_ref = alleles["on_ref"].to_numpy()
        copies, has_own = self._copies(edits, on_ref)

        assumed = (listed & alleles["assumed"].to_numpy() & ~has_own).sum()
        if assumed and not self.fasta:
            notes.warn(
                f"{wanted.name} has the reference allele in the same column wherever the genomes "
                "name it, so that was taken to hold for its other variants. --reference checks it."
            )
        called = copies >= 0
        counts["variants", UNKNOWN_REFERENCE] = (on_chromosome & ~told).sum()
        counts["calls", INFERRED] = called[~has_own].sum()
        counts["calls", "missing: not covered, or failed"] = (~called[listed]).sum()
        other = alleles["alt"].where(alleles["on_ref"], alleles["ref"])
        described = table[["chrom", "pos"]].assign(other_allele=other)
        return Found(listed, sites.flipped, on_ref, copies, described, counts)

    def _covered(self, sites: Sites) -> np.ndarray:
        """Mask the SNPs that the genome speaks for."""
        return (sites.effect != UNKNOWN) & self._spoken_for.hold(sites.locus, sites.locus)

    def _on_right_build(self, wanted: Wanted) -> Sites:
        genome = self.genome
        attempts = {
            build: Sites.of(table, genome, self.edits, self.fasta)
            for build, table in wanted.builds.items()
        }
        right = [
            sites
            for build, sites in attempts.items()
            if sites.is_right_build(
                self._covered(sites).sum(), len({stated_build(build), genome.build} - {None}) > 1
            )
        ]
        if right:
            return max(right, key=lambda sites: (sites.fitting_records, sites.as_written.sum()))
        sites = max(attempts.values(), key=lambda sites: sites.as_written.sum())
        if not wanted.required:  # a few proxies cannot prove their build, and are then not used
            return replace(sites, locus=np.full_like(sites.locus, NOWHERE))
        if (sites.locus == NOWHERE).all():
            raise InputError(
                f"{wanted.name} gives no positions. IDs will not do for {genome.name}, which names "
                "only the variants that somebody carries. Use the harmonised scoring file."
            )
        stated = {genome.name: genome.build, wanted.name: stated_build(next(iter(attempts)))}
        builds = "".join(f" {name} is on {build}." for name, build in stated.items() if build)
        by_base = (
            f"; {sites.as_written.sum():,} of {sites.compared.sum():,} fit the reference"
            if self.fasta
            else ""
        )
        raise InputError(
            f"Nothing shows that {genome.name} and {wanted.name} are on the same genome build. "
            f"The genome covers {self._covered(sites).sum():,} of the SNPs, and has a variant with "
            f"their alleles at {sites.fitting_records:,}{by_base}.{builds} Give --chain a file "
            "that leads to the genome's build, or use a score on that build."
            + ("" if self.fasta else " If the build is right, --reference can show it.")
        )

    def _require_reference(self, wanted: Wanted, sites: Sites, untold: np.ndarray) -> None:
        """Leaving out the SNPs that a person has no record of would keep just those they carry."""
        unknown = untold & self._covered(sites) & (sites.reference == UNKNOWN)
        if unknown.any() and wanted.required and not self.fasta:
            raise InputError(
                f"{self.genome.name} is as in the reference genome at {unknown.sum():,} variants "
                f"of {wanted.name}, but neither shows which allele that is. Give --reference the "
                "FASTA to which the reads were aligned."
            )

    def _wanted_edits(
        self, loci: np.ndarray, alleles: pd.DataFrame, listed: np.ndarray
    ) -> pd.DataFrame:
        """The `edit_table` of the listed variants."""
        row = np.flatnonzero(listed)
        ref = alleles["ref"].iloc[row]
        # A lone effect allele that is the reference's makes every other allele a rival.
        alt = alleles["alt"].iloc[row]
        alt = alt.where(alt.notna() & (alt != UNKNOWN_ALLELE), ref)
        edits = edit_table(loci[row], ref, alt, self.fasta, split=False)
        return edits.assign(row=row[edits["row"]])

    def _copies(self, edits: pd.DataFrame, on_ref: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `Found.copies`, and the mask of the variants that have a record of their own."""
        # An indel needs the base before it too.
        first = (edits["start"] - (edits["kin"] != 0)).to_numpy()
        last = np.maximum(first, (edits["start"] + edits["size"] - 1).to_numpy())
        links = self._links(edits, first, last, len(on_ref))
        has_own = np.diff(links.same.indptr) > 0
        covered = has_own.copy()
        covered[edits["row"]] |= self._spoken_for.hold(first, last)

        calls = self.genome.copies
        copies = np.empty((len(on_ref), calls.shape[1]), np.int8)
        for people in chunks(calls.shape[1], CALLS_AT_ONCE // max(len(on_ref), len(calls)) + 1):
            copies[:, people] = links.copies(calls[:, people], on_ref)
        copies[~covered] = MISSING
        return copies, has_own

    def _links(self, ours: pd.DataFrame, first: np.ndarray, last: np.ndarray, size: int) -> _Links:
        """Link `size` variants, whose edits `ours` lie from `first` to `last`, to the rows."""
        theirs = self.edits
        variant = ours["row"].to_numpy()
        row = theirs["row"].to_numpy()

        def matrix(variants: np.ndarray, rows: np.ndarray) -> sparse.csr_array:
            entries = (np.ones(len(rows), bool), (variants, rows))
            return sparse.csr_array(entries, (size, len(self.first))).astype(np.int16)

        def values(column: str, one: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
            return [ours[column].to_numpy()[one], theirs[column].to_numpy()[other]]

        one, other = overlapping(*_span(ours), *_span(theirs))
        is_same = np.equal(*values("start", one, other)) & np.equal(*values("change", one, other))
        our_kin, their_kin = values("kin", one, other)
        our_size, their_size = values("size", one, other)
        # An insertion leaves a SNP's base as it is, and a SNP leaves an indel's length.
        competes = np.where(our_kin != 0, their_kin != 0, their_size > 0)
        # A substitution of several bases meets a SNP only through the SNPs that it was split into.
        # If the length changes too, nothing says what became of each base.
        our_change, their_change = values("change", one, other)
        is_within = (our_change > 0) & (their_change < 0) & (their_kin == 0)
        competes &= ~is_within
        unaligned = is_within & (theirs["growth"].to_numpy()[other] != 0)
        same = matrix(variant[one[is_same]], row[other[is_same]])
        rivals = matrix(variant[one[competes]], row[other[competes]]) > same

        # Several bases that change at once may be listed one by one.
        in_parts = competes & (our_kin == 0) & (our_size > 1)
        unclear = in_parts | unaligned
        doubtful = matrix(variant[one[unclear]], row[other[unclear]])
        if not self.fasta:
            indel = np.flatnonzero(ours["kin"])
            near = (first[indel] - INDEL_REACH, last[indel] + INDEL_REACH)
            one, other = overlapping(*near, *_span(theirs))
            alike = np.equal(*values("kin", indel[one], other))
            doubtful += matrix(variant[indel[one[alike]]], row[other[alike]])

        one, touching = overlapping(first, last, self.first, self.last)
        is_deleted = (self.genome.rows["alt"] == DELETED).to_numpy()[touching]
        deleted = matrix(variant[one[is_deleted]], touching[is_deleted])
        return _Links(same, matrix(variant[one], touching), rivals, deleted, doubtful)


def _span(edits: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The first and last locus of each edit. An insertion lies at the base that follows it."""
    start = edits["start"].to_numpy()
    return start, start + (edits["size"].to_numpy() - 1).clip(0)
