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

    def __len__(self) -> int:
        return len(self.short)

    @staticmethod
    def columns(header: Header) -> tuple[str | None, str | None]:
        """A table's FID and IID columns; it must have at least one."""
        fid = header.find(*FID_NAMES)
        iid = header.find(*IID_NAMES)
        if not (fid or iid):
            raise InputError(
                f"{header.name}: no column is named IID (the first line has "
                f"{listing(header.columns, 6)}). A table needs a header line, and each person's ID "
                "in a column IID. Head a .fam with `FID IID PAT MAT SEX` and its traits' names."
            )
        return fid, iid

    @classmethod
    def of(cls, table: Table) -> "Ids":
        """Return the IDs of a table's rows. A row without one is refused."""
        fid, iid = cls.columns(table.header)
        key = iid or str(fid)
        table.refuse(key, (table.raw(key) == "").to_numpy(), "is no ID. Fill it or drop the row.")
        return cls(table.name, table.raw(fid) if fid else None, table.raw(iid) if iid else None)

    @property
    def short(self) -> pd.Series:
        """The IID, or else the only ID there is."""
        return self.fid if self.iid is None else self.iid

    @property
    def full(self) -> pd.Series:
        """The FID and IID with a space between them, or else the only ID there is."""
        return self.short if self.fid is None or self.iid is None else self.fid + " " + self.iid

    @property
    def withdrawn(self) -> np.ndarray:
        """Mask the negative IDs, by which UK Biobank marks those who withdrew their consent."""
        return self.short.str.fullmatch(r"-\d+").to_numpy(bool)

    def take(self, rows: np.ndarray) -> "Ids":
        """The rows given by a mask or by their indices."""
        fid, iid = (
            None if ids is None else ids.iloc[rows].reset_index(drop=True)
            for ids in (self.fid, self.iid)
        )
        return Ids(self.name, fid, iid)

    def refuse_repeats(self, remedy: str = "Keep one row for each person.") -> None:
        """Stop if anybody has two rows. The message ends with `remedy`."""
        if self.short.is_unique:
            return
        repeated = self.full.duplicated()
        if repeated.any():
            raise InputError(
                f'{self.name}: the ID "{self.full[repeated].iloc[0]}" is on more than one row '
                f"({repeated.sum():,} repeats in all). {remedy}"
            )


def index_in(values: pd.Series, known: pd.Series) -> np.ndarray:
    """Where each of `values` first stands in `known`; -1 if nowhere."""
    places = pc.index_in(pa.array(values), pa.array(known))
    return np.asarray(places.fill_null(-1), np.int64)


def locate(rows: Ids, people: Ids, notes: Notes | None = None, required: bool = True) -> np.ndarray:
    """For each of `rows`, its index among `people`, who are distinct; -1 if it is none of them.

    With neither `notes` nor `required`, the files may be of two cohorts, and nothing is refused.
    """
    person = _join(rows, people)
    if required and person.max() < 0:
        raise InputError(
            f"{rows.name}: none of its {len(person):,} IDs is in {people.name} (it has "
            f'"{rows.full.iloc[0]}"; {people.name} has "{people.full.iloc[0]}"). '
            "Use the same IDs in both."
        )
    if (required or notes is not None) and person.min() < 0:
        _refuse_respelt(rows.take(person < 0), people, person)
    return person


def rows_of(people: Ids, rows: Ids, notes: Notes | None = None) -> np.ndarray:
    """For each of `people`, the one of `rows` that is theirs; -1 if there is none."""
    person = locate(rows, people, notes)
    matched = np.flatnonzero(person >= 0)
    rows.take(matched).refuse_repeats()
    row_of = np.full(len(people), -1)
    row_of[person[matched]] = matched
    return row_of


def _join(rows: Ids, people: Ids) -> np.ndarray:
    """Match on the IID where it tells people apart in both files, and else on FID and IID."""
    if any(ids is None for ids in (rows.fid, rows.iid, people.fid, people.iid)):
        return _join_on_one(rows, people)
    size = len(people)
    # IIDs are numbered as they first appear, so distinct people get their own indices.
    numbers = pd.factorize(pd.concat([people.short, rows.short]))[0]
    people_are_distinct = numbers[size - 1] == size - 1
    if people_are_distinct:
        row_numbers = numbers[size:]
        person = np.where(row_numbers < size, row_numbers, -1)
        sharing_an_iid = rows.take(np.bincount(row_numbers)[row_numbers] > 1)
        if sharing_an_iid.short.nunique() == sharing_an_iid.full.nunique():
            return _without_other_families(person, rows, people)
    return index_in(rows.full, people.full)


def _join_on_one(rows: Ids, people: Ids) -> np.ndarray:
    """One side has a single ID, so each side uses whichever of its IDs tells people apart."""
    by_family = rows.iid is None or people.iid is None
    keys = []
    for ids, other in ((rows, people), (people, rows)):
        choices = [ids.short]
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


def _without_other_families(person: np.ndarray, rows: Ids, people: Ids) -> np.ndarray:
    """Where two files use the same family IDs, another family means another person.

    `person` is each row's index among `people` by the IID alone, or -1.
    """
    matched = np.flatnonzero(person >= 0)
    row_ids = rows.take(matched)
    person_ids = people.take(person[matched])
    fids_differ = np.asarray(row_ids.fid != person_ids.fid)
    if not fids_differ.any():
        return person
    name_families = _names_a_family(row_ids) & _names_a_family(person_ids)
    other_family = name_families & fids_differ
    some_agree = other_family.sum() < name_families.sum()
    if some_agree or (index_in(row_ids.take(other_family).fid, people.fid) >= 0).all():
        person[matched[other_family]] = -1
    return person


def _names_a_family(ids: Ids) -> np.ndarray:
    """Mask the FIDs that are neither a placeholder nor a copy of the IID."""
    assert ids.fid is not None
    return (~ids.fid.isin(["0", "", "NA"]) & (ids.fid != ids.iid)).to_numpy()


def _refuse_respelt(unmatched_rows: Ids, people: Ids, person: np.ndarray) -> None:
    """Spreadsheets drop leading zeros and R writes 100000 as 1e+05, for some IDs only."""
    has_no_row = np.ones(len(people), bool)
    has_no_row[person[person >= 0]] = False
    written = unmatched_rows.short
    originals = people.take(has_no_row).short
    original_of = index_in(_loosely(written), _loosely(originals))
    alike = np.flatnonzero(original_of >= 0)
    respelt = alike[written.iloc[alike].to_numpy() != originals.iloc[original_of[alike]].to_numpy()]
    if len(respelt):
        first = respelt[0]
        raise InputError(
            f"{unmatched_rows.name}: {len(respelt):,} IDs look like respelt IDs of {people.name}, "
            f'such as "{written.iloc[first]}" for "{originals.iloc[original_of[first]]}". Restore '
            "their spelling or, if they are other people, delete their rows."
        )


def _loosely(ids: pd.Series) -> pd.Series:
    """The IDs without what such programs change: letter case, zeros and powers of ten."""
    ids = ids.str.lower().str.lstrip("0").str.removesuffix(".0")
    powers = ids.str.fullmatch(r"\d(\.\d+)?e\+\d\d")
    ids[powers] = [f"{float(text):.0f}" for text in ids[powers]]
    return ids
