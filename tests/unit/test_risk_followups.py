"""Follow-ups as health records give them: late deaths, histories, repeats, and one sex alone."""

import re
from datetime import date
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

from crosspgs import InputError, predict_risk
from crosspgs.simulation.gera import GeraPopulation, example_rates
from risk_examples import Run, example, risks_of_people, with_dates

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FILES = example(2000)
COHORT = FILES["followup"].drop(columns="screen_time")
RATES = FILES["rates"]
DATED = with_dates(COHORT)
PEOPLE = pd.DataFrame({"IID": ["man", "woman"], "age": 60, "sex": ["male", "female"], "score": 0.0})
PUBLISHED = "m: {hr_per_sd: 1.6, score_mean: 0, score_sd: 1}"


def lifetime_risks(folder, followup, **options):
    files = {"followup": followup, "people": PEOPLE}
    table, _ = risks_of_people(folder, files, to_age="85", folds=2, **options)
    return table.query("horizon == 'to 85'")["risk"].to_numpy()


def earlier(dates, days):
    return (pd.to_datetime(dates) - pd.to_timedelta(days, "D")).dt.strftime("%Y-%m-%d")


@pytest.mark.parametrize("longest_gap", [30, 300])
def test_deaths_after_the_last_visit_count(tmp_path, longest_gap):
    days = np.random.default_rng(1).integers(0, longest_gap, len(DATED))
    days = np.minimum(days, COHORT["time"] * 365).astype(int) * (COHORT["status"] == 2)
    visits = DATED.assign(last_date=earlier(DATED["last_date"], days))
    expected = lifetime_risks(tmp_path / "a", DATED)
    np.testing.assert_allclose(lifetime_risks(tmp_path / "b", visits), expected, rtol=0.01)


def test_deaths_in_a_column_of_their_own_count_after_the_last_visit(tmp_path):
    died = COHORT["status"] == 2
    visits = COHORT.assign(
        time=COHORT["time"] - died * np.minimum(COHORT["time"], 0.02),
        status=COHORT["status"].mask(died, 0),
        dead=died,
        until=COHORT["time"],
    )
    risks = lifetime_risks(tmp_path / "a", visits, followup_columns="death=dead,death_time=until")
    np.testing.assert_allclose(risks, lifetime_risks(tmp_path / "b", COHORT))


@pytest.mark.parametrize("end", ["the study's", "each person's"])
def test_events_after_an_end_that_does_not_foretell_them_are_censored(tmp_path, end):
    rng = np.random.default_rng(2)
    whole = GeraPopulation(example_rates(5)).cohort(rng, rng.normal(size=5000))
    last = np.full(5000, 8.0) if end == "the study's" else rng.uniform(1, 12, 5000)
    last_date = with_dates(whole.assign(time=np.minimum(whole["time"], last)))["last_date"]
    files = {"followup": with_dates(whole).assign(last_date=last_date), "rates": RATES}
    status = Run(tmp_path, files | {"risk_models": PUBLISHED}).study.people["status"]
    truth = whole["status"].where(whole["time"] <= last, 0)
    assert (status != truth).sum() <= 5


@pytest.mark.parametrize(("status", "events"), [(1, "diagnoses"), (2, "deaths")])
def test_events_that_a_last_visit_would_hide_are_refused(tmp_path, status, events):
    hidden = (COHORT["status"] == status) & (COHORT["time"] > 2)
    if status == 1:
        hidden &= COHORT.index % 3 == 0
    visits = DATED.assign(last_date=earlier(DATED["last_date"], hidden * (20 + 500 * (status - 1))))
    with pytest.raises(InputError, match=f"{hidden.sum()} {events} come after"):
        lifetime_risks(tmp_path, visits)


