"""Honest measurements get through, faults are caught, and the remedies in the messages work."""

import re
import shlex

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from crosspgs.cohort.transform import check_scale, robust, with_reference_levels
from crosspgs.errors import InputError
from crosspgs.tables.missing_codes import MissingCodes
from crosspgs.traits import BINARY, QUANTITATIVE
from measurements import covariates, doubtful, honest
from preparing import counts, run_prepare, write_genotypes, write_table

SIZE = 2000
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
SEEDS = st.integers(0, 2**32 - 1)


def preparer(folder, size):
    ids = [f"p{number}" for number in range(size)]
    bed = write_genotypes(folder / "g.bed", [f"0 {person}" for person in ids])

    def prepare(**options):
        for name, columns in options.items():
            if isinstance(columns, dict):
                options[name] = write_table(folder / f"{name}.tsv", IID=ids, **columns)
        return run_prepare(folder, [bed], **options)

    return prepare


@pytest.fixture(scope="module")
def prepare(tmp_path_factory):
    return preparer(tmp_path_factory.mktemp("measurements"), SIZE)


def as_rows(columns):
    return np.array(list(columns.values()), float)


@pytest.mark.slow
@pytest.mark.parametrize("size", [500, 5000, 30_000])
def test_honest_measurements_are_read_as_they_are_with_no_option(tmp_path, size):
    traits = honest(size)
    cohort, _ = preparer(tmp_path, size)(pheno=traits, covar=covariates(size))
    assert set(cohort.kinds.values()) == {QUANTITATIVE}
    assert_allclose(cohort.measured(list(traits)).T, as_rows(traits))


@pytest.mark.parametrize("half_fold", [200, 2000])
def test_cleaning_keeps_the_people_of_honest_measurements(half_fold):
    size = 6000
    rows = as_rows(covariates(size))
    for name, values in honest(size).items():
        halves = np.arange(size).reshape(-1, half_fold)
        cleaned = np.concatenate([robust(1.0 * values[half], rows[:, half]) for half in halves])
        assert np.isnan(cleaned).mean() < 0.002, name
        if "liability" in name:
            assert_array_equal(cleaned, values)


@pytest.mark.parametrize("name", doubtful(SIZE))
def test_a_possible_code_is_asked_about_and_either_answer_settles_its_column_alone(prepare, name):
    values, codes = doubtful(SIZE)[name]
    pheno = {"y": values, "count": np.arange(SIZE) % 13}
    with pytest.raises(InputError, match=r"column y.* may be a measurement") as stop:
        prepare(pheno=pheno)
    answers = re.findall(r"--missing_codes=(\S+)", str(stop.value))
    as_code, as_measurement = (shlex.split(answer)[0] for answer in answers)

    cohort, _ = prepare(pheno=pheno, missing_codes=as_code)
    assert_array_equal(np.isnan(cohort.measured(["y"])[:, 0]), np.isin(values, codes))
    assert_array_equal(cohort.measured(["count"])[:, 0], pheno["count"])
    assert cohort.kind("y") is (BINARY if "status" in name else QUANTITATIVE)

    # Values that are far enough to be in another unit are asked about once more.
    transform = "none" if name in ("height_999", "bmi_500") else "robust"
    cohort, _ = prepare(pheno=pheno, missing_codes=as_measurement, transform=transform)
    assert_array_equal(cohort.measured(["y"])[:, 0], values)


@pytest.mark.parametrize(
    ("name", "factor"),
    [("sleep_hours", 60), ("triglycerides", 88.6), ("menopause_age", 12), ("bone_t_score", 1000)],
)
def test_a_centre_in_another_unit_is_refused(prepare, name, factor):
    values = honest(SIZE)[name] * np.where(np.arange(SIZE) < 60, factor, 1)
    with pytest.raises(InputError, match="another unit"):
        prepare(pheno={"y": values}, covar=covariates(SIZE))


def test_the_cases_of_a_liability_that_nobody_shares_are_not_taken_for_typos(prepare):
    rng = np.random.default_rng(0)
    values = np.where(np.arange(SIZE) < 12, 2.5, -0.02) * rng.uniform(0.8, 1.2, SIZE)
    with pytest.raises(InputError, match="--transform none"):
        prepare(pheno={"y": values})


