"""Risks for people without follow-up, against numerical integration."""

import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.stats import norm

from crosspgs import InputError, predict_risk
from crosspgs.risk.inputs.saved_model import load_risk_model
from risk_examples import example

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DATA = Path(__file__).parents[1] / "data"
STARTS = np.arange(30, 90, 5)
RATES = pd.DataFrame({"age_from": STARTS, "age_to": STARTS + 4}).assign(
    incidence=0.001 * 1.07 ** (STARTS - 30), mortality=0.0005 * 1.09 ** (STARTS - 30)
)
PUBLISHED = {"hr_per_sd": 2.0, "score_mean": 10, "score_sd": 2}
PEOPLE = pd.DataFrame(
    {"IID": list("abcd"), "age": [41.3, 55, 62.9, 78], "score": [13, 10, 7.5, 11]}
)
FILES = example()


def predict(people=PEOPLE, model=PUBLISHED, rates=RATES, **options):
    return predict_risk(
        people=people, rates=rates, risk_models={"m": model}, progress=False, **options
    )


def integrated(start, end, disease, mortality):
    """The cumulative incidence, by solving the differential equations a year of age at a time."""
    state, cuts = [1.0, 0.0], np.unique([start, *np.arange(np.ceil(start), end), end])
    for a, b in pairwise(cuts):
        ill, dead = disease((a + b) / 2), mortality((a + b) / 2)
        change = np.array([[-ill - dead, 0], [ill, 0]])
        state = solve_ivp(lambda _, y, m=change: m @ y, (a, b), state, rtol=1e-10, atol=1e-12).y[
            :, -1
        ]
    return state[1]


