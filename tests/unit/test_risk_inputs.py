"""Risk inputs as users bring them: the right result, a counted exclusion, or a message."""

import numpy as np
import pandas as pd
import pytest

from crosspgs.errors import InputError
from risk_examples import FULL, Run, example

FILES = example(1500) | {"keep": None, "remove": None}
FOLLOWUP, DEVELOPMENT, RATES = (FILES[name] for name in ("followup", "development", "rates"))
GIVEN = "m: {log_rr: {family_history: 0.5}, one_minus_par: 0.8}"
PER_100_000 = RATES.assign(incidence=RATES.incidence * 1e5, mortality=RATES.mortality * 1e5)


def edited(table, rows, **values):
    table = table.astype(dict.fromkeys(values, str))
    for column, value in values.items():
        table.loc[rows, column] = value
    return table


def followup(**columns):
    return {"followup": FOLLOWUP.assign(**columns)}


def development(**columns):
    return {"development": DEVELOPMENT.assign(**columns)}


def sex_as(column, one):
    flags = (FOLLOWUP.sex == one).astype(int)
    return {"followup": FOLLOWUP.drop(columns="sex").assign(**{column: flags})}


RECODED = followup(smoking=FOLLOWUP.index % 3 + 1) | development(smoking=DEVELOPMENT.index % 3)
BY_RACE = {
    "rates": pd.concat([RATES.assign(race="White"), RATES.assign(race="all")]),
    "ancestry": "race",
}
REFUSALS = {
    "sex as 0/1": (sex_as("sex", "female"), "name the column 'male' or 'female'"),
    "no ancestry matches": (BY_RACE | followup(race="European"), "white, but none for european"),
    "codes shifted": (RECODED | {"risk_models": "m: {terms: [smoking]}"}, "has the value 3"),
    "given, codes shifted": (
        RECODED | {"risk_models": "m: {log_rr: {smoking: 0.3}}"},
        "has the value 3",
    ),
    **{
        f"mortality alone not per {per}": (
            {"rates": RATES.assign(incidence=RATES.incidence * per), "rate_per": per},
            "mortality is too low",
        )
        for per in (1000, 100_000)
    },
    "given, sex twice": ({"risk_models": GIVEN.replace("family_history", "sex=male")}, "twice"),
    "given, male twice": (
        sex_as("male", "male") | {"risk_models": GIVEN.replace("family_history", "male")},
        "count twice",
    ),
    "fitted, sex twice": ({"risk_models": "m: {terms: [sex]}", "par_method": "pooled"}, "twice"),
    "ancestry twice": (
        BY_RACE | {"risk_models": GIVEN.replace("family_history", "race=other: 0, race=white")},
        "count twice",
    ),
    "per 100,000": ({"rates": PER_100_000}, "--rate_per 100000"),
    "not per 100,000": ({"rate_per": 100_000}, "leave out --rate_per"),
    "gap": ({"rates": RATES.drop(3)}, "lines 4 and 5.*gap: ages 55 to 59"),
    "overlap": ({"rates": RATES.assign(age_to=RATES.age_to + 1)}, "overlap at age 45"),
    "unnamed strata": ({"rates": RATES.drop(columns="sex")}, "--ancestry"),
    "blank rate": ({"rates": edited(RATES, 2, mortality="")}, "line 4, column mortality"),
    "one sex's rates": ({"rates": RATES[RATES.sex == "male"]}, "no rows for sex 'female'"),
    "few ages": ({"rates": RATES[RATES.age_from >= 70]}, "cover ages 70 to 100"),
    "no rates": ({"rates": None}, "--rates"),
    "status": ({"followup": edited(FOLLOWUP, 3, status="3")}, 'line 5.*"3" is not a status'),
    "status 1/2": (followup(status=1 + (FOLLOWUP.status == 1)), "nobody has status 0"),
    "sex": ({"followup": edited(FOLLOWUP, 0, sex="x")}, '"x" is not a sex'),
    "no time without an event": (
        followup(time=FOLLOWUP.time.where(FOLLOWUP.status > 0)),
        "would overstate the risk",
    ),
    "months": (followup(time=FOLLOWUP.time * 12), "not months or days"),
    "age in days": (followup(age=FOLLOWUP.age * 365), "not an age in years"),
    "repeat": ({"followup": edited(FOLLOWUP, 1, IID="G1")}, "more than one row"),
    "horizon": ({"horizon": "5,15"}, "--horizon 15 is beyond the follow-up"),
    "horizon text": ({"horizon": "5y"}, "--horizon takes"),
    "threshold in percent": ({"risk_threshold": "2"}, "0.01 for 1%"),
    "score halved": (followup(score=FOLLOWUP.score / 2), "another scale"),
    "score shifted": (followup(score=FOLLOWUP.score + 8), "another scale"),
    "no score": ({"followup": FOLLOWUP.drop(columns="score")}, "--risk_score"),
    "no column": ({"followup": FOLLOWUP.drop(columns="endoscopy")}, 'no column "endoscopy"'),
    "empty column": (followup(endoscopy=np.nan), "endoscopy is empty"),
    "other coding": (followup(endoscopy=FOLLOWUP.endoscopy + 1), "has the value 2"),
    "no answer": ({"followup": edited(FOLLOWUP, 0, endoscopy="-3")}, "--missing_codes"),
    "stray text": ({"followup": edited(FOLLOWUP, 0, endoscopy="?")}, "is not a number"),
    "subgroup": ({"subgroups": "time"}, "Cut it into categories"),
    "shared people": ({"development": edited(DEVELOPMENT, 0, IID="G7")}, 'in both.*"G7"'),
    "separation": (development(endoscopy=DEVELOPMENT.case), "'endoscopy' separates"),
    "separation by score": (
        development(score=DEVELOPMENT.score + 20 * DEVELOPMENT.case),
        "'score' separates",
    ),
    "a rare exposure in cases only": (
        development(endoscopy=(DEVELOPMENT.index < 8).astype(int)),
        "'endoscopy' separates",
    ),
    "separation in follow-up": (
        followup(endoscopy=FOLLOWUP.endoscopy * (FOLLOWUP.status != 1)) | {"development": None},
        "'endoscopy' separates",
    ),
    "collinear": (development(endoscopy=DEVELOPMENT.family_history), "cannot be estimated"),
    "no cohort studies": (development(study_type="case-control"), "study_type 'cohort'"),
    "study type": (development(study_type="trial"), "not a study type"),
    "no controls": (development(case=1), "fewer than 10"),
    "YAML": ({"risk_models": "m: {terms: [score"}, "not valid YAML"),
    "model twice": ({"risk_models": FULL + FULL}, "'full' is given twice"),
    "misspelt key": ({"risk_models": "m: {terms: [score], ajust: [age]}"}, "'ajust' is none of"),
    "age as a term": ({"risk_models": "m: {terms: [age]}"}, "count twice"),
    "outcome as a term": ({"risk_models": "m: {terms: [status]}"}, "meaning of its own"),
    "no scale": ({"risk_models": "m: {log_rr: {score: 0.4}}"}, "score_mean"),
    "percentage": ({"risk_models": GIVEN.replace("0.8", "80")}, "not a percentage"),
    "given, coded 1/2": (
        followup(family_history=FOLLOWUP.family_history + 1) | {"risk_models": GIVEN},
        "coded 1 and 2",
    ),
    "given, not centred": (
        followup(bmi=20 + FOLLOWUP.index % 20)
        | {"risk_models": "m: {log_rr: {bmi: 0.1}, one_minus_par: 0.9}"},
        "less its reference value",
    ),
    "no saved file": ({"risk_models": "m: {file: lost.json}"}, "no file lost.json"),
    "risks in percent": (
        followup(risk=2.5) | {"risk_models": "m: {risk_column: risk}"},
        "0.05 for 5%",
    ),
    "one risk, two horizons": (
        {"risk_models": "m: {risk_column: risk}", "horizon": "5,10"},
        "a column for each --horizon",
    ),
    "a score of 99": ({"followup": edited(FOLLOWUP, 4, score="99")}, 'line 6.*"99" lies far'),
    "a score of -50, fitted on the folds": (
        {"followup": edited(FOLLOWUP, 4, score="-50"), "development": None},
        '"-50" lies far',
    ),
    "a typo in development": (
        followup(bmi=20 + FOLLOWUP.index % 20)
        | development(bmi=np.where(DEVELOPMENT.index == 0, 255, 20 + DEVELOPMENT.index % 20))
        | {"risk_models": "m: {terms: [bmi]}"},
        'development.tsv, line 2.*"255" lies far',
    ),
    "a relative risk beyond belief": (
        followup(packs=np.where(FOLLOWUP.index == 2, 190, FOLLOWUP.index % 50))
        | {"risk_models": "m: {log_rr: {packs: 0.05}, one_minus_par: 0.3}"},
        "G3 has packs 190.*1,000 times",
    ),
    "a diagnosis before birth": (
        {"followup": edited(FOLLOWUP, 0, time="-110", status="1")},
        "before birth",
    ),
    "--keep of other people": ({"keep": "X1\nX2\n"}, "none of its 2 IDs"),
    "everybody removed": ({"remove": FOLLOWUP[["IID"]]}, "everyone has an entry in --remove"),
    "no scores": ({"risk_score": "crc"}, "the run makes none"),
}


