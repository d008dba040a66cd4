"""Follow-up and rates under other names, units and codes give the same risks."""

import numpy as np
import pandas as pd
import pytest

from crosspgs import predict_risk
from crosspgs.errors import InputError
from crosspgs.risk.inputs.saved_model import load_risk_model
from crosspgs.risk.models.factors import natural
from risk_examples import Run, example

BASE = example(800)
PEOPLE = BASE["followup"]
RATES = BASE["rates"].query("age_from <= 85")
RATES = RATES.assign(age_to=RATES["age_to"].mask(RATES["age_from"] == 85))
FILES = {
    "followup": PEOPLE,
    "rates": RATES,
    "risk_models": "m: {hr_per_sd: 1.6, score_mean: 0, score_sd: 1}",
}
LABELS = RATES["age_from"].map(lambda a: "85+ years" if a == 85 else f"{a}-{a + 4} years")
WORDS = {0: "Alive", 1: "Recurrence", 2: "Dead"}


def expected(folder, files=(), **options):
    study = Run(folder, FILES | dict(files), **options).study
    forecast = study.forecasts[5]["m"]
    return np.array([forecast.risk, forecast.hazard_so_far, study.people["status"]])


def seer(column):
    table = {"Sex": RATES["sex"].str.title(), "Age recode with <1 year olds": LABELS}
    table = pd.DataFrame(table | {"Age-Adjusted Rate": 1, "Crude Rate": 1e5 * RATES[column]})
    return pd.concat([table, table[:1].assign(**{"Age recode with <1 year olds": "Unknown"})])


def by_year(column):
    ages = pd.DataFrame({"age": range(RATES["age_from"].min(), 130)})
    years = ages.assign(age_from=(ages["age"] // 5 * 5).clip(upper=85)).merge(RATES)
    return years[["sex", "age"]].assign(rate=years[column].mask(years["age"] > 125))


CI5 = RATES[["sex"]].assign(cancer_code=21, age=RATES["age_from"] // 5 + 1, py=2e6)
SAME = {
    "names, days and words": (
        {
            "followup": PEOPLE.rename(columns={"IID": "patient", "score": "prs"}).assign(
                fu=PEOPLE["time"] * 365.25,
                screen_time=PEOPLE["screen_time"] * 365.25,
                time="noon",
                age=PEOPLE["age"] * 12,
                status=PEOPLE["status"].map(WORDS),
            )
        },
        {
            "followup_columns": "IID=patient,time=fu,score=prs",
            "time_unit": "days",
            "age_unit": "months",
            "status_codes": "censored=Alive,disease=Recurrence,death=Dead",
        },
    ),
    "TRUE and FALSE, with no IDs": (
        {
            "followup": PEOPLE.drop(columns="IID").assign(
                status=PEOPLE["status"] == 1, dead=PEOPLE["status"] > 0
            )
        },
        {"followup_columns": "death=dead"},
    ),
    "SEER*Stat": ({"rates": seer("incidence"), "mortality": seer("mortality")}, {"rate_per": 1e5}),
    "iCARE": ({"rates": by_year("incidence"), "mortality": by_year("mortality")}, {}),
    "CI5": ({"rates": CI5.assign(cases=2e6 * RATES["incidence"]), "mortality": RATES}, {}),
    "a map of the rates": (
        {
            "rates": RATES[["sex"]].assign(
                band=LABELS, crc=RATES["incidence"], other=RATES["mortality"]
            )
        },
        {"rates_columns": "age=band,incidence=crc,mortality=other"},
    ),
}


@pytest.mark.parametrize(("files", "options"), SAME.values(), ids=SAME)
def test_the_same_results(tmp_path, files, options):
    np.testing.assert_allclose(expected(tmp_path / "a", files, **options), expected(tmp_path / "b"))


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"followup": PEOPLE.assign(status=PEOPLE["status"].map(WORDS))}, {}, "--status_codes"),
        ({}, {"status_codes": "censored=0,disease=1"}, '"2" is not among the --status_codes'),
        ({}, {"status_codes": "ill=1"}, "is not a list such as censored"),
        ({}, {"followup_columns": "years=time"}, "such as IID=patient"),
        ({}, {"followup_columns": "time=days"}, 'no column "days", which --followup_columns'),
        ({}, {"followup_columns": "time=age,age=age"}, "twice"),
        ({"followup": PEOPLE.assign(age=PEOPLE["age"] * 12)}, {}, "--age_unit"),
        ({"followup": PEOPLE.assign(w=0.2)}, {"sampling_weights": "w"}, "one over their chance"),
        ({}, {"sampling_weights": "w"}, "no column of --followup"),
        ({"rates": seer("incidence")}, {"rate_per": 1e5}, "--mortality"),
        ({"rates": seer("incidence"), "mortality": seer("mortality")}, {}, "--rate_per 100000"),
        ({"rates": RATES.drop(columns=["age_from", "age_to"])}, {}, "--rates_columns age="),
        ({"risk_models": "m: {terms: [score], splines: [bmi]}"}, {}, "not in terms"),
        ({"risk_models": "m: {terms: [endoscopy], splines: [endoscopy]}"}, {}, "too few different"),
        ({"risk_models": "m: {terms: [score], interactions: [score]}"}, {}, "pairs"),
        ({"risk_models": "m: {terms: [score], time_scale: entry}"}, {}, "takes no --rates"),
        (
            {"risk_models": "m: {terms: [score]}"},
            {"recalibrate": "level"},
            "calibrated to it already",
        ),
    ],
)
def test_a_refusal_shows_the_remedy(tmp_path, files, options, message):
    with pytest.raises(InputError, match=message):
        expected(tmp_path, files, **options)


