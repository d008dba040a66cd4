"""Adjustment, the choice of threshold, and the plan of tasks."""

from dataclasses import replace

import numpy as np
import pytest

import naive
from crosspgs.gwas.effects import Gwas
from crosspgs.ld.graph import ld_graph
from crosspgs.methods import METHODS
from crosspgs.methods.clumping import THRESHOLDS, threshold_candidates
from crosspgs.planning.tasks import Dimensions
from crosspgs.stats.adjust import orthonormal_basis, partial_correlations, standardise
from crosspgs.stats.p_values import p_text
from crosspgs.stats.tuning import best_candidate


def test_partial_correlations_allow_redundant_covariates():
    rng = np.random.default_rng(1)
    x = rng.standard_normal((200, 3))
    trait = 170 + x[:, 0] + rng.standard_normal(200)
    scores = rng.standard_normal((4, 200)) + trait - 170
    scores[2], scores[3] = 0, 2 * x[:, 1]
    basis = orthonormal_basis(np.column_stack([x, x[:, 0], np.ones(200)]))
    expected = [naive.partial_correlation(score, trait, x) for score in scores[:2]]
    assert partial_correlations(scores, trait, basis) == pytest.approx(
        [*expected, np.nan, np.nan], nan_ok=True
    )


def test_standardised_scores_are_free_of_the_pcs_and_empty_ones_are_zero():
    rng = np.random.default_rng(2)
    pcs = rng.standard_normal((300, 2))
    raw = np.array([5 + 3 * pcs[:, 0] + rng.standard_normal(300), np.zeros(300), np.full(300, 0.3)])
    scores, _ = standardise(raw, orthonormal_basis(pcs))
    assert [scores[0].mean(), scores[0].std(), *(scores[0] @ pcs)] == pytest.approx(
        [0, 1, 0, 0], abs=1e-9
    )
    assert not scores[1:].any()


def test_ties_go_to_the_strictest_and_the_sign_counts():
    assert best_candidate(np.array([np.nan, -0.9, 0.3, 0.3 + 1e-13, 0.1])) == 2


def test_variants_enter_at_the_first_threshold_that_they_pass():
    z = np.array([45, -5.5, 1.97, 1.95, 0.0], np.float32)
    graph = ld_graph([np.empty((2, 0), np.int32)], 5)
    candidates = threshold_candidates(Gwas(z, z, z, z), graph)
    assert len(THRESHOLDS) == 136
    assert THRESHOLDS[candidates.step].tolist() == [1e-20, 5e-8, 0.05, 0.06, 1]


def test_p_values_never_underflow():
    texts = p_text(np.array([0, 1.959964, -40, np.nan])).to_pylist()
    assert [float(text) for text in texts[:2]] == pytest.approx([1, 0.05])
    assert texts[2:] == ["7.31179e-350", None]  # R: 2 * pnorm(-40) in logs


@pytest.mark.parametrize("seed", range(5))
def test_plans_cover_every_trait_and_file_once(seed):
    rng = np.random.default_rng(seed)
    traits, people = int(rng.integers(1, 400)), int(rng.integers(100, 500_000))
    sizes = [int(size) for size in rng.integers(3, size=23) * 30_000]
    run = Dimensions(people, sizes, 5000, 20, 5, traits, 1, [METHODS["ct"]])
    batches = run.batches()
    assert [trait for batch in batches for trait in batch] == list(range(traits))
    assert max(map(len, batches)) * people * 136 * 4 < 2e9
    groups = replace(run, traits=1).scoring_groups()
    assert [file for group in groups for file in group] == np.flatnonzero(sizes).tolist()
    assert len(groups) <= 4
