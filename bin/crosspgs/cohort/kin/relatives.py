"""The relatives who are known without a search: from the pedigree and from kinship tables.

A table may be KING's, plink2's, Hail's or UK Biobank's, or an earlier run's relatives.tsv.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cells import show_share
from crosspgs.cohort.kin.families import pedigree_pairs
from crosspgs.cohort.kin.pairs import (
    POSSIBLE,
    RELATED,
    is_first_degree,
    join_pairs,
    pair_table,
    siblings_by_calls,
)
from crosspgs.cohort.people import Roster
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import EmptyTable, find_header, listing
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.table import Table, stream_table

NO_PARENT = ["0", "-9", "-1", "NA", ".", ""]
# Columns that measure relatedness, with the factor that turns each into kinship.
KINSHIP_COLUMNS = {"Kinship": 1.0, "kin": 1.0, "PropIBD": 0.5, "PI_HAT": 0.5}
# The names of the ID of a pair's first and second person. The last are Hail's, as in All of Us.
PAIR_IDS = {1: ["IID1", "ID1", "eid1", "i.s"], 2: ["IID2", "ID2", "eid2", "j.s"]}
# The share of the genome in which a pair has no allele from a common ancestor, as PLINK 1.9, Hail
# and GENESIS call it. It is 0.25 in full siblings, and 0 in a parent and child.
NONE_SHARED_COLUMNS = ["Z0", "ibd0", "ibd.Z0", "k0"]
LEAST_NONE_SHARED = 0.1


def known_relatives(
    tables: list[Path], roster: Roster, ignore_pedigree: bool, notes: Notes
) -> tuple[pd.DataFrame, bool]:
    """Return the cohort's pairs, each with its `source`, and whether the tables are in doubt.

    They are in doubt if most of their pairs are not in the genotypes. That is right for the table
    of a far larger cohort, but one with another project's IDs also matches a few pairs by chance.
    """
    listed_pairs = []
    outside = 0
    for path in tables:
        table = _KinshipTable(path, roster.ids, notes)
        listed_pairs.append(table.read())
        outside += table.outside
    inside = sum(map(len, listed_pairs))
    if outside > inside:
        notes.warn(
            f"--relatives: {show_share(outside, outside + inside)} of its related pairs are not in "
            "the genotypes, so its IDs may be another project's. Unless there is a --fold_file, "
            "the genotypes are searched for relatives too."
        )
    doubtful = outside > inside or _lacks_families(listed_pairs, roster)

    pedigree = join_pairs([]) if ignore_pedigree else _pairs_in_pedigree(roster)
    pairs = pd.concat([*listed_pairs, pedigree.assign(source="pedigree")])
    pairs = pairs[roster.kept[pairs["one"]] & roster.kept[pairs["other"]]]
    row = np.cumsum(roster.kept, dtype=np.int32) - 1
    return pairs.assign(one=row[pairs["one"]], other=row[pairs["other"]]), doubtful


class _KinshipTable:
    """Reads one table a block at a time, since it may list every pair, related or not."""

    def __init__(self, path: Path, people: Ids, notes: Notes) -> None:
        header = find_header(path, [*KINSHIP_COLUMNS, *PAIR_IDS[1], *PAIR_IDS[2]])
        column = next((name for name in KINSHIP_COLUMNS if header.find(name)), None)
        if column is None or not all(header.find(*names) for names in PAIR_IDS.values()):
            raise InputError(
                f"{header.name}: --relatives needs the columns ID1, ID2 and Kinship, as KING, "
                f"plink2 and UK Biobank write them. Its columns are {listing(header.columns)}."
            )
        self.header = header
        self.column = column
        self.people = people
        self.notes = notes
        # A run's relatives.tsv has had its own cut-off, and says which pairs are only possible.
        from_a_run = header.find("same_half") is not None
        self.cutoff = 0 if from_a_run else RELATED
        self.source_column = header.find("source") if from_a_run else None

        self.possible_pairs: list[pd.DataFrame] = []
        self.without_kinship = 0
        self.outside = 0  # related pairs that are not in the genotypes
        self.first_outside = ""  # an ID from the first of those

    def read(self) -> pd.DataFrame:
        """Return the related pairs of the people, with their `source`."""
        name = self.header.name
        certain = join_pairs(self._certain_pairs()).assign(source="table")
        possible = join_pairs(self.possible_pairs).assign(source=POSSIBLE)
        pairs = pd.concat([certain, possible], ignore_index=True)
        if self.outside and pairs.empty:
            raise InputError(
                f"{name}: none of its related pairs is in {self.people.name} (it has "
                f'"{self.first_outside}"; {self.people.name} has "{self.people.full.iloc[0]}"). '
                "Use the same IDs in both, or --relatives ignore if the cohort has no relatives."
            )
        self.notes.count(name, "pairs", "ignored: not in the genotypes", self.outside)
        self.notes.count(name, "pairs", "ignored: no kinship", self.without_kinship)
        return pairs

    def _certain_pairs(self) -> Iterator[pd.DataFrame]:
        """Yield each block's related pairs, and set aside those that are only possible."""
        with suppress(EmptyTable):  # from a search that found no relatives
            for block in stream_table(self.header):
                kinship = self._kinship(block)
                related = kinship > self.cutoff
                if related.any():
                    yield self._locate_pairs(block.take(related), kinship[related])

    def _kinship(self, block: Table) -> np.ndarray:
        kinship = block.numbers(self.column, lenient=True) * KINSHIP_COLUMNS[self.column]
        # KING's estimate is undefined for a person with no heterozygous call.
        undefined = block.raw(self.column).str.fullmatch(r"(?i)-(inf|nan)")
        unreadable = np.isnan(kinship) & (block.text(self.column).notna() & ~undefined).to_numpy()
        problem = "is not a kinship, which is 0.25 for siblings."
        block.refuse(self.column, unreadable | (kinship > 1), problem)
        self.without_kinship += int(np.isnan(kinship).sum())
        return kinship

    def _locate_pairs(self, rows: Table, kinship: np.ndarray) -> pd.DataFrame:
        first_ids = _ids_of_side(rows, 1)
        both_sides = _stacked(first_ids, _ids_of_side(rows, 2))
        one, other = np.split(locate(both_sides, self.people, self.notes, required=False), 2)
        inside = (one >= 0) & (other >= 0)
        if not self.outside and not inside.all():
            self.first_outside = first_ids.take(~inside).full.iloc[0]
        self.outside += int((~inside).sum())

        siblings = _stated_siblings(rows, kinship)
        pairs = pair_table(one[inside], other[inside], kinship[inside], siblings[inside])
        if not self.source_column:
            return pairs
        is_possible = rows.raw(self.source_column).isin([POSSIBLE]).to_numpy()[inside][pairs.index]
        self.possible_pairs.append(pairs[is_possible])
        return pairs[~is_possible]


