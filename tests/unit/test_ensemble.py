"""The rule that blends scores, and the warning of a GWAS that does not help."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls
from scipy.special import expit
from statsmodels.api import Logit

from crosspgs.methods.candidates import ScoreName
from crosspgs.notes import Notes
from crosspgs.stats.tuning import Tuning
from crosspgs.validation.blending import ensemble
from crosspgs.validation.blending.ensemble import blend
from crosspgs.validation.unhelpful_gwas import warn_of_unhelpful_gwas


def tuning_of(trait, people):
    chosen = np.isin(np.arange(len(trait)), people)
    return Tuning.on(chosen, trait, np.empty((len(trait), 0)))


def test_two_groups_get_the_posterior_means_of_a_naive_enumeration():
    rng = np.random.default_rng(1)
    scores = rng.standard_normal((3, 200))
    trait = [0.2, 0.3, 0.2] @ scores + rng.standard_normal(200)
    groups = [np.arange(150), np.arange(150, 200)]
    candidates = np.array([1, 1, 2])

    chances = 1 / (np.array([1, 4, 9]) * candidates)
    chances /= chances.sum()
    blends, priors = [], []
    for first, second, share in product(range(3), range(3), ensemble.PROPORTIONS):
        blends.append(share * np.eye(3)[first] + (1 - share) * np.eye(3)[second])
        priors.append(chances[first] * chances[second] / 3)
    for people in groups:
        centred = scores[:, people].T - scores[:, people].mean(axis=1)
        fitted = nnls(centred, trait[people])[0]
        blends.append(fitted / fitted.sum())
        priors.append(ensemble.PRIOR_OF_LEAST_SQUARES)

    def likelihoods(people):
        r = np.array([np.corrcoef(row @ scores[:, people], trait[people])[0, 1] for row in blends])
        g = len(people) - 1
        return (1 + g) ** (g / 2) * (1 + g * (1 - r.clip(0) ** 2)) ** (-g / 2)

    same = ensemble.PRIOR_OF_SAME_BLEND
    joint = same * np.diag(priors) + (1 - same) * np.outer(priors, priors)
    joint *= np.outer(*map(likelihoods, groups))
    expected = np.array([joint.sum(axis=1), joint.sum(axis=0)]) @ blends
    expected /= (expected @ scores).std(axis=1, keepdims=True)
    weights = blend([scores, scores], [tuning_of(trait, people) for people in groups], candidates)
    np.testing.assert_allclose(weights, expected, atol=1e-6)


def test_a_blend_follows_many_people_and_the_favourite_with_few():
    rng = np.random.default_rng(1)
    scores = np.vstack([np.zeros(20_000), rng.standard_normal((4, 20_000))])
    trait = [0, 0.2, 0.4, 0.4, -0.2] @ scores + rng.standard_normal(20_000)

    def fitted(people):
        return blend([scores], [tuning_of(trait, range(people))], [1] * 5)[0]

    assert fitted(20_000) == pytest.approx([0, 1 / 3, 2 / 3, 2 / 3, 0], abs=0.03)
    assert fitted(3)[1] > 0.8


@pytest.mark.parametrize(("minority", "best"), [(5, 1), (1000, 0)])
def test_a_minority_follows_the_majority_unless_it_has_clear_evidence(minority, best):
    rng = np.random.default_rng(2)
    scores = rng.standard_normal((2, 20_000))
    trait = 0.3 * np.where(np.arange(20_000) < 1000, *scores) + rng.standard_normal(20_000)
    tunings = [tuning_of(trait, range(1000, 20_000)), tuning_of(trait, range(minority))]
    weights = blend([scores, scores], tunings, [1, 1])
    assert weights[0, 1] > 0.99 and weights[1].argmax() == best


def test_a_disease_is_blended_as_logistic_regression_would():
    """A score that is right only where cases are common looks the better in a fit to 0 and 1."""
    rng = np.random.default_rng(5)
    genetic, *noise = rng.standard_normal((3, 60_000))
    at_risk = np.arange(60_000) < 12_000
    scores = np.array([genetic + 0.5 * noise[0], at_risk * (genetic + noise[1])])
    scores /= scores.std(axis=1, keepdims=True)
    case = (rng.random(60_000) < expit(genetic + 2.5 * at_risk - 5)).astype(float)
    tuning = Tuning.on(np.ones(60_000, bool), case, at_risk[:, None])
    assert tuning.correlations(scores).argmax() == 1

    design = np.column_stack([np.ones(60_000), at_risk, *scores])
    slopes = Logit(case, design).fit(disp=False).params[2:]
    weights = ensemble.TuningEvidence.measure(scores, tuning).least_squares()
    assert weights == pytest.approx(slopes / slopes.sum(), abs=0.005) and weights[0] > 0.8


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    rows=st.lists(st.integers(0, 3), min_size=1, max_size=5),
    people=st.integers(0, 30),
    slope=st.sampled_from([0, 1, -1]),
    noise=st.sampled_from([0, 1]),
    binary=st.booleans(),
)
def test_any_scores_and_people_give_a_blend_of_unit_variance(rows, people, slope, noise, binary):
    """Scores may be empty or repeated, and the trait constant or perfectly predicted."""
    drawn = np.random.default_rng(3).standard_normal((5, 30))
    drawn[0] = 0
    scores = drawn[rows]
    trait = slope * drawn[1] + noise * drawn[4]
    if binary:
        trait = (trait > 0.5).astype(float)
    weights = blend([scores], [tuning_of(trait, range(people))], [1] * len(rows))[0]
    assert (weights >= 0).all() and not weights[np.equal(rows, 0)].any()
    assert (weights @ scores).std() == pytest.approx(float(any(rows)))


@pytest.mark.parametrize(
    ("genetic_correlation", "weight", "finding"),
    [(1, 1, None), (0, 0.01, "adds nothing"), (0.5, 5, "is worse than")],
)
def test_a_gwas_is_named_if_it_adds_nothing_or_does_harm(genetic_correlation, weight, finding):
    genetic, other, *noise = np.random.default_rng(4).standard_normal((5, 5000))
    cohort = genetic + noise[0]
    external = genetic_correlation * genetic + (1 - genetic_correlation) * other + noise[1]
    by_source = {"cohort": cohort, "external": external, "meta": cohort + weight * external}
    scores = {ScoreName("t", source, "bayes"): score for source, score in by_source.items()}
    notes = Notes()
    warn_of_unhelpful_gwas(scores, genetic + noise[2], np.empty((5000, 0)), {}, notes)
    assert [finding in warning for warning in notes.warnings] == [True] * bool(finding)
