"""Functional annotations of the variants, from BED files and the .annot files of LDSC."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.genotypes.chromosomes import normalise_chromosomes
from crosspgs.notes import Notes
from crosspgs.tables.header import Header, find_header, listing
from crosspgs.tables.ids import index_in
from crosspgs.tables.table import Table, read_table, stream_table
from crosspgs.tables.text import open_text

MOST_ANNOTATIONS = 250
LEAST_LISTED = 0.5  # the share of the cohort's variants that .annot files must have
LEVELS = 255
EXTREME = 0.1  # percent of a continuous annotation, at each end, that is drawn in
PLACES, BED_TITLES = ["CHR", "BP", "SNP", "CM"], ["chrom", "chromStart", "start"]


@dataclass(frozen=True)
class Annotations:
    names: list[str]
    levels: np.ndarray  # annotations x variants, a byte each
    units: np.ndarray  # of a level. One unit is from no to yes, or else two SDs

    def of(self, variants: np.ndarray) -> Self:
        return replace(self, levels=self.levels.take(variants, axis=1))


@dataclass(frozen=True)
class AnnotateSettings:
    annotations: list[Path]


def annotate(settings: AnnotateSettings, roster: Path, out: Path = Path()) -> None:
    """Write variants.annotations."""
    prepared, notes = Cohort(roster), Notes()
    variants, human = prepared.variants(["chrom", "pos", "id"]), prepared.layout.human
    kept: dict[str, tuple[np.ndarray, float]] = {}
    constant = []
    for name, values in _read(settings.annotations, variants, human, notes):
        if name in kept:
            raise InputError(f'--annotations has "{name}" twice. Give each a name of its own.')
        if np.fmin.reduce(values) < np.fmax.reduce(values):
            kept[name] = _in_levels(values)
        else:
            constant.append(name)
    if not kept:
        raise InputError(
            f"--annotations: {listing(constant)} is the same for every variant. Check its "
            "chromosomes and its genome build, and give a BED file for each kind of region."
        )
    notes.count("cohort", "annotations", "in use", len(kept))
    if others := [name for name in constant if name.lower() != "base"]:  # LDSC's column of ones
        notes.warn(f"--annotations: left out, as the same for every variant: {listing(others)}.")
    levels, units = map(np.array, zip(*kept.values(), strict=True))
    store.save(out / "variants.annotations", Annotations(list(kept), levels, units))
    notes.save(out / "annotate.notes.json")


def _read(
    paths: list[Path], variants: pd.DataFrame, human: bool, notes: Notes
) -> Iterator[tuple[str, np.ndarray]]:
    """Files with the same columns are the chromosomes of one table."""
    beds = [path for path in paths if ".annot" not in map(str.lower, path.suffixes)]
    tables: dict[tuple[str, ...], list[Header]] = {}
    for header in (find_header(path, PLACES) for path in paths if path not in beds):
        if not all(map(header.find, PLACES[:3])):
            raise InputError(
                f"{header.name}: it lacks the columns CHR, BP and SNP that name variants. Give "
                "the full .annot file and not the thin one, or else BED files."
            )
        places = set(map(header.find, PLACES))
        tables.setdefault(tuple(c for c in header.columns if c not in places), []).append(header)
    if (count := len(beds) + sum(map(len, tables))) > MOST_ANNOTATIONS:
        raise InputError(f"--annotations takes at most {MOST_ANNOTATIONS}, and has {count:,}.")
    for path in beds:
        name = path.name.removesuffix(".gz").rsplit(".", 1)[0]
        yield name, _covered(path, variants, human, notes)
    for names, headers in tables.items():
        yield from zip(names, _listed(headers, names, variants, human, notes), strict=True)


def _covered(path: Path, variants: pd.DataFrame, human: bool, notes: Notes) -> np.ndarray:
    """1 for a variant in one of a BED file's regions, whose starts are counted from 0."""
    header = find_header(path, BED_TITLES, optional=True)
    if header.skip and header.titles[2:] and header.titles[2].isdecimal():
        # A region with a name such as `start` is no header.
        header = Header(path, header.separator, tuple(map(str, range(1, len(header.titles) + 1))))
    with open_text(path) as stream:
        above = takewhile(lambda line: line.startswith(("track", "browser", "#")), stream)
        header = replace(header, skip=max(header.skip, sum(1 for _ in above)))
    if len(header.columns) < 3:
        raise InputError(f"{path.name}: a BED file has a chromosome, a start and an end in a row.")
    chrom, first, last = header.columns[:3]
    table = read_table(header, [chrom, first, last])
    starts, ends = _positions(table, first), _positions(table, last)
    table.refuse(last, ~(starts <= ends), "is not an end. BED has chromosome, start and end.")
    names, covered = normalise_chromosomes(table.text(chrom), human), np.zeros(len(variants))
    regions, position = names.groupby(names).indices, variants["pos"].to_numpy()
    chromosomes = variants["chrom"].replace("XY", "X")
    for name, own in variants.groupby(chromosomes).indices.items():
        opened, closed = (
            np.sort(edges[regions.get(name, [])]).searchsorted(position[own])
            for edges in (starts, ends)
        )
        covered[own] = opened > closed
    elsewhere = (~names.isin(chromosomes.unique())).sum()
    notes.count(path.name, "regions", "ignored: on a chromosome that the genotypes lack", elsewhere)
    notes.count(path.name, "variants", "in its regions", int(covered.sum()))
    return covered


