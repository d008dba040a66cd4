"""Published tables hold no formulas, and read back as what was written."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crosspgs.notes import Notes
from crosspgs.tables.ids import Ids
from crosspgs.tables.lists import read_folds
from crosspgs.tables.table import read_table
from crosspgs.tables.write import write_tsv
from crosspgs.weights.exported import write_weights
from in_process import run_weights
from preparing import write_genotypes

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "'=1+1"]
ORDINARY = ["-12", "-1.5e-8", "+3", "-", "a=b", "O'Neil", "'t Hooft", "007"]


def people(*iids):
    return Ids("a.fam", pd.Series("0", range(len(iids))), pd.Series(iids))


def test_only_formulas_get_an_apostrophe(tmp_path):
    table = pd.DataFrame({"IID": FORMULAS + ORDINARY, "=x": np.float32(-0.1)})
    write_tsv(table.assign(group=pd.Categorical(["@a"] * len(table))), path := tmp_path / "t.tsv")
    written = [f"'{text}" for text in FORMULAS] + ORDINARY
    assert path.read_text() == "IID\t'=x\tgroup\n" + "".join(f"{t}\t-0.1\t'@a\n" for t in written)
    read = read_table(path)
    assert read.columns == ["IID", "=x", "group"]
    assert read.raw("IID").tolist() == FORMULAS + ORDINARY


def test_text_is_quoted_where_a_cell_needs_it(tmp_path):
    table = pd.DataFrame({"IID": ["a", "b", "c"], "x": ['5"', "\t=1", None], "y": [1, np.nan, 3]})
    write_tsv(table, path := tmp_path / "t.tsv")
    assert path.read_text() == 'IID\tx\ty\n"a"\t"5"""\t1\n"b"\t"\'\t=1"\tNA\n"c"\tNA\t3\n'
    write_tsv(table[:0], path)
    assert path.read_text() == "IID\tx\ty\n"


@pytest.mark.parametrize("order", [1, -1])
def test_written_folds_find_the_same_people(tmp_path, order):
    ids = FORMULAS + ORDINARY
    folds = pd.DataFrame({"FID": "0", "IID": ids, "fold": range(1, len(ids) + 1), "half": 1})
    write_tsv(folds, path := tmp_path / "folds.tsv")
    read_back = read_folds(path, people(*ids[::order]), Notes())
    assert read_back.fold.tolist() == folds.fold.tolist()[::order]


def test_exported_weights_and_scores_with_formulas_for_names_load(tmp_path):
    ids = ["=1+1", "+a", "@b", "-c"]
    calls = np.array([[0, 1, 2, 1]])
    bed = write_genotypes(tmp_path / "g.bed", [f"0 {i}" for i in ids], ["1 =v 5 A G"], calls)
    sites = {"id": ["=v"], "chrom": "1", "pos": 5, "a1": "A", "a2": "G", "frequency": 0.5}
    write_weights(path := tmp_path / "=w.txt.gz", "=w", pd.DataFrame(sites), np.ones(1), 100)
    assert "\n'=v\t" in gzip.decompress(path.read_bytes()).decode()
    scores = run_weights(tmp_path, [bed], [path], weights_overlap="none")[0]
    write_tsv(scores, written := tmp_path / "scores.tsv")
    assert "\t=" not in written.read_text()
    scores = read_table(written)
    assert scores.raw("IID").tolist() == ids
    assert scores.numbers("=w").tolist() == calls[0].tolist()


def test_the_folds_of_the_first_release_load():
    path = Path(__file__).parents[1] / "data" / "folds_v1.tsv"
    read_back = read_folds(path, people("=1+1", "7", "007", "absent", "p1", "NA"), Notes())
    assert read_back.to_numpy().tolist() == [[2, 2], [2, 1], [1, 2], [0, 0], [1, 1], [3, 1]]
