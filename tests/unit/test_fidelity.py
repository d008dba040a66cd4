"""A partial score's fidelity in an ancestry with less LD than the model's reference has."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from crosspgs.model.new_people import NewPeople

TERMS, POOLED_CORRELATION = 3000, 0.002


@pytest.mark.parametrize("correlation", [0, 0.0005, POOLED_CORRELATION])
@pytest.mark.parametrize("share", [0.3, 1])
def test_it_is_the_correlation_with_the_whole_score_in_that_ancestry(correlation, share):
    """Every two terms are equally correlated, as a person's share of admixture makes them."""
    present = np.random.default_rng(1).random(TERMS) < share

    def covariance(terms, among, between):
        return terms * (1 + (among - 1) * between)

    pooled = covariance(TERMS, TERMS, POOLED_CORRELATION)
    whole = covariance(TERMS, TERMS, correlation)
    part = covariance(present.sum(), present.sum(), correlation)
    expected = covariance(present.sum(), TERMS, correlation) / np.sqrt(part * whole)

    each = {"variance": 1 / pooled, "covariance": (TERMS - 1) * POOLED_CORRELATION / pooled}
    person = SimpleNamespace(matched=SimpleNamespace(rows=lambda terms: present))
    one, lack = np.ones(1), np.array([1 - whole / pooled])
    score = NewPeople._rescaled(person, pd.DataFrame(each, range(TERMS)), one, one, 1, lack)
    assert score.fidelity[0] == pytest.approx(expected, abs=0.02)
