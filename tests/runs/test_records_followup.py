"""incident.tsv and --endpoint read a follow-up alike, and only while the records cover it."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from crosspgs import InputError, evaluate, find_endpoints, predict_risk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SIZE = 1200
END = "2020-12-31"
LATE = pd.Timestamp("2013-01-01")
HALF = np.arange(SIZE) % 2 == 0


def dates(years):
    return pd.Timestamp("2000-01-01") + pd.to_timedelta(np.round(years * 365.25), "D")


rng = np.random.default_rng(1)
entry = rng.uniform(6, 10, SIZE)
death = entry + rng.exponential(50, SIZE)
score = rng.normal(size=SIZE)
onset = rng.exponential(50 * np.exp(-score / 2))
PEOPLE = pd.DataFrame(
    {
        "IID": [f"p{number}" for number in range(SIZE)],
        "sex": rng.choice(["male", "female"], SIZE),
        "birth_date": dates(entry - rng.uniform(40, 70, SIZE)),
        "entry_date": dates(entry),
        "death_date": dates(np.minimum(death, 30)).where(death < 22),
        "score": score,
    }
)
RECORDS = PEOPLE[["IID"]].assign(code="C18", date=dates(np.minimum(onset, 30)))
RECORDS = RECORDS[onset < np.minimum(death, 22)]
IDS = PEOPLE[["IID"]]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs the PheWAS, or the risk model, with some inputs changed."""
    endpoints = tmp_path_factory.mktemp("followup") / "e.yaml"
    endpoints.write_text("bowel: [C18]")
    usual = {"followup": PEOPLE, "records": RECORDS, "endpoints": endpoints, "cover_end": END}

    def run(risk=False, **changes):
        options = {key: value for key, value in (usual | changes).items() if value is not None}
        if risk:
            return predict_risk(endpoint="bowel", horizon=5, progress=False, **options)
        return evaluate(scores=PEOPLE[["IID", "score"]], outcomes="*", progress=False, **options)

    return run


def counts(results, words):
    return results.counts.loc[results.counts["what"].str.contains(words), "count"].sum()


def assert_same(run, changes, by_hand):
    """Both analyses make of the `changes` what they make of inputs that were mended `by_hand`."""
    tests = run(**changes)
    columns = ["n", "cases", "person_years", "beta", "se"]
    assert_frame_equal(tests.incident[columns], run(**by_hand).incident[columns], rtol=1e-3)
    risks = run(risk=True, **changes).predictions
    assert_frame_equal(risks, run(risk=True, **by_hand).predictions, rtol=1e-3)
    assert len(risks) == tests.incident["n"].item()
    return tests


@pytest.mark.parametrize("risk", [False, True])
@pytest.mark.parametrize(
    ("followup", "cover_end", "message"),
    [
        (PEOPLE.assign(last_date=np.where(IDS.index < 30, END, "")), None, "no date that ends"),
        (PEOPLE.fillna(pd.Timestamp("1900-01-01")), END, "shared by too many"),
        (
            PEOPLE.drop(columns="birth_date").assign(
                entry_date=PEOPLE["entry_date"].mask(HALF, pd.Timestamp("1900-01-01"))
            ),
            END,
            "stands for an unknown date",
        ),
        (PEOPLE.rename(columns={"death_date": "dod"}), END, "death_date=dod"),
        (PEOPLE.assign(cover_end=np.where(HALF, "2015-01-01", "")), END, "of them have records"),
    ],
)
def test_both_refuse_a_faulty_follow_up(run, risk, followup, cover_end, message):
    with pytest.raises(InputError, match=message):
        run(risk, followup=followup, cover_end=cover_end)


def test_an_endpoint_with_many_undated_cases_is_not_tested(run):
    results = run(records=RECORDS.assign(date=RECORDS["date"].where(RECORDS.index % 3 > 0)))
    assert "incident" not in results.tables
    assert "no test of bowel" in results.warnings[0] and "no possible date" in results.warnings[0]


