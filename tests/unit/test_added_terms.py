import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import norm

from binary_scores import binary_score_z, one_scores_metrics
from crosspgs.stats.added_terms import added_effects
from crosspgs.stats.auc import status_auc, weighted_auc
from crosspgs.stats.logistic import fit_logistic


@pytest.mark.parametrize("intercept", [-5, -2, 0])
def test_weak_and_strong_terms_get_the_estimates_of_maximum_likelihood(intercept):
    rng = np.random.default_rng(1)
    design = np.column_stack([np.ones(6000), rng.standard_normal((6000, 4))])
    terms = rng.standard_normal((4, 6000)) + design[:, 1] / 2
    terms[3] = rng.exponential(size=6000) - 1
    log_odds = intercept + design[:, 1] + np.array([0, 0.3, 1.5, 0.4]) @ terms
    case = 1.0 * (rng.logistic(size=6000) < log_odds)
    estimates, errors = added_effects(design, case, fit_logistic(design, case), terms)
    for term, estimate, error in zip(terms, estimates, errors, strict=True):
        fit = sm.Logit(case, np.column_stack([design, term])).fit(disp=False)
        assert estimate == pytest.approx(fit.params[-1], abs=1e-3 * error)
        assert error == pytest.approx(fit.bse[-1], rel=5e-4)


@pytest.mark.parametrize("seed", range(5))
def test_taking_controls_together_changes_neither_the_auc_nor_its_interval(seed):
    rng = np.random.default_rng(seed)
    case = rng.random(500) < rng.uniform(0.02, 0.9)
    risk = (case + rng.standard_normal(500)).round(seed % 3)
    quick, plain = status_auc(risk, case, 2), weighted_auc(risk, 1.0 * case, 1.0 * ~case, 2)
    assert [quick.estimate, *quick.interval()] == pytest.approx([plain.estimate, *plain.interval()])


def test_a_rare_outcome_and_a_skewed_score_get_the_p_of_a_simulation():
    rng = np.random.default_rng(2)
    score = rng.exponential(size=20_000)
    case = np.zeros(20_000, bool)
    case[np.r_[np.argsort(score)[-60:-56], rng.choice(20_000, 16)]] = True
    z = one_scores_metrics(score, case, np.empty((20_000, 0)), None, 1)["z"]

    centred = score - score.mean()
    total = centred[case].sum()
    assert z == pytest.approx(binary_score_z(total, centred, np.full(20_000, case.mean())), 1e-3)
    sizes = rng.binomial(20_000, case.mean(), 500_000)
    totals = np.bincount(np.arange(len(sizes)).repeat(sizes), rng.choice(centred, sizes.sum()))
    assert norm.sf(z) == pytest.approx((totals >= total).mean(), rel=0.3)
    assert norm.sf(total / score.std() / np.sqrt(case.sum())) < 0.1 * norm.sf(z)