def _stated_siblings(rows: Table, kinship: np.ndarray) -> np.ndarray:
    """Each pair's `siblings`, from the most telling of the columns that the table has."""
    if stated := rows.find("full_siblings", "InfType"):  # a run's relatives.tsv, or KING's verdict
        words = rows.text(stated).str.lower()
        return np.where(words.isna(), np.nan, words.isin(["yes", "fs"]))
    if rows.find("IBS0") and rows.find("HetHet"):  # in KING's .kin, Z0 only repeats the pedigree
        opposite, both = (rows.numbers(name, lenient=True) for name in ("IBS0", "HetHet"))
        siblings = siblings_by_calls(opposite, both)
    elif none_shared := rows.find(*NONE_SHARED_COLUMNS):
        siblings = np.heaviside(rows.numbers(none_shared, lenient=True) - LEAST_NONE_SHARED, 0)
    else:
        siblings = np.full(len(kinship), np.nan)
    return np.where(is_first_degree(kinship), siblings, 0)


def _ids_of_side(table: Table, side: int) -> Ids:
    family = table.find(f"FID{side}", f"FID_{side}", "FID")  # KING's .kin has one FID for both
    iid = table.raw(table.require(*PAIR_IDS[side]))
    return Ids(table.name, table.raw(family) if family else None, iid)


def _stacked(first: Ids, second: Ids) -> Ids:
    iid = pd.concat([first.iid, second.iid], ignore_index=True)
    if first.fid is None or second.fid is None:
        return Ids(first.name, None, iid)
    return Ids(first.name, pd.concat([first.fid, second.fid], ignore_index=True), iid)


def _lacks_families(tables: list[pd.DataFrame], roster: Roster) -> bool:
    """Whether people share FIDs but no listed pair does, as in KING's .kin0 without its .kin."""
    if not tables or roster.ids.fid is None:
        return False
    family, names = pd.factorize(roster.ids.fid)
    within = any((family[pairs["one"]] == family[pairs["other"]]).any() for pairs in tables)
    return 1 < len(names) < len(family) and not within


def _pairs_in_pedigree(roster: Roster) -> pd.DataFrame:
    parents = [names.mask(names.isin(NO_PARENT)) for names in (roster.father, roster.mother)]
    if all(names.isna().all() for names in parents):
        return join_pairs([])
    fid = roster.ids.fid
    iid = roster.ids.short
    # A parent's name holds within the family, unless the FIDs are only copies of the IIDs.
    family = "" if fid is None or (fid == iid).all() else fid + " "
    numbers = pd.factorize(pd.concat([family + names for names in (iid, *parents)]))[0]
    person, father, mother = numbers.reshape(3, -1)
    return pedigree_pairs(person, father, mother)