def test_a_missing_code_may_hold_for_one_column_alone(tmp_path):
    row = PEOPLE.index
    people = PEOPLE.assign(
        teeth=(20 + row % 9).where(row % 20 > 0, 0), bmi=(22 + row % 97 / 10).where(row >= 12, 0)
    )
    files = FILES | {"followup": people, "risk_models": "m: {terms: [teeth, bmi]}"}
    with pytest.raises(InputError, match="teeth=none"):
        Run(tmp_path / "asked", files, missing_codes="bmi=0")
    read = Run(tmp_path, files, missing_codes="teeth=none,bmi=0").study.people
    assert (read["teeth"] == 0).sum() > 30 and not (read["bmi"] == 0).any()


def test_a_missing_code_for_an_unknown_column_is_refused():
    people = PEOPLE.rename(columns={"score": "prs"})
    options = {"followup": people, "followup_columns": "score=prs", "progress": False}
    with pytest.raises(InputError, match=r'"prs=0" is not a column.* score'):
        predict_risk(**options, missing_codes="score=99,prs=0")


@pytest.mark.slow
def test_a_saved_category_with_a_separate_accent_meets_the_tables_spelling(tmp_path):
    people = PEOPLE.assign(smoking=PEOPLE.index.map(lambda row: "non" if row % 3 else "fum\u00e9"))
    models = {"m": {"terms": ["smoking"], "adjust": ["age", "sex"]}}
    predict_risk(followup=people, risk_models=models, progress=False).save(tmp_path / "out")
    path = tmp_path / "out/risk/models/m.json"
    path.write_text(path.read_text().replace("\\u00e9", "e\\u0301"))
    assert "e\\u0301" in path.read_text()
    assert "fum\u00e9" in repr(load_risk_model(path))


def test_an_unknown_sex_may_be_a_missing_code(tmp_path):
    people = PEOPLE.assign(sex=PEOPLE["sex"].mask(PEOPLE.index < 10, "Unknown"))
    run = Run(tmp_path, FILES | {"followup": people}, missing_codes="Unknown")
    assert run.study.flow.left_out == {"no value for sex": 10}


@pytest.mark.parametrize(
    "labels", [["<=20", "20-50", ">50"], ["2", "10"], ["never", "former", "current"], ["T2", "T10"]]
)
def test_levels_sort_in_their_natural_order(labels):
    assert sorted(labels[1:] + labels[:1], key=natural) == labels
