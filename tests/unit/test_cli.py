"""`crosspgs simulate` and the Python API."""

import re
import subprocess
import sys

import pandas as pd
import pytest

import crosspgs
from crosspgs.cli import main
from running import ROOT


def simulate(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["crosspgs", "simulate", *map(str, arguments)])
    main()


def test_simulate_writes_a_cohort_and_never_overwrites_one(tmp_path, monkeypatch):
    options = ["--out", tmp_path / "new/c", "--variants", 16, "--split_by_chromosome"]
    simulate(monkeypatch, *options, "--people", 30, "--binary_traits", 1)
    with pytest.raises(SystemExit, match="exists"):
        simulate(monkeypatch, *options, "--people", 40)
    pheno = pd.read_csv(tmp_path / "new/c.pheno.tsv", sep="\t")
    assert list(pheno) == ["FID", "IID", "Q1", "B1"]
    assert len(pheno) == 30
    assert (tmp_path / "new/c.chr2.bed").stat().st_size == 3 + 8 * 8


def test_simulate_refuses_an_impossible_design(tmp_path, monkeypatch):
    with pytest.raises(SystemExit, match="h2 must be from 0 to 1"):
        simulate(monkeypatch, "--out", tmp_path / "c", "--h2", 2)


def test_importing_the_package_loads_no_heavy_library():
    check = "import sys, crosspgs.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.slow
def test_the_examples_on_the_python_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/reference/python.md").read_text()
    assert all(name in page for name in crosspgs.__all__)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["scores"]["Q1"].corr(pd.read_csv("new.truth.tsv", sep="\t")["Q1"]) > 0.6
    overall = names["calibration"].iloc[0]
    assert overall["eo_low"] < 1 < overall["eo_high"]
    assert names["dosages"].shape == (1000, 500)
