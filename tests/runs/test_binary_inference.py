"""Quick versions of benchmarks/binary_inference.py."""

import pytest

from binary_experiments import rates, replicate

SMALL = {"variants": 100, "chromosomes": 10}


def test_null_diseases_hold_their_error_rate_at_two_percent_prevalence(tmp_path):
    table = replicate(tmp_path, 120, 0.02, people=2500, h2=0, **SMALL)
    assert table.notna().all(axis=None)
    assert rates(table).filter(like="rejects").max() <= 0.05
    assert 0.55 < table["z"].var() < 1.1  # about 2 without the variance factor
    assert table["auc"].mean() == pytest.approx(0.5, abs=0.02)


def test_intervals_cover_and_detect_a_real_effect(tmp_path):
    found = rates(replicate(tmp_path, 50, 0.2, people=2000, h2=0.2, causal=10, **SMALL))
    assert found.filter(like="covers").min() >= 0.95
    assert found.filter(like="rejects").min() == 1
