"""percentiles.tsv and pgs_catalog/, for scores of every origin."""

import re

import numpy as np
import pandas as pd
import pytest

from crosspgs import Design, cross_predict, evaluate, score, write_cohort
from documented import omissions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DESIGN = Design(
    people=1500, variants=400, causal=30, binary_traits=1, prevalence=0.3, pcs=2, minority=0.3
)
INTERVAL = r"(-?\d+\.\d+) \[(-?\d+\.\d+) - (-?\d+\.\d+)\]"  # as the Catalog's parser demands it


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("percentiles"), np.random.default_rng(1)
    variants = write_cohort(DESIGN, folder / "cohort").variants
    covar = pd.read_csv(folder / "cohort.covar.tsv", sep="\t")
    ancestry = np.where(covar["PC1"] > covar["PC1"].mean(), "AFR", "EUR").astype(object)
    ancestry[:3], ancestry[3:100] = "tiny", "Sami"
    weights = pd.DataFrame(
        {"rsID": variants["id"], "effect_allele": variants["a1"], "other_allele": variants["a2"]}
    ).assign(effect_weight=rng.normal(size=len(variants)))
    weights.to_csv(folder / "published.txt", sep="\t", index=False)
    return {
        "genotypes": folder / "cohort.bed",
        "weights": folder / "published.txt",
        "pheno": pd.read_csv(folder / "cohort.pheno.tsv", sep="\t"),
        "covar": covar.assign(ancestry=ancestry, age=rng.uniform(40, 70, len(covar))),
        "ancestry": "ancestry",
        "progress": False,
    }


@pytest.fixture(scope="module")
def trained(inputs, tmp_path_factory):
    results = cross_predict(**inputs, methods="ct", folds=2, relatives="ignore", save_model=False)
    return results, results.save(tmp_path_factory.mktemp("results"))


def sheet(folder, name):
    return pd.read_csv(folder / f"pgs_catalog/{name}.tsv", sep="\t")


def test_every_main_score_is_standard_in_each_ancestry(inputs, trained):
    results, folder = trained
    names = ["Q1", "B1", "published"]
    assert list(results.percentiles)[2::2] == names
    is_minority = inputs["covar"]["PC1"] > inputs["covar"]["PC1"].mean()
    by_ancestry = results.percentiles[names].groupby(is_minority)
    assert np.allclose(by_ancestry.mean(), 0, atol=0.05)
    assert np.allclose(by_ancestry.std(), 1, atol=0.05)
    assert not [line for line in omissions(folder) if line.startswith(("percentiles", "pgs_"))]


def test_the_table_by_quantile_has_the_same_people_at_the_top(trained):
    results, _ = trained
    top = results.quantiles.query("score == 'Q1' and group == 'all' and from_percentile == 95")
    assert top["n"].item() == (results.percentiles["Q1.percentile"] >= 95).sum()


def test_scores_and_weights_alone_give_the_same_percentiles(inputs, trained):
    results, folder = trained
    tables = {name: inputs[name] for name in ("pheno", "covar", "ancestry", "progress")}
    again = evaluate(scores=folder / "scores.tsv", **tables)
    pd.testing.assert_frame_equal(again.percentiles, results.percentiles)

    given = {name: inputs[name] for name in ("genotypes", "weights", "progress")}
    alone = score(**given, covar=inputs["covar"]).percentiles
    assert np.allclose(alone["published"], results.percentiles["published"], atol=1e-4)
    assert "percentiles" not in score(**given, covar=inputs["covar"][["IID", "age"]]).tables


def test_the_samples_describe_the_people_who_were_tested(inputs, trained):
    samples = sheet(trained[1], "samples").set_index("sample_set")
    people = inputs["covar"].assign(case=inputs["pheno"]["B1"] == 2).query("ancestry == 'AFR'")
    row = samples.loc["B1_AFR"]
    assert (row["individuals"], row["cases"]) == (len(people), people["case"].sum())
    assert row["percent_male"] == round(100 * (people["sex"] == 1).mean(), 1)
    assert row["age"] == f"mean = {people['age'].mean():.1f}; sd = {people['age'].std():.1f}"
    assert row["broad_ancestry"] == "African unspecified"

    # Three people are too few to show, and would follow from the total unless they were pooled.
    overall = samples.loc["B1"].set_index("ancestry_description")["individuals"]
    assert overall.sum() == DESIGN.people and overall["Sami, tiny"] == 100
    assert set(samples["score_names"].dropna()) == {"Q1", "B1"}


def test_the_performance_repeats_the_runs_estimates(trained):
    results, folder = trained
    performance = sheet(folder, "performance").set_index(["score", "sample_set"])
    assert set(performance.index.levels[1]) <= set(sheet(folder, "samples")["sample_set"])
    tables = {"odds_ratio": results.metrics.query("group == 'all'")}
    for column, trait, measure in (
        ("odds_ratio", "B1", "or_per_sd"),
        ("auroc", "B1", "auc_with"),
        ("beta", "Q1", "effect_per_sd"),
    ):
        row = tables.get(column, results.effects).set_index(["score", "trait"]).loc[trait, trait]
        written = re.fullmatch(INTERVAL, performance.loc[(trait, trait), column]).groups()
        expected = row[[measure, f"{measure}_low", f"{measure}_high"]].to_numpy(float)
        assert np.allclose(np.array(written, float), expected, atol=5e-4)
    for metric in performance["other_metrics"].str.split("; ").explode():
        assert re.fullmatch(rf"[\w -]+ = ({INTERVAL}|-?\d+\.\d+)", metric), metric
    assert performance.loc[("published", "Q1"), "beta"].startswith("\N{EN DASH}0.1")
    is_cross_predicted = performance["details"].str.contains("Cross-predicted")
    assert list(is_cross_predicted) == [name != "published" for name, _ in performance.index]
