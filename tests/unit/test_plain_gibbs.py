"""The benchmarks' yardstick allows for covariates and for a disease's unequal variances."""

import numpy as np
import statsmodels.api as sm
from scipy.special import expit

import plain_gibbs


def test_large_effects_are_those_of_a_regression_with_the_covariates():
    rng = np.random.default_rng(1)
    minority = rng.random(8000) < 0.3
    frequency = rng.uniform(0.1, 0.9, (40, 2))[:, minority.astype(int)]
    calls = np.ascontiguousarray(rng.binomial(2, frequency), np.int8)
    calls[-1] = 2
    covariates = sm.add_constant(minority.astype(float))
    genetic = 0.5 * calls[0] - 0.4 * calls[1] + 0.3 * calls[2]
    predictors = np.column_stack([calls[:3].T, covariates])
    quantitative = genetic + 3 * minority + rng.normal(size=len(genetic))
    disease = rng.binomial(1, expit(genetic + 3 * minority - 3.5))

    for trait, model in ((quantitative, sm.OLS), (disease, sm.GLM)):
        logistic = model is sm.GLM
        family = {"family": sm.families.Binomial()} if logistic else {}
        expected = model(trait, predictors, **family).fit().params[:3]
        effects = plain_gibbs.posterior_mean(calls, trait, covariates, logistic)
        np.testing.assert_allclose(effects[:3] / effects[0], expected / expected[0], rtol=0.1)
        assert np.abs(effects[3:]).max() < 0.3 * effects[0]
        assert effects[-1] == 0
