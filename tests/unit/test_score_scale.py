"""A score never meets a risk model on another scale."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from crosspgs import InputError, predict_risk
from crosspgs.risk.inputs.saved_model import load_risk_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
quick = settings(max_examples=15, deadline=None, derandomize=True)

Z = np.random.default_rng(0).normal(size=2000)
PEOPLE = pd.DataFrame({"IID": [f"p{number}" for number in range(len(Z))], "age": 50})
GROUPS = np.where(np.arange(len(Z)) % 4 == 0, "African American", "European")
RATES = pd.DataFrame({"age_from": [20], "age_to": [99], "incidence": 0.002, "mortality": 0.01})
MODEL = {"m": {"hr_per_sd": 1.6, "score_mean": 9, "score_sd": 0.5}}
STORED = Path(__file__).parents[1] / "data" / "risk_model_v3.json"


def predict(people, **options):
    return predict_risk(people=people, rates=RATES, risk_models=MODEL, progress=False, **options)


@pytest.fixture(scope="module")
def truth():
    return predict(PEOPLE.assign(score=9 + Z / 2)).predictions["risk"].to_numpy()


@pytest.mark.slow
@quick
@given(shift=st.floats(0.5, 30), down=st.booleans(), ratio=st.floats(0.95, 3))
def test_another_scale_stops_the_run_and_stating_it_gives_the_true_risks(truth, shift, down, ratio):
    mean, sd = 9 + (-shift if down else shift) / 2, ratio / 2
    people = PEOPLE.assign(score=mean + sd * Z)
    with pytest.raises(InputError, match=r"another scale.*--score_mean"):
        predict(people)
    stated = predict(people, score_mean=mean, score_sd=sd)
    assert_allclose(stated.predictions["risk"], truth, rtol=1e-4)


@quick
@given(share=st.floats(0.0005, 1), top=st.booleans())
def test_those_with_the_highest_or_lowest_scores_keep_their_risks(truth, share, top):
    chosen = np.sort(np.argsort(-Z if top else Z)[: max(1, int(share * len(Z)))])
    risks = predict(PEOPLE.assign(score=9 + Z / 2).iloc[chosen]).predictions["risk"]
    assert_allclose(risks, truth[chosen], rtol=1e-6)


def test_people_chosen_otherwise_need_only_be_declared(truth):
    chosen = np.abs(Z) < 0.25
    people = PEOPLE.assign(score=9 + Z / 2)[chosen]
    with pytest.raises(InputError, match="--selected_on score"):
        predict(people)
    assert_allclose(predict(people, selected_on="score").predictions["risk"], truth[chosen])


def test_one_persons_z_score_is_no_raw_sum():
    with pytest.raises(InputError, match="another scale") as refusal:
        predict(PEOPLE[:1].assign(score=0.3))
    assert "random sample" not in str(refusal.value)  # their own mean would make them average


def test_an_ancestrys_mean_is_asked_for_and_the_saved_model_keeps_it(truth):
    people = PEOPLE.assign(score=9 + (Z + 0.95 * (GROUPS != "European")) / 2, ancestry=GROUPS)
    with pytest.raises(InputError, match="of the group african american") as refusal:
        predict(people, ancestry="ancestry")
    mean, sd = re.search(r"--score_mean '(.*)' --score_sd ([\d.]+)\.", str(refusal.value)).groups()
    results = predict(people, ancestry="ancestry", score_mean=mean, score_sd=float(sd))
    risks = results.predictions["risk"]
    assert_allclose((risks / truth).groupby(GROUPS).mean(), 1, atol=0.05)

    (folder,) = (path for path in results._run.paths("result") if path.name == "risk")
    saved = {"risk_models": folder / "models/m.json", "progress": False}
    assert predict_risk(people=people[:1], **saved).predictions["risk"][0] == pytest.approx(
        risks[0]
    )
    with pytest.raises(InputError, match="none for asian"):
        predict_risk(people=people[:1].assign(ancestry="Asian"), **saved)
    with pytest.raises(InputError, match="ancestry"):
        predict_risk(people=people[:1].drop(columns="ancestry"), **saved)


def test_a_mean_that_is_no_number_is_refused():
    with pytest.raises(InputError, match="--score_mean takes a number"):
        predict(PEOPLE.assign(score=9 + Z / 2), score_mean="european:9")


def test_a_model_of_format_3_keeps_its_means_by_ancestry(truth):
    assert load_risk_model(STORED).rescaling.ancestry == "ancestry"
    people = PEOPLE.assign(score=9 + (Z + (GROUPS != "European")) / 2, ancestry=GROUPS)
    risks = predict_risk(people=people, risk_models=STORED, progress=False).predictions["risk"]
    assert_allclose(risks, truth, rtol=1e-4)
