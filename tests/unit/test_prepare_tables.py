"""How phenotypes, covariates and folds become the cohort's arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from crosspgs.errors import InputError
from preparing import counts, run_prepare, write_genotypes, write_table

N = 120
IDS = np.array([f"p{number}" for number in range(N)])
Y, X, PC = np.random.default_rng(0).standard_normal((3, N)).round(4)
NAN = np.nan


def cycle(*values):
    return [values[number % len(values)] for number in range(N)]


def starting(first, rest):
    return [*first, *rest[len(first) :]]


@pytest.fixture
def prepare(tmp_path):
    bed = write_genotypes(tmp_path / "g.bed", [f"0 {id_}" for id_ in IDS])

    def run(**options):
        if "fold_file" in options:  # which needs a trait
            options.setdefault("pheno", {"y": np.random.default_rng(0).normal(size=N)})
        for name, value in options.items():
            if isinstance(value, dict):
                options[name] = write_table(tmp_path / f"{name}.tsv", **{"IID": IDS} | value)
        return run_prepare(tmp_path, [bed], **{"folds": 2} | options)

    return run


def trait(cohort, name="y"):
    return cohort.phenotypes([name])[:, 0]


def test_rows_are_joined_by_id_and_people_without_one_stay(prepare):
    cohort, notes = prepare(pheno={"IID": ["outsider", *IDS[:1:-1]], "y": [9, *Y[:1:-1]]})
    assert_array_equal(trait(cohort), starting([NAN, NAN], Y))
    assert counts(notes, "--pheno") == {"ignored: not in the cohort": 1, "have no row": 2}


def test_default_traits_are_all_but_ids_and_outcomes(prepare):
    cohort, _ = prepare(pheno={"FID": 0, "a": Y, "b": X, "c": PC}, outcomes="B")
    assert (cohort.layout.traits, cohort.layout.outcomes) == (["a", "c"], ["b"])
    assert_array_equal(cohort.phenotypes(["b", "c"]).T, [X, PC])


@pytest.mark.parametrize(
    ("control", "case", "missing", "options"),
    [
        ("0", "1", "NA", {}),
        ("1", "2", "-9", {}),
        ("1", "2", "-9", {"missing_codes": "none"}),
        ("1", "2", "0", {"binary": "y"}),
        ("FALSE", "TRUE", "", {}),
        ("Control", "case", ".", {}),
        ("No", "Yes", "Do not know", {"missing_codes": "do not know"}),
    ],
)
def test_case_status(prepare, control, case, missing, options):
    cohort, notes = prepare(pheno={"y": cycle(control, case, control, missing)}, **options)
    assert cohort.layout.kinds == {"y": "binary"}
    assert_array_equal(trait(cohort), cycle(0, 1, 0, NAN))
    shown = counts(notes, "y")
    assert (shown[f"controls, coded {control}"], shown[f"cases, coded {case}"]) == (60, 30)


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (cycle(0, 1, 2, 3), {}, None),
        (cycle(-86400, 0, 86400, 172800), {}, None),
        (cycle(0, 1, 2), {"quantitative": "y"}, None),
        (cycle(1, 2), {"quantitative": "y"}, None),
        (cycle(5, 7, -9), {}, cycle(5, 7, NAN)),
        (cycle(5, 7, -1, -3), {"missing_codes": "-1,-3"}, cycle(5, 7, NAN, NAN)),
        (cycle(5, 7, -1, -3), {"missing_codes": "none"}, None),
        (starting([-9] * 9, Y * 5), {"missing_codes": -9}, starting([NAN] * 9, Y * 5)),
    ],
)
def test_measurements(prepare, values, options, expected):
    cohort, _ = prepare(pheno={"y": values}, **options)
    assert cohort.layout.kinds == {"y": "quantitative"}
    assert_allclose(trait(cohort), expected or values)


@pytest.mark.parametrize(
    ("values", "codes", "first", "warning"),
    [
        (starting([-9], Y), None, NAN, "taken as missing"),
        (starting([-999], Y), None, NAN, "-999 lies far below"),
        (starting([-9], np.linspace(-12, 12, N)), None, -9, "kept"),
        (starting([-1], Y), "-1,-3", -1, "kept"),
    ],
)
def test_a_code_among_negative_values_is_never_settled_silently(
    prepare, values, codes, first, warning
):
    cohort, notes = prepare(pheno={"y": values}, pcs="none", missing_codes=codes)
    assert_array_equal(trait(cohort)[0], first)
    assert warning in notes.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pheno": {"y": cycle(0, 1, 2)}}, "ambiguous.*--binary 'y'.*--quantitative 'y'"),
        ({"pheno": {"y": Y}, "binary": "y"}, "--binary needs"),
        ({"pheno": {"y": cycle(5, 7, -1, -3)}}, "--missing_codes=-1,-3"),
        ({"covar": {"x": cycle(5, 7, -1)}}, "--missing_codes=-1"),
        ({"pheno": {"y": starting([-9] * 9, Y * 5)}}, "--missing_codes=-9"),
        ({"pheno": {"y": cycle(5, 7, -1, -3)}, "missing_codes": "-1"}, "--missing_codes=-1,-3 "),
        ({"pheno": {"y": cycle(5, 7, -1, -10)}, "missing_codes": "-1,-3"}, "codes=-1,-3,-10 "),
        ({"pheno": {"y": cycle(5, 7, -4)}}, "--missing_codes=-4 "),
        ({"pheno": {"y": starting([999] * 5, 170 + 9 * Y)}}, "line 2.*--missing_codes=y=999 "),
        ({"pheno": {"y": starting([999] * 80, 170 + 9 * Y)}}, "--missing_codes=y=999 "),
        ({"pheno": {"y": starting([999] * 6, np.exp(6 + Y))}}, "--missing_codes=y=999 "),
        ({"pheno": {"y": starting([0] * 5, 70 + 9 * Y)}}, "--missing_codes=y=0 "),
        ({"pheno": {"y": starting([555] * 5, 70 + 9 * Y)}}, "--missing_codes=y=555 "),
        ({"pheno": {"y": starting([9], cycle(0, 1))}}, "--missing_codes=y=9 "),
        ({"pheno": {"y": cycle(1, 2, 3, 4, 5, 8, 9)}}, "--missing_codes=y=8,y=9 "),
        ({"covar": {"age": starting([99] * 5, cycle(*range(40, 80)))}}, "--missing_codes=age=99 "),
        ({"pheno": {"y": np.r_[1.7 + Y[:9] / 10, 170 + 9 * Y[9:]]}}, "9 values.*another unit"),
        ({"pheno": {"y": Y}, "transform": "log"}, "log needs values above 0"),
        ({"pheno": {"y": cycle(0, 0, 0, 1, 2)}}, "1 for the disease.*write NA for each 0"),
        ({"pheno": {"y": cycle(0, 0, 0, 1, 2)}, "binary": "y"}, "1 for the disease"),
        ({"pheno": {"y": cycle(0, 0, 1, 2, 2, 2, 2)}, "binary": "y"}, "1 for the disease"),
        (
            {"pheno": {"time": Y, "status": cycle(0, 1, 1, 2)}, "binary": "status"},
            "1 for the disease",
        ),
        (
            {"pheno": {"y": Y}, "covar": {"x": X, "visit": starting(PC[:12], cycle(NAN))}},
            r"covar.tsv: 108 of the 120 people with y lack.*visit \(108\).*--covar_cols",
        ),
        (
            {"pheno": {"y": Y}, "covar": {"PC1": X, "PC2": starting(PC[:50], cycle(NAN))}},
            r"PC2 \(70\)",
        ),
        ({"pheno": {"y": cycle("NA")}}, "empty"),
        ({"pheno": {"y": cycle(4.5)}}, "constant"),
        ({"pheno": {"y": cycle("red", "blue")}}, '"red" is not a number or a case status'),
        ({"pheno": {"y": Y}, "folds": 10}, "too few people.* 120 for 10 folds"),
        ({"pheno": {"y": starting([1] * 19, cycle(0))}}, "too few cases.* Even 2 folds need 20"),
        ({"pheno": {"y": starting([1] * 20, cycle(0))}, "folds": 3}, "cases.* Use fewer folds"),
        (
            {
                "pheno": {"y": starting([1] * 25, cycle(0))},
                "covar": {"x": X, "bmi": starting([NAN] * 25, PC)},
            },
            r"has the same y. The 25 people with another value lack bmi \(25\)\.",
        ),
        ({"pheno": {"height": Y}, "traits": "hieght"}, 'Did you mean "height"'),
        ({"pheno": {"fold": Y}}, 'own column "fold"'),
        ({"pheno": {"y": Y}, "covar": {"Y": X}}, "also a covariate"),
        ({"pheno": {"y": Y}, "covar": {"a": X, "b": 3 * Y - X}}, "follows from them"),
        ({"pheno": {"IID": [*IDS, "p0"], "y": [*Y, 1]}}, "--average"),
        ({"pheno": {"IID": [*IDS, "p0"], "y": [*cycle(0, 1), 1]}, "average": True}, "a case in"),
        ({"covar": {"x": starting(["<5"], X)}}, 'line 2, column x: "<5"'),
        ({"covar": {"x": [f"{50 + n % 30} kg" for n in range(N)]}}, "30 different texts"),
        ({"covar": {"x": X, "z": cycle("NA")}}, "column z: nobody"),
        ({"pcs": "PC1"}, "columns of --covar"),
        ({"fold_file": {"fold": cycle(0, 1), "half": 1}}, '"0" is not a whole number from 1'),
        ({"fold_file": {"fold": cycle(1, 3), "half": cycle(1, 1, 2, 2)}}, "half 1 of fold 2"),
        ({"fold_file": {"fold": cycle(1, 2), "half": cycle(1, 2)}}, "half 2 of fold 1"),
        ({"fold_file": {"fold": cycle(1, 2)}}, 'no column "half"'),
        (
            {
                "pheno": {"y": cycle(0, 1)},
                "fold_file": {"fold": cycle(1, 2), "half": cycle(1, 1, 2, 2)},
            },
            "too few cases.* half 1 of fold 1 has 0. Use a --fold_file that spreads",
        ),
    ],
)
def test_refusals(prepare, options, message):
    with pytest.raises(InputError, match=message):
        prepare(**options)


def test_a_code_of_one_column_stays_a_measurement_in_another(prepare):
    scale = cycle(*range(11))
    cohort, _ = prepare(pheno={"y": cycle(0, 1, 9), "scale": scale}, missing_codes="9")
    assert cohort.layout.kinds == {"y": "binary", "scale": "quantitative"}
    assert_array_equal(cohort.phenotypes(["y", "scale"]).T, [cycle(0, 1, NAN), scale])


def test_a_covariate_may_be_missing_in_people_who_would_not_train_anyway(prepare):
    covar = {"x": starting(X[:50], cycle(NAN))}
    for options in (
        {"pheno": {"y": starting(Y[:50], cycle(NAN))}},
        {"pheno": {"y": Y}, "train_keep": {"IID": IDS[:50]}},
    ):
        cohort, notes = prepare(covar=covar, **options)
        assert_array_equal(trait(cohort), starting(Y[:50], cycle(NAN)))
        assert not notes.warnings


def test_a_typo_in_a_covariate_is_missing_but_a_rare_ancestry_is_not(prepare):
    covar = {"age": starting([550], 55 + 8 * X), "PC1": starting([0.1, 90], PC)}
    cohort, notes = prepare(pheno={"y": Y}, covar=covar)
    assert_array_equal(trait(cohort), starting([NAN], Y))
    assert_allclose(cohort.covariates[1:, 0], (X[1:] - X[1:].mean()) / X[1:].std(), rtol=0.01)
    assert counts(notes, "age") == {"taken as missing: alone and far from the rest": 1}
    assert_array_equal(trait(prepare(pheno={"y": Y}, covar=covar, transform="none")[0]), Y)


def test_a_stray_label_is_named_and_unicode_forms_are_one(prepare):
    site = starting(["Leeds."], cycle("Leeds", "Leeds", "Leeds", "Malm\u00f6", "Malmo\u0308"))
    cohort, notes = prepare(covar={"site": site})
    assert cohort.layout.covariates == ["site=leeds.", "site=malm\u00f6"]
    assert 'the label "leeds."' in notes.warnings[0]


def test_uk_biobanks_field_titles(prepare):
    pcs = [f"Genetic principal components | Array {number}" for number in (1, 2)]
    pheno = {"Height (cm) | Instance 0": Y, "Height (cm) | Instance 1": X}
    cohort, _ = prepare(pheno=pheno, covar=dict(zip(pcs, (PC, X), strict=True)), average=True)
    assert (cohort.layout.traits, cohort.layout.pcs) == (["Height (cm)"], pcs)
    assert_allclose(trait(cohort, "Height (cm)"), (X + Y) / 2)


def test_repeated_rows_and_visits_are_averaged(prepare):
    cohort, _ = prepare(pheno={"IID": [*IDS, "p0", "p1"], "y": [*Y, 4, NAN]}, average=True)
    assert_allclose(trait(cohort), starting([(Y[0] + 4) / 2], Y))
    visits = {"f.50.0.0": Y, "f.50.1.0": starting([4], cycle(NAN)), "p21_i0": X, "p21_i2": PC}
    cohort, _ = prepare(pheno=visits, average=True)
    assert cohort.layout.traits == ["f.50", "p21"]
    assert_allclose(trait(cohort, "f.50"), starting([(Y[0] + 4) / 2], Y))
    assert_allclose(trait(cohort, "p21"), (X + PC) / 2)


def test_covariates_span_what_the_table_says_and_no_more(prepare):
    age, site = np.array(cycle(40, 45, 52, 61, 67, 69, 70)), np.array(cycle("a", "b", "c", "A"))
    covar = {"age": age, "born": 2010 - age, "site": site, "chip": cycle(1, 2, 9), "one": 1}
    cohort, notes = prepare(covar=covar | {"copy": PC * 2, "PC1": PC}, categorical="chip")
    assert cohort.layout.covariates == ["age", "site=b", "site=c", "chip=2", "chip=9", "PC1"]
    assert "born, one, copy" in notes.warnings[0]
    raw = np.array([age, site == "b", site == "c", cycle(0, 1, 0), cycle(0, 0, 1), PC]).T
    assert_allclose(cohort.covariates, (raw - raw.mean(0)) / raw.std(0), atol=1e-12)


def test_covariates_that_are_all_constant_leave_none(prepare):
    assert prepare(pheno={"y": Y}, covar={"sex": "F"})[0].covariates.shape == (N, 0)


def test_units_do_not_matter(prepare):
    plain, _ = prepare(covar={"a": X, "b": Y})
    scaled, _ = prepare(covar={"a": X * 1e6 + 2e9, "b": Y * 1e-9})
    assert_allclose(scaled.covariates, plain.covariates, atol=1e-9)


def test_without_a_covariate_one_is_only_scored_and_without_a_pc_left_out(prepare):
    covar = {"x": starting([NAN], X), "twice": 2 * X, "PC1": starting([0.1, NAN], PC)}
    cohort, notes = prepare(pheno={"y": Y}, covar=covar)
    assert cohort.people.IID.tolist() == ["p0", *IDS[2:]]
    assert_array_equal(trait(cohort), [NAN, *Y[2:]])
    assert cohort.layout.covariates == ["x", "PC1"]
    assert cohort.covariates[0, 0] == 0
    assert counts(notes)["left out: lacks a PC"] == 1
    assert counts(notes)["only scored: lacks a covariate"] == 1


@pytest.mark.parametrize(
    ("names", "pcs", "expected"),
    [
        ("age pc1 PC_2", None, ["pc1", "PC_2"]),
        ("f.22009.0.1 22009-0.2 p22009_a3", None, ["f.22009.0.1", "22009-0.2", "p22009_a3"]),
        ("age u1 u2", "u1-u2", ["u1", "u2"]),
        ("age PC1 PC2", "none", []),
        ("age pcos 122009-0.1", None, []),
    ],
)
def test_pcs(prepare, names, pcs, expected):
    covar = dict(zip(names.split(), (X, PC, X * PC), strict=True))
    cohort, _ = prepare(pheno={"y": Y}, covar=covar, pcs=pcs)
    assert (cohort.layout.covariates, cohort.layout.pcs) == (names.split(), expected)


def test_a_fold_file_is_used_as_given_and_defines_the_cohort(prepare):
    fold, half = cycle(1, 2, 3), cycle(1, 2)
    cohort, notes = prepare(fold_file={"IID": IDS[:0:-1], "fold": fold[:0:-1], "half": half[:0:-1]})
    assert (cohort.people.fold.tolist(), cohort.people.half.tolist()) == (fold[1:], half[1:])
    assert counts(notes)["left out: not in --fold_file"] == 1