def test_the_columns_of_a_follow_up_mean_the_same_to_both(run):
    stated = IDS.index < 100
    dead = (IDS.index >= 100) & (IDS.index < 150)
    screened = PEOPLE["entry_date"] + pd.Timedelta(days=1000)
    followup = PEOPLE.drop(columns="death_date").assign(
        date_of_death=PEOPLE["death_date"].mask(dead, PEOPLE["birth_date"]),
        prevalent=stated.astype(int),
        cover_end="2016-12-31",
    )
    by_hand = PEOPLE.assign(last_date="2016-12-31")[150:]
    tests = assert_same(run, {"followup": followup}, {"followup": by_hand})
    assert counts(tests, "an end of follow-up before entry") == 50

    censored = run(followup=PEOPLE.assign(screen_date=screened)).incident
    ended = run(followup=PEOPLE.assign(last_date=screened + pd.Timedelta(days=182))).incident
    assert censored["cases"].item() == ended["cases"].item()
    assert censored["person_years"].item() == pytest.approx(ended["person_years"].item(), rel=1e-3)


def test_follow_up_starts_with_the_cover_and_ends_at_its_first_gap(run):
    spans = [("1990-01-01", "1995-01-01"), (LATE, "2015-06-30"), ("2015-07-01", "2018-12-31")]
    periods = [IDS[HALF].assign(start=start, end=end) for start, end in spans]
    periods += [IDS[HALF].assign(start="2020-01-01", end=END)]
    periods += [IDS[~HALF].assign(start="2000-01-01", end=None)]
    names = ["person_id", "observation_period_start_date", "observation_period_end_date"]
    omop = pd.concat(periods).set_axis(names, axis=1)
    by_hand = PEOPLE.assign(
        entry_date=PEOPLE["entry_date"].mask(HALF, LATE),
        last_date=np.where(HALF, "2018-12-31", END),
    )
    changes = {"records": [RECORDS, omop], "washout": 1}
    tests = assert_same(run, changes, {"followup": by_hand, "washout": 1})
    assert counts(tests, "from the start of cover") == counts(tests, "gap in cover") == SIZE / 2


def test_records_that_plainly_start_late_move_the_entry(run):
    records = RECORDS[RECORDS["date"] >= LATE]
    by_hand = PEOPLE.assign(entry_date=records["date"].min())
    tests = assert_same(run, {"records": records}, {"records": records, "followup": by_hand})
    assert any("The records start on 2013" in warning for warning in tests.warnings)


def test_an_empty_cover_end_is_no_cover_in_either_table(run):
    records = RECORDS[RECORDS["IID"].isin(IDS["IID"][HALF])]
    cover = np.where(HALF, END, "")
    by_hand = {"records": records, "followup": PEOPLE[HALF]}
    assert_same(run, {"records": [records, IDS.assign(cover_end=cover)]}, by_hand)
    own = run(records=records, followup=PEOPLE.assign(cover_end=cover))
    assert_frame_equal(own.incident, run(**by_hand).incident)
    assert own.metrics["n"].tolist() == [SIZE / 2]


def test_a_code_after_cover_ends_confirms_a_case_but_makes_no_new_one(run):
    twice = pd.concat([RECORDS, RECORDS.assign(date=pd.Timestamp("2022-06-01"))])
    confirmed = run(records=twice, min_dates=2)
    assert_frame_equal(confirmed.incident, run().incident)
    assert confirmed.metrics["cases"].tolist() == [len(RECORDS)]


def test_a_dataframe_is_refused_where_a_file_would_be(run, tmp_path):
    with pytest.raises(InputError, match="row 2 has no IID"):
        run(records=RECORDS[:2].assign(IID=["p1", None]))
    (tmp_path / "e.yaml").write_text("diabetes: [250.10]")
    with pytest.raises(InputError, match="stored as numbers"):
        find_endpoints(records=RECORDS.assign(code=250.10), endpoints=tmp_path / "e.yaml")
