"""The report of a real run, and of a run with many traits, as Chromium shows them."""

import json
import os
import re
import subprocess
from html import unescape

import pandas as pd
import pytest

from crosspgs import cross_predict
from crosspgs.simulation.cohort import Design, write_cohort

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# It follows a link of the contents, unfolds the rest, and leaves what it saw in the page's title.
PROBE = """<script>onload = () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const unfolded = () => all('.section[open]').map(section => section.id);
  const seen = {atFirst: unfolded()};
  document.querySelector('nav a[href="#files"]').click();
  seen.afterLink = unfolded();
  dispatchEvent(new Event('beforeprint'));
  document.title = JSON.stringify({
    ...seen,
    foldedInPrint: all('details:not([open])').length,
    deadLinks: all('a').filter(link => !document.querySelector(link.hash)).length,
    images: document.images.length,
    loaded: all('img').filter(image => image.naturalWidth > 0).length,
    fits: document.documentElement.scrollWidth <= innerWidth,
    clipped: all('.table').filter(table => table.scrollWidth > table.clientWidth).length,
    bold: all('b').length,
  });
}</script>"""


@pytest.fixture
def shown(oracle, tmp_path):
    """Load a page, check its folds, links, figures and width, and return its text."""

    def load(page, width, unfolded):
        probed = tmp_path / "probed.html"
        probed.write_text(page.read_text().replace("</head>", f"{PROBE}</head>"))
        command = [oracle("chromium"), "--headless", "--disable-gpu", "--disable-quic", *QUIET]
        command += ["--no-sandbox"] * (os.geteuid() == 0) + ["--no-first-run", "--dump-dom"]
        command += [f"--user-data-dir={tmp_path / 'profile'}", f"--window-size={width},900"]
        dom = subprocess.run([*command, probed.as_uri()], capture_output=True, text=True).stdout
        seen = json.loads(re.search("<title>(.*)</title>", dom)[1])
        assert [name for name in seen["atFirst"] if name != "warnings"] == unfolded
        assert seen["afterLink"] == [*seen["atFirst"], "files"]
        assert seen["loaded"] == seen["images"] >= 4
        assert seen["fits"]
        assert seen["clipped"] == seen["foldedInPrint"] == seen["deadLinks"] == seen["bold"] == 0
        assert not re.search(r'(src|href)="(?!data:|#)', dom)
        return unescape(re.sub(r"\s+", " ", re.sub(r"<[^>]*>", " ", dom.split("<main>")[1])))

    return load


@pytest.mark.parametrize("width", [800, 1400])
def test_the_report_opens_with_the_answer_and_names_nobody(toy_run, shown, width):
    text = shown(toy_run.results / "report.html", width, ["calibration", "answer"])
    row = toy_run.table("metrics.tsv").query("score == 'Q1' and group == 'all'").iloc[0]
    answer = f"{row.r:.3f} ({row.r_low:.3f} to {row.r_high:.3f})"
    assert text.index("E/O") < text.index(answer) < text.index("Negative control")
    assert "Q1 and B1 for 3,000 people were built by cross-prediction [1] in" in text
    assert "Q1, from external.tsv (effective sample size" in text
    people = {*toy_run.table("scores.tsv")["IID"], *toy_run.table("risk/predictions.tsv")["IID"]}
    assert not people & set(text.split())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_hundred_traits_odd_names_and_small_groups(tmp_path, shown):
    write_cohort(Design(people=300, variants=200, traits=0, null_traits=100, pcs=1), tmp_path / "c")
    pheno = pd.read_csv(tmp_path / "c.pheno.tsv", sep="\t")
    pheno = pheno.rename(columns={"N1": "<b>x</b>", "N2": r"$\oops$ " + "long " * 20 + "name"})
    pheno.to_csv(tmp_path / "c.pheno.tsv", sep="\t", index=False)
    covar = pd.read_csv(tmp_path / "c.covar.tsv", sep="\t")
    covar["origin"] = ["tiny_group"] * 3 + ["large_group"] * 297
    covar.to_csv(tmp_path / "c.covar.tsv", sep="\t", index=False)
    (tmp_path / "remove.txt").write_text("\n".join(pheno["IID"][-2:]))
    options = {"methods": "ct", "folds": 2, "ancestry": "origin", "covar_cols": "sex,PC1"}
    options["relatives"] = "ignore"
    files = {"genotypes": "c.bed", "pheno": "c.pheno.tsv", "covar": "c.covar.tsv"}
    paths = {name: tmp_path / file for name, file in (files | {"remove": "remove.txt"}).items()}
    run = cross_predict(**paths, **options, save_gwas=False)

    text = shown(run.save(tmp_path / "results") / "report.html", 800, ["answer"])
    assert "Of 100 traits" in text[:200]
    assert "<b>x</b>" in text and "N100" in text
    assert "large_group" in text and "tiny_group" not in text
    assert "<5 people left out: in --remove" in text
    assert "tiny_group" in set(run.metrics["group"])
