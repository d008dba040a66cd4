import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize

from crosspgs.gwas.logistic import scan as logistic
from crosspgs.gwas.logistic.null_models import LogisticDesign, LogisticNullModel
from crosspgs.gwas.logistic.refit import Start, refit
from crosspgs.stats.logistic import fit_logistic
from logistic_examples import example, run_gwas


@pytest.fixture
def data():
    return example(people=3000, variants=160, binary_traits=2, prevalence=0.05, pcs=3, causal=4)


def naive(dosage, case, covariates):
    """Beta and se by statsmodels, in complete cases."""
    known = (dosage >= 0) & ~np.isnan(case)
    fit = sm.Logit(case[known], sm.add_constant(np.c_[covariates, dosage][known])).fit(disp=False)
    return fit.params[-1], fit.bse[-1]


def assert_like_naive(gwas, dosages, case, covariates):
    by_size = [v for v in np.argsort(-abs(gwas.z)) if not gwas.firth[v]]
    chosen = by_size[:10] + by_size[10::4]
    beta, se = np.transpose([naive(dosages[v], case, covariates) for v in chosen])
    small_p = abs(beta / se) > 3.89
    assert small_p.any()
    assert gwas.z[chosen] == pytest.approx(beta / se, abs=0.1)
    assert gwas.beta[chosen][small_p] == pytest.approx(beta[small_p], abs=0.001)


def assert_identical(one, other):
    for name in ("beta", "se", "n", "z", "firth", "missingness"):
        assert getattr(one, name).tobytes() == getattr(other, name).tobytes(), name


@pytest.mark.parametrize("unmeasured", [0, 0.6])
def test_a_fold_is_bit_for_bit_free_of_its_own_phenotypes(data, unmeasured):
    dosages, traits, covariates, fold = data
    before = run_gwas(*data)
    rng = np.random.default_rng(1)
    noise = np.where(
        rng.random((len(fold), 1)) < unmeasured, np.nan, rng.integers(2, size=traits.shape)
    )
    after = run_gwas(dosages, np.where(fold[:, None] == 2, noise, traits), covariates, fold)
    assert before.firth[2].any()
    assert_identical(before[2], after[2])
    assert not np.allclose(before.z[1], after.z[1], equal_nan=True)


def test_threads_and_batches_change_nothing(data, monkeypatch):
    monkeypatch.setattr(logistic, "MOST_VARIANTS_A_BLOCK", 64)
    alone = run_gwas(*data)
    monkeypatch.setattr(logistic, "DECODED_BYTES", 30_000)
    assert_identical(alone, run_gwas(*data, threads=3))


def test_counting_the_other_allele_reverses_the_effect(data):
    dosages, *rest = data
    one, other = run_gwas(*data), run_gwas(np.where(dosages < 0, dosages, 2 - dosages), *rest)
    assert other.z == pytest.approx(-one.z, abs=1e-3, nan_ok=True)


def test_a_category_that_only_the_left_out_fold_has_is_ignored(data):
    dosages, traits, covariates, fold = data
    centre = (fold == 0) & (np.arange(len(fold)) % 4 == 0)
    gwas = run_gwas(dosages, traits, np.c_[centre, covariates], fold)
    assert_like_naive(gwas[0, 0], dosages, np.where(fold == 0, np.nan, traits[:, 0]), covariates)


@pytest.mark.parametrize("every", [2, 40, 700])
def test_people_of_a_category_without_cases_carry_no_information(data, every):
    dosages, traits, covariates, fold = data
    spared = np.arange(len(fold)) % every == 0
    traits[spared] = 0
    gwas = run_gwas(dosages, traits, np.c_[spared, covariates], fold)[0, 0]
    informative = np.where(spared | (fold == 0), np.nan, traits[:, 0])
    assert_like_naive(gwas, dosages, informative, covariates)
    assert np.isfinite(gwas.z).all()


