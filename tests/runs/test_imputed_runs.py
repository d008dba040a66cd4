"""Whole runs and their kernels on .pgen and .bgen files."""

import numpy as np
import pandas as pd
import pytest

import naive
from crosspgs.gwas import linear
from crosspgs.gwas.steps.run import adjust_for_sex
from crosspgs.scoring import sparse as scoring
from crosspgs.simulation.cohort import Design, write_cohort
from genotype_files import blurred, lists_of_bed, read_all, write_bgen, write_pgen
from in_process import cross_predict, files_of
from preparing import counts, write_genotypes

DESIGN = Design(
    people=1200, variants=300, binary_traits=1, prevalence=0.3, causal=20, pcs=2, folds=2
)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    write_cohort(DESIGN, folder / "c")
    people, variants = lists_of_bed(folder / "c.bed")
    variants = [v.replace("2", "X", 1) if v.startswith("2") else v for v in variants]

    def run(path, **options):
        files = files_of(folder / "c") | {"beds": [path], "fold_file": folder / "c.folds.tsv"}
        return cross_predict(folder, **(files | options))

    return folder, people, variants, read_all(folder, folder / "c.bed")[1], run


@pytest.fixture(scope="module")
def bed(simulated):
    folder, people, variants, calls, run = simulated
    return run(write_genotypes(folder / "b.bed", people, variants, np.nan_to_num(calls, nan=-1)))


def test_the_same_calls_give_the_same_scores_in_every_format(simulated, bed):
    folder, people, variants, calls, run = simulated
    pgen = run(write_pgen(folder / "p.pgen", people, variants, calls))
    bgen = run(write_bgen(folder / "g.bgen", people, variants, calls, "zstd"), threads=2)
    assert bed.metrics.r.min() > 0.15
    assert {"Q1.cohort.lassosum", "B1.cohort.bayes", "Q1.cohort.full"} < set(bed.scores)
    pd.testing.assert_frame_equal(pgen.scores, bed.scores, check_exact=True)
    pd.testing.assert_frame_equal(bgen.scores, bed.scores, rtol=0, atol=1e-3)


def test_counting_the_other_allele_gives_the_same_scores(simulated, bed):
    folder, people, variants, calls, run = simulated
    swapped = ["{0} {1} {2} {4} {3}".format(*variant.split()) for variant in variants]
    scores = run(write_bgen(folder / "swapped.bgen", people, swapped, 2 - calls, "zstd")).scores
    # `full` rounds its residuals to bytes, so a change in the last digit can alter a random draw.
    with_full = scores.filter(regex=r"^[QB]1(\.cohort\.(full|ensemble))?$").columns
    assert scores[with_full].corrwith(bed.scores[with_full]).min(skipna=False) > 0.9999
    pd.testing.assert_frame_equal(
        scores.drop(columns=with_full), bed.scores.drop(columns=with_full), rtol=0, atol=1e-3
    )


def test_dosages_do_not_leak_and_poor_ones_do_not_train(simulated):
    folder, people, variants, calls, run = simulated
    rng = np.random.default_rng(1)
    dosages = blurred(rng, calls, noise=0.15)
    dosages[:30] = 0.4 * dosages[:30] + 0.6 * np.nanmean(dosages[:30], axis=1, keepdims=True)
    path = write_pgen(folder / "d.pgen", people, variants, dosages)
    before = run(path, maf=0, max_missing=1)
    assert counts(before.notes)["left out: imputation quality under --min_info 0.3"] == 30

    own = (before.scores.fold == 1) & (before.scores.half == 1)
    pheno = pd.read_csv(folder / "c.pheno.tsv", sep="\t", dtype=str)
    for trait in ("Q1", "B1"):
        pheno.loc[own, trait] = rng.permutation(pheno.loc[own, trait].to_numpy())
    pheno.to_csv(folder / "noise.tsv", sep="\t", index=False)
    after = run(path, maf=0, max_missing=1, pheno=folder / "noise.tsv")
    change = (after.scores - before.scores.select_dtypes("floating")).dropna(axis=1).abs()
    assert change[own].max().max() < 1e-4
    assert change[before.scores.fold == 2].max().min() > 0.01


