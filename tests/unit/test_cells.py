"""How counts of people are hidden and rounded."""

import numpy as np
import pytest

from crosspgs.cells import (
    coarse,
    exactly,
    is_small,
    min_cell,
    settle,
    show_people,
    show_share,
    with_min_cell,
)
from crosspgs.parallel import in_threads
from crosspgs.report.withholding import hidden_parts


def test_the_default_hides_small_counts_and_rounds_nothing():
    assert [show_people(n) for n in (0, 1, 4, 5, 1237)] == ["0", "<5", "<5", "5", "1,237"]
    assert show_share(412, 1237, 1) == "33.3%"


def test_all_of_us_gets_rounded_counts_and_bounds_for_shares():
    with with_min_cell(21):
        assert [show_people(n) for n in (0, 20, 21, 1237)] == ["0", "<21", "≈25", "≈1,225"]
        shares = [show_share(n, 1000, 1) for n in (0, 3, 20, 333, 990)]
        assert shares == ["0.0%", "under 3%", "under 3%", "32.5%", "over 97%"]
        assert show_share(3, 30) == "a part"


@pytest.mark.parametrize("least", [6, 11, 21, 26, 101, 1000])
def test_no_difference_between_shown_counts_is_small(least):
    counts = np.random.default_rng(least).integers(0, 5 * least, 200)
    with with_min_cell(least):
        shown = coarse(counts)
        assert not is_small(np.abs(shown - shown[:, None])).any()
        assert ((shown == 0) == (counts < least)).all()
        assert (np.abs(shown - counts) <= least).all()


def test_what_a_table_hides_does_not_add_up_to_a_small_count():
    rng = np.random.default_rng(1)
    with with_min_cell(21):
        for _ in range(300):
            cases, controls = np.c_[rng.integers(0, 40, (2, 4)), [100, 100]]
            hidden = hidden_parts(cases, controls)
            for counts in (cases, controls):
                assert not is_small(counts[~hidden]).any() and not is_small(counts[hidden].sum())
        assert hidden_parts([3, 4, 30, 90]).tolist() == [True, True, True, False]
        assert hidden_parts([15, 14, 30, 90]).tolist() == [True, True, False, False]


def test_an_early_step_leaves_its_counts_for_the_report():
    with with_min_cell(None):
        text = f"{show_people(7)} of {show_people(1237)}, or {show_share(7, 1237, 1)}"
        with pytest.raises(LookupError):
            min_cell()
    with with_min_cell(21):
        assert settle(text) == "<21 of ≈1,225, or under 2%"
    assert exactly(text) == "7 of 1,237, or 0.6%"


def test_threads_know_the_limit():
    with with_min_cell(21):
        assert in_threads(lambda _: min_cell(), range(4), threads=2) == [21] * 4
