"""Quick versions of benchmarks/binary_inference.py."""

import pytest

from binary_experiments import rates, replicate

SMALL = {"variants": 100, "chromosomes": 10}


def test_null_diseases_hold_their_error_rate_at_one_percent_prevalence(tmp_path):
    table = replicate(tmp_path, 40, 0.01, people=5000, h2=0, **SMALL)
    assert table.notna().all(axis=None)
    assert rates(table).filter(like="rejects").max() <= 0.1
    assert 0.3 < table["z"].var() < 1.3
    assert table["auc"].mean() == pytest.approx(0.5, abs=0.025)


def test_intervals_cover_and_detect_a_real_effect(tmp_path):
    found = rates(replicate(tmp_path, 15, 0.2, people=2000, h2=0.2, causal=10, **SMALL))
    assert found.min() > 0.85
