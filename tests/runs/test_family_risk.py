"""The risk models' term `family_liability`."""

import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

import crosspgs
from crosspgs.errors import InputError
from crosspgs.family.term import FamilyScale
from crosspgs.simulation.family import relatives_liabilities
from family_experiments import by_age, reports_of, table_of

PEOPLE = 8000
MODELS = {"family": {"terms": ["family_liability"]}}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def cohort():
    """The follow-up, the reports as the library has them, and as a user does."""
    rng = np.random.default_rng(1)
    genetic = rng.normal(0, np.sqrt(0.5), PEOPLE)
    own = genetic + rng.normal(0, np.sqrt(0.5), PEOPLE)
    entry = rng.integers(50, 65, PEOPLE)
    death = entry + rng.exponential(60, PEOPLE)
    ill, end = by_age(own, np.minimum(entry + 12, death), lifetime_risk=0.3)
    followup = pd.DataFrame(
        {
            "IID": [f"p{number}" for number in range(PEOPLE)],
            "sex": "female",
            "age": entry,
            "time": end - entry + rng.random(PEOPLE),
            "status": np.select([ill, death < entry + 12], [1, 2], 0),
        }
    )
    liability = relatives_liabilities(genetic, 0.5, rng)
    reports = reports_of(*by_age(liability, rng.uniform(50, 90, liability.shape), 0.3))
    return followup, reports, table_of(reports, followup["IID"], "bowel")


def predict(**options):
    return crosspgs.predict_risk(progress=False, **{"risk_models": MODELS} | options)


@pytest.fixture(scope="module")
def saved(cohort, tmp_path_factory):
    results = predict(followup=cohort[0], family_history=cohort[2])
    folder = results.save(tmp_path_factory.mktemp("family_risk") / "results")
    return results, folder / "risk/models/family.json"


def test_the_term_has_the_hazard_ratio_of_a_cox_model_and_is_calibrated(cohort, saved):
    followup, reports, _ = cohort
    results, path = saved
    term = FamilyScale.learn("bowel", reports).liabilities(reports, PEOPLE)
    well = followup.assign(term=term).query("time > 0")
    ages = {"endog": well["age"] + well["time"], "entry": well["age"]}
    cox = PHReg(exog=well[["term"]], status=well["status"] == 1, **ages).fit()
    log_rr = json.loads(path.read_text())["log_rr"]["family_liability"]
    assert log_rr == pytest.approx(cox.params[0], rel=0.01) and cox.tvalues[0] > 8
    assert results.calibration["eo"][0] == pytest.approx(1, abs=0.05)
    assert "expected genetic liability" in (path.parents[2] / "report.html").read_text()


def test_no_outcome_changes_the_term(cohort, saved, tmp_path):
    followup, _, history = cohort
    shuffled = followup.sample(frac=1, random_state=1).assign(IID=followup["IID"].to_numpy())
    folder = predict(followup=shuffled, family_history=history).save(tmp_path / "results")
    paths = [saved[1], folder / "risk/models/family.json"]
    first, second = (json.loads(path.read_text()) for path in paths)
    assert first["family"] == second["family"] and first["log_rr"] != second["log_rr"]


def test_a_saved_model_gives_one_person_the_risk_that_they_get_in_a_batch(saved):
    families = {
        "none": [("mother", 0, 85), ("father", 0, 85)],
        "late": [("mother", 1, 80), ("father", 0, 85)],
        "early": [("mother", 1, 40), ("father", 0, 85)],
        "many": [("mother", 1, 30), ("father", 1, 30), *[("sibling", 1, 25)] * 5],
    }
    rows = [(name, "Bowel", *row) for name, family in families.items() for row in family]
    history = pd.DataFrame(rows, columns=["IID", "trait", "relative", "status", "age"])
    people = pd.DataFrame({"IID": [*families, "adopted"], "age": 55, "sex": "female"})
    batch = predict(people=people, family_history=history, risk_models=saved[1]).predictions
    risk = batch.set_index("IID")["risk"]
    assert risk[list(families)].is_monotonic_increasing and risk["none"] < risk["adopted"]
    assert batch["imputed"].fillna("").tolist() == [""] * 4 + ["family_liability"]
    own = history.query("IID == 'many'")
    alone = predict(people=people[3:4], family_history=own, risk_models=saved[1]).predictions
    assert alone["risk"][0] == risk["many"]


def test_a_model_from_development_data_serves_the_followup(cohort):
    followup, _, history = cohort
    results = predict(followup=followup[::2], development=followup[1::2], family_history=history)
    assert results.calibration["eo"][0] == pytest.approx(1, abs=0.2)


def test_what_would_give_a_wrong_term_is_refused(cohort, saved, tmp_path):
    followup, _, history = cohort
    new = {"people": followup[["IID", "age", "sex"]][:5], "risk_models": saved[1]}
    damaged = json.loads(saved[1].read_text())
    damaged["family"]["incidences"]["mother"]["share"] = 2
    (tmp_path / "damaged.json").write_text(json.dumps(damaged))
    two_diseases = pd.concat([history, history.assign(trait="lung")])
    for message, options in {
        "Add --family_history": new | {"family_history": None},
        "is for the trait bowel": new | {"family_history": history.assign(trait="lung")},
        "has a sister, but": new | {"family_history": history.replace("sibling", "sister")},
        "is damaged": new | {"risk_models": tmp_path / "damaged.json"},
        "would go unused": {"followup": followup, "risk_models": {"rates": {"terms": []}}},
        "not clear which trait": {"followup": followup, "family_history": two_diseases},
        "would replace": {"followup": followup.assign(family_liability=0)},
        "unaffected ones": {"followup": followup, "family_history": history.query("status == 1")},
    }.items():
        with pytest.raises(InputError, match=message):
            predict(**{"family_history": history} | options)


def test_a_kind_of_relative_that_is_listed_only_when_affected_is_refused(cohort):
    followup, _, history = cohort
    partial = history.query("relative != 'sibling' or status == 1")
    with pytest.raises(InputError, match="every sibling in it has bowel"):
        predict(followup=followup, family_history=partial)


def test_a_column_of_ages_is_read_or_refused(cohort, saved):
    followup, _, history = cohort
    ill = history["status"] == 1
    both = history.assign(age_at_diagnosis=history["age"].where(ill), age=history["age"] + 15 * ill)
    assert predict(followup=followup, family_history=both).predictions.equals(saved[0].predictions)
    with pytest.raises(InputError, match="the column age_when_ill would not be read"):
        predict(followup=followup, family_history=history.assign(age_when_ill=50))
