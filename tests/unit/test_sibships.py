"""Full siblings are told from other relatives, in pedigrees and kinship tables."""

import numpy as np
import pandas as pd
import pytest

from crosspgs.cohort.kin.families import find_sibships, pedigree_pairs
from crosspgs.cohort.kin.pairs import pair_table
from preparing import run_prepare, write_genotypes


def test_a_pedigree_needs_both_parents():
    father = np.array([-1, -1, 0, 0, 0, 0])
    mother = np.array([-1, -1, 1, 1, 9, -1])
    siblings = pedigree_pairs(np.arange(6), father, mother).set_index(["one", "other"])["siblings"]
    assert list(siblings.index[siblings == 1]) == [(2, 3)]
    assert list(siblings.index[siblings.isna()]) == [(2, 5), (3, 5), (4, 5)]


# Siblings, a parent and child, and half-siblings.
TABLES = {
    "shares": ("HetHet IBS0 Kinship", ".075 .0045 .25", ".06 .0001 .25", ".05 .01 .12"),
    "counts": ("HETHET IBS0 KINSHIP", "7500 450 .25", "6000 10 .25", "5000 1000 .12"),
    "KING .kin": ("Z0 HetHet IBS0 Kinship", "1 .2 .02 .25", "1 .17 0 .25", ".25 .15 .04 .12"),
    "KING --related": ("PropIBD InfType", ".5 FS", ".5 PO", ".25 2nd"),
    "PLINK 1.9": ("Z0 PI_HAT", ".24 .5", ".01 .5", ".5 .25"),
    "Hail": ("kin ibd0", ".25 .24", ".25 0", ".12 .5"),
    "a run's": ("KINSHIP same_half full_siblings", ".25 yes yes", ".25 yes no", ".12 yes no"),
}


def siblings_in(folder, lines):
    bed = write_genotypes(folder / "g.bed", [f"{k} {k}" for k in range(1, 7)])
    rows = zip(["ID1 ID2", "1 2", "3 4", "5 6"], lines, strict=True)
    (folder / "kin.txt").write_text("".join(f"{ids} {rest}\n" for ids, rest in rows))
    return run_prepare(folder, [bed], relatives=folder / "kin.txt")[0].relatives["siblings"]


@pytest.mark.parametrize("dialect", TABLES)
def test_tables_tell_siblings(tmp_path, dialect):
    assert list(siblings_in(tmp_path, TABLES[dialect])) == [1, 0, 0]


def test_kinship_alone_cannot_tell(tmp_path):
    siblings = siblings_in(tmp_path, ["Kinship", ".25", ".25", ".12"])
    np.testing.assert_equal(siblings.to_numpy(), [np.nan, np.nan, 0])


def test_neither_a_wrong_pair_nor_a_twin_joins_a_sibship():
    # 0, 1 and 2 are siblings, as are 3 and 4. 6 and 7 are identical twins, and siblings of 5.
    one, other = np.array([[0, 1], [0, 2], [1, 2], [3, 4], [2, 3], [5, 6], [5, 7], [6, 7]]).T
    kinship = np.array([0.25, 0.25, 0.25, 0.25, 0.18, 0.26, 0.25, 0.5])
    sibship = find_sibships(pair_table(one, other, kinship, kinship < 0.5), 9)
    assert list(pd.factorize(sibship)[0]) == [0, 0, 0, 1, 1, 2, 2, 3, 4]
