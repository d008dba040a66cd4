"""Joins tables of people by their IDs, which are text throughout."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import FID_NAMES, IID_NAMES, Header, listing
from crosspgs.tables.table import Table


@dataclass(frozen=True)
class Ids:
    """The IDs of a file's rows. One of `fid` and `iid` may be absent."""

    name: str  # of the file
    fid: pd.Series | None
    iid: pd.Series | None

    @staticmethod
    def columns(header: Header) -> tuple[str | None, str | None]:
        """A table's FID and IID columns; it must have at least one."""
        fid, iid = header.find(*FID_NAMES), header.find(*IID_NAMES)
        if not (fid or iid):
            raise InputError(
                f"{header.name}: no column is named IID (the first line has "
                f"{listing(header.columns, 6)}). A table needs a header line, and each person's ID "
                "in a column IID. Head a .fam with `FID IID PAT MAT SEX` and its traits' names."
            )
        return fid, iid

    @classmethod
    def of(cls, table: Table) -> "Ids":
        fid, iid = cls.columns(table.header)
        key = iid or str(fid)
        table.refuse(key, (table.raw(key) == "").to_numpy(), "is no ID. Fill it or drop the row.")
        return cls(table.name, table.raw(fid) if fid else None, table.raw(iid) if iid else None)

    @property
    def own(self) -> pd.Series:
        """The IID, or else the only ID there is."""
        return self.fid if self.iid is None else self.iid

    @property
    def full(self) -> pd.Series:
        return self.own if self.fid is None or self.iid is None else self.fid + " " + self.iid

    @property
    def withdrawn(self) -> np.ndarray:
        """UK Biobank marks those who withdrew their consent with a negative ID."""
        return self.own.str.fullmatch(r"-\d+").to_numpy(bool)

    def take(self, rows: np.ndarray) -> "Ids":
        """The rows given by a mask or by their indices."""
        fid, iid = (
            None if ids is None else ids.iloc[rows].reset_index(drop=True)
            for ids in (self.fid, self.iid)
        )
        return Ids(self.name, fid, iid)

    def refuse_repeats(self, remedy: str = "Keep one row for each person.") -> None:
        if not self.own.is_unique and (repeated := self.full.duplicated()).any():
            raise InputError(
                f'{self.name}: the ID "{self.full[repeated].iloc[0]}" is on more than one row '
                f"({repeated.sum():,} repeats in all). {remedy}"
            )


def index_in(values: pd.Series, known: pd.Series) -> np.ndarray:
    """Where each of `values` first stands in `known`; -1 if nowhere."""
    found = pc.index_in(pa.array(values), pa.array(known))
    return np.asarray(found.fill_null(-1), np.int64)


def locate(rows: Ids, people: Ids, notes: Notes | None = None, required: bool = True) -> np.ndarray:
    """For each of `rows`, its index among `people`, who are distinct; -1 if it is none of them.

    With neither `notes` nor `required`, the files may be of two cohorts, and nothing is refused.
    """
    found = _join(rows, people)
    if required and found.max() < 0:
        raise InputError(
            f"{rows.name}: none of its {len(found):,} IDs is in {people.name} (it has "
            f'"{rows.full.iloc[0]}"; {people.name} has "{people.full.iloc[0]}"). '
            "Use the same IDs in both."
        )
    if (required or notes is not None) and found.min() < 0:
        _refuse_respelt(rows.take(found < 0), people, found)
    return found


def rows_of(people: Ids, rows: Ids, notes: Notes | None = None) -> np.ndarray:
    """For each of `people`, the one of `rows` that is theirs; -1 if there is none."""
    found = locate(rows, people, notes)
    matched = np.flatnonzero(found >= 0)
    rows.take(matched).refuse_repeats()
    row_of = np.full(len(people.own), -1)
    row_of[found[matched]] = matched
    return row_of


def _join(rows: Ids, people: Ids) -> np.ndarray:
    if any(ids is None for ids in (rows.fid, rows.iid, people.fid, people.iid)):
        return _join_on_one(rows, people)
    size = len(people.own)
    codes = pd.factorize(pd.concat([people.own, rows.own]))[0]  # numbered as they first appear
    if codes[size - 1] == size - 1:  # the IIDs of `people` are distinct
        found = np.where(codes[size:] < size, codes[size:], -1)
        shared = rows.take(np.bincount(codes[size:])[codes[size:]] > 1)
        if shared.own.nunique() == shared.full.nunique():
            return _without_other_families(found, rows, people)
    return index_in(rows.full, people.full)


def _join_on_one(rows: Ids, people: Ids) -> np.ndarray:
    """One side has a single ID, so each side uses whichever of its IDs tells people apart."""
    by_family = rows.iid is None or people.iid is None
    keys = []
    for ids, other in ((rows, people), (people, rows)):
        choices = [ids.own]
        if ids.fid is not None and ids.iid is not None:
            distinct = ids.full.nunique()
            both = (ids.fid, ids.iid) if by_family else (ids.iid, ids.fid)
            choices = [key for key in both if key.nunique() == distinct]
        if not choices:
            raise InputError(
                f"{other.name}: it has one ID column, but only FID and IID together tell the "
                f"people of {ids.name} apart. Give it both columns."
            )
        keys.append(choices[0])
    return index_in(*keys)


def _without_other_families(found: np.ndarray, rows: Ids, people: Ids) -> np.ndarray:
    """Where two files use the same family IDs, another family means another person."""
    matched = np.flatnonzero(found >= 0)
    ours, theirs = rows.take(matched), people.take(found[matched])
    differ = np.asarray(ours.fid != theirs.fid)
    if not differ.any():
        return found
    real = np.ones(len(matched), bool)
    for ids in (ours, theirs):
        assert ids.fid is not None
        real &= (~ids.fid.isin(["0", "", "NA"]) & (ids.fid != ids.iid)).to_numpy()
    other = real & differ
    if other.sum() < real.sum() or (index_in(ours.take(other).fid, people.fid) >= 0).all():
        found[matched[other]] = -1
    return found


def _refuse_respelt(strangers: Ids, people: Ids, found: np.ndarray) -> None:
    """Spreadsheets drop leading zeros and R writes 100000 as 1e+05, for some IDs only."""
    unmatched = np.ones(len(people.own), bool)
    unmatched[found[found >= 0]] = False
    theirs = people.take(unmatched).own
    twins = index_in(_loosely(strangers.own), _loosely(theirs))
    rows = np.flatnonzero(twins >= 0)
    rows = rows[strangers.own.iloc[rows].to_numpy() != theirs.iloc[twins[rows]].to_numpy()]
    if len(rows):
        raise InputError(
            f"{strangers.name}: {len(rows):,} IDs look like respelt IDs of {people.name}, such as "
            f'"{strangers.own.iloc[rows[0]]}" for "{theirs.iloc[twins[rows[0]]]}". Restore their '
            "spelling or, if they are other people, delete their rows."
        )


def _loosely(ids: pd.Series) -> pd.Series:
    ids = ids.str.lower().str.lstrip("0").str.removesuffix(".0")
    powers = ids.str.fullmatch(r"\d(\.\d+)?e\+\d\d")
    ids[powers] = [f"{float(text):.0f}" for text in ids[powers]]
    return ids
