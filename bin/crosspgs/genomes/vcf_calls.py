"""Parses many lines of a VCF at once. `decode_record` has the same rules for one line at a time."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.errors import InputError
from crosspgs.genomes.genome import MISSING, NO_ALLELE
from crosspgs.genotypes.formats import vcf_records
from crosspgs.genotypes.formats.vcf_records import DEPTH_FIELDS, EVIDENCE_FIELDS, OTHER_ALLELES
from crosspgs.genotypes.steps.decode_vcf import PASSING, decoded_records, without_leading_phases

ID, REF, ALT, FILTER, INFO, FORMAT, CELLS = 2, 3, 4, 6, 7, 8, 9
GENOTYPE = re.compile(r"[/|]?(\d{1,4}|\.)(?:[/|](\d{1,4}|\.))?")  # VCF 4.4 allows the first mark
UNCALLED = -1


@dataclass
class Parsed:
    """Some lines as the rows of a `Genome`, with `starts_line` in place of `record`."""

    rows: pd.DataFrame
    copies: np.ndarray
    haploid_excess: np.ndarray
    has_blocks: bool
    has_reads: bool
    counts: Counter[tuple[str, str]]


class _Lists:
    """Texts that are cut at a separator, with all their items in one array."""

    def __init__(self, texts: pa.Array, separator: str, most_cuts: int | None = None) -> None:
        lists = pc.split_pattern(texts, separator, max_splits=most_cuts)
        self.items = lists.values
        edges = lists.offsets.to_numpy()
        self.starts = edges[:-1]
        self.lengths = np.diff(edges)

    def at(self, place: int | np.ndarray) -> pa.Array:
        """Each list's item at this place, and null if the place is negative or beyond its end."""
        lacking = (place < 0) | (place >= self.lengths)
        return self.items.take(pa.array(self.starts + place, mask=lacking))


class _Cells:
    """The people's cells of some lines, one line after another."""

    def __init__(self, formats: pa.Array, cells: pa.Array, people: int) -> None:
        encoded = formats.dictionary_encode()
        self.formats = [keys.split(":") for keys in encoded.dictionary.to_pylist()]
        self.format = encoded.indices.to_numpy().repeat(people)
        self.values = _Lists(cells, ":")
        self.lines = np.bincount(encoded.indices.to_numpy())  # that have each of the `formats`

    def unread(self) -> Counter[tuple[str, str]]:
        """Count the lines that have each field which bears on no call."""
        counts: Counter[tuple[str, str]] = Counter()
        for keys, lines in zip(self.formats, self.lines, strict=True):
            for key in sorted(set(keys) - {"GT", "FT", *EVIDENCE_FIELDS}):
                counts["records", f"with {key} not read, but GT"] += int(lines)
        return counts

    def field(self, key: str) -> pa.Array:
        """Each cell's value of this field, or null."""
        places = np.array([keys.index(key) if key in keys else -1 for keys in self.formats])
        if places.max() < 0:
            return pa.nulls(len(self.format), pa.large_string())
        return self.values.at(places[self.format])