def run(folder, changes):
    files = FILES | {name: value for name, value in changes.items() if name in FILES}
    return Run(folder, files, **{k: v for k, v in changes.items() if k not in FILES})


@pytest.mark.parametrize(("changes", "message"), REFUSALS.values(), ids=REFUSALS)
def test_bad_input_is_refused_with_its_cause(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, changes)


WORDS = {0: "No", 1: "YES"}
SAME = {
    "per 100,000": {"rates": PER_100_000, "rate_per": 100_000},
    "open last band": {"rates": edited(RATES, [11, 23], age_to="")},
    "rows in any order": {name: FILES[name][::-1] for name in ("followup", "development", "rates")},
    "sex as 1/2": followup(sex=FOLLOWUP.sex.map({"male": 1, "female": 2})),
    "a column male": sex_as("Male", "male"),
    "a column female": sex_as("female", "female"),
    "UK Biobank's sex": sex_as("31-0.0", "male"),
    "yes and no": followup(endoscopy=FOLLOWUP.endoscopy.map(WORDS)),
    "case as 1/2": development(case=DEVELOPMENT.case + 1),
    "other units": followup(score=FOLLOWUP.score * 0.01 + 8)
    | development(score=DEVELOPMENT.score * 0.01 + 8),
    "a spreadsheet": {
        "followup": "Our cohort\r\n\r\n"
        + FOLLOWUP.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    },
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return run(tmp_path_factory.mktemp("clean"), {})


@pytest.mark.parametrize("changes", SAME.values(), ids=SAME)
def test_other_spellings_give_the_same_risks(tmp_path, clean, changes):
    pd.testing.assert_series_equal(run(tmp_path, changes).risks(), clean.risks(), rtol=1e-7)


def test_an_ancestry_without_rates_is_counted_and_named(tmp_path):
    done = run(tmp_path, BY_RACE | followup(race=np.where(FOLLOWUP.index < 40, "Eur", "white")))
    assert done.counts()["take the rates for 'all': race eur"] == 40
    assert any("none for eur" in warning for warning in done.notes.warnings)


def test_sex_may_be_a_term_where_the_rates_ignore_it(tmp_path):
    model = "m: {log_rr: {sex=male: 0.3}, one_minus_par: 0.85, rates_by_sex: false}"
    assert run(tmp_path, {"risk_models": model}).study.applied["m"].model.terms == ("sex",)


@pytest.mark.parametrize(
    ("cells", "categorical", "terms"),
    [
        (["1", "1", "2", "-3", "-3.0"], "[edu]", ["edu=2"]),
        (["low", "low", "high", "-3", "Do not know"], "[]", ["edu=high"]),
        (["no", "no", "yes", "-3", "Do not know"], "[]", ["edu"]),
        (["1.5", "2", "3", "-3", "Do not know"], "[]", ["edu"]),
    ],
)
def test_missing_codes_are_no_category(tmp_path, cells, categorical, terms):
    changes = followup(edu=np.resize(cells, 1500)) | development(edu=np.resize(cells, 3000))
    changes["risk_models"] = f"m: {{terms: [edu], categorical: {categorical}}}"
    done = run(tmp_path, changes | {"missing_codes": "-3,do not know", "subgroups": "edu"})
    assert list(done.study.applied["m"].model.log_rr) == terms
    assert done.counts()["lack edu: risk averaged over its values"] == 600


def test_exclusions_are_counted_and_add_up(tmp_path):
    people = edited(FOLLOWUP.assign(prevalent=0), [0, 1], prevalent="yes")
    people = edited(people, [2], time="-1", status="1")
    people = edited(people, [3], time="-1", status="2")
    people = edited(people, [4, 5], score="NA")
    people = edited(people, [6], score="-9")
    people = edited(people, [10], endoscopy="NA")
    people = edited(people, [7], IID="-7")
    people = edited(people, [8], age="30")
    people = edited(people, [9], age="96", time="1")
    flow = run(tmp_path, {"followup": people}).tables()["flow"]
    assert flow[flow.stage == "left out"].set_index("what")["people"].to_dict() == {
        "withdrawn consent (a negative ID)": 1,
        "a diagnosis before entry": 3,
        "an end of follow-up before entry": 1,
        "no value for score": 3,
        "ages beyond the rates": 2,
    }
    totals = flow.groupby("stage")["people"].sum()
    assert totals[["start", "analysed", "end"]].tolist() == [1500, 1490, 1490]


DATES = """\
IID,sex,family_history,birth_date,entry_date,last_date,diagnosis_date,death_date,screen_date
horizon,F,0,1951-01-01,2001-01-01,2006-01-01,,,
case,F,0,1951-01-01,2001-01-01,2006-01-01,2002-01-01,2003-01-01,
same day,F,0,1951-01-01,2001-01-01,,2002-01-01,2002-01-01,
died,M,1,1951-01-01,2001-01-01,2003-01-01,,2003-01-01,
lost,M,0,1951-01-01,2001-01-01,2002-01-01,2004-01-01,,
found by screening,M,0,1951-01-01,2001-01-01,2006-01-01,2002-03-01,,2002-01-01
screened,M,0,1951-01-01,2001-01-01,2006-01-01,2004-01-01,,2002-01-01
screened before,M,0,1951-01-01,2001-01-01,2004-01-01,,,1999-01-01
prevalent,M,0,1951-01-01,2001-01-01,2006-01-01,2000-01-01,,
"""


def test_follow_up_ends_at_the_first_date(tmp_path):
    done = run(tmp_path, {"followup": DATES, "risk_models": GIVEN})
    people = done.study.people
    assert people["status"].tolist() == [0, 1, 1, 2, 0, 1, 0, 0]
    np.testing.assert_allclose(people["time"], [5, 1, 1, 2, 1, 1.16, 1.5, 3], atol=0.003)
    assert (people["age"] == 50).all()
    assert done.counts()["diagnosed after death or last contact: not a case"] == 1
    assert done.tables()["flow"].set_index("what")["people"]["followed to the horizon"] == 1


def dated(never="", last=None):
    entry = pd.Timestamp("2010-01-01")

    def day(years):
        return (entry + pd.to_timedelta((years * 365.25).round(), "D")).dt.strftime("%Y-%m-%d")

    return FOLLOWUP[["IID", "sex", "family_history"]].assign(
        birth_date=day(-FOLLOWUP.age),
        entry_date="2010-01-01",
        last_date=day(FOLLOWUP.time if last is None else last),
        diagnosis_date=day(FOLLOWUP.time).where(FOLLOWUP.status == 1, never),
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (dated(never="1900-01-01"), "precedes entry or birth"),
        (dated(never="1970-01-01"), "never came, leave its date empty"),
        (edited(dated(), 0, diagnosis_date="1900-01-01"), "before birth"),
        (dated(last=FOLLOWUP.time * 0.9), "not the last visit"),
    ],
)
def test_dates_that_would_lose_the_cases_are_refused(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, {"followup": table, "risk_models": GIVEN})


