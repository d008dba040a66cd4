"""Reads the related pairs of a KING, plink2 or UK Biobank kinship table."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.kin.pairs import POSSIBLE, RELATED, join_pairs, pair_table
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import EmptyTable, Header, find_header, listing
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.table import Table, stream_table

# Columns that measure relatedness, with what turns each into kinship.
MEASURES = {"Kinship": 1.0, "kin": 1.0, "PropIBD": 0.5, "PI_HAT": 0.5}
SIDES = (1, 2)


def read_kinship(path: Path, people: Ids, notes: Notes) -> tuple[pd.DataFrame, int]:
    """The related pairs of `people` with their `source`, and how many others the table lists."""
    header = find_header(path, [*MEASURES, *(n for side in SIDES for n in _id_names(side))])
    measure = next((name for name in MEASURES if header.find(name)), None)
    if measure is None or not all(header.find(*_id_names(side)) for side in SIDES):
        raise InputError(
            f"{header.name}: --relatives needs the columns ID1, ID2 and Kinship, as KING, plink2 "
            f"and UK Biobank write them. Its columns are {listing(header.columns)}."
        )
    strangers: list[Ids] = []
    doubted: list[pd.DataFrame] = []
    blank: list[int] = []
    # A run's relatives.tsv has had its own cut-off, and says which pairs are only possible.
    cutoff, source = (0, header.find("source")) if header.find("same_half") else (RELATED, None)

    def pairs() -> Iterator[pd.DataFrame]:
        with suppress(EmptyTable):  # a search that found nobody
            for table in stream_table(header):
                kinship = table.numbers(measure, lenient=True) * MEASURES[measure]
                _check_values(table, measure, kinship)
                blank.append(int(np.isnan(kinship).sum()))
                if (related := kinship > cutoff).any():
                    sides = [_ids(header, table.take(related), side) for side in SIDES]
                    one, other = np.split(locate(_both(sides), people, notes, required=False), 2)
                    known = (one >= 0) & (other >= 0)
                    strangers.extend([sides[0].take(~known)] if not known.all() else [])
                    own = pair_table(one[known], other[known], kinship[related][known])
                    if source:
                        possible = table.raw(source).isin([POSSIBLE]).to_numpy()[related][known]
                        doubted.append(own[possible[own.index]])
                        own = own[~possible[own.index]]
                    yield own

    found = join_pairs(pairs()).assign(source="table")
    found = pd.concat([found, join_pairs(doubted).assign(source=POSSIBLE)], ignore_index=True)
    if strangers and found.empty:
        raise InputError(
            f"{header.name}: none of its related pairs is in {people.name} (it has "
            f'"{strangers[0].full.iloc[0]}"; {people.name} has "{people.full.iloc[0]}"). Use the '
            "same IDs in both, or --relatives ignore if the cohort has no relatives."
        )
    unknown = sum(len(ids.own) for ids in strangers)
    notes.count(header.name, "pairs", "ignored: not in the genotypes", unknown)
    notes.count(header.name, "pairs", "ignored: no kinship", sum(blank))
    return found, unknown


def _check_values(table: Table, measure: str, kinship: np.ndarray) -> None:
    infinite = table.raw(measure).str.fullmatch(r"(?i)-(inf|nan)")  # nobody is heterozygous
    unread = np.isnan(kinship) & (table.text(measure).notna() & ~infinite).to_numpy()
    table.refuse(measure, unread | (kinship > 1), "is not a kinship, which is 0.25 for siblings.")


def _id_names(side: int) -> list[str]:
    hail = f"{'ij'[side - 1]}.s"  # as in All of Us
    return [f"IID{side}", f"ID{side}", f"eid{side}", hail]


def _ids(header: Header, table: Table, side: int) -> Ids:
    family = header.find(f"FID{side}", f"FID_{side}", "FID")  # KING's .kin has one FID for both
    own = table.raw(header.require(*_id_names(side)))
    return Ids(header.name, table.raw(family) if family else None, own)


def _both(sides: list[Ids]) -> Ids:
    def stacked(columns: list[pd.Series | None]) -> pd.Series | None:
        absent = any(column is None for column in columns)
        return None if absent else pd.concat(columns, ignore_index=True)

    return Ids(sides[0].name, stacked([s.fid for s in sides]), stacked([s.iid for s in sides]))
