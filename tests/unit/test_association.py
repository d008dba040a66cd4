"""The score test, against exact fits and against simulations with a known truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

from association_experiments import associate, participants, sibling_calls, with_copies
from binary_scores import binary_score_z
from crosspgs.association.null_models import fit_null_model
from crosspgs.stats.logistic import fit_logistic, last_effect
from crosspgs.traits import KINDS


def share_below(found, p):
    return np.mean(np.abs(found["z"]) > stats.norm.isf(p / 2))


def two_ancestries(rng, people, variants, drift=0.15):
    """A third of the people are a minority. Returns who is, and calls."""
    minority = np.arange(people) % 3 == 0
    shared = rng.uniform(0.1, 0.9, variants)
    own = (shared + rng.normal(0, drift, (2, variants))).clip(0.02, 0.98)
    return minority, rng.binomial(2, own[minority.astype(int)].T)


def test_a_quantitative_trait_gets_weighted_least_squares_given_the_score():
    rng = np.random.default_rng(0)
    minority, calls = two_ancestries(rng, 1500, 12, drift=0.5)
    covariates = np.column_stack([minority, rng.normal(size=(1500, 3))])
    score = rng.normal(size=1500)
    y = 170 + 4 * score + 2 * minority + calls[0] + rng.normal(0, 5, 1500)
    found = associate(calls, [y], scores=[score], covariates=covariates)[0]
    design = sm.add_constant(np.column_stack([covariates, score]))
    variances = pd.Series(sm.OLS(y, design).fit().resid ** 2).groupby(minority).transform("mean")
    for dosages, row in zip(calls, found, strict=True):
        fit = sm.WLS(y, np.column_stack([design, dosages]), 1 / variances.to_numpy()).fit()
        assert row["beta"] == pytest.approx(fit.params[-1], rel=0.01)
        assert row["se"] == pytest.approx(fit.bse[-1], rel=0.005)
        assert row["frequency"] == pytest.approx(dosages.mean() / 2)


def test_a_trait_of_one_ancestry_is_adjusted_and_counted_within_it():
    rng = np.random.default_rng(1)
    minority, calls = two_ancestries(rng, 3000, 40, drift=0.5)
    calls[0, minority], calls[1, minority] = 2, 0
    calls[2, minority] = np.arange(1000) < 19
    covariates = np.column_stack([minority + rng.normal(0, 0.1, 3000), rng.normal(size=3000)])
    y = np.where(minority, rng.normal(size=3000), np.nan)
    found = associate(calls, [y], covariates=covariates, min_mac=20)[0]
    assert np.isnan(found["z"][:3]).all() and (found["n"] == 1000).all()
    for dosages, row in zip(calls[3:], found[3:], strict=True):
        design = sm.add_constant(np.column_stack([covariates, dosages]))
        fit = sm.OLS(y, design, missing="drop").fit()
        assert row["beta"] / row["se"] == pytest.approx(fit.tvalues[-1], rel=0.02)


def test_a_variant_that_the_covariates_explain_is_not_tested():
    rng = np.random.default_rng(2)
    calls = rng.binomial(2, 0.3, (3, 500))
    calls[2] = 1
    found = associate(calls, [rng.normal(size=500)], covariates=calls[:1].T.astype(float))[0]
    assert np.isnan(found["z"]).tolist() == [True, False, True]


def test_no_result_depends_on_the_other_traits_the_threads_or_the_allele_counted():
    rng = np.random.default_rng(3)
    minority, calls = two_ancestries(rng, 900, 200)
    calls[rng.random(calls.shape) < 0.03] = -1
    traits = np.where(rng.random((20, 900)) < 0.2, np.nan, rng.random((20, 900)) < 0.1)
    options = {"kind": "binary", "covariates": minority[:, None] + rng.normal(0, 0.1, (900, 1))}
    together = associate(calls, traits, threads=3, **options)[-1]
    assert np.array_equal(associate(calls, traits[-1:], **options)[0], together)
    flipped = associate(np.where(calls < 0, -1, 2 - calls), traits[-1:], **options)[0]
    assert np.allclose(flipped["beta"], -together["beta"], atol=1e-4)
    assert np.allclose(flipped["frequency"], 1 - together["frequency"], atol=1e-6)


@pytest.mark.parametrize(
    ("prevalence", "frequency", "effect"),
    [(0.3, 0.3, 0.3), (0.02, 0.3, -0.9), (0.02, 0.9, -0.8), (0.01, 0.002, 3), (0.3, 0.002, 3)],
)
def test_a_disease_gets_firths_effect_and_the_saddlepoints_p(prevalence, frequency, effect):
    rng = np.random.default_rng(4)
    people = 10_000
    calls = rng.binomial(2, frequency, (1, people))
    age, score = rng.normal(size=(2, people))
    log_odds = stats.logistic.ppf(prevalence) + 0.6 * (age + score)
    case = rng.random(people) < expit(log_odds + effect * (calls[0] - 2 * frequency))
    found = associate(calls, [case], "binary", [score], covariates=age[:, None], pcs=0)[0, 0]

    design = np.column_stack([np.ones(people), age, score])
    beta = last_effect(np.column_stack([design, calls[0]]), case.astype(float), firth=True)[0]
    assert found["beta"] == pytest.approx(beta, rel=0.04)
    risks = expit(fit_logistic(design, case.astype(float)).log_odds)
    adjusted = sm.WLS(calls[0], design, risks * (1 - risks)).fit().resid
    z = binary_score_z(adjusted @ (case - risks), adjusted, risks)
    assert abs(z) > 3.5
    assert found["z"] == pytest.approx(z, rel=0.03)
    assert found["beta"] / found["se"] == pytest.approx(found["z"])


def test_an_onset_gets_the_hazard_ratio_of_a_cox_model():
    rng = np.random.default_rng(5)
    people = 3000
    calls = rng.binomial(2, 0.3, (2, people))
    smoking, score = rng.normal(size=(2, people))
    entry = rng.uniform(40, 70, people)
    hazard = np.exp(0.5 * smoking + 0.7 * score + 0.35 * calls[0] + 0.05 * (entry - 55)) / 80
    years = rng.exponential(1 / hazard)
    ill, end = years < 15, entry + years.clip(max=15)
    histories = pd.DataFrame({"sex": 1, "entry": entry, "end": end})
    options = {"covariates": smoking[:, None], "histories": histories}
    found = associate(calls, [ill], "onset", [score], **options)[0]
    for dosages, row in zip(calls, found, strict=True):
        design = np.column_stack([smoking, score, dosages])
        fit = sm.PHReg(end, design, status=ill, entry=entry).fit()
        assert row["beta"] == pytest.approx(fit.params[-1], rel=0.03, abs=0.003)
        assert row["se"] == pytest.approx(fit.bse[-1], rel=0.03)


@pytest.mark.parametrize("kind", ["binary", "quantitative"])
def test_twenty_carriers_keep_the_error_rate_of_a_rare_disease_and_a_skewed_trait(kind):
    rng = np.random.default_rng(6)
    calls = with_copies(rng, 6000, 5000, 20)
    shape = 16, 5000
    traits = rng.random(shape) < 0.002 if kind == "binary" else rng.lognormal(0, 0.8, shape)
    found = associate(calls, traits, kind)
    assert 0.4e-3 < share_below(found, 1e-3) < 1.4e-3
    assert share_below(found, 1e-4) < 2e-4


@pytest.fixture(scope="module")
def siblings():
    rng = np.random.default_rng(7)
    calls = sibling_calls(rng, rng.uniform(0.1, 0.5, 1000), 1500)
    noise = rng.normal(size=(16, 1500)).repeat(2, axis=1) + rng.normal(size=(16, 3000))
    return calls, noise, np.arange(3000).reshape(-1, 2)


@pytest.mark.parametrize("kind", ["binary", "quantitative"])
def test_siblings_with_a_shared_home_keep_the_error_rate(siblings, kind):
    calls, noise, pairs = siblings
    traits = noise > 0.5 if kind == "binary" else noise
    assert np.mean(associate(calls, traits, kind)["z"] ** 2) > 1.12
    assert np.mean(associate(calls, traits, kind, pairs=pairs)["z"] ** 2) == pytest.approx(
        1, abs=0.03
    )


def test_effects_in_siblings_are_those_of_generalised_least_squares(siblings):
    calls, noise, pairs = siblings
    traits = noise + calls[:16]
    found = associate(calls[:16], traits, pairs=pairs).diagonal()
    assert found["beta"].mean() == pytest.approx(1, abs=0.025)
    found = associate(calls[:16], noise, pairs=pairs).diagonal()
    whitening = np.linalg.inv(np.linalg.cholesky([[2, 1], [1, 2]]))
    for dosages, y, row in zip(calls, noise, found, strict=False):
        x, y = ((v - v.mean()).reshape(-1, 2) @ whitening.T for v in (dosages, y))
        fit = sm.OLS(y.ravel(), x.ravel()).fit()
        assert row["se"] == pytest.approx(fit.bse[0], rel=0.06)


def test_a_single_cross_keeps_the_error_rate_with_no_list_of_relatives():
    rng = np.random.default_rng(11)
    crossovers = rng.random((200, 10, 400)) < 0.1  # chromosomes x variants x offspring
    crossovers[:, 0] = rng.random((200, 400)) < 0.5
    calls = 2 * (crossovers.cumsum(axis=1) % 2).reshape(-1, 400)
    traits = rng.normal(size=(16, 150)) @ calls[:150]  # wholly genetic, on 15 chromosomes
    assert np.mean(associate(calls[150:], traits)["z"] ** 2) == pytest.approx(1, abs=0.06)


def test_a_large_family_and_a_person_listed_twice_give_a_model():
    rng = np.random.default_rng(8)
    chain = np.column_stack([np.arange(499), np.arange(1, 500)])
    y = rng.normal(size=600)
    y[501] = y[500]
    people = participants(
        600, pairs=np.vstack([chain, [[500, 501]]]), kinship=np.r_[[0.25] * 499, 0.5]
    )
    model = fit_null_model(KINDS["quantitative"], y, np.zeros(600), people)
    assert model.dispersion / model.gain**2 == pytest.approx(1, abs=0.2)


def test_an_ancestry_with_larger_residuals_keeps_the_error_rate():
    rng = np.random.default_rng(9)
    minority = np.arange(3000) < 600
    calls = rng.binomial(2, np.where(minority, 0.3, 0.01), (500, 3000))
    traits = rng.normal(size=(16, 3000)) * np.where(minority, 1.3, 1)
    found = associate(calls, traits, covariates=minority[:, None].astype(float))
    assert np.mean(found["z"] ** 2) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("kind", ["binary", "quantitative"])
def test_a_small_minority_that_the_score_predicts_badly_keeps_the_error_rate(kind):
    rng = np.random.default_rng(12)
    minority = np.arange(4000) < 200
    calls = np.zeros((500, 4000), np.int8)
    calls[:, minority] = rng.binomial(2, 0.3, (500, 200))
    scores, unknown, noise = rng.normal(size=(3, 32, 4000))
    genetic = np.where(minority, unknown, scores)
    traits = 0.8 * genetic + noise > 1 if kind == "binary" else 0.33 * genetic + noise
    z = associate(calls, traits, kind, scores, covariates=minority[:, None].astype(float))["z"]
    assert np.mean(z**2) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("values", [[1.0] * 50, [np.nan] * 48 + [0, 1], []])
def test_a_constant_or_nearly_absent_trait_has_no_model(values):
    people = participants(len(values), np.arange(len(values), dtype=float)[:, None])
    assert fit_null_model(KINDS["binary"], np.array(values), np.zeros(len(values)), people) is None


def test_a_variant_of_a_small_minority_keeps_a_diseases_error_rate_in_both_tails():
    rng = np.random.default_rng(10)
    minority = np.arange(2000) < 200
    calls = np.zeros((2500, 2000), np.int8)
    calls[:, minority] = rng.binomial(2, rng.uniform(0.1, 0.6, (2500, 1)), (2500, 200))
    traits = rng.random((48, 2000)) < 0.05
    z = associate(calls, traits, "binary", covariates=minority[:, None].astype(float))["z"]
    assert 0.04 < np.mean(np.abs(z) > 1.96) < 0.055
    for tail in (z, -z):  # with ten cases in the minority, even an exact saddlepoint is cautious
        assert np.mean(tail > stats.norm.isf(1e-3)) < 1.3e-3
