"""Reads --annotations: BED files of regions, and tables of variants such as LDSC's .annot."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.chromosomes import normalise_chromosomes
from crosspgs.notes import Notes
from crosspgs.tables.header import Header, column_key, find_header, listing
from crosspgs.tables.ids import index_in
from crosspgs.tables.names import CHROMOSOME_IN_NAME
from crosspgs.tables.table import Table, read_table, stream_table
from crosspgs.tables.text import open_text

MOST_ANNOTATIONS = 250
LEAST_LISTED = 0.5  # the share of the cohort's variants that a table must have
OF_THE_VARIANT = ["CHR", "BP", "SNP", "CM", "A1", "A2"]  # columns that are no annotations
BED_TITLES = ["chrom", "chromStart", "start"]
LAST_NUMBER = re.compile(r"[._-]?(\d+|(?<=[._-])X)(?=\D*$)")


@dataclass(frozen=True)
class Annotation:
    source: str  # the name of its file or files, which tells it from others of the same name
    name: str
    values: np.ndarray  # for each of the cohort's variants; NaN where it is not given


@dataclass(frozen=True)
class Part:
    """What one table says of the cohort's variants."""

    file: str
    variants: np.ndarray  # the cohort's that it lists
    by_id: np.ndarray  # for each of them, whether its ID matched, and not only its position
    values: np.ndarray  # annotations x those variants


def read_annotations(
    paths: Sequence[Path], variants: pd.DataFrame, human: bool, notes: Notes
) -> Iterator[Annotation]:
    """Yield every annotation in the files, over the cohort's `variants` (`chrom pos id`)."""
    beds = []
    tables: dict[tuple[str, ...], list[Header]] = {}
    for path in paths:
        if header := _table_header(path):
            of_the_variant = set(map(header.find, OF_THE_VARIANT))
            columns = tuple(column for column in header.columns if column not in of_the_variant)
            if not columns:
                raise InputError(f"{path.name}: it has no column of annotations. Leave it out.")
            tables.setdefault(columns, []).append(header)
        else:
            beds.append(path)
    count = len(beds) + sum(map(len, tables))
    _require_few(count)

    for path in beds:
        yield Annotation("", _stem(path.name), _in_regions(path, variants, human, notes))
    variants = variants.assign(place=variants["chrom"] + ":" + variants["pos"].astype("str"))
    for columns, headers in tables.items():
        parts = [_read_part(header, columns, variants, human, notes) for header in headers]
        sets = _sets(parts)
        count += (len(sets) - 1) * len(columns)
        _require_few(count)
        for source, members in sets.items():
            values = _joined(members, len(variants), len(sets) > 1, notes)
            for name, row in zip(columns, values, strict=True):
                yield Annotation(source, name, row)


def _require_few(count: int) -> None:
    if count > MOST_ANNOTATIONS:
        raise InputError(f"--annotations takes at most {MOST_ANNOTATIONS}, and has {count:,}.")


def _table_header(path: Path) -> Header | None:
    """The header of a table of variants, or None for a BED file."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if ".bed" in suffixes[-2:] and suffixes[-1] != ".annot":
        return None
    is_annot = ".annot" in suffixes
    header = find_header(path, ["CHR", "BP", "SNP", "CM"], optional=not is_annot)
    titles = [column_key(title) for title in header.titles]
    # SBayesRC's starts with SNP. Further along, that may be the name of a BED file's first region.
    if titles[0] == "snp" or {"chr", "bp", "snp"} <= set(titles):
        return header
    if is_annot:
        raise InputError(
            f"{header.name}: it lacks the columns CHR, BP and SNP that name variants. Give "
            "the full .annot file and not the thin one, or else BED files."
        )
    return None


def _stem(file: str) -> str:
    return file.removesuffix(".gz").rsplit(".", 1)[0]


def _stem_without_chromosome(file: str) -> str:
    stem = _stem(file)
    chromosome = CHROMOSOME_IN_NAME if CHROMOSOME_IN_NAME.search(stem) else LAST_NUMBER
    return chromosome.sub("", stem) or stem


def _sets(parts: list[Part]) -> dict[str, list[Part]]:
    """Sort tables of the same columns into sets, in none of which two files list one variant.

    They are one set of chromosomes, or else a set for each name, or else a set each.
    """
    namings: list[Callable[[str], str]] = [
        lambda _: _stem_without_chromosome(parts[0].file),
        _stem_without_chromosome,
        _stem,
    ]
    for naming in namings:
        sets: dict[str, list[Part]] = {}
        for part in parts:
            sets.setdefault(naming(part.file), []).append(part)
        if not any(map(_overlap, sets.values())):
            return sets
    name, _ = Counter(_stem(part.file) for part in parts).most_common(1)[0]
    raise InputError(
        f'--annotations has several files called "{name}" with the same columns and variants. '
        "Give each set of annotations a name of its own, as in brain.1.annot.gz."
    )


def _overlap(parts: list[Part]) -> bool:
    """A match by ID overrules another file's match by position, so those two are no rivals."""
    listed = np.concatenate([2 * part.variants + part.by_id for part in parts])
    return len(np.unique(listed)) < len(listed)