def parse_lines(
    name: str,
    lines: pa.Array,
    places: pd.DataFrame,
    people: int,
    gaps_are_reference: bool,
    imputed: bool,
) -> Parsed:
    """Read the calls in GT. `places` has each line's `chrom pos first last`.

    If the file is `imputed`, a line may lack GT, since `read_dosages` follows.
    """

    def refuse(bad: np.ndarray, problem: str) -> None:
        """`bad` has an entry for each line, or for each cell."""
        if bad.any():
            line = places.iloc[bad.argmax() * len(places) // len(bad)]
            raise InputError(f"{name}, at {line['chrom']}:{line['pos']}: {problem}")

    columns = _Lists(lines, "\t", CELLS)
    by_person = _Lists(columns.at(CELLS), "\t")
    refuse(by_person.lengths != people, "it lacks a cell for each person. The file is damaged.")
    cells = _Cells(columns.at(FORMAT), by_person.items, people)
    genotypes = cells.field("GT")
    if not imputed:
        refuse(_mask(genotypes.is_null()), "it has no GT.")
    first, last, ploidy = _alleles(genotypes).T
    refuse(ploidy == 0, "its GT is not of one or two alleles a person.")

    alts = _Lists(columns.at(ALT), ",")
    line_of_cell = np.arange(len(lines)).repeat(people)
    is_named = ~_mask(pc.is_in(alts.items, pa.array([NO_ALLELE, *OTHER_ALLELES])))
    listed = alts.lengths - _mask(pc.equal(columns.at(ALT), NO_ALLELE))
    refuse(
        np.maximum(first, last) > listed[line_of_cell],
        "its GT has an allele that ALT does not list. The file is damaged.",
    )

    gaps: np.ndarray = np.zeros(len(first), bool)
    if gaps_are_reference:
        # A merge leaves every field empty. A caller that looked and failed has left its evidence.
        gaps = _mask(pc.equal(pc.utf8_trim(by_person.items, "./|:,"), ""))
        first[gaps] = last[gaps] = 0
    unnamed = [
        (allele > 0) & ~is_named[alts.starts[line_of_cell] + (allele - 1).clip(0)]
        for allele in (first, last)
    ]
    missing, counts = _missing(cells, first, last, np.any(unnamed, axis=0))
    counts.update(cells.unread())
    counts["calls", vcf_records.GAP_FILLED] = int(gaps.sum())

    rows, line = _rows(columns, alts, is_named, places)
    allele = rows.pop("number").to_numpy()[:, None]
    first, last, missing, ploidy, gaps = (
        values.reshape(-1, people) for values in (first, last, missing, ploidy, gaps)
    )
    copies = (first[line] == allele).view(np.int8) + (last[line] == allele).view(np.int8)
    copies[missing[line]] = MISSING

    on_x = line[((rows["chrom"] == "X") & (rows["alt"] != NO_ALLELE)).to_numpy()]
    shows_ploidy = ~missing[on_x] & ~gaps[on_x]
    haploid_excess = np.where(ploidy[on_x] == 1, 1, -1).sum(axis=0, where=shows_ploidy)
    is_block = (rows["alt"] == NO_ALLELE) & (rows["last"] - rows["first"] >= rows["ref"].str.len())
    has_reads = any(key in DEPTH_FIELDS for keys in cells.formats for key in keys)
    return Parsed(rows, copies, haploid_excess, bool(is_block.any()), has_reads, counts)


def _alleles(genotypes: pa.Array) -> np.ndarray:
    """Cells x (first allele, last allele, ploidy). What is no genotype has the ploidy 0."""
    encoded = genotypes.fill_null("./.").dictionary_encode()
    table = np.zeros((len(encoded.dictionary), 3), np.int16)
    for row, text in enumerate(encoded.dictionary.to_pylist()):
        if match := GENOTYPE.fullmatch(text):
            called = [UNCALLED if part == "." else int(part) for part in match.groups() if part]
            table[row] = called[0], called[-1], len(called)
    return table[encoded.indices.to_numpy()]


def _missing(
    cells: _Cells, first: np.ndarray, last: np.ndarray, unnamed: np.ndarray
) -> tuple[np.ndarray, Counter[tuple[str, str]]]:
    """Mask the cells without a call that can be used, and count those that seemed to have one."""
    zeros = [_mask(pc.equal(cells.field(key), "0")) for key in EVIDENCE_FIELDS]
    passed = pc.is_in(cells.field("FT").fill_null("."), pa.array(vcf_records.PASSING_FT))
    reasons = {
        vcf_records.HALF_CALLED: (first == UNCALLED) | (last == UNCALLED),
        vcf_records.FAILED_FT: ~_mask(passed),
        vcf_records.NO_EVIDENCE: np.any(zeros, axis=0),
        "taken as missing: the allele has no name": unnamed,
    }
    missing = (first == UNCALLED) & (last == UNCALLED)
    counts: Counter[tuple[str, str]] = Counter()
    for reason, mask in reasons.items():
        counts["calls", reason] = int((mask & ~missing).sum())
        missing |= mask
    return missing, counts


def _rows(
    columns: _Lists, alts: _Lists, is_named: np.ndarray, places: pd.DataFrame
) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each named ALT allele, or else one for the line; and the line of each row.

    `number` is that of the allele in GT.
    """
    line = np.arange(len(places)).repeat(alts.lengths)
    kept = is_named.copy()
    kept[alts.starts] |= np.add.reduceat(is_named, alts.starts) == 0
    item = np.flatnonzero(kept)
    line = line[item]
    filters = columns.at(FILTER).dictionary_encode()
    verdicts = [set(text.split(";")) - {"."} for text in filters.dictionary.to_pylist()]
    verdict = filters.indices.to_numpy()[line]
    rows = (places.take(line).reset_index(drop=True)).assign(
        id=columns.at(ID).take(line).to_pandas(),
        ref=pc.ascii_upper(columns.at(REF).take(line)).to_pandas(),
        alt=pc.if_else(
            is_named[item], pc.ascii_upper(alts.items.take(item)), NO_ALLELE
        ).to_pandas(),
        failed=np.array([not PASSING.issuperset(names) for names in verdicts])[verdict],
        candidate=np.array(["RefCall" in names for names in verdicts])[verdict],
        number=(item - alts.starts[line] + 1).astype(np.int16),
        starts_line=np.diff(line, prepend=-1) > 0,
    )
    return rows, line


def read_dosages(name: str, header: str, lines: pa.Array, parsed: Parsed) -> None:
    """Replace the calls of `parsed` by what `decode_record` makes of the same `lines`."""
    copies = []
    parsed.counts.clear()
    with TemporaryDirectory() as scratch:
        excerpt = Path(scratch, Path(name).with_suffix(".vcf").name)
        records = without_leading_phases("\n".join(lines.to_pylist()))
        excerpt.write_text(f"{header}{records}\n", encoding="utf-8")
        for record, decoded in decoded_records(excerpt, name):
            named = [number for number, alt in enumerate(record.ALT) if alt not in OTHER_ALLELES]
            copies += [decoded.copies[number] for number in named or [0]]
            parsed.counts.update(decoded.neglected)
    parsed.copies = np.array(copies)


def _mask(values: pa.Array) -> np.ndarray:
    return values.fill_null(False).to_numpy(zero_copy_only=False)
