"""Scores are tested without training: from a table, from weights and from a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crosspgs
from crosspgs import InputError
from evaluation_experiments import deviates, given_scores_under_the_null

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DESIGN = crosspgs.Design(
    people=1200,
    variants=1500,
    chromosomes=4,
    traits=2,
    binary_traits=1,
    prevalence=0.25,
    causal=40,
    pcs=0,
    minority=0.3,
    ancestry_effect=1,
    sibling_pairs=100,
    shared_environment=0.3,
    missing=0.002,
)
TABLES = ("metrics", "effects", "effects_by_group", "quantiles", "differences", "table1")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with a cohort, the results of training in it, and new people."""
    folder = tmp_path_factory.mktemp("testing")
    cohort = crosspgs.write_cohort(DESIGN, folder / "c")
    crosspgs.write_cohort(replace(DESIGN, seed=2), folder / "new")
    pheno = pd.read_csv(folder / "c.pheno.tsv", sep="\t")
    pheno["Q1"] = np.exp(pheno["Q1"])  # so that --transform has work to do in each half-fold
    pheno["origin"] = cohort.people["minority"].map({False: "here", True: "there"})
    covar = pd.read_csv(folder / "c.covar.tsv", sep="\t")
    covar.loc[:2, "sex"] = 3 - covar["sex"]  # which only the genotypes can show to be wrong
    tables = {"pheno": pheno, "covar": covar, "ancestry": "origin"}
    tables |= {"outcomes": "Q2", "progress": False}
    run = {"genotypes": folder / "c.bed", "relatives": folder / "c.kin0", "methods": "ct,bayes"}
    crosspgs.cross_predict(**tables, **run).save(folder / "results")
    return folder, tables


def new_people(folder, name="new"):
    files = {"genotypes": "bed", "pheno": "pheno.tsv", "covar": "covar.tsv"}
    return {option: folder / f"{name}.{end}" for option, end in files.items()} | {"progress": False}


def test_an_earlier_runs_scores_repeat_its_tables(trained, tmp_path):
    folder, tables = trained
    assert pd.read_csv(folder / "results/pcs.tsv", sep="\t").shape[1] > 2
    crosspgs.evaluate(scores=folder / "results/scores.tsv", **tables).save(tmp_path)
    for name in TABLES:
        assert (tmp_path / f"{name}.tsv").read_text() == (
            folder / f"results/{name}.tsv"
        ).read_text()


def test_cross_predicted_scores_keep_their_wider_intervals(trained):
    folder, tables = trained
    scores = pd.read_csv(folder / "results/scores.tsv", sep="\t")

    def error(columns, **changes):
        results = crosspgs.evaluate(scores=scores[["IID", *columns]], **tables | changes)
        return results.metrics.query("score == 'Q1' and group == 'all'").set_index("trait")["se"]

    plain = error(["Q1"], traits="Q1")
    for evidence in (["fold", "half"], ["Q1.cohort.ct"]):
        ratios = error(["Q1", *evidence], traits="Q1") / plain
        assert ratios["Q1"] == pytest.approx(np.sqrt(2.5), rel=0.05) and 1 < ratios["Q2"] < 1.05
    # Without the trait, nobody knows how much of an outcome's noise has reached the score.
    unknown = error(["Q1", "Q1.cohort.ct"], pheno=tables["pheno"].drop(columns="Q1"))
    assert unknown["Q2"] / plain["Q2"] == pytest.approx(np.sqrt(2.5), rel=1e-3)


@pytest.mark.parametrize("origin", ["model", "weights"])
def test_new_people_are_tested_with_their_own_pcs(trained, tmp_path, origin):
    folder, _ = trained
    given = {"model": folder / "results/model", "weights": f"{folder}/results/weights/*.txt.gz"}
    results = crosspgs.evaluate(**new_people(folder), **{origin: given[origin]})
    assert "folds" not in results.tables and results.cohort_pcs.shape[1] > 2

    table = results.scores.merge(results.cohort_pcs)
    table = table.merge(pd.read_csv(folder / "new.covar.tsv", sep="\t"))
    table["y"] = pd.read_csv(folder / "new.pheno.tsv", sep="\t")["Q1"]
    table = table.dropna(subset="Q1")
    x = table.filter(regex=r"^(PC\d+|sex)$").assign(one=1)
    left = table[["Q1", "y"]] - x.to_numpy() @ np.linalg.lstsq(x, table[["Q1", "y"]])[0]
    r = results.metrics.set_index(["score", "trait"])["r"]["Q1", "Q1"]
    assert r > 0.3 and r == pytest.approx(left.corr().iloc[0, 1], abs=1e-4)
    assert (
        "were built by cross-prediction" not in (results.save(tmp_path) / "report.html").read_text()
    )

    tables = new_people(folder) | {"genotypes": None}
    again = crosspgs.evaluate(scores=tmp_path / "scores.tsv", **tables)
    pd.testing.assert_frame_equal(again.metrics, results.metrics)
    with pytest.raises(InputError, match="must be in the cohort that trained it"):
        crosspgs.evaluate(**new_people(folder, "c"), **{origin: given[origin]})