@pytest.mark.parametrize("form", [with_dates, pd.DataFrame], ids=["dates", "years"])
def test_a_diagnosis_on_the_day_of_entry_is_prevalent(tmp_path, form):
    history = COHORT.index < 150
    stamped = COHORT.assign(time=COHORT["time"].mask(history, 0))
    stamped["status"] = COHORT["status"].mask(history, 1)
    expected = lifetime_risks(tmp_path / "a", form(COHORT[~history]))
    np.testing.assert_allclose(lifetime_risks(tmp_path / "b", form(stamped)), expected)


def test_a_case_at_zero_among_whole_years_is_a_question(tmp_path):
    whole_years = COHORT.assign(time=np.floor(COHORT["time"]))
    with pytest.raises(InputError, match=r"-1 for the former, and 0\.5"):
        lifetime_risks(tmp_path / "a", whole_years)
    first_year = (whole_years["time"] == 0) & (COHORT["status"] == 1)
    settled = whole_years.assign(time=whole_years["time"].mask(first_year, 0.5))
    assert not Run(tmp_path / "b", {"followup": settled}).study.flow.left_out


def test_a_table_without_ids_may_say_that_its_rows_are_people(tmp_path):
    repeated = pd.concat([COHORT, COHORT[:20]]).rename(columns={"IID": "MRN"})
    with pytest.raises(InputError, match=r'column MRN .*"G1" is on an earlier row.* IID=$'):
        Run(tmp_path / "a", {"followup": repeated})
    assert len(Run(tmp_path / "b", {"followup": repeated}, followup_columns="IID=").risks()) == 2020


def of_men(female_cases=0):
    healed = COHORT.query("sex == 'female' and status == 1").index[female_cases:]
    return COHORT.assign(status=COHORT["status"].mask(COHORT.index.isin(healed), 0))


@pytest.mark.parametrize("female_cases", [0, 2])
def test_a_disease_of_one_sex_is_validated_in_that_sex(tmp_path, female_cases):
    both = Run(tmp_path / "a", {"followup": of_men(female_cases)})
    men = Run(tmp_path / "b", {"followup": COHORT.query("sex == 'male'")})
    pd.testing.assert_frame_equal(both.tables()["discrimination"], men.tables()["discrimination"])
    assert both.counts()["left out: a sex that hardly has the disease"] == 2000 - len(men.risks())


@pytest.mark.parametrize(
    "files",
    [
        {"followup": of_men()},
        {"followup": of_men(), "risk_models": "m: {terms: [score], time_scale: entry}"},
        {"followup": of_men(), "risk_models": "m: {terms: [score], rates_by_sex: false}"},
        {"development": of_men()},
        {"rates": RATES.query("sex == 'male'"), "risk_models": PUBLISHED},
        {
            "followup": of_men(),
            "rates": RATES.query("sex == 'male'").drop(columns="sex"),
            "risk_models": PUBLISHED,
        },
    ],
)
def test_a_disease_of_one_sex_gives_the_other_no_estimate(tmp_path, files):
    table, _ = risks_of_people(tmp_path, files | {"people": PEOPLE}, folds=2)
    assert table["risk"].notna().tolist() == [True, False]
    assert table["note"][1] == "the model has no rates for this sex"


def test_rates_without_a_sex_must_say_whose_they_are(tmp_path):
    female = RATES.query("sex == 'female'")
    files = {"people": PEOPLE, "rates": female.drop(columns="sex"), "risk_models": PUBLISHED}
    with pytest.raises(InputError, match="--rates_columns sex=female"):
        risks_of_people(tmp_path / "a", files | {"people": PEOPLE[:1]})
    expected = risks_of_people(tmp_path / "b", files | {"rates": RATES})[0]["risk"][1]
    for sex, of_man in (("female", np.nan), ("all", expected)):
        table, _ = risks_of_people(tmp_path / sex, files, rates_columns=f"sex={sex}")
        np.testing.assert_allclose(table["risk"], [of_man, expected])