@pytest.fixture(scope="module")
def imputed(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("kernels"), np.random.default_rng(2)
    values = blurred(rng, naive.random_dosages(rng, 70, 900))
    names = [f"0 p{i}" for i in range(900)], [f"1 v{i} {i + 1} A G" for i in range(70)]
    cohort, values = read_all(folder, write_pgen(folder / "a.pgen", *names, values))
    return cohort.open(folder / "a.pgen", 0), values.astype(float)


def test_gwas_of_dosages_is_least_squares_whatever_the_threads(imputed, monkeypatch):
    (genotypes, values), rng = imputed, np.random.default_rng(3)
    x, y, fold = rng.normal(size=(900, 18)), rng.normal(size=(900, 3)), np.arange(900) % 3
    y[rng.random(y.shape) < [0, 0.2, 0.7]] = np.nan
    inputs = genotypes, np.arange(70), np.nanmean(values, axis=1), y, x, fold
    gwas = linear.linear_gwas(*inputs)
    for k, trait, variant in zip(*rng.integers([[4], [3], [70]], size=(3, 60)), strict=True):
        beta, se, n = naive.regression(
            values[variant, fold != k], y[fold != k, trait], x[fold != k]
        )
        found = gwas[k, trait, variant]
        assert (found.beta, found.se, found.n) == pytest.approx((beta, se, n), abs=1e-3 * se)
    monkeypatch.setattr(linear, "BLOCK_BYTES", 1)
    np.testing.assert_array_equal(linear.linear_gwas(*inputs, threads=3).z, gwas.z)


def test_scores_of_dosages_lie_between_those_of_calls(imputed, monkeypatch):
    monkeypatch.setattr(scoring, "MOST_VARIANTS_A_BLOCK", 32)
    (genotypes, values), rng = imputed, np.random.default_rng(4)
    groups = np.split(rng.permutation(900)[:850], [300])
    terms = scoring.Terms(5, *rng.integers([[4], [70]], size=(2, 99)), rng.normal(size=(99, 4)))
    found = scoring.score_groups([genotypes], groups, [terms, terms], threads=2)
    expected = np.zeros((5, 900))
    for column, variant, by_call in zip(terms.column, terms.variant, terms.values, strict=True):
        between = np.interp(values[variant], [0, 1, 2], by_call[[3, 2, 0]])
        expected[column] += np.nan_to_num(between, nan=by_call[1])
    for group, scores in zip(groups, found, strict=True):
        np.testing.assert_allclose(scores.columns(), expected[:, group], atol=1e-4)


def test_sex_is_added_only_where_it_is_known_and_new():
    sex = np.arange(1000) % 2 + 1
    age = np.random.default_rng(5).normal(size=(1000, 1))
    reported = np.column_stack([age, sex])
    sex[:2], sex[2:9] = (2, 1), 0
    covariates, included = adjust_for_sex(age, sex == 1, sex == 2)
    assert covariates[:, 1].tolist() == (sex == 1).tolist() and included.sum() == 993
    for given, known in ((reported, sex), (age, 0 * sex), (age, np.minimum(sex, 1))):
        covariates, included = adjust_for_sex(given, known == 1, known == 2)
        assert covariates is given and included.all()


def test_an_x_file_of_women_alone_loses_nobody(simulated):
    """Q1 is of both sexes; the others are of men, so they get nothing from X."""
    folder, people, variants, calls, run = simulated
    women = np.array([person.endswith("2") for person in people])
    pheno = pd.read_csv(folder / "c.pheno.tsv", sep="\t", dtype=str)
    pheno.assign(B1=pheno.B1.mask(women), Q2=pheno.Q1.mask(women)).to_csv(
        folder / "men.csv", index=False
    )
    files = [
        write_pgen(folder / "1.pgen", people, variants[:150], calls[:150]),
        write_bgen(folder / "x.bgen", np.array(people)[women], variants[150:], calls[150:, women]),
    ]
    done = run(None, beds=files, pheno=folder / "men.csv", save_gwas=True)
    assert len(done.scores) == len(people) and done.cohort.people.passed.mean() > 0.99
    both, men = (done.table(f"gwas/{name}.fold1.glm.linear")[150:] for name in ("Q1", "Q2"))
    assert both.BETA.notna().mean() > 0.9 and men.BETA.isna().all()
    assert both.OBS_CT.max() == (women & (done.scores.fold == 2)).sum()
    assert done.scores[["Q1", "Q2", "B1"]].notna().all().all()
