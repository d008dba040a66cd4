"""Variants whose missing calls go with the trait get no weight."""

import numpy as np
import pytest
import statsmodels.api as sm

from batches import lose_heterozygotes
from crosspgs.errors import InputError
from crosspgs.gwas.files import load_gwas
from crosspgs.gwas.linear import linear_gwas
from crosspgs.gwas.logistic.scan import logistic_gwas
from crosspgs.gwas.missingness import LEFT_OUT, MissingnessTest, without_biased
from crosspgs.methods import METHODS
from crosspgs.methods.candidates import Dense, load_candidates
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import write_gwas
from in_process import cross_predict, files_of
from logistic_examples import example, gwas_arguments
from preparing import write_table

BOTH = pytest.mark.parametrize("model", [linear_gwas, logistic_gwas])


def test_two_valued_residuals_give_the_binomial_likelihood_ratio():
    case, cases = np.arange(100_000) < 2000, np.array([1, 4, 9, 20])
    deviates = MissingnessTest(case - 0.02).deviates(cases - 50 * 0.02, np.full(4, 50))
    deviance = cases * np.log(cases / 1) + (50 - cases) * np.log((50 - cases) / 49)
    assert deviates == pytest.approx(np.sqrt(2 * deviance), abs=0.02)


@BOTH
def test_the_deviate_is_that_of_a_regression_on_who_lacks_a_call(model):
    dosages, traits, covariates, fold = example(
        people=3000,
        variants=40,
        pcs=2,
        prevalence=0.4,
        missing=0.1,
        most_unmeasured=0.3,
        least_unmeasured=0.3,
    )
    deviates = model(*gwas_arguments(dosages, traits, covariates, fold)).missingness[1, 0]
    training = (fold != 1) & ~np.isnan(traits[:, 0])
    for deviate, lacks in zip(deviates, dosages[:, training] < 0, strict=True):
        fit = sm.OLS(traits[training, 0], sm.add_constant(np.c_[covariates[training], lacks])).fit()
        assert abs(deviate) == pytest.approx(abs(fit.tvalues[-1]), abs=0.15)


@BOTH
def test_a_rare_disease_with_few_missing_calls_loses_no_variant(model):
    data = example(people=3000, variants=3000, pcs=2, prevalence=0.01, missing=0.002)
    gwas = model(*gwas_arguments(*data))
    assert not any(without_biased(gwas[k, 0]).biased.any() for k in range(6))


@BOTH
def test_a_batch_among_the_covariates_explains_its_missing_calls(model):
    dosages, traits, covariates, fold = example(people=3000, variants=200, pcs=2)
    rng = np.random.default_rng(0)
    batch = rng.random(3000) < np.where(traits[:, 0] == 1, 0.8, 0.2)
    dosages[:20][batch & (rng.random((20, 3000)) < 0.2)] = -1

    def biased(covariates):
        gwas = model(*gwas_arguments(dosages, traits, covariates, fold))
        return without_biased(gwas[0, 0]).biased

    assert biased(covariates)[:20].all() and biased(covariates).sum() < 25
    assert not biased(np.c_[covariates, batch]).any()


def test_poor_samples_that_spare_no_genotype_cost_no_variant():
    dosages, traits, covariates, fold = example(people=3000, variants=300, pcs=2, prevalence=0.3)
    dosages[(traits[:, 0] == 1) & (np.random.default_rng(0).random(dosages.shape) < 0.06)] = -1
    gwas = linear_gwas(*gwas_arguments(dosages, traits, covariates, fold))[0, 0]
    assert np.median(abs(gwas.missingness)) > 4
    assert not without_biased(gwas).biased.any()


def batched(folder, share, **shape):
    """A disease and a measurement with no genetic part, both higher in the faulty batch."""
    design = Design(**{"people": 3000, "variants": 1500, "pcs": 2, "missing": 0.003} | shape)
    write_cohort(design, folder / "c")
    cohort, dosages = simulate_cohort(design)
    rng = np.random.default_rng(3)
    case = rng.random(design.people) < 0.3
    batch = rng.random(design.people) < np.where(case, 0.85, 0.15)
    lost = lose_heterozygotes(folder / "c.bed", dosages, batch, share)
    level = rng.normal(1.5 * batch)
    write_table(folder / "c.pheno.tsv", IID=cohort.people["IID"], disease=case * 1, level=level)
    write_gwas(folder / "gwas.tsv", cohort.variants, dosages, rng.normal(size=design.people))
    (folder / "sheet.tsv").write_text("trait,file,overlap\nlevel,gwas.tsv,none\n")
    return files_of(folder / "c"), lost


def test_a_batch_that_loses_heterozygotes_predicts_nothing(tmp_path):
    files, lost = batched(tmp_path, 0.05)
    run = cross_predict(tmp_path, **files, sumstats=tmp_path / "sheet.tsv", save_gwas=True)
    assert run.metrics.loc["disease", "auc"] == pytest.approx(0.5, abs=0.035)
    assert abs(run.metrics.loc["level", "r"]) < 0.06

    gwas = load_gwas(run.folder / "training_gwas", trait=1, fold=1)
    assert np.isnan(gwas.z[lost > 60]).all() and gwas.biased[lost == 0].mean() < 0.01
    everything = load_candidates(run.folder / "fitted", 1)
    fitted = {name: candidates for name, candidates in everything.items() if name.trait == "level"}
    assert {name.method for name in fitted} == set(METHODS)
    assert {name.source for name in fitted} == {"cohort", "external", "meta"}
    for name, candidates in fitted.items():
        weighted = (
            candidates.weights.any(axis=0) if isinstance(candidates, Dense) else candidates.variant
        )
        assert not gwas.biased[weighted].any(), name

    counted = {
        c.what: c.count for c in run.notes.counts if c.scope == "level" and "fold 1" in c.what
    }
    assert counted == {f"no weight in fold 1: {LEFT_OUT} in its training set": gwas.biased.sum()}
    text = run.table("gwas/level.fold1.glm.linear")
    assert (text["ERRCODE"] == "DIFFERENTIAL_MISSINGNESS").sum() == gwas.biased.sum()


def test_losing_most_variants_is_a_stop(tmp_path):
    files, _ = batched(tmp_path, 0.9, variants=200)
    with pytest.raises(InputError, match=r"disease: at .* missing calls .* batch"):
        cross_predict(tmp_path, **files, methods="ct", relatives="ignore", max_person_missing=1)