def test_sexes_must_agree_with_the_genotypes(tmp_path):
    people = COHORT[["IID", "age", "sex"]][:100]
    male = (people["sex"] == "male").to_numpy()
    properties = {"iid": people["IID"], "fid": people["IID"], "sex": 2 - male, "sid": ["a", "b"]}
    properties |= {"chromosome": ["1", "2"], "bp_position": [1, 1]}
    properties |= {"allele_1": ["A", "A"], "allele_2": ["G", "G"]}
    calls = np.random.default_rng(1).binomial(2, 0.5, (100, 2)).astype(np.int8)
    to_bed(tmp_path / "g.bed", calls, properties=properties, num_threads=1)
    (tmp_path / "w.txt").write_text(
        "rsID effect_allele other_allele effect_weight\na A G 1\nb A G 1\n"
    )

    def predict(swapped):
        return predict_risk(
            genotypes=tmp_path / "g.bed",
            weights=tmp_path / "w.txt",
            risk_score="w",
            people=people.assign(sex=np.where(male ^ (people.index < swapped), "male", "female")),
            rates=RATES,
            risk_models={"m": {"hr_per_sd": 1.6, "score_mean": 2, "score_sd": 1}},
            progress=False,
        )

    with pytest.raises(InputError, match="100 of 100 people"):
        predict(100)
    results = predict(1)
    assert results.predictions["IID"].tolist() == people["IID"][1:].tolist()
    assert "left out: another sex in the genotypes" in results.counts["what"].tolist()


def test_two_unicode_spellings_are_one_category(tmp_path):
    labels = np.resize(["jamais", "fumé", normalize("NFD", "fumé")], len(COHORT))
    files = {"followup": COHORT.assign(smoking=labels), "rates": RATES}
    files["risk_models"] = normalize(
        "NFD",
        "fitted: {terms: [smoking]}\n"
        "given: {log_rr: {smoking=jamais: 0, smoking=fumé: 0.3}, one_minus_par: 0.8}",
    )
    applied = Run(tmp_path, files).study.applied
    assert [len(one.model.factors[0].levels) for one in applied.values()] == [2, 2]


@pytest.mark.parametrize(
    ("model", "files", "words"),
    [
        ({}, {}, "was solved"),
        ({"one_minus_par": 0.9}, {}, "a given attributable risk"),
        ({}, {"development": FILES["development"]}, "Bruzzi"),
    ],
)
def test_the_methods_say_where_the_baseline_came_from(tmp_path, model, files, words):
    models = {"m": {"hr_per_sd": 1.6, "score_mean": 0, "score_sd": 1} | model}
    results = predict_risk(people=PEOPLE, rates=RATES, risk_models=models, progress=False, **files)
    page = (results.save(tmp_path / "out") / "report.html").read_text()
    assert re.findall("was solved|a given attributable risk|Bruzzi", page) == [words]


@pytest.mark.parametrize(
    ("column", "length", "error"),
    [("birth_date", 4, 0.51), ("birth_year", 4, 0.51), ("birth_date", 7, 0.05)],
)
def test_a_birth_without_a_day_is_taken_at_its_middle(tmp_path, column, length, error):
    table = DATED.drop(columns="birth_date").assign(**{column: DATED["birth_date"].str[:length]})
    differences = Run(tmp_path, {"followup": table}, folds=2).study.people["age"] - COHORT["age"]
    assert differences.abs().max() < error
    assert abs(differences.mean()) < error / 20


def test_people_may_have_a_birth_date(tmp_path):
    def risks(name, people):
        files = {"people": people, "rates": RATES, "risk_models": PUBLISHED}
        table, notes = risks_of_people(tmp_path / name, files)
        return table["risk"], notes.warnings

    expected, _ = risks("age", PEOPLE)
    ageless = PEOPLE.drop(columns="age")
    at_entry, _ = risks("entry", ageless.assign(birth_date="1950-06-01", entry_date="2010-06-01"))
    np.testing.assert_allclose(at_entry, expected)
    born = pd.Timestamp(date.today()) - pd.DateOffset(years=60)
    now, warnings = risks("today", ageless.assign(birth_date=f"{born:%Y-%m-%d}"))
    np.testing.assert_allclose(now, expected, rtol=1e-3)
    assert "the day of this run" in warnings[0]