def test_calls_that_are_missing_on_one_array(data):
    dosages, traits, covariates, fold = data
    array = np.arange(len(fold)) % 4 == 0
    traits[array & (np.random.default_rng(2).random(len(fold)) < 0.1)] = 1
    dosages[::2, array] = -1
    gwas = run_gwas(dosages, traits, np.c_[array, covariates], fold)[0, 0]
    assert_like_naive(
        gwas[::2], dosages[::2], np.where(fold == 0, np.nan, traits[:, 0]), covariates
    )


def test_what_cannot_be_tested_has_no_estimate(data):
    dosages, traits, covariates, fold = data
    dosages[0] = -1
    dosages[1] = np.where(traits[:, 0] == 1, -1, dosages[1])
    dosages[2] = covariates[:, 0]
    traits[fold != 3, 1] = 0
    gwas = run_gwas(*data)
    assert np.isnan(gwas.z[:, 0, :3]).all() and np.isfinite(gwas.z[:, 0, 3:]).all()
    assert np.isnan(gwas.z[3, 1]).all() and np.isfinite(gwas.z[-1, 1, 3:]).all()
    assert not gwas.n[:, :, 0].any()


def test_a_training_set_with_no_phenotype_has_no_estimate(data):
    dosages, traits, covariates, fold = data
    traits[fold != 0] = np.nan
    gwas = run_gwas(dosages[:32], traits, covariates[:, :0], fold)
    assert np.isnan(gwas.z[0]).all() and not gwas.n[0].any()
    assert gwas.z[-1] == pytest.approx(gwas.z[1], abs=0.1, nan_ok=True)


def test_covariates_that_separate_cases_bring_firths_penalty():
    dosages, traits, covariates, fold = example(people=200, variants=8, pcs=1)
    traits[:, 0] = covariates[:, 1] > 1
    gwas = run_gwas(dosages, traits, covariates, fold)[-1, 0]
    assert gwas.firth.all()
    for variant, dosage in enumerate(dosages):
        x = sm.add_constant(np.c_[covariates, dosage])[dosage >= 0]
        fit = fit_logistic(x, traits[dosage >= 0, 0], firth=True)
        assert gwas.beta[variant] == pytest.approx(fit.coefficients[-1], abs=0.01)


def test_firth_maximises_the_penalised_likelihood():
    x = sm.add_constant(np.random.default_rng(3).standard_normal((40, 2)))
    case = (x[:, 1] > 0.3).astype(float)

    def loss(coefficients):
        log_odds = x @ coefficients
        weight = 1 / (2 + 2 * np.cosh(log_odds))
        likelihood = case @ log_odds - np.logaddexp(0, log_odds).sum()
        return -likelihood - np.linalg.slogdet(x.T * weight @ x)[1] / 2

    expected = minimize(loss, np.zeros(3), jac="3-point", tol=1e-9).x
    assert fit_logistic(x, case, firth=True).coefficients == pytest.approx(expected, abs=1e-3)


def test_refits_take_fractional_dosages_and_need_no_guess(data):
    calls, traits, covariates, fold = data
    blur = np.random.default_rng(4).random(calls[:20].shape) * 0.3
    dosages = np.where(calls[:20] < 0, np.nan, calls[:20] * 0.85 + blur).astype(np.float32)
    design = LogisticDesign(traits, covariates, fold)
    start = Start(np.zeros(20), *np.zeros((2, 20, design.columns)))
    by_slot = dosages.take(design.slots.people, axis=1)
    beta, se, _ = refit(LogisticNullModel(design, 1, 4), by_slot, np.arange(20), start)
    case = np.where(fold == 4, np.nan, traits[:, 1])
    expected = np.transpose([naive(dosage, case, covariates) for dosage in dosages])
    assert beta == pytest.approx(expected[0], abs=1e-3)
    assert se == pytest.approx(expected[1], rel=0.005)
