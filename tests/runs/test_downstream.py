"""Whole runs with planted causal effects, interactions and indirect genetic effects."""

import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import crosspgs
from crosspgs.errors import InputError
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.stats.adjust import orthonormal_basis, residuals
from documented import omissions
from in_process import files_of, surveyed

GENOME = {"variants": 3300, "chromosomes": 22, "spacing": 500_000, "causal": 15, "missing": 0}
DESIGN = Design(people=3000, sibling_pairs=1000, minority=0.2, fst=0.05, pcs=1, traits=2, **GENOME)
CAUSAL_EFFECT = 0.3


def planted_phenotypes(cohort):
    rng = np.random.default_rng(1)
    genetic, other = cohort.genetic[["Q1", "Q2"]].to_numpy().T
    confounder, dose, *noise = rng.normal(size=(6, DESIGN.people))
    of_family = other.copy()
    of_family[cohort.siblings] = other[cohort.siblings].mean(axis=1, keepdims=True)
    diet = rng.choice(["meat", "fish", "vegan"], DESIGN.people, p=[0.5, 0.3, 0.2])
    bmi = genetic + confounder
    return cohort.people[["IID"]].assign(
        bmi=bmi,
        school=other + of_family + noise[0],
        pressure=CAUSAL_EFFECT * bmi + confounder + noise[1],
        income=confounder + noise[2],
        gout=1 * (bmi + rng.logistic(size=DESIGN.people) > 1.5),
        lipids=genetic * (0.5 * dose + (diet == "vegan")) + noise[3],
        dose=10 + 2 * dose,
        diet=diet,
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("downstream")
    cohort = write_cohort(DESIGN, folder / "c")
    pheno = planted_phenotypes(cohort)
    tables = {"pheno": pheno, "covar": folder / "c.covar.tsv", "traits": "bmi,school"}
    tables["outcomes"] = "pressure,income,gout,lipids"
    with warnings.catch_warnings(action="ignore"):
        results = crosspgs.cross_predict(
            genotypes=folder / "c.bed",
            methods="bayes",
            instrument_p=1e-4,
            interactions="dose,diet,sex",
            save_model=False,
            pc_count=0,
            **tables,
        )
    saved = results.save(folder / "results")
    return SimpleNamespace(cohort=cohort, results=results, saved=saved, tables=tables)


def evaluate(study, **changes):
    """Test the run's scores again, without genotypes."""
    options = study.tables | {"scores": study.saved / "scores.tsv"} | changes
    with warnings.catch_warnings(action="ignore"):
        return crosspgs.evaluate(**options)


def test_the_listed_variants_give_the_instrument(study):
    dosages = simulate_cohort(DESIGN)[1]
    scores, listed = study.results.scores, study.results.instrument_variants
    sites = study.cohort.variants.reset_index().set_index("id")
    pcs = study.cohort.covariates[["PC1"]]
    assert listed["p"].max() < 1e-4
    for (trait, fold), rows in listed.groupby(["trait", "fold"]):
        own = (scores["fold"] == fold).to_numpy()
        assert list(rows["effect_allele"]) == list(sites.loc[rows["id"], "a1"])
        raw = rows["beta"].to_numpy() @ dosages[sites.loc[rows["id"], "index"]][:, own]
        expected = residuals(raw, orthonormal_basis(pcs[own].to_numpy()))
        np.testing.assert_allclose(scores.loc[own, f"{trait}.instrument"], expected, atol=1e-4)


def test_the_instrument_sees_through_confounding(study):
    pheno = study.tables["pheno"]
    assert np.polyfit(pheno["bmi"], pheno["pressure"], 1)[0] > CAUSAL_EFFECT + 0.5
    effects = study.results.mendelian.query("exposure == 'bmi'").set_index("outcome")
    # The rest of bmi dilutes its log odds ratio of 1 in the population.
    for outcome, truth in (("pressure", CAUSAL_EFFECT), ("income", 0), ("gout", 0.85)):
        row = effects.loc[outcome]
        assert abs(row["estimate"] - truth) < 3 * row["se"] < 0.2, outcome
    assert (effects["f"] > 100).all()


def test_planted_interactions_are_found_and_no_others(study):
    table = study.results.interactions
    found = table[table["p"] < 1e-3].fillna({"level": ""})
    assert found[["score", "trait", "modifier", "level"]].to_numpy().tolist() == [
        ["bmi", "lipids", "dose", ""],
        ["bmi", "lipids", "diet", "vegan"],
    ]
    slope = study.results.metrics.query("score == trait == 'bmi'")["beta"].item()
    assert (abs(found["beta"] - [slope / 4, slope]) < 3 * found["se"]).all()
    assert set(table["reference"].dropna()) == {"meat", "1"}


def test_siblings_tell_direct_from_indirect_effects(study):
    own = study.results.siblings.query("score == trait").set_index("trait")
    assert (own["sibships"] > 950).all()
    assert own.loc["bmi", "ratio_low"] < 1 < own.loc["bmi", "ratio_high"]
    assert own.loc["school", "ratio_low"] < 0.5 < own.loc["school", "ratio_high"] < 0.8
    warned = [warning for warning in study.results.warnings if "within families" in warning]
    assert len(warned) == 1 and "school" in warned[0]


def test_the_report_and_the_manual_have_it_all(study):
    page = (study.saved / "report.html").read_text()
    for text in ("Keller", "Selzam", "Anderson and Rubin", "vegan against meat", 'id="siblings"'):
        assert text in page
    ours = ("interactions", "siblings", "mendelian", "instrument")
    assert not [missing for missing in omissions(study.saved) if missing.startswith(ours)]


def test_scores_without_genotypes_give_the_same_tables(study):
    again = evaluate(study, relatives=study.saved / "relatives.tsv", interactions="dose,diet,sex")
    for name in ("siblings", "interactions", "mendelian"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(study.results, name), rtol=1e-3)


def test_errors_are_widened_by_what_may_have_trained_a_score(study):
    def errors(**changes):
        again = evaluate(study, relatives=study.saved / "relatives.tsv", **changes)
        return again.siblings.set_index(["score", "trait"])["between_se"]["school", "pressure"]

    scores = study.results.scores
    given = errors(scores=scores[["IID", "school"]])
    assert errors() == pytest.approx(given, rel=0.01)  # school has nothing to do with pressure
    borrowed = scores.assign(**{"school.cohort.borrowed": scores["school"]})
    assert errors(scores=borrowed) > 1.1 * given  # but bmi has
    assert errors(traits="bmi") == pytest.approx(given * np.sqrt(2.5), rel=1e-3)


def test_a_table_that_cannot_tell_siblings_says_so(study):
    again = evaluate(study, relatives=study.saved.parent / "c.kin0")
    assert "siblings" not in again.tables
    assert any("does not tell siblings" in warning for warning in again.warnings)


def test_siblings_in_different_half_folds_are_not_compared(study):
    scores = study.results.scores.copy()
    moved = study.cohort.siblings[:400, 0]
    scores.loc[moved, "half"] = 3 - scores.loc[moved, "half"]
    again = evaluate(study, scores=scores, relatives=study.saved / "relatives.tsv")
    assert again.siblings["sibships"].between(550, 600).all()


def test_sparse_columns_lose_only_their_own_rows(study):
    pheno = study.tables["pheno"].copy()
    pheno.loc[:5, "diet"] = "raw"
    pheno["gout"] = pheno["gout"].where(study.cohort.covariates["sex"] == 1)
    covar = pd.read_csv(study.tables["covar"], sep="\t")
    covar["age"] = np.where(covar.index % 50, np.linspace(40, 70, len(covar)), np.nan)
    pheno["male"] = covar["sex"] == 1  # known even where the covariate is not
    covar.loc[covar.index % 70 == 0, "sex"] = np.nan
    table = evaluate(study, pheno=pheno, covar=covar, interactions="diet,male,age").interactions
    is_sparse = (table["level"] == "raw") | (table["trait"] + table["modifier"] == "goutmale")
    assert list(table["p"].isna()) == list(is_sparse)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (None, "no column of --covar or --pheno"),
        (1.0, "everybody has the same"),
        (np.nan, "nobody has a value"),
        ([f"clinic {k % 50}" for k in range(DESIGN.people)], "50 categories"),
        (["high", *np.linspace(1, 2, DESIGN.people - 1)], 'line 2, column site: "high"'),
    ],
    ids=["absent", "constant", "empty", "many", "text"],
)
def test_a_useless_modifier_stops_the_run(study, values, message):
    pheno = study.tables["pheno"].assign(**({} if values is None else {"site": values}))
    with pytest.raises(InputError, match=message):
        evaluate(study, pheno=pheno, interactions="site")


@pytest.mark.parametrize("instrument", ["empty", "noise"])
def test_a_useless_instrument_gives_no_estimate(study, instrument):
    scores = study.results.scores.copy()
    noise = np.random.default_rng(2).normal(size=len(scores))
    scores["bmi.instrument"] = noise * (instrument == "noise")
    again = evaluate(study, scores=scores)
    rows = again.mendelian.set_index("exposure")
    assert rows.loc["bmi", ["estimate", "se", "low", "high"]].isna().all(axis=None)
    assert rows.loc["bmi", "p"].isna().all() == (instrument == "empty")
    assert rows.loc["school", "estimate"].notna().all()
    assert any("bmi.instrument is weak" in warning for warning in again.warnings)


def test_a_few_chromosomes_cannot_tell_siblings(tmp_path):
    design = replace(DESIGN, people=400, sibling_pairs=100, chromosomes=3, variants=1500)
    write_cohort(design, tmp_path / "c")
    folder, _ = surveyed(tmp_path, **files_of(tmp_path / "c"), pc_count=0)
    pairs = pd.read_csv(folder / "relatives.tsv", sep="\t")
    assert len(pairs) > 80 and pairs["full_siblings"].isna().all()
