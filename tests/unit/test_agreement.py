"""One person is one row, the inputs that describe them agree, and nothing given is ignored."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from crosspgs.errors import InputError
from preparing import counts, new_run, run_prepare, write_genotypes, write_table

SIZE = 120
IDS = np.array([f"p{number}" for number in range(SIZE)])
MALE = np.arange(SIZE) % 3 == 0
TRAIT, MEASURE = np.random.default_rng(0).standard_normal((2, SIZE)).round(4)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=20)
FEW_PEOPLE = st.lists(st.integers(0, SIZE - 1), max_size=6, unique=True)


@pytest.fixture(scope="module")
def bed(tmp_path_factory):
    people = [f"0 {person} {2 - male}" for person, male in zip(IDS, MALE, strict=True)]
    return write_genotypes(tmp_path_factory.mktemp("agreement") / "g.bed", people)


def with_tables(bed, options):
    tables = {
        name: write_table(bed.with_name(f"{name}.tsv"), **{"IID": IDS} | columns)
        for name, columns in ({"pheno": {"y": TRAIT}} | options).items()
        if isinstance(columns, dict)
    }
    return {"folds": 2} | options | tables


def prepare(bed, **options):
    return run_prepare(bed.parent, [bed], **with_tables(bed, options))


@pytest.mark.slow
@seeded
@given(
    column=st.sampled_from(["sex", "Gender", "p31"]),
    coding=st.sampled_from([("M", "F"), ("male", "Female"), (1, 2), (1, 0), (0, 1), (1.0, 2.0)]),
    swapped=FEW_PEOPLE,
)
def test_those_whose_sex_contradicts_the_genotypes_do_not_train(bed, column, coding, swapped):
    is_swapped = np.isin(np.arange(SIZE), swapped)
    cohort, notes = prepare(bed, covar={column: np.where(MALE ^ is_swapped, *coding)})
    assert_array_equal(np.isnan(cohort.phenotypes(["y"])[:, 0]), is_swapped)
    assert sum(counts(notes, column).values()) == len(swapped)


@pytest.mark.parametrize(
    "sex",
    [np.where(MALE, "F", "M"), np.where(MALE, 2, 1), np.roll(MALE, 1) * 1],
    ids=["words", "2 for men", "rows out of step"],
)
def test_a_sex_that_many_contradict_is_refused(bed, sex):
    with pytest.raises(
        InputError, match=r"covar.tsv, column sex: \d+ of 120 people have another sex"
    ):
        prepare(bed, covar={"sex": sex})


@pytest.mark.slow
@seeded
@given(repeated=FEW_PEOPLE.filter(len), option=st.sampled_from(["pheno", "covar"]))
def test_a_repeated_row_stops_the_run_or_is_averaged_and_is_never_a_person(bed, repeated, option):
    rows = np.r_[np.arange(SIZE), repeated]
    table = {option: {"IID": IDS[rows], "x": MEASURE[rows]}}
    with pytest.raises(InputError, match=r"more than one row.*--average"):
        prepare(bed, **table)
    cohort, notes = prepare(bed, **table, average=True)
    assert_array_equal(
        cohort.measured(cohort.layout.traits)[:, 0], {"pheno": MEASURE, "covar": TRAIT}[option]
    )
    assert counts(notes, f"--{option}") == {"have several rows, averaged": len(repeated)}


def test_a_person_has_one_ancestry_group(bed):
    group = np.resize(["EUR", "AFR"], SIZE)
    options = {"covar": {"x": MEASURE, "pop": group}, "covar_cols": "x", "ancestry": "pop"}
    agreeing = np.r_[["eur", "unsure"], group[2:]]
    cohort, _ = prepare(bed, pheno={"y": TRAIT, "pop": agreeing}, missing_codes="unsure", **options)
    assert_array_equal(cohort.people["group"], group)
    with pytest.raises(InputError, match=r'1 people are in two groups.*"0 p0" \(EUR, AFR\)'):
        prepare(bed, pheno={"y": TRAIT, "pop": np.r_[["AFR"], group[1:]]}, **options)


COLUMNS = {
    "measured": MEASURE,
    "copy": 2 * MEASURE,
    "constant": np.ones(SIZE),
    "sex": 1 * MALE,
    "smoker": np.resize(["yes", "no"], SIZE),
    "site": np.resize(["a", "b", "c", "d", "e"], SIZE),
    "chip": np.resize(["x"], SIZE),
}


@pytest.mark.slow
@seeded
@given(
    columns=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, unique=True),
    absent=FEW_PEOPLE,
    foreign=st.integers(0, 3),
)
def test_every_covariate_and_row_is_used_or_reported(bed, columns, absent, foreign):
    rows = np.r_[np.setdiff1d(np.arange(SIZE), absent), np.arange(foreign)]
    ids = [*np.delete(IDS, absent), *(f"other{number}" for number in range(foreign))]
    cohort, notes = prepare(
        bed, covar={"IID": ids} | {name: COLUMNS[name][rows] for name in columns}
    )
    used = {name.partition("=")[0] for name in cohort.layout.covariates}
    assert all((name in used) != (name in " ".join(notes.warnings)) for name in columns)
    assert counts(notes, "--covar").get("ignored: not in the cohort", 0) == foreign
    assert counts(notes).get("only scored: lacks a covariate", 0) == len(absent)


def test_an_unnamed_column_and_a_kind_without_a_trait_are_reported(bed):
    _, notes = prepare(
        bed, pheno={"": MEASURE, "y": TRAIT, "ill": 1 * MALE}, traits="y", binary="ill"
    )
    assert counts(notes, "--pheno") == {"ignored: no name in the header": 1}
    assert "--binary or --quantitative names ill" in notes.warnings[0]


def test_a_code_for_a_column_that_no_table_has_is_refused(bed):
    options = {"covar": {"bmi": MEASURE}, "missing_codes": "y=0,BMI=0,bmj=0"}
    run = new_run(bed.parent, [bed], **with_tables(bed, options))
    with pytest.raises(InputError, match=r'"bmj=0" is not a column.*y, bmi'):
        run.everything()
