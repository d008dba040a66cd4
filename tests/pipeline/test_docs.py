"""The commands in the README and the tutorial run, and the docs' links lead somewhere."""

import re
import shutil
import subprocess
import sys

import pandas as pd

from running import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]


def commands(page):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / page).read_text())
    return [line.split("  #")[0].strip() for block in blocks for line in block.splitlines()]


def test_the_tutorial_and_the_readme(toy_run, tmp_path):
    tutorial = commands("docs/tutorial.md")
    assert set(commands("README.md")) - set(tutorial) == {"make demo", "make test"}
    shutil.copytree(toy_run.results, tmp_path / "results/demo")  # what `make demo` leaves
    (tmp_path / ".venv").symlink_to(sys.prefix)
    script = ["bash", "-ec", "\n".join(tutorial)]
    done = subprocess.run(script, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    def table(name):
        return pd.read_csv(tmp_path / "results/tutorial" / name, sep="\t")

    assert table("risk/scores.tsv")["onset"].corr(table("cohort.truth.tsv")["Q1"]) > 0.3
    assert 0.8 < table("risk/risk/calibration.tsv")["eo"][0] < 1.25
    soon, by_80 = table("person/risk/predictions.tsv")["risk"]
    assert 0.005 < soon < by_80 < 0.6
    assert 0 < table("person/scores.tsv")["onset.percentile"].item() < 100
    assert 40 <= table("person/risk/screening.tsv")["age"].item() < 90


def test_links():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
                anchors = {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings}
                assert anchor in anchors, f"{page.name}: {target}#{anchor}"