def _positions(table: Table, column: str) -> np.ndarray:
    positions = table.numbers(column)
    table.refuse(column, positions % 1 > 0, "is not a whole number of bases.")
    return positions


def _listed(
    headers: list[Header], names: tuple[str, ...], variants: pd.DataFrame, human: bool, notes: Notes
) -> np.ndarray:
    """Annotations x variants, matched by ID or else by position; NaN for a variant not listed."""
    values = np.full((len(names), len(variants)), np.nan, np.float32)
    named, listed = np.zeros((2, len(variants)), bool)
    places = variants["chrom"] + ":" + variants["pos"].astype("str")
    for table in chain.from_iterable(map(stream_table, headers)):
        chrom = normalise_chromosomes(table.text("CHR"), human)
        position = pd.Series(np.nan_to_num(_positions(table, "BP"), nan=-1).astype(np.int64))
        by_place = index_in(places, chrom + ":" + position.astype("str"))
        by_id = index_in(variants["id"], table.raw("SNP"))
        rows = np.where(by_id >= 0, by_id, np.where(named, -1, by_place))
        used, found = table.take(rows[rows >= 0]), np.flatnonzero(rows >= 0)
        for own, name in zip(values, names, strict=True):
            own[found] = used.numbers(name)
        named, listed = named | (by_id >= 0), listed | (rows >= 0)
    if listed.mean() < LEAST_LISTED:
        raise InputError(
            f"{listing((own.name for own in headers), 3)}: only {listed.mean():.0%} of the "
            "cohort's variants are there, by ID or position. Give every chromosome's file, as a "
            "quoted glob, for the genome build of the genotypes."
        )
    notes.count(headers[0].name, "variants", "not listed: given the mean", (~listed).sum())
    return values


def _in_levels(values: np.ndarray) -> tuple[np.ndarray, float]:
    known = values[~np.isnan(values)]
    low, high = np.percentile(known, [EXTREME, 100 - EXTREME])
    if low == high:
        low, high = known.min(), known.max()
    scaled = np.clip((values - low) / (high - low), 0, 1)
    unit = 1 if np.isin(known, [low, high]).all() else 2 * np.nanstd(scaled)
    levels = np.rint(LEVELS * np.nan_to_num(scaled, nan=np.nanmean(scaled)))
    return levels.astype(np.uint8), 1 / LEVELS / unit
