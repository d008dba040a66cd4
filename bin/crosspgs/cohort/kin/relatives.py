"""The relatives who are known without a search: from the pedigree and from kinship tables."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.kin.families import pedigree_pairs
from crosspgs.cohort.kin.kinship_table import read_kinship
from crosspgs.cohort.kin.pairs import join_pairs
from crosspgs.cohort.people import Roster
from crosspgs.notes import Notes

NO_PARENT = ["0", "-9", "-1", "NA", ".", ""]


def known_relatives(
    tables: list[Path], roster: Roster, ignore: bool, notes: Notes
) -> tuple[pd.DataFrame, bool]:
    """Pairs of the cohort's rows with their `source`, and whether the tables are in doubt.

    A table with another project's IDs matches a few pairs by chance, as that of a far larger
    cohort does by right.
    """
    read = [read_kinship(table, roster.ids, notes) for table in tables]
    listed, unknown = sum(len(pairs) for pairs, _ in read), sum(count for _, count in read)
    if doubtful := unknown > listed:
        notes.warn(
            f"--relatives: {unknown / (unknown + listed):.0%} of its related pairs are not in "
            "the genotypes, so its IDs may be another project's. Unless there is a --fold_file, "
            "the genotypes are searched for relatives too."
        )
    doubtful |= _lacks_families([pairs for pairs, _ in read], roster)
    declared = join_pairs([]) if ignore else _declared(roster)
    pairs = pd.concat([*(pairs for pairs, _ in read), declared.assign(source="pedigree")])
    pairs = pairs[roster.kept[pairs["one"]] & roster.kept[pairs["other"]]]
    row = np.cumsum(roster.kept, dtype=np.int32) - 1
    return pairs.assign(one=row[pairs["one"]], other=row[pairs["other"]]), doubtful


def _lacks_families(tables: list[pd.DataFrame], roster: Roster) -> bool:
    """Whether people share FIDs but no listed pair does, as in KING's .kin0 without its .kin."""
    if not tables or roster.ids.fid is None:
        return False
    family, names = pd.factorize(roster.ids.fid)
    within = any((family[pairs["one"]] == family[pairs["other"]]).any() for pairs in tables)
    return 1 < len(names) < len(family) and not within


def _declared(roster: Roster) -> pd.DataFrame:
    parents = [names.mask(names.isin(NO_PARENT)) for names in (roster.father, roster.mother)]
    if all(names.isna().all() for names in parents):
        return join_pairs([])
    fid, iid = roster.ids.fid, roster.ids.own
    # A parent's name holds within the family, unless the FIDs are only copies of the IIDs.
    family = "" if fid is None or (fid == iid).all() else fid + " "
    numbers = pd.factorize(pd.concat([family + names for names in (iid, *parents)]))[0]
    return pedigree_pairs(*numbers.reshape(3, -1))