def _joined(parts: list[Part], variants: int, one_of_several: bool, notes: Notes) -> np.ndarray:
    """Annotations x the cohort's variants, NaN for a variant that no part lists."""
    values = np.full((len(parts[0].values), variants), np.nan, np.float32)
    listed = np.zeros(variants, bool)
    for by_id in (False, True):
        for part in parts:
            chosen = part.by_id == by_id
            values[:, part.variants[chosen]] = part.values[:, chosen]
            listed[part.variants] = True
    if listed.mean() < LEAST_LISTED:
        reason = " Other files list the same variants, so those are another set." * one_of_several
        raise InputError(
            f"{listing((part.file for part in parts), 3)}: only {listed.mean():.0%} of the "
            f"cohort's variants are there, by ID or position.{reason} Give every chromosome's "
            "file, as a quoted glob, for the genome build of the genotypes."
        )
    notes.count(parts[0].file, "variants", "not listed: given the mean", (~listed).sum())
    return values


def _read_part(
    header: Header, columns: tuple[str, ...], variants: pd.DataFrame, human: bool, notes: Notes
) -> Part:
    """Match rows by ID or else by position. A variant on several rows takes the first."""
    taken = np.zeros(len(variants), bool)
    named = np.zeros(len(variants), bool)
    values = np.empty((len(variants), len(columns)), np.float32)
    rows_in_file = 0
    for table in stream_table(header):
        row = index_in(variants["id"], table.raw("SNP"))
        by_id = (row >= 0) & ~named
        if header.find("CHR") and header.find("BP"):
            by_position = index_in(variants["place"], _places(table, human))
            row = np.where(row >= 0, row, by_position)
        new = np.flatnonzero(by_id | ((row >= 0) & ~taken))
        used = table.take(row[new])
        values[new] = np.column_stack([used.numbers(column) for column in columns])
        taken[new] = True
        named |= by_id
        rows_in_file += len(table)

    unused = max(0, rows_in_file - int(taken.sum()))
    notes.count(header.name, "rows", "ignored: no variant of the cohort's, or a repeat", unused)
    listed = values[taken].T
    notes.count(header.name, "cells", "missing: given the mean", np.isnan(listed).sum())
    return Part(header.name, np.flatnonzero(taken), named[taken], listed)


def _places(table: Table, human: bool) -> pd.Series:
    chrom = normalise_chromosomes(table.text("CHR"), human)
    position = pd.Series(np.nan_to_num(_positions(table, "BP"), nan=-1).astype(np.int64))
    return chrom + ":" + position.astype("str")


def _in_regions(path: Path, variants: pd.DataFrame, human: bool, notes: Notes) -> np.ndarray:
    """1 for a variant in one of a BED file's regions, whose starts are counted from 0."""
    header = _bed_header(path)
    chrom, first, last, *further = header.columns
    table = read_table(header, [chrom, first, last])
    starts = _positions(table, first)
    ends = _positions(table, last)
    table.refuse(last, ~(starts <= ends), "is not an end. BED has chromosome, start and end.")

    names = normalise_chromosomes(table.text(chrom), human)
    regions = names.groupby(names).indices
    position = variants["pos"].to_numpy()
    chromosomes = variants["chrom"].replace("XY", "X")
    covered = np.zeros(len(variants))
    for name, rows in variants.groupby(chromosomes).indices.items():
        opened = np.sort(starts[regions.get(name, [])]).searchsorted(position[rows])
        closed = np.sort(ends[regions.get(name, [])]).searchsorted(position[rows])
        covered[rows] = opened > closed
    elsewhere = (~names.isin(chromosomes.unique())).sum()
    notes.count(path.name, "regions", "ignored: on a chromosome that the genotypes lack", elsewhere)
    notes.count(path.name, "columns", "not read: a region only marks its variants", len(further))
    notes.count(path.name, "variants", "in its regions", int(covered.sum()))
    return covered


def _bed_header(path: Path) -> Header:
    header = find_header(path, BED_TITLES, optional=True)
    if header.skip and header.titles[2:] and header.titles[2].isdecimal():
        # A region with a name such as `start` is no header.
        header = Header(path, header.separator, tuple(map(str, range(1, len(header.titles) + 1))))
    with open_text(path) as stream:
        above = takewhile(lambda line: line.startswith(("track", "browser", "#")), stream)
        header = replace(header, skip=max(header.skip, sum(1 for _ in above)))
    if len(header.columns) < 3:
        raise InputError(f"{path.name}: a BED file has a chromosome, a start and an end in a row.")
    return header


def _positions(table: Table, column: str) -> np.ndarray:
    positions = table.numbers(column)
    table.refuse(column, positions % 1 > 0, "is not a whole number of bases.")
    return positions
