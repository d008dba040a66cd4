"""The relatives who are known without a search: from the pedigree and from kinship tables."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.io.kinship import read_kinship
from crosspgs.notes import Notes
from crosspgs.population.families import pedigree_pairs
from crosspgs.population.pairs import join_pairs
from crosspgs.preparation.people import Roster

NO_PARENT = ["0", "-9", "-1", "NA", ".", ""]


def known_relatives(tables: list[Path], roster: Roster, ignore: bool, notes: Notes) -> pd.DataFrame:
    """Pairs of the cohort's rows, with their `source`; a table's come before the pedigree's."""
    listed = join_pairs(read_kinship(table, roster.ids, notes) for table in tables)
    declared = join_pairs([]) if ignore else _declared(roster)
    pairs = pd.concat([listed.assign(source="table"), declared.assign(source="pedigree")])
    pairs = pairs[roster.kept[pairs["one"]] & roster.kept[pairs["other"]]]
    row = np.cumsum(roster.kept, dtype=np.int32) - 1
    return pairs.assign(one=row[pairs["one"]], other=row[pairs["other"]])


def _declared(roster: Roster) -> pd.DataFrame:
    parents = [names.mask(names.isin(NO_PARENT)) for names in (roster.father, roster.mother)]
    if all(names.isna().all() for names in parents):
        return join_pairs([])
    fid, iid = roster.ids.fid, roster.ids.own
    # A parent's name holds within the family, unless the FIDs are only copies of the IIDs.
    family = "" if fid is None or (fid == iid).all() else fid + " "
    numbers = pd.factorize(pd.concat([family + names for names in (iid, *parents)]))[0]
    return pedigree_pairs(*numbers.reshape(3, -1))
