"""The commands in the README and the tutorial run, and the docs' links lead somewhere."""

import re
import shutil
import subprocess
import sys

import pandas as pd

from running import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]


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

    assert table("new_scores/scores.tsv")["Q1"].corr(table("new.truth.tsv")["Q1"]) > 0.6
    overall = table("risk/risk/calibration.tsv").query("group == 'all'")
    assert len(overall) == 3 and overall["eo"].between(0.8, 1.25).all()


def test_links():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
                anchors = {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings}
                assert anchor in anchors, f"{page.name}: {target}#{anchor}"
