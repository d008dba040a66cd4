"""The saddlepoint approximation, against exact tails."""

import numpy as np
import pytest
from scipy import stats

from binary_scores import binary_score_z
from crosspgs.kernels.saddlepoint import case_residuals, tail_z


def tail(z):
    return stats.norm.sf(abs(z))


def exact_distribution(steps, risks):
    """The chance of each sum of whole `steps`, each of which is taken with its risk."""
    chances = np.ones(1)
    for step, risk in zip(steps, risks, strict=True):
        chances = (
            np.r_[chances * (1 - risk), np.zeros(step)] + np.r_[np.zeros(step), chances * risk]
        )
    return chances


@pytest.mark.parametrize("z", [-1.5, 2.5, 5, 8])
def test_tails_of_a_rare_outcome_are_those_of_the_exact_distribution(z):
    rng = np.random.default_rng(0)
    steps, risks = rng.integers(1, 100, 400), rng.uniform(0.002, 0.03, 400)
    chances = exact_distribution(steps, risks)
    score = z * np.sqrt(steps**2 @ (risks * (1 - risks)))
    exact = chances[(np.arange(len(chances)) - steps @ risks) / score >= 1].sum()
    assert tail(binary_score_z(score, steps, risks)) == pytest.approx(exact, rel=0.06)
    assert binary_score_z(-score, -steps, risks) == -binary_score_z(score, steps, risks)


def test_a_score_near_the_mean_keeps_its_normal_deviate():
    weights, risks = np.array([1.0, -1] * 50), np.full(100, 0.5)
    assert binary_score_z(0, weights, risks) == 0
    assert binary_score_z(0.25, weights, risks) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("carriers", "risk", "cases"), [(20, 0.002, 3), (20, 0.3, 20), (900, 0.01, 0)]
)
def test_a_blur_gives_the_mid_p_value_even_at_the_end_of_the_range(carriers, risk, cases):
    score = cases - carriers * risk
    distance = (np.arange(carriers + 1) - cases) * np.sign(score)
    chances = stats.binom.pmf(np.arange(carriers + 1), carriers, risk)
    mid_p = chances[distance > 0].sum() + chances[cases] / 2
    cell = np.ones((1, 1)), np.full((1, 1), carriers), np.zeros(1)
    z = tail_z(np.array([score]), *cell, *case_residuals(np.array([risk])), blur=1 / 12)
    assert 0.5 < tail(z[0]) / mid_p < 2
