"""What holds for every input to the risk steps."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from hypothesis import example as always
from hypothesis import given, settings
from hypothesis import strategies as st

from crosspgs.errors import InputError
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.inputs.saved_model import save_risk_model
from risk_examples import Run, example, risks_of_people, stage, with_dates

FILES = example(1500)
COHORT = FILES["followup"].drop(columns="screen_time")
PUBLISHED = "m: {log_rr: {family_history: 0.5}, one_minus_par: 0.9}"
QUICK = settings(max_examples=20, deadline=None, derandomize=True)
SEEDS = st.integers(0, 10**6)


def in_new_folder(function, *arguments, **options):
    with TemporaryDirectory() as folder:
        return function(Path(folder), *arguments, **options)


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory):
    rng = np.random.default_rng(1)
    cohort = COHORT.assign(
        packs=(rng.random(1500) < 0.45) * rng.gamma(1.5, 15, 1500).round(1),
        crp=rng.lognormal(0.3, 1, 1500).round(2),
        change=rng.normal(0, 6, 1500).round(1),
        diet=rng.choice(["mixed", "vegan", "7"], 1500),
    )
    models = "m: {terms: [packs, crp, change, diet, family_history]}"
    folder = tmp_path_factory.mktemp("model")
    run = Run(folder, {"followup": cohort, "risk_models": models}, folds=2)
    save_risk_model(run.study.applied["m"].model, folder / "m.json")
    return (folder / "m.json").read_text()


def cells(low, high, *others):
    return st.integers(low, high).map(str) | st.sampled_from(["", *others])


PERSON = st.fixed_dictionaries(
    {
        "age": st.integers(42, 75),
        "sex": st.sampled_from(["female", "male"]),
        "packs": cells(0, 150, "-9", "99", "0.5"),
        "crp": cells(0, 100, "-9", "0.1"),
        "change": cells(-20, 20, "-9", "-1"),
        "diet": st.sampled_from(["mixed", "Vegan", "7", ""]),
        "family_history": st.sampled_from(["0", "1", "yes", "No", "", "-9"]),
    }
)
USUAL = {"age": 60, "sex": "male", "packs": "0", "crp": "1", "change": "0", "diet": "mixed"}
USUAL |= {"family_history": "0"}


@QUICK
@given(st.lists(PERSON, min_size=2, max_size=30), st.sampled_from([None, "99", "crp=0"]))
@always([USUAL | {"packs": str(packs)} for packs in range(60, 90)], None)
@always([USUAL | {"crp": "60"}, *(USUAL | {"crp": str(k / 10)} for k in range(5, 34))], None)
def test_a_persons_risk_is_the_same_alone_as_in_any_batch(saved_model, people, missing_codes):
    def risks(rows):
        files = {"people": pd.DataFrame(rows), "risk_models": "m: {file: m.json}"}
        files["saved"] = saved_model
        options = {"saved_models": ["m.json"], "missing_codes": missing_codes}
        return in_new_folder(risks_of_people, files, **options)[0]["risk"].tolist()

    batch = risks(people)
    assert np.isfinite(batch).all()
    assert risks(people[:1]) + risks(people[1:]) == batch


@QUICK
@given(
    st.sampled_from(["race", "Registry", "period", "site"]),
    st.sets(st.integers(0, 23)),
    st.booleans(),
)
def test_a_column_of_the_rates_is_used_or_named(column, other_rows, repeats_ages):
    rates = FILES["rates"].assign(**{column: "one"})
    others = rates.iloc[sorted(other_rows)].assign(**{column: "other"})
    rates = pd.concat([rates if repeats_ages else rates.drop(others.index), others])
    files = {"people": COHORT[:3], "rates": rates, "risk_models": PUBLISHED}
    try:
        _, notes = in_new_folder(risks_of_people, files)
    except InputError as error:
        assert repeats_ages and f"differ in {column}" in str(error)
    else:
        assert f"not used: {column}" in [count.what for count in notes.counts]


@QUICK
@given(st.sampled_from(["MRN", "study no", "Kennung"]), st.booleans(), st.integers(0, 60), SEEDS)
def test_one_person_is_one_row_whatever_their_id_is_called(column, is_number, repeats, seed):
    rng = np.random.default_rng(seed)
    people = COHORT[:300].drop(columns="IID").assign(age=COHORT["age"].round())
    people[column] = [f"{'' if is_number else 'p'}{k}" for k in rng.permutation(300)]
    people["household"] = rng.integers(0, 200, 300)  # which repeats, in different people
    again = people.sample(repeats, replace=True, random_state=seed)
    table = pd.concat([people, again.assign(time=again["time"] + 0.1)])
    files = {"followup": table, "rates": FILES["rates"], "risk_models": PUBLISHED}
    if repeats:
        with pytest.raises(InputError, match=f"column {column}.* is on an earlier row"):
            in_new_folder(Run, files)
    else:
        assert len(in_new_folder(Run, files).study.people) == 300


@QUICK
@given(st.integers(0, 199), st.floats(-30, 30))
def test_an_age_and_the_dates_agree_or_are_refused(row, difference):
    people = COHORT[:200]
    table = with_dates(people).assign(age=people["age"] + difference * (people.index == row))
    files = {"followup": table, "rates": FILES["rates"], "risk_models": PUBLISHED}
    try:
        ages = in_new_folder(Run, files).study.people["age"]
    except InputError as error:
        assert abs(difference) > 1.9 and f"line {row + 2}, column age" in str(error)
    else:
        np.testing.assert_allclose(ages, table["age"], atol=2.01)


SHARE = (0, 1)
RANGES = {
    "calibration": {"eo": (0, np.inf)},
    "deciles": {"predicted": SHARE, "observed": SHARE},
    "calibration_curve": {"observed": SHARE},
    "discrimination": {
        "auc": SHARE,
        "c_index": SHARE,
        "brier": SHARE,
        "scaled_brier": (-np.inf, 1),
    },
    "auc_differences": {"difference": (-1, 1), "p": SHARE},
    "classification": dict.fromkeys(["sensitivity", "specificity", "ppv", "npv"], SHARE),
    "reclassification": {"nri_cases": (-1, 1), "nri_noncases": (-1, 1), "nri": (-2, 2)},
}


@QUICK
@given(st.integers(8, 150), st.floats(0.01, 0.9), st.floats(0, 0.6), st.floats(0, 4), SEEDS)
def test_no_estimate_leaves_its_range(size, usual_risk, lost, spread, seed):
    rng = np.random.default_rng(seed)
    hazard = -np.log1p(-usual_risk) / 5 * rng.lognormal(0, spread, size)
    onset = rng.exponential(1 / hazard)
    end = np.where(rng.random(size) < lost, rng.uniform(0, 5, size), 6)
    onset[:2] = 1.5, 9
    end[:2] = 6
    followup = pd.DataFrame({"time": np.minimum(onset, end), "status": 1 * (onset < end)})
    followup = followup.assign(right=-np.expm1(-5 * hazard), random=rng.random(size))
    files = {
        "followup": followup,
        "risk_models": "a: {risk_column: right}\nb: {risk_column: random}",
    }
    tables = in_new_folder(Run, files).tables()
    for name in RANGES.keys() & tables.keys():
        for measure, (low, high) in RANGES[name].items():
            values = tables[name].filter(regex=f"^{measure}(_low|_high)?$").to_numpy(float)
            assert values.size
            assert not ((values < low) | (values > high)).any(), (name, measure)


SMOKERS = pd.DataFrame({"age": 60, "sex": "male", "smoking": ["never", "light", "heavy"]})
FLAT_RATES = "sex age incidence mortality\nall 0+ 0.001 0\n"


def risks_by_smoking(people, log_rr, rest="one_minus_par: 1"):
    files = {"people": people, "rates": FLAT_RATES}
    files["risk_models"] = f"m: {{log_rr: {{{log_rr}}}, {rest}}}"
    return in_new_folder(risks_of_people, files)[0]["risk"].to_numpy()


@pytest.mark.parametrize("rows", [[0], [2], [1, 2], [0, 1, 2]])
def test_a_published_models_reference_does_not_depend_on_the_people(rows):
    log_rr = "smoking=light: 1, smoking=never: 0, smoking=heavy: 2"
    people = SMOKERS.iloc[rows]
    expected = -np.expm1(-0.005 * np.exp(rows))
    np.testing.assert_allclose(risks_by_smoking(people, log_rr), expected)
    with pytest.raises(InputError, match="has the value haevy"):
        risks_by_smoking(people.assign(smoking=["haevy", *people["smoking"][1:]]), log_rr)
    with pytest.raises(InputError, match="smoking=<that category>: 0"):
        risks_by_smoking(people, "smoking=light: 1, smoking=heavy: 2")


def test_an_implied_reference_is_one_word():
    risks = risks_by_smoking(SMOKERS[:1], "smoking=ever: 1")
    np.testing.assert_allclose(risks, -np.expm1(-0.005))
    with pytest.raises(InputError, match="has the value evr"):
        risks_by_smoking(SMOKERS[:1].assign(smoking="evr"), "smoking=ever: 1")


def test_the_reference_needs_no_frequency():
    log_rr = "smoking=never: 0, smoking=light: 1, smoking=heavy: 2"

    def risks(reference):
        shares = f"frequencies: {{{reference}smoking=light: 0.3, smoking=heavy: 0.1}}"
        return risks_by_smoking(SMOKERS, log_rr, shares)

    np.testing.assert_array_equal(risks("smoking=never: 0.6, "), risks(""))
    with pytest.raises(InputError, match="must sum to 1"):
        risks("smoking=never: 0.3, ")


@pytest.mark.parametrize("has_women", [False, True])
def test_mortality_by_sex_gives_the_other_sex_no_incidence(tmp_path, has_women):
    is_man = COHORT["sex"] == "male"
    cohort = COHORT.assign(status=COHORT["status"].where(is_man, 0))
    files = {
        "followup": cohort if has_women else cohort[is_man],
        "rates": "age rate\n0+ 0.01\n",
        "mortality": "sex age rate\nmale 0+ 0.02\nfemale 0+ 0.01\n",
        "risk_models": PUBLISHED,
        "people": "age sex family_history\n60 male 0\n60 female 0\n",
    }
    table, _ = risks_of_people(tmp_path, files, recalibrate="level")
    assert table["risk"].isna().tolist() == [False, True] * 2


def test_a_saved_model_gives_no_risk_to_a_sex_that_the_followup_shows_to_be_spared(tmp_path):
    files = {"followup": COHORT, "rates": FLAT_RATES, "risk_models": PUBLISHED}
    saved = tmp_path / "b" / "risk_models" / "m.json"
    save_risk_model(Run(tmp_path / "a", files).study.applied["m"].model, saved)
    files = {
        "followup": COHORT.assign(status=COHORT["status"].where(COHORT["sex"] == "male", 0)),
        "people": "age sex family_history\n60 male 0\n60 female 0\n",
    }
    table, _ = risks_of_people(tmp_path / "b", files, recalibrate="level")
    assert table["risk"].isna().tolist() == [False, True] * 2


@pytest.mark.parametrize(
    ("time", "codes", "missing"),
    [(-9, "-9", 20), (999, "999", 20), (9, "time=9", 20), (9, "9", 0), (-1, "-1", 0)],
)
def test_missing_codes_apply_to_the_time_unless_they_can_be_one(tmp_path, time, codes, missing):
    cohort = COHORT.drop(columns="prevalent", errors="ignore").query("time > 0 and time != 9")
    cohort.loc[cohort.index[:20], ["time", "status"]] = time, 1
    files = {"followup": cohort, "rates": FILES["rates"], "risk_models": PUBLISHED}
    run = Run(tmp_path, files, missing_codes=codes)
    assert run.counts().get("left out: no value for time", 0) == missing
    assert any("was kept" in warning for warning in run.notes.warnings) == (not missing)


@pytest.mark.parametrize("copies", [2, 3])
def test_copied_rows_are_refused_in_a_table_without_ids(tmp_path, copies):
    copied = pd.concat([COHORT.drop(columns="IID")] * copies)
    files = {"followup": copied, "rates": FILES["rates"], "risk_models": PUBLISHED}
    with pytest.raises(InputError, match="exact copies"):
        Run(tmp_path / "a", files)
    assert len(Run(tmp_path / "b", files, followup_columns="IID=").study.people) > len(COHORT)


@QUICK
@given(SEEDS, st.integers(1, 20))
def test_coarse_rows_are_not_taken_for_copies(seed, band):
    cohort = example(1500, seed)["followup"][["age", "sex", "time", "status"]]
    coarse = cohort.assign(age=cohort["age"] // band * band, time=np.ceil(cohort["time"]))

    def read(folder):
        path = stage(folder, {"followup": coarse}).followup
        return Coding().read(path, list(coarse), needs_ids=False, outcomes=["time", "status"])

    assert len(in_new_folder(read)) == len(coarse)