def rate(column):
    return lambda age: RATES[column][int(age - 30) // 5]


def test_risks_over_a_horizon_and_to_an_age_are_the_integrals():
    predicted = predict(model=PUBLISHED | {"one_minus_par": 0.8}, horizon=10, to_age=75).predictions
    assert predict().coefficients["hr"].item() == pytest.approx(2)
    assert predicted["horizon"].tolist() == ["10"] * 4 + ["to 75"] * 4
    for row, (_, person) in zip(predicted[:7].itertuples(), [*PEOPLE.iterrows()] * 2, strict=False):
        ratio = 0.8 * 2 ** ((person.score - 10) / 2)
        end = person.age + 10 if row.horizon == "10" else 75
        truth = integrated(
            person.age, end, lambda a, r=ratio: r * rate("incidence")(a), rate("mortality")
        )
        assert row.risk == pytest.approx(truth, abs=1e-9)
    assert np.isnan(predicted["risk"][7]) and predicted["note"][7] == "past this age"


def saved(result, folder):
    return result.save(folder / "out") / "risk" / "models" / "m.json"


def test_a_published_ratio_keeps_the_populations_risk(tmp_path):
    model = load_risk_model(saved(predict(rates=RATES.assign(mortality=0)), tmp_path))
    z = np.linspace(-8, 8, 801)
    risk = model.project(pd.DataFrame({"age": 30.0, "score": 10 + 2 * z}), 55)[0, 0]
    truth = integrated(30, 85, rate("incidence"), lambda _: 0)
    assert np.average(risk, weights=norm.pdf(z)) == pytest.approx(truth, abs=1e-6)
    assert model.one_minus_par[0].one_minus_par == pytest.approx(
        np.exp(-(np.log(2) ** 2) / 2), 1e-3
    )


def test_whole_negative_scores_are_no_missing_codes():
    model = {"hr_per_sd": 2, "score_mean": 0, "score_sd": 1}
    predicted = predict(
        PEOPLE.assign(age=50, score=[-2, -1, 0, 1]), model, rates=RATES.assign(mortality=0)
    )
    np.testing.assert_allclose(
        np.diff(np.log(-np.log1p(-predicted.predictions["risk"]))), np.log(2)
    )


def test_somebody_without_a_score_has_the_populations_risk():
    model = {"log_rr": {"score": 0.6, "smoker": 0.5}, "frequencies": {"smoker": 0.3}}
    people = PEOPLE.assign(age=[40, 55, 63, 78], score=np.nan, smoker=np.nan)
    predicted = predict(people, model | {"score_mean": 0, "score_sd": 1}).predictions
    truth = [integrated(a, a + 5, rate("incidence"), rate("mortality")) for a in people["age"]]
    np.testing.assert_allclose(predicted["risk"], truth, rtol=2e-4)
    assert (predicted["imputed"] == "score,smoker").all()


def test_the_age_for_screening_is_when_the_risk_is_first_reached():
    predicted = predict(horizon="10,5", screening_risk=[0.002, 0.08, 0.9]).screening
    assert (predicted["horizon"] == 10).all()
    ages = predicted.query("risk == 0.08")["age"].to_numpy()
    for shift, reached in ((0.001, True), (-0.002, False), (-5, False)):
        risks = predict(PEOPLE.assign(age=ages + shift), horizon=10).predictions["risk"]
        assert ((risks >= 0.08) == reached).all()
    assert (predicted.query("risk == 0.002")["age"] == 30).all()
    assert predicted.query("risk == 0.9")["note"].str.contains("not reached").all()


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    rng, cohort = np.random.default_rng(2), FILES["followup"]
    cohort = cohort.assign(
        bmi=np.exp(rng.normal(3.2 + 0.1 * cohort["family_history"], 0.15)),
        smoking=rng.choice(["never", "former", "current"], len(cohort), p=[0.5, 0.3, 0.2]),
    )
    terms = ["score", "family_history", "endoscopy", "bmi", "smoking"]
    wanted = {
        "terms": terms,
        "splines": ["bmi"],
        "by_age": ["score"],
        "interactions": ["score*smoking"],
    }
    result = predict_risk(followup=cohort, risk_models={"m": wanted}, folds=2, progress=False)
    return cohort, saved(result, tmp_path_factory.mktemp("fitted"))


def with_gaps(cohort):
    people, rng = cohort[:400].drop(columns=["time", "status"]), np.random.default_rng(3)
    for column in ("score", "family_history", "bmi", "smoking"):
        people[column] = people[column].mask(rng.random(400) < 0.4)
    return people


@pytest.mark.slow
def test_a_persons_results_are_the_same_alone(fitted):
    people, options = (
        with_gaps(fitted[0]),
        {"to_age": 80, "screening_risk": 0.05, "progress": False},
    )
    batch = predict_risk(people=people, risk_models=fitted[1], **options)
    for _, person in people.groupby(people.isna().sum(axis=1)).head(1).groupby("IID"):
        alone = predict_risk(people=person, risk_models=fitted[1], **options)
        for name, column in (("predictions", "risk"), ("screening", "age")):
            among = getattr(batch, name).query("IID == @person.IID.item()")
            np.testing.assert_array_equal(among[column], getattr(alone, name)[column])
    marked = batch.predictions["imputed"][:400].fillna("")
    assert (marked.str.contains("bmi") == people["bmi"].isna()).all()


@pytest.mark.parametrize("lacking", [["smoking"], ["score"], ["score", "bmi", "smoking"]])
def test_averaged_risks_are_those_of_people_who_have_the_values(fitted, lacking):
    cohort, model = fitted[0][:1500], load_risk_model(fitted[1])
    gaps = cohort.assign(**{column: cohort[column].mask(cohort.index >= 0) for column in lacking})
    whole, averaged = (model.project(people, 5)[0, 0] for people in (cohort, gaps))
    assert np.nanmean(averaged) == pytest.approx(np.nanmean(whole), rel=0.03)
    assert np.nanstd(averaged) < np.nanstd(whole)


def test_what_is_known_informs_what_is_not(fitted):
    cohort, model = fitted[0], load_risk_model(fitted[1])
    (part,) = model.distribution.complete(cohort.assign(bmi=np.nan), ["bmi"])
    guess = (part.weight * part.people["bmi"].to_numpy().reshape(part.weight.shape)).sum(axis=1)
    by_history = cohort.assign(guess=guess).groupby("family_history")[["bmi", "guess"]].mean()
    np.testing.assert_allclose(by_history["guess"], by_history["bmi"], rtol=0.005)


def test_an_effect_that_changes_with_age_is_integrated(fitted):
    model = load_risk_model(fitted[1])
    person = {"sex": "male", "score": 1.5, "family_history": 0.0, "endoscopy": 0.0}
    person |= {"age": 47.3, "bmi": model.factors[3].knots[0], "smoking": "never"}
    hazards, score = model.baseline.strata["male", "all"], model.factors[0]
    z = (1.5 - score.mean) / score.sd

    def at(age, rates):
        return rates[int(age - hazards.edges[0])]

    def disease(age):
        change = model.log_rr["score x decade of age"] * (age // 5 * 5 + 2.5 - 60) / 10
        return at(age, hazards.disease) * np.exp(
            model.log_rr["score"] * z + change * (z - score.centres[0])
        )

    truth = integrated(47.3, 77.3, disease, lambda age: at(age, hazards.mortality))
    assert model.project(pd.DataFrame([person]), 30)[0, 0, 0] == pytest.approx(truth, abs=1e-9)


def test_a_saved_model_holds_nobodys_values(fitted):
    numbers = set(map(float, re.findall(r"-?\d+\.\d+", fitted[1].read_text())))
    assert not numbers & set(fitted[0][["age", "score", "bmi", "time"]].to_numpy().ravel())


def test_version_1_has_no_distribution_to_average_over():
    people = FILES["followup"][:3].assign(family_history=[0, np.nan, 1], score=8, smoking="never")
    predicted = predict_risk(people=people, risk_models=DATA / "risk_model_v1.json", progress=False)
    assert predicted.predictions["risk"].isna().tolist() == [False, True, False]
    assert "distribution" in predicted.predictions["note"][1]


def test_version_2_gives_the_risks_that_it_gave():
    expected = pd.read_csv(DATA / "risk_model_v2.tsv", sep="\t")
    assert json.loads((DATA / "risk_model_v2.json").read_text())["format_version"] == 2
    predicted = predict_risk(
        people=expected, risk_models=DATA / "risk_model_v2.json", progress=False
    )
    np.testing.assert_allclose(predicted.predictions["risk"], expected["risk"], rtol=1e-9)


def test_the_report_shows_no_individual(tmp_path):
    few = (predict(screening_risk=0.05).save(tmp_path / "few") / "report.html").read_text()
    assert "risk by age at percentiles" in few and "<th>median</th>" not in few
    many = predict(PEOPLE.sample(60, replace=True, random_state=1).assign(IID=range(7001, 7061)))
    page = re.sub('src="[^"]*"', "", (many.save(tmp_path / "many") / "report.html").read_text())
    assert re.search(r"<td>60</td><td>NA</td>(<td>0\.\d+</td>){3}<td>NA</td>", page)
    assert "700" not in page.split('id="risks"')[1].partition("</details>")[0]


@pytest.mark.slow
def test_people_beside_a_follow_up_get_the_model_of_everybody(fitted, tmp_path):
    people, models = fitted[0][:50], {"m": {"terms": ["score", "smoking"]}}
    both = predict_risk(
        followup=fitted[0], people=people, risk_models=models, folds=2, progress=False
    )
    risks = both.predictions.groupby("table")["risk"].agg(list)
    assert list(map(len, risks)) == [3000, 50]
    whole = load_risk_model(saved(both, tmp_path)).project(people, 5)[0, 0]
    np.testing.assert_allclose(risks["people"], whole)
    assert not np.allclose(risks["followup"][:50], whole)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"hr_per_sd": 1.5}}, "score_mean"),
        ({"model": PUBLISHED | {"hr_per_sd": 60}}, "not a percentage"),
        ({"model": {"terms": ["score"]}}, "yet to be fitted"),
        ({"model": {"log_rr": {"bmi": 0.1}}, "people": PEOPLE.assign(bmi=1)}, "frequencies of bmi"),
        ({"people": PEOPLE.drop(columns="score")}, "no column 'score'"),
        ({"people": PEOPLE[:1].assign(score=0.001)}, "another scale"),
        ({"people": PEOPLE.assign(age=10)}, "cover ages 30 to 90"),
        ({"screening_risk": 5}, "0.01 for 1%"),
        ({"recalibrate": "level"}, "needs --followup"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        predict(**changes)
