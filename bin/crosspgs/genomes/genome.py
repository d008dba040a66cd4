"""What one file, or the several files of the same people, says near the wanted variants."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genomes.loci import Regions
from crosspgs.tables.header import listing

MISSING = -9  # in `Genome.copies`, as `decode_record` has it
NO_ALLELE = "."
UNKNOWN_ALLELE = "N"  # in place of an other allele that a score does not give
HUMAN_CHROMOSOME_1 = {247_249_719: "NCBI36", 249_250_621: "GRCh37", 248_956_422: "GRCh38"}
# Two files of one person may meet at their ends. Two people share half of their variants.
MOST_SHARED = 0.1


@dataclass(frozen=True)
class Genome:
    """The calls of one person or more, with a row for each ALT allele of each record.

    The columns of `rows` are:

    - `chrom`, `pos` and `id`, and `first` and `last`: the loci that the record speaks for.
    - `ref` and `alt`. A record without a variant, such as a gVCF's block, has the `alt` NO_ALLELE.
    - `record`, which the rows of one line share.
    - `failed`, by its FILTER; and `candidate`, if a caller rejected a variant there.
    """

    name: str  # of the file, for messages
    people: list[str]
    rows: pd.DataFrame
    copies: np.ndarray  # rows x people: of `alt`, from 0 to 2, or MISSING
    # Each person's haploid calls on X, less their diploid ones. It is positive only in men, though
    # a woman has haploid calls too, within her deletions.
    haploid_excess: np.ndarray
    chromosomes: set[str]  # those on which the whole file has any record
    has_reference: bool = True  # else `ref` is merely one of the person's alleles
    has_blocks: bool = False  # it is a gVCF
    has_reads: bool = False  # its calls have read depths, so they are a sequencer's
    sex: int = 0  # 1 for male or 2 for female, if one person's heterozygous calls on X show it
    lengths: dict[str, int] = field(default_factory=dict)  # of chromosomes, as its header has them
    build: str | None = None  # if it says so
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by unit, and what

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One genome from the files of the same people, such as one for each chromosome."""
        if len(parts) == 1:
            return parts[0].without_repeats()
        _refuse_namesakes(parts)
        offsets = np.cumsum([0, *(len(part.rows) for part in parts)])
        tables = [
            part.rows.assign(record=part.rows["record"] + offset)
            for part, offset in zip(parts, offsets, strict=False)
        ]
        return replace(
            parts[0],
            name=listing([part.name for part in parts], 1),
            rows=pd.concat(tables, ignore_index=True),
            copies=np.vstack([part.copies for part in parts]),
            haploid_excess=np.sum([part.haploid_excess for part in parts], axis=0),
            chromosomes=set().union(*(part.chromosomes for part in parts)),
            has_reference=all(part.has_reference for part in parts),
            has_blocks=any(part.has_blocks for part in parts),
            has_reads=any(part.has_reads for part in parts),
            sex=max(part.sex for part in parts),
            lengths={name: size for part in parts for name, size in part.lengths.items()},
            counts=sum((part.counts for part in parts), Counter()),
        ).without_repeats()

    @property
    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last locus of each row."""
        return self.rows["first"].to_numpy(), self.rows["last"].to_numpy()

    def take(self, kept: np.ndarray) -> Self:
        """Only the rows of the mask `kept`."""
        if kept.all():
            return self
        return replace(self, rows=self.rows[kept].reset_index(drop=True), copies=self.copies[kept])

    def without_repeats(self) -> Self:
        """Of the rows with the same place and alleles, keep the first that has not failed."""
        rivals = self.rows[self.rows["first"].duplicated(keep=False)]
        rivals = rivals.sort_values("failed", kind="stable")
        kept = np.ones(len(self.rows), bool)
        kept[rivals.index] = ~rivals.duplicated(["first", "last", "ref", "alt"])
        return self.take(kept)


def _refuse_namesakes(parts: Sequence[Genome]) -> None:
    """Laboratories often give everybody the same name, such as SAMPLE."""
    for earlier, part in combinations(parts, 2):
        if not earlier.chromosomes & part.chromosomes:
            continue
        spoken_for = Regions.covering(*earlier.spans)
        shared = spoken_for.touch(*part.spans).sum()
        if shared > MOST_SHARED * min(len(earlier.rows), len(part.rows)):
            raise InputError(
                f"{earlier.name} and {part.name} both have calls of {part.people[0]} at the same "
                "sites. If they are one person's, give only one. If not, give each person a name "
                "of their own: in a VCF with `bcftools reheader -s`, and else by the file's name."
            )
