"""Published ratios for each sex or age, and the interval that their standard errors give."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy.special import ndtri

from crosspgs import InputError, predict_risk
from crosspgs.risk.inputs.saved_model import load_risk_model
from risk_examples import Run, example, risks_of_people

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DATA = Path(__file__).parents[1] / "data"
INCIDENCE, MORTALITY = 0.006, 0.02
RATES = pd.DataFrame(
    {"sex": ["all"], "age_from": 30, "age_to": 89, "incidence": INCIDENCE, "mortality": MORTALITY}
)
PEOPLE = pd.DataFrame(
    {
        "IID": list("abcd"),
        "age": [47.5, 47.5, 58, 70],
        "sex": list("FMMF"),
        "score": [2, 2, -1, 0.3],
    }
)
BY_BOTH = "{female: 1.4, male: {<50: 2.2, 50-59: 1.8, 60+: 1.3}}"


def models(ratios, more=""):
    return f"m: {{hr_per_sd: {ratios}, score_mean: 0, score_sd: 1, {more}}}"


def predict(ratios, more="", people=PEOPLE, rates=RATES, **options):
    written = yaml.safe_load(models(ratios, more))
    return predict_risk(people=people, rates=rates, risk_models=written, progress=False, **options)


def naive_risk(age, score, log_ratio_at, years=10, step=0.02):
    """Follow a normal population in small steps, whose incidence is kept at that of the rates."""
    z = ndtri((np.arange(4000) + 0.5) / 4000)
    healthy = np.ones(len(z))
    risk, alive = 0, 1
    for now in np.arange(30 + step / 2, age + years, step):
        log_ratio = log_ratio_at(now)
        baseline = INCIDENCE / np.average(np.exp(log_ratio * z), weights=healthy)
        healthy *= np.exp(-step * baseline * np.exp(log_ratio * z))
        if now > age:
            hazard = baseline * np.exp(log_ratio * score)
            risk += alive * np.exp(-step * (hazard + MORTALITY) / 2) * step * hazard
            alive *= np.exp(-step * (hazard + MORTALITY))
    return risk


def test_each_year_takes_the_ratio_of_the_persons_sex_and_attained_age():
    by_sex = {
        "F": lambda age: np.log(1.4),
        "M": lambda age: np.log(2.2 if age < 50 else 1.8 if age < 60 else 1.3),
    }
    expected = [naive_risk(row.age, row.score, by_sex[row.sex]) for row in PEOPLE.itertuples()]
    predicted = predict(BY_BOTH, horizon=10).predictions
    assert_allclose(predicted["risk"], expected, rtol=2e-3)
    assert predicted["risk_low"].isna().all()  # no error was given


def test_the_limits_are_about_the_risks_at_the_ratios_own_limits():
    se = 0.05
    given = predict(1.6, f"se: {se}", horizon=10).predictions
    at_limits = [
        predict(1.6 * np.exp(z * se), horizon=10).predictions["risk"] for z in (-1.96, 1.96)
    ]
    assert_allclose(given[["risk_low", "risk_high"]].T, np.sort(at_limits, axis=0), rtol=0.02)
    assert (given["risk_high"] / given["risk_low"])[0] > 1.3


def test_the_error_of_one_groups_ratio_acts_as_a_change_in_that_ratio_would():
    errors = "se: {female: 0, male: {<50: 0.1, 50-59: 0, 60+: 0}}"
    table = predict(BY_BOTH, errors, horizon=10).predictions
    moved = [BY_BOTH.replace("2.2", str(2.2 * np.exp(z * 0.1))) for z in (-1.96, 1.96)]
    at_limits = [predict(ratios, horizon=10).predictions["risk"] for ratios in moved]
    widths = np.log(table["risk_high"] / table["risk_low"])
    assert_allclose(widths, np.ptp(np.log(at_limits), axis=0), rtol=0.05, atol=0.01)
    assert widths[1] > 0.1 and widths[0] == 0


@pytest.mark.parametrize(
    "ratios",
    [
        '{Women: "1.4 (1.30, 1.50)", MEN: {"<50": 2.2 (2-2.4), "50+": 1.8 (1.7 to 1.9)}}',
        '{"<50": {f: 1.4 (1.3-1.5), m: 2.2 (2-2.4)}, ">=50": {f: 1.4 (1.3-1.5), m: 1.8 (1.7-1.9)}}',
        '{f: "1.4 [95% CI: 1.3\N{EN DASH}1.5]", m: {50-69y: 1.8 (1.7-1.9), 40-49: 2.2 (2-2.4)}}',
    ],
)
def test_ratios_may_be_typed_as_papers_print_them(ratios):
    se = np.log([1.5 / 1.3, 2.4 / 2, 1.9 / 1.7]) / (2 * ndtri(0.975))
    errors = "se: {{female: {}, male: {{<50: {}, 50+: {}}}}}".format(*se)
    plain = predict("{female: 1.4, male: {<50: 2.2, 50+: 1.8}}", errors).predictions
    columns = ["risk", "risk_low", "risk_high"]
    assert_allclose(predict(ratios).predictions[columns][1:3], plain[columns][1:3], rtol=1e-4)


def test_a_ratio_for_one_sex_gives_the_other_no_risk():
    table = predict("{female: 1.6}").predictions
    assert table["risk"].isna().tolist() == [False, True, True, False]
    assert table["note"][1] == "the model has no ratio of the score for this sex"


@pytest.mark.parametrize(
    ("ratios", "more", "message"),
    [
        ("{<50: 2, 60+: 1.5}", "", "overlap or leave a gap before age 60"),
        ("{40-50: 2, 50-60: 1.5}", "", "overlap or leave a gap before age 50"),
        ("{f: 1.5, women: 1.6}", "", "overlap"),
        ("{mael: 1.5}", "", "'mael' is no sex"),
        ("{male: 1.5, <50: 2}", "", "by sex, by age, or by sex and then age"),
        ("{}", "", "by sex, by age"),
        ("{male: 160}", "", "not a percentage"),
        ("{male: high}", "", "must be a number"),
        ("1.6 (1.7-1.9)", "", "outside its interval"),
        ("1.57 (1.15-1.70)", "", "far from 1.4, the middle of its interval"),
        ("1.6 (1.5-1.7)", "se: 0.03", "leave out se"),
        ("1.6", "se: -0.1", "standard error of the ratio's logarithm"),
        ("{f: 1.4, m: 1.6}", "se: 0.03", "for each ratio"),
        ("{f: 1.4 (1.3-1.5), m: 1.6}", "", "for each ratio"),
        ("{f: 1.4, m: 1.6}", "one_minus_par: 0.9", "cannot serve several ratios"),
    ],
)
def test_unclear_ratios_are_refused(tmp_path, ratios, more, message):
    files = {"people": PEOPLE, "rates": RATES, "risk_models": models(ratios, more)}
    with pytest.raises(InputError, match=message):
        risks_of_people(tmp_path, files)


@pytest.mark.parametrize("with_development", [False, True])
def test_equal_ratios_validate_as_one_ratio_does(tmp_path, with_development):
    files = example(1500) | ({} if with_development else {"development": None})
    tables = [
        Run(tmp_path / name, files | {"risk_models": models(ratios)}, recalibrate="slope").tables()
        for name, ratios in {"one": 1.6, "many": "{f: 1.6, m: {<52: 1.6, 52+: 1.6}}"}.items()
    ]
    for name in ("calibration", "relative_risk"):
        assert_allclose(*(both[name]["expected"] for both in tables), rtol=1e-6)


def test_a_model_of_format_4_gives_the_risks_and_intervals_that_it_gave():
    expected = pd.read_csv(DATA / "risk_model_v4.tsv", sep="\t")
    stored = DATA / "risk_model_v4.json"
    assert json.loads(stored.read_text())["format_version"] == 4
    predicted = predict_risk(people=expected, risk_models=stored, progress=False).predictions
    columns = ["risk", "risk_low", "risk_high"]
    assert_allclose(predicted[columns], expected[columns], rtol=1e-6)
    model = load_risk_model(stored)
    assert model.disease == "bowel cancer" and len(model.ratio_groups) == 3
    assert [row.ancestry for row in model.validated.evidence] == ["all", "A", "B"]


@pytest.mark.parametrize("version", [2, 3])
def test_an_older_model_opens_without_a_made_up_interval(version):
    model = load_risk_model(DATA / f"risk_model_v{version}.json")
    assert model.correlation is None and model.validated is None
    people = pd.read_csv(DATA / "risk_model_v2.tsv", sep="\t").dropna().assign(ancestry="european")
    people["score"] = model.score_population[0]
    stored = DATA / f"risk_model_v{version}.json"
    predicted = predict_risk(people=people[:1], risk_models=stored, progress=False).predictions
    assert predicted["risk"].notna().all() and predicted["risk_low"].isna().all()
