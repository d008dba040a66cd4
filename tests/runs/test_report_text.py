"""What the report says of a run, and how it tells many sources apart."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from crosspgs import cross_predict
from crosspgs.evaluation.report.plots import side_by_side
from crosspgs.simulation.cohort import Design, simulate_cohort
from crosspgs.simulation.sumstats import write_gwas

SHARED = {"variants": 300, "causal": 30, "missing": 0, "pcs": 0}


def write_imputed(path, cohort, calls):
    """A VCF of dosages that are shrunk a little towards 1."""
    fixed = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=DS,Number=1,Type=Float,Description="Dosage">']
    lines += [f"##contig=<ID={chrom}>" for chrom in cohort.variants["chrom"].unique()]
    lines.append("\t".join([*fixed, *cohort.people["IID"]]))
    for site, dosages in zip(cohort.variants.itertuples(), 0.05 + 0.95 * calls, strict=True):
        start = f"{site.chrom} {site.pos} {site.id} {site.a2} {site.a1} . PASS . DS".split()
        lines.append("\t".join([*start, *np.char.mod("%.2f", dosages)]))
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_methods_name_the_studies_annotations_build_and_imputation_filter(tmp_path):
    cohort, calls = simulate_cohort(Design(people=600, **SHARED))
    other, other_calls = simulate_cohort(Design(people=900, seed=2, **SHARED))
    write_gwas(
        tmp_path / "gwas.tsv", other.variants, other_calls, other.phenotypes["Q1"].to_numpy()
    )
    (tmp_path / "sheet.tsv").write_text("trait\tfile\tname\toverlap\nQ1\tgwas.tsv\tgiant\tnone\n")
    (tmp_path / "coding.bed").write_text("chr1\t0\t300000\n")
    results = cross_predict(
        genotypes=write_imputed(tmp_path / "imputed.vcf", cohort, calls),
        pheno=cohort.people[["IID"]].join(cohort.phenotypes),
        sumstats=tmp_path / "sheet.tsv",
        annotations=tmp_path / "coding.bed",
        build="GRCh38",
        min_info=0.4,
        methods="bayes",
        folds=2,
        relatives="ignore",
        progress=False,
    )
    page = (results.save(tmp_path / "results") / "report.html").read_text()
    draft = unescape(re.sub(r"\s+", " ", page.split("<blockquote>")[1].split("</blockquote>")[0]))
    for words in (
        "Q1 (giant), from gwas.tsv (effective sample size 900,",
        "1 functional annotation (coding) from coding.bed",
        "genome build GRCh38",
        "an imputation r² of at least 0.4",
        "Relatedness was not taken into account",
        "Bayesian model averaging",
        "in held-out people",
    ):
        assert words in draft


def test_each_of_thirteen_sources_has_a_named_row():
    sources = ["cohort", *(f"{kind}_{n}" for kind in ("external", "meta") for n in range(6))]
    r = np.linspace(0.1, 0.4, len(sources))
    scores = pd.DataFrame({"trait": "LDL", "source": sources, "method": "bayes", "r": r})
    (panel,) = side_by_side(scores).axes
    (points,) = panel.lines
    names = {tick.get_position()[1]: tick.get_text() for tick in panel.get_yticklabels()}
    drawn = {names[y]: x for x, y in points.get_xydata()}
    assert drawn == dict(zip("LDL: " + scores["source"], r, strict=True))