def test_diagnoses_after_the_studys_end_are_no_fault(tmp_path):
    done = run(
        tmp_path,
        {"followup": dated(last=0 * FOLLOWUP.time + 2), "risk_models": GIVEN, "horizon": "1"},
    )
    cases = (FOLLOWUP.status == 1) & (FOLLOWUP.time <= 2)
    assert (done.study.people["status"] == 1).sum() == cases.sum()


@pytest.mark.parametrize("shape", ["log-normal", "zero-inflated", "counts", "rare variant"])
def test_long_tails_are_no_strays(tmp_path, shape):
    rng = np.random.default_rng(1)
    values = {
        "log-normal": rng.lognormal(0, 1.5, 1500),
        "zero-inflated": (rng.random(1500) < 0.1) * rng.lognormal(2, 1, 1500).round(),
        "counts": rng.negative_binomial(0.3, 0.2, 1500),
        "rare variant": rng.normal(size=1500) + 6 * (rng.random(1500) < 0.003),
    }[shape]
    model = "m: {log_rr: {x: 0.001}, one_minus_par: 1}"
    assert len(run(tmp_path, followup(x=values) | {"risk_models": model}).risks()) == 1500


@pytest.mark.parametrize("option", ["keep", "remove"])
@pytest.mark.parametrize("development", [DEVELOPMENT, None], ids=["developed", "internal"])
def test_lists_of_people_give_what_tables_without_them_give(tmp_path, option, development):
    tables = {"followup": FOLLOWUP, "development": development}
    tables = {name: table for name, table in tables.items() if table is not None}
    rest = {name: table[table.index % 10 > 0] for name, table in tables.items()}
    ids, kept = (pd.concat(these.values())["IID"] for these in (tables, rest))
    listed = kept if option == "keep" else ids[~ids.isin(kept)]
    faulty = {name: edited(table, 0, sex="x") for name, table in tables.items()}
    done = run(tmp_path / "a", {"development": None} | faulty | {option: "\n".join(listed)})
    without = run(tmp_path / "b", {"development": None} | rest)
    pd.testing.assert_series_equal(done.risks(), without.risks(), check_exact=True)
    counts = [count.count for count in done.notes.counts if f"--{option}" in count.what]
    assert sorted(counts) == [150, 300][: len(tables)]
    assert done.tables()["flow"]["people"][:3].tolist() == [1500, 150, 1350]


def test_keep_spares_a_development_table_of_other_people(tmp_path, clean):
    done = run(tmp_path, {"keep": FOLLOWUP[["IID"]][:1000]})
    assert len(done.risks()) == 1000
    pd.testing.assert_series_equal(done.risks(), clean.risks()[done.risks().index])
    assert any("--keep names nobody in development.tsv" in text for text in done.notes.warnings)
