"""heritability.tsv against the truth of simulations: it is right, or NA with its reason."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from crosspgs.methods.candidates import ScoreName
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.stats.probit import liability_r2
from crosspgs.validation.heritability import heritability
from in_process import cross_predict
from methods_experiments import on_own_folds
from preparing import write_genotypes, write_table

ONLY_FULL = {"methods": "full", "negative_control": False}


def estimate(folder, calls, values, family=None, **options):
    """The row of one trait. People of one `family` share a half-fold."""
    ids = [f"p{number}" for number in range(calls.shape[1])]
    variants = [f"{v % 10 + 1} v{v} {v + 1}00000 A G" for v in range(len(calls))]
    bed = write_genotypes(folder / "c.bed", [f"{iid} {iid}" for iid in ids], variants, calls)
    family = np.arange(len(ids)) if family is None else family
    folds = write_table(folder / "f.tsv", IID=ids, fold=family % 4 + 1, half=family // 4 % 2 + 1)
    pheno = write_table(folder / "p.tsv", IID=ids, trait=values)
    plain = {"pcs": "none", "relatives": "ignore", "fold_file": folds}
    run = cross_predict(folder, [bed], pheno=pheno, **plain | ONLY_FULL | options)
    return run.table("heritability.tsv").iloc[0], run


@pytest.mark.parametrize("method", ["bayes", "full"])
def test_the_interval_covers(tmp_path, method):
    design = Design(people=1000, variants=1500, traits=10, null_traits=10, pcs=0, folds=2)
    cohort = write_cohort(design, tmp_path / "c")
    run = on_own_folds(tmp_path, tmp_path / "c", methods=method, negative_control=False)
    learnt, genetic = run.table("heritability.tsv").set_index("trait"), cohort.genetic.var()
    truth = genetic / (genetic + np.where(genetic > 0, 0.5, 1))
    assert truth.between(learnt["h2_low"], learnt["h2_high"]).sum() >= 18
    assert (learnt["h2_high"] - learnt["h2_low"]).max() < 0.4


def test_it_is_na_where_the_people_are_too_few_for_the_variants(tmp_path):
    sparse = {"variants": 20_000, "spacing": 100_000, "chromosomes": 20, "null_traits": 1}
    write_cohort(Design(people=300, pcs=0, folds=2, **sparse), tmp_path / "c")
    run = on_own_folds(tmp_path, tmp_path / "c", methods="bayes", negative_control=False)
    table = run.table("heritability.tsv")
    assert table[["h2", "h2_low", "h2_high"]].isna().all(axis=None)
    assert table["note"].str.contains("too few people").all()


@pytest.mark.parametrize("controls_kept", [1, 0.1])
def test_a_diseases_is_that_of_liability_however_cases_are_enriched(tmp_path, controls_kept):
    rng = np.random.default_rng(1)
    calls = rng.binomial(2, 0.3, (200, 30_000)).astype(np.int8)
    genetic = rng.standard_normal(200) @ calls
    liability = (genetic - genetic.mean()) / genetic.std() * 0.3**0.5
    liability += rng.normal(0, 0.7**0.5, 30_000)
    ill = liability > np.quantile(liability, 0.95)
    kept = ill | (rng.random(30_000) < controls_kept)
    row, _ = estimate(tmp_path, calls[:, kept], ill[kept].astype(int), prevalence="0.05")
    assert row["scale"] == "liability" and row["h2"] == pytest.approx(0.3, abs=0.04)


def test_one_variant_of_huge_effect_explains_no_more_than_it_does(tmp_path):
    rng = np.random.default_rng(1)
    calls = rng.binomial(2, 0.05, (100, 30_000)).astype(np.int8)
    genetic = 1.5 * calls[0]
    ill = genetic + rng.standard_normal(30_000) > 2.6
    row, run = estimate(tmp_path, calls, ill.astype(int))
    truth = genetic.var() / (genetic.var() + 1)
    assert row["h2"] == pytest.approx(truth, abs=0.03)
    assert run.metrics.loc["trait", "r2_liability"] == pytest.approx(truth, abs=0.03)


def test_it_counts_the_covariance_that_assortative_mating_leaves(tmp_path):
    rng = np.random.default_rng(1)
    effects, calls = rng.standard_normal(100) / 8, rng.binomial(2, 0.4, (100, 8000))
    for _ in range(6):
        by_trait = np.argsort(effects @ calls + rng.normal(0, 0.8, 8000))
        mothers, fathers = np.repeat(by_trait.reshape(-1, 2), 2, axis=0).T
        calls = rng.binomial(1, calls[:, mothers] / 2) + rng.binomial(1, calls[:, fathers] / 2)
    calls = calls[:, rng.permutation(4000) * 2]
    genetic = effects @ calls
    values = genetic + rng.standard_normal(4000)
    truth = genetic.var() / values.var()
    assert effects**2 @ calls.var(axis=1) / values.var() < truth - 0.1
    assert estimate(tmp_path, calls, values)[0]["h2"] == pytest.approx(truth, abs=0.04)


def test_people_entered_twice_do_not_make_noise_heritable(tmp_path):
    calls = simulate_cohort(Design(people=2000, variants=5000, spacing=50_000, missing=0))[1]
    person = np.r_[np.arange(2000), np.arange(400)]
    noise = np.random.default_rng(1).standard_normal(2000)[person]
    row, _ = estimate(tmp_path, calls[:, person], noise, family=person)
    assert row["h2_low"] == 0 and row["h2"] < 0.1


def test_the_liability_r2_is_that_of_a_probit_regression():
    rng = np.random.default_rng(1)
    score, age = rng.exponential(size=5000), rng.standard_normal((5000, 1))
    case = (0.5 * score + 0.4 * age[:, 0] + rng.standard_normal(5000) > 2).astype(float)
    slope = sm.Probit(case, np.column_stack([np.ones(5000), age, score])).fit(disp=0).params[-1]
    explained = slope**2 * score.var()
    assert liability_r2(score, case, case.mean(), age) == pytest.approx(explained / (1 + explained))


@pytest.fixture(scope="module")
def small_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("range")
    design = Design(people=1500, variants=100, binary_traits=1, prevalence=0.2, pcs=0, folds=2)
    write_cohort(design, folder / "c")
    return on_own_folds(folder, folder / "c", methods="ct")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    trait=st.sampled_from(["Q1", "B1"]),
    source=st.sampled_from(["cohort", "external"]),
    signal=st.floats(-30, 30),
    learnt=st.lists(st.floats(0, 3) | st.just(np.nan), min_size=4, max_size=4),
    prevalence=st.floats(1e-4, 0.9),
)
def test_no_estimate_leaves_its_range(small_run, trait, source, signal, learnt, prevalence):
    name, cohort = ScoreName(trait, source, "bayes"), small_run.cohort
    values = np.nan_to_num(cohort.phenotypes([trait])[:, 0])
    score = signal * values + np.random.default_rng(1).standard_normal(len(values))
    settings = dict(zip(["unexplained", "sd", "h2", "h2_se"], learnt, strict=True))
    chosen = pd.DataFrame([vars(name) | settings | {"ld_trust": 1}])
    row = heritability(chosen, {name: score}, cohort, {trait: prevalence}).iloc[0]
    if pd.isna(row["note"]):
        assert 0 <= row["h2_low"] <= row["h2"] <= row["h2_high"] <= 1
    else:
        assert row[["h2", "h2_low", "h2_high"]].isna().all()