def test_a_model_without_deaths_gives_net_risks_and_none_for_life(tmp_path):
    immortal = COHORT.assign(status=COHORT["status"] % 2)
    table, _ = risks_of_people(tmp_path / "a", {"followup": immortal, "people": PEOPLE}, folds=2)
    assert (table["note"] == "net risk: without competing death").all()
    with pytest.raises(InputError, match=r"--followup_columns death=$"):
        lifetime_risks(tmp_path / "b", immortal)
    declared = lifetime_risks(tmp_path / "c", immortal, followup_columns="death=")
    assert (declared > lifetime_risks(tmp_path / "d", COHORT)).all()


def test_a_follow_up_that_lacks_most_deaths_is_refused(tmp_path):
    forgotten = COHORT.query("status == 2").index[5:]
    followup = COHORT.assign(status=COHORT["status"].mask(COHORT.index.isin(forgotten), 0))
    with pytest.raises(InputError, match="under a tenth of the deaths"):
        Run(tmp_path, {"followup": followup, "rates": RATES, "risk_models": PUBLISHED})


def test_miscalibration_in_one_ancestry_is_the_first_warning():
    rng = np.random.default_rng(1)
    ancestry = np.where(np.arange(10_000) < 1500, "African", "European")
    onset = rng.exponential(1 / np.where(ancestry == "African", 0.01, 0.02))
    followup = pd.DataFrame(
        {"time": np.minimum(onset, 6), "status": onset < 6, "ancestry": ancestry}
    )
    models = {"m": {"risk_column": "risk"}}

    def warnings(risk):
        table = followup.assign(risk=risk)
        return predict_risk(
            followup=table, risk_models=models, ancestry="ancestry", progress=False
        ).warnings

    assert re.search(r"miscalibrated: [^,]* in ancestry African\. ", warnings(0.095)[0])
    assert not warnings(np.where(ancestry == "African", 0.049, 0.095))


def test_a_cohort_of_heavy_smokers_may_say_so(tmp_path):
    rng = np.random.default_rng(1)
    development = FILES["development"]
    files = FILES | {
        "development": development.assign(packs=rng.gamma(1, 10, len(development))),
        "followup": COHORT.assign(packs=rng.uniform(40, 80, len(COHORT))),
        "risk_models": "m: {terms: [packs]}",
    }
    with pytest.raises(InputError, match="--selected_on packs"):
        Run(tmp_path / "a", files)
    assert len(Run(tmp_path / "b", files, selected_on="Packs").risks()) == len(COHORT)


@pytest.mark.parametrize("code", [-3, 999])
def test_a_usual_code_among_people_is_a_question_for_its_column(code):
    def risks(missing_codes):
        return predict_risk(
            people=PEOPLE.assign(packs=[code, np.nan]),
            rates=RATES,
            risk_models={"m": {"log_rr": {"packs": 0.001}, "one_minus_par": 1}},
            missing_codes=missing_codes,
            progress=False,
        ).predictions["risk"]

    with pytest.raises(InputError, match="packs=none"):
        risks(None)
    with pytest.raises(InputError, match="pakcs=none"):
        risks("pakcs=none")
    assert risks("packs=none").notna().tolist() == [True, False]
    assert risks(f"packs={code}").isna().all()


def test_a_risk_without_a_note_has_a_missing_one():
    people = pd.DataFrame({"IID": ["NA", "b"], "age": [50, 80], "sex": "female", "packs": 0.0})
    models = {"m": {"log_rr": {"packs": 0.001}, "one_minus_par": 1}}
    risks = predict_risk(people=people, rates=RATES, risk_models=models, to_age=75, progress=False)
    to_age = risks.predictions.query("horizon == 'to 75'")
    assert to_age["note"].isna().tolist() == [True, False]
    assert to_age["IID"].tolist() == ["NA", "b"]
