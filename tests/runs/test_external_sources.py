"""Whole runs with an external GWAS, in one process."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crosspgs.errors import InputError
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import summary_statistics
from in_process import cross_predict, files_of, section
from preparing import new_run, write_table
from sumstats_examples import disguised

DESIGN = {"variants": 3000, "causal": 600, "h2": 0.5, "pcs": 2}
COHORT, OUTSIDE = Design(people=4000, **DESIGN), Design(people=4000, seed=2, **DESIGN)
SOURCES = ["Q1.cohort.ct", "Q1.external.ct", "Q1.meta.ct"]


def study(shared=0):
    """The GWAS of the outside people and the cohort's first `shared`."""
    (cohort, ours), (outside, theirs) = simulate_cohort(COHORT), simulate_cohort(OUTSIDE)
    trait = np.r_[cohort.phenotypes.Q1[:shared], outside.phenotypes.Q1]
    return summary_statistics(cohort.variants, np.hstack([ours[:, :shared], theirs]), trait)


def sheet_for(parent, gwas, **columns):
    folder = Path(tempfile.mkdtemp(dir=parent))
    write_table(folder / "gwas.tsv.gz", **gwas)
    return write_table(folder / "sheet.tsv", trait=["Q1"], file="gwas.tsv.gz", **columns)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("sources") / "cohort"
    write_cohort(COHORT, prefix)
    return prefix


@pytest.fixture(scope="module")
def honest():
    return study()


def run(prefix, gwas):
    options = {"sumstats": sheet_for(prefix.parent, gwas), "methods": "ct", "relatives": "ignore"}
    return cross_predict(prefix.parent, **files_of(prefix), **options, ensemble=False)


@pytest.fixture(scope="module")
def clean(prefix, honest):
    return run(prefix, honest)


def recheck(clean, tmp_path, gwas, **cells):
    """Run the external steps alone, on the finished cohort work."""
    files = files_of(clean.folder.parent / "cohort")
    run = new_run(tmp_path, **files, sumstats=sheet_for(tmp_path, gwas, **cells))
    run.again(clean.steps, "PLAN_RUN", "MATCH_SUMSTATS", "ALIGN_SUMSTATS", "CHECK_SUMSTATS")
    return pd.read_csv(run.folder / "external_checks.tsv", sep="\t").iloc[0]


def test_meta_beats_both_other_sources_and_is_recommended(clean):
    cohort, external, meta = clean.table("metrics.tsv").set_index("score").r2[SOURCES]
    print(f"r2: cohort {cohort:.3f}, external {external:.3f}, meta {meta:.3f}")
    assert meta > 1.1 * max(cohort, external) and min(cohort, external) > 0.05
    assert clean.scores["Q1"].equals(clean.scores["Q1.meta.ct"])
    checks = clean.table("external_checks.tsv").iloc[0]
    assert checks.overlap == "none found" and checks.direction_z > 4
    assert not [warning for warning in clean.notes.warnings if "gwas" in warning.lower()]


def test_scores_are_unchanged_by_alleles_units_and_row_order(prefix, clean, honest):
    difference = run(prefix, disguised(honest)).scores[SOURCES] - clean.scores[SOURCES]
    assert difference.abs().to_numpy().max() < 1e-4


def test_an_overlap_stops_the_run_unless_the_sheet_overrides_it(clean, tmp_path):
    gwas = study(shared=2000)
    with pytest.raises(InputError, match=r"overlap for Q1: about [12],\d{3} people.*-resume"):
        recheck(clean, tmp_path, gwas)
    checks = recheck(clean, tmp_path, gwas, overlap="none")
    assert checks.overlap == "declared none (found by the test)"
    assert abs(checks.shared_people - 2000) < 3 * checks.shared_people_se < 1500
    assert "overrides" in section(tmp_path, "overlap")
    assert "overrides" in next(tmp_path.glob("*/sumstats_checked.notes.json")).read_text()


def test_reversed_effects_stop_the_run_until_the_sheet_says_so(clean, tmp_path, honest):
    backwards = honest.assign(beta=-honest.beta)
    with pytest.raises(InputError, match="alleles or its trait are reversed"):
        recheck(clean, tmp_path, backwards)
    assert recheck(clean, tmp_path, backwards, reverse="yes").direction_z > 4


def test_a_small_cohort_in_a_huge_study_needs_the_sheets_word(clean, tmp_path, honest):
    huge = honest.assign(n=5_000_000)
    with pytest.raises(InputError, match=r"no power for Q1.*put none"):
        recheck(clean, tmp_path, huge)
    checks = recheck(clean, tmp_path, huge, overlap="none")
    assert checks.overlap == "declared none (no power by the test)"
    assert np.isnan(checks.smallest_detectable)


def test_the_cohorts_own_top_hits_stop_the_run(clean, tmp_path):
    cohort, dosages = simulate_cohort(COHORT)
    gwas = summary_statistics(cohort.variants, dosages, cohort.phenotypes.Q1.to_numpy())
    with pytest.raises(InputError, match="no power for Q1"):
        recheck(clean, tmp_path, gwas.nsmallest(300, "p_value"))


def test_mirrored_frequencies_pass_only_if_the_effects_show_the_allele(clean, tmp_path, honest):
    mirrored = honest.assign(effect_allele_frequency=1 - honest.effect_allele_frequency)
    assert recheck(clean, tmp_path, mirrored).direction_z > 4
    signs = np.random.default_rng(1).choice([-1, 1], len(honest))
    mute = mirrored.assign(beta=honest.beta * signs * 0.5).drop(columns="p_value")
    with pytest.raises(InputError, match="frequencies are those of the other allele"):
        recheck(clean, tmp_path, mute, overlap="none")
    checks = recheck(clean, tmp_path, mute, overlap="none", columns="effect_allele_frequency=")
    assert abs(checks.direction_z) < 2.5