def test_codes_go_by_column(prepare):
    teeth, bmi = (doubtful(SIZE)[name][0] for name in ("teeth", "bmi_0"))
    scale = honest(SIZE)["chronotype"]
    pheno = {"teeth": np.r_[-1, teeth[1:]], "BMI": np.r_[-1, bmi[1:]], "scale": scale}
    covar = {
        "smokes": np.resize(["yes", "no", "unsure"], SIZE),
        "vote": np.resize(["a", "unsure"], SIZE),
    }
    codes = "-1,-2,teeth=none,teeth=-1,bmi=0"
    cohort, notes = prepare(pheno=pheno, missing_codes=codes)
    expected = [np.r_[np.nan, teeth[1:]], np.where(pheno["BMI"] > 0, bmi, np.nan), scale]
    assert_array_equal(cohort.measured(list(pheno)).T, expected)
    _, notes = prepare(covar=covar, missing_codes="-1,smokes=unsure")
    assert counts(notes, "--covar") == {"lack smokes": SIZE // 3}


def test_the_code_of_a_field_holds_at_each_visit(prepare):
    bmi = doubtful(SIZE)["bmi_0"][0]
    cohort, _ = prepare(pheno={"p21_i0": bmi, "p21_i1": bmi}, average=True, missing_codes="p21=0")
    assert_array_equal(cohort.measured(["p21"])[:, 0], np.where(bmi > 0, bmi, np.nan))


@seeded
@given(
    st.lists(st.sampled_from(["-1", "9", "unsure", "none", "a=0", "a=none", "A=x"]), unique=True)
)
def test_what_is_said_of_one_column_changes_no_other(items):
    general = [item for item in items if "=" not in item]
    assert MissingCodes.of(items, "b") == MissingCodes.of(general, "b")
    assert (0 in MissingCodes.of(items, "a").numbers) == ("a=0" in items)


@seeded
@given(
    seed=SEEDS,
    size=st.integers(100, 3000),
    share=st.floats(0, 0.45),
    shift=st.floats(40, 1e4) | st.floats(-1e4, -40),
    spread=st.floats(0.1, 10),
)
def test_a_group_that_a_covariate_marks_is_no_outlier_but_a_typo_beside_it_is(
    seed, size, share, shift, spread
):
    rng = np.random.default_rng(seed)
    group = np.arange(size) <= share * size
    rows = np.array([group, rng.random(size) < 0.5, *rng.normal(size=(10, size))])
    values = rng.normal(size=size)
    values[group] = shift + spread * values[group]
    check_scale("y", values, rows, "robust")
    assert_array_equal(robust(values, rows), values)
    values[-1] = -50 * shift
    assert_array_equal(robust(values, rows), np.r_[values[:-1], np.nan])


@seeded
@given(seed=SEEDS, size=st.integers(200, 3000), slope=st.floats(20, 1000), skew=st.floats(1, 2))
def test_a_long_tail_that_a_measured_covariate_explains_keeps_its_residuals(
    seed, size, slope, skew
):
    rng = np.random.default_rng(seed)
    dose, noise = np.exp(skew * rng.normal(size=size)), rng.normal(size=size)
    rows = np.array([dose, *rng.normal(size=(5, size))])
    values = slope * dose + noise
    check_scale("y", values, rows, "robust")
    assert_allclose(robust(values, rows), values, atol=0.5)


@seeded
@given(seed=SEEDS, size=st.integers(100, 2000), typos=st.integers(1, 2))
def test_covariates_that_explain_nothing_excuse_no_typo(seed, size, typos):
    rng = np.random.default_rng(seed)
    batches = rng.integers(0, 10, size) == np.arange(10)[:, None]
    values = np.r_[[1750] * typos, rng.normal(170, 9, size - typos)]
    cleaned = robust(values, np.vstack([batches, rng.normal(size=(20, size))]))
    assert_array_equal(cleaned, np.where(values > 1000, np.nan, values))


def test_the_commonest_level_of_a_factor_explains_as_the_others_do():
    centre = np.r_[np.zeros(60, int), 1 + np.arange(1940) % 40]
    values = np.random.default_rng(0).normal(50.0 * (centre == 0))
    names = [f"centre={level}" for level in range(1, 41)]
    rows = with_reference_levels(names, 1.0 * (centre == np.arange(1, 41)[:, None]))
    assert_array_equal(robust(values, rows), values)


def test_a_covariate_that_another_explains_is_no_typo(prepare):
    rng = np.random.default_rng(0)
    male = np.arange(SIZE) < 10
    hormone = np.where(male, rng.normal(15, 2, SIZE), rng.normal(1, 0.2, SIZE))
    age = np.r_[rng.normal(55, 8, SIZE - 1), 550]
    _, notes = prepare(covar={"sex": 2 - male, "hormone": hormone, "age": age, "age2": age**2})
    assert counts(notes, "--covar") == {"lack age": 1, "lack age2": 1}