@pytest.fixture
def small():
    rng = np.random.default_rng(1)
    ids = pd.DataFrame({"IID": [f"p{number}" for number in range(2000)]})
    scores = ids.assign(pgs=rng.standard_normal(2000).round(4), other=rng.random(2000).round(4))
    pheno = ids.assign(bmi=27 + scores["pgs"] + rng.normal(0, 3, 2000))
    for name, cases in {"icd_A": 300, "icd_B": 25, "icd_C": 6, "icd_D": 0}.items():
        pheno[name] = 1 * (rng.permutation(2000) < cases)
    return {"scores": scores, "pheno": pheno, "pcs": "none", "progress": False}


def test_a_wildcard_sweeps_in_the_outcomes_with_enough_cases(small, tmp_path):
    results = crosspgs.evaluate(**small, outcomes="ICD_*")
    assert results.metrics.groupby("trait")["cases"].max().to_dict() == {"icd_A": 300, "icd_B": 25}
    assert "icd_C, icd_D" in results.warnings[0]
    assert results.counts.query("what.str.startswith('not tested')")["count"].tolist() == [2]
    assert "<th>cases</th>" in (results.save(tmp_path) / "report.html").read_text()
    lowered = crosspgs.evaluate(**small, outcomes="icd_?", min_cases=5)
    assert set(lowered.metrics["trait"]) == {"icd_A", "icd_B", "icd_C"}


def test_each_score_is_tested_in_those_who_have_it(small):
    whole = crosspgs.evaluate(**small, traits="bmi").metrics.set_index("score")
    small["scores"].loc[:499, "other"] = np.nan
    results = crosspgs.evaluate(**small, traits="bmi")
    metrics = results.metrics.set_index("score")
    assert metrics["n"].to_dict() == {"pgs": 2000, "other": 1500}
    assert metrics["r"]["pgs"] == pytest.approx(whole["r"]["pgs"])
    assert results.differences["n"].tolist() == [1500]


def test_other_programs_tables_give_the_same_result(small):
    expected = crosspgs.evaluate(**small, traits="bmi").metrics
    scores = small["scores"][::-1]
    of_plink = scores.set_index("IID").add_suffix("_AVG").assign(bmi=range(2000), ALLELE_CT=280)
    of_pgsc_calc = scores.melt("IID", var_name="PGS", value_name="SUM").assign(DENOM=9, AVG=0)
    for table in (of_plink, of_pgsc_calc, scores.assign(pgs=scores["pgs"] + 1e6)):
        metrics = crosspgs.evaluate(**small | {"scores": table}, traits="bmi").metrics
        metrics["score"] = metrics["score"].str.removesuffix("_AVG")
        pd.testing.assert_frame_equal(metrics, expected, rtol=1e-4)


@pytest.mark.parametrize(("code", "listed"), [(-999, None), (-9, None), (77, "pgs=77")])
def test_a_missing_code_is_no_score(small, code, listed):
    small["scores"].loc[:39, "pgs"] = np.nan
    expected = crosspgs.evaluate(**small, traits="bmi").metrics
    small["scores"].loc[:39, "pgs"] = code
    metrics = crosspgs.evaluate(**small, traits="bmi", missing_codes=listed).metrics
    pd.testing.assert_frame_equal(metrics, expected)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.assign(IID="x" + table["IID"]), {}, "none of its 2,000 IDs is in"),
        (lambda table: table.assign(other=0.5), {}, "column other: it is constant"),
        (lambda table: table.assign(other=np.nan), {}, "column other: it is empty"),
        (lambda table: table.assign(other="high"), {}, 'line 2, column other.*"high"'),
        (lambda table: pd.concat([table, table[:1]]), {}, "is on more than one row"),
        (lambda table: table.replace({"p7": ""}), {}, "line 9, column IID"),
        (lambda table: table[["IID"]], {}, "no column of scores"),
        (lambda table: table[:1], {}, "Too few people"),
        (lambda table: table[:3], {}, "Too few people"),
        (None, {"outcomes": "icd_D"}, "column icd_D: it is constant"),
        (None, {"outcomes": "icd_C", "traits": None}, "nothing is left to test"),
        (None, {"outcomes": "opcs_*"}, "opcs_"),
        (None, {"score_cols": "pgz"}, "--score_cols"),
        (None, {"loco": True}, "--loco is for a run that trains scores"),
    ],
)
def test_bad_input_stops_with_its_cause(small, change, options, message):
    if change:
        small["scores"] = change(small["scores"])
    with pytest.raises(InputError, match=message):
        crosspgs.evaluate(**small | {"traits": "bmi"} | options)


def test_tests_hold_with_siblings_and_a_minority_that_varies_more():
    metrics = given_scores_under_the_null(1500, 30, 40, 0.2)
    for _, rows in metrics.groupby(metrics["trait"].str[0]):
        assert np.mean(deviates(rows) ** 2) == pytest.approx(1, abs=0.1)
    ignored = given_scores_under_the_null(1500, 30, 40, 0.2, relatives="ignore")
    assert np.mean(deviates(ignored[ignored["trait"].str[0] == "q"]) ** 2) > 1.12
