import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from statsmodels.stats.meta_analysis import combine_effects

from crosspgs.external.checks import compare_frequencies, compare_precision
from crosspgs.external.direction import REVERSED_Z, agreement
from crosspgs.external.meta import ExternalGwas, combine, meta_analyse
from crosspgs.external.size import SampleSize, disease_size, stated_size
from crosspgs.gwas.effects import Gwas

NAN = np.nan
SD = np.array([0.5, 0.7, 0.3, 0.6, 0.0])
OWN = Gwas(*np.ones((2, 5)), n=np.full(5, 400.0), z=np.array([2, -1, NAN, NAN, 1]))
OUTSIDE = ExternalGwas(z=np.array([3, NAN, -4, NAN, 1]), n=np.array([900, NAN, 100, NAN, 900]))


def test_meta_is_the_inverse_variance_mean_and_keeps_what_one_source_has():
    external, meta = combine(OWN, OWN.n, SD, OUTSIDE)
    se = 1 / (SD[0] * np.array([20, 30]))
    oracle = combine_effects(np.array([2, 3]) * se, se**2)
    assert (meta.beta[0], meta.se[0]) == pytest.approx((oracle.mean_effect_fe, oracle.sd_eff_w_fe))
    assert meta.z == pytest.approx([meta.beta[0] / meta.se[0], -1, -4, NAN, NAN], nan_ok=True)
    assert external.beta == pytest.approx([0.2, NAN, -4 / 3, NAN, NAN], nan_ok=True)


def test_shared_only():
    for gwas in combine(OWN, OWN.n, SD, OUTSIDE, shared_only=True):
        assert np.flatnonzero(np.isfinite(gwas.z)).tolist() == [0]


@pytest.mark.parametrize(
    ("file", "sheet", "n", "effective"),
    [
        ({"n": [100, 100, 50, NAN]}, {}, [100, 100, 50, 100], False),
        ({"n": [100, 100, 50, 100]}, {"n": 120}, [120, 120, 60, 120], False),
        ({"n": [100, 100, 50, 1e12]}, {}, [100, 100, 50, 100], False),
        ({"n": 1000, "n_cases": 100}, {"n": 1000}, 360, True),
        ({"n": 1000}, {"n_cases": 100, "n_controls": 900}, 360, True),
        ({}, {"n": 1000, "n_cases": 100}, 360, True),
        ({"n_effective": 300, "n_cases": 100, "n_controls": 900}, {}, 300, True),
    ],
)
def test_stated_size(file, sheet, n, effective):
    rows = pd.DataFrame(file, range(4), ["n", "n_cases", "n_controls", "n_effective"], float)
    size, relative = stated_size("a", rows, sheet, errors=True)
    assert size.n * relative == pytest.approx(np.broadcast_to(n, 4)) and size.effective == effective


@pytest.mark.parametrize("scale", ["log odds", "linear"])
def test_a_disease_studys_effective_size_follows_from_its_standard_errors(scale):
    n, variance, sd = np.full(50, 10_000), 0.05 * 0.95, np.linspace(0.2, 0.7, 50)
    se = np.sqrt((variance if scale == "linear" else 1 / variance) / n) / sd
    implied = compare_precision(se, n, sd).log_odds_size
    size = disease_size("a", SampleSize(10_000, "the file's n", False), implied, log_odds=False)
    assert size.effective and size.n == pytest.approx(4 / (1 / 500 + 1 / 9500))


@pytest.mark.parametrize("per_sd", [False, True])
def test_standard_errors_that_do_not_fit_are_marked_in_any_units(per_sd):
    sd, n = np.linspace(0.2, 0.7, 100), np.tile([1000, 4000], 50)
    se = 17 / np.sqrt(n) / (1 if per_sd else sd)
    se[:4] *= [3, 1 / 3, 1.5, NAN]
    precision = compare_precision(se, n, sd)
    assert np.flatnonzero(precision.implausible).tolist() == [0, 1]
    assert precision.share[2:] == pytest.approx([1 / 2.25, *np.ones(97)])


def test_frequencies():
    rng = np.random.default_rng(1)
    cohort = np.r_[0.1, rng.uniform(0.02, 0.98, 999)]
    study = np.r_[0.4, cohort[1:] + rng.normal(0, 0.01, 999)]
    cases = {
        (False, False): study,
        (False, True): 1 - study,
        (True, False): np.minimum(study, 1 - study),
    }
    for (minor_only, mirrored), values in cases.items():
        compared = compare_frequencies(values, cohort, minor_only)
        assert np.flatnonzero(compared.far).tolist() == [0] and compared.of_other_allele == mirrored
    distant = compare_frequencies(cohort + rng.normal(0, 0.15, 1000), cohort, False)
    assert distant.typical_gap == pytest.approx(0.15, rel=0.15) and not distant.far.any()


def direction(rng, signal):
    """Two studies of 5,000 variants in strong LD."""
    z = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.normal(size=(2, 5000))) + signal
    return agreement(z[0], -z[1], np.zeros(5000), 4000 * np.arange(5000))


def test_direction_is_calibrated_and_sees_many_small_effects_or_a_few_large_ones():
    rng = np.random.default_rng(1)
    null = [direction(rng, 0) for _ in range(300)]
    assert min(null) > REVERSED_Z and 0.8 < np.std(null) < 1.15
    assert direction(rng, rng.normal(0, 0.7, 5000)) < REVERSED_Z
    assert direction(rng, 7 * np.isin(np.arange(5000), [10, 3000])) < REVERSED_Z
    assert agreement(*np.full((4, 3), NAN)) == 0


def test_independent_studies_get_the_inverse_variance_mean():
    other = ExternalGwas(z=np.array([1, 2, NAN, NAN, -1]), n=np.array([400, 50, NAN, NAN, 400]))
    pooled = meta_analyse([OUTSIDE, other], np.eye(2))
    se = 1 / np.array([30, 20])
    oracle = combine_effects(np.array([3, 1]) * se, se**2)
    assert pooled.z[:4] == pytest.approx(
        [oracle.mean_effect_fe / oracle.sd_eff_w_fe, 2, -4, NAN], nan_ok=True
    )
    assert pooled.n == pytest.approx([1300, 50, 100, NAN, 1300], nan_ok=True)


@pytest.mark.parametrize(
    ("second", "effective_n"), [((60, 160), 1000 / 7), ((50, 100), 100), ((0, 100), 100)]
)
def test_people_in_two_studies_count_once_at_most(second, effective_n):
    """Each study is the mean of some people's noise. The last two lie within the first."""
    noise, spans = np.random.default_rng(1).standard_normal((160, 20_000)), [(0, 100), second]
    studies = [
        ExternalGwas(noise[a:b].sum(axis=0) / np.sqrt(b - a), np.full(20_000, b - a))
        for a, b in spans
    ]
    shared = (100 - second[0]) / np.sqrt(100 * (second[1] - second[0]))
    pooled = meta_analyse(studies, np.array([[1, shared], [shared, 1]]))
    assert pooled.z.var() == pytest.approx(1, abs=0.03) and pooled.size == pytest.approx(
        effective_n, rel=0.01
    )
