"""Each person's page: its numbers, its warnings, and what it must never hold."""

import html
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crosspgs
from crosspgs import Design, InputError, cross_predict, predict_risk, write_cohort
from crosspgs.personal import wording
from crosspgs.personal.steps import file_names
from crosspgs.risk.inputs.saved_model import load_risk_model
from crosspgs.simulation.gera import GeraPopulation, example_rates
from risk_examples import example

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MARKUP = "<script>'\"&{{7*7}}"
PEOPLE = pd.DataFrame(
    {
        "IID": ["high", "low", "young", "unscored", f"../{MARKUP}"],
        "age": [52, 47.5, 30, 60, 66],
        "sex": list("MFFMF"),
        "score": [2.4, -1.8, 1.5, np.nan, 0],
        "family_history": [1, 0, np.nan, 0, 0],
        "endoscopy": 0,
        "ancestry": ["Often ill", "USUAL", "rare", None, MARKUP],
    }
)
OPTIONS = {"to_age": 80, "screening_age": 50, "person_reports": True, "progress": False}
DESIGN = Design(people=2500, variants=1000, causal=30, folds=2, missing=0)


def pages(results):
    """Each page's HTML by its person, without waiting for the run's report."""
    (folder,) = (path for path in results._run.paths("result") if path.name == "people")
    index = pd.read_csv(folder / "index.tsv", sep="\t", dtype=str)
    return {row.IID: (folder / row.file).read_text() for row in index.itertuples()}


def words(page):
    text = re.sub(r"(?s)<style>.*?</style>|<svg.*?</svg>|</?(strong|bdi)>", "", page)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", text)).split())


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory):
    """A model that was validated in three ancestries, of which one has twice its cases."""
    files = example(4000)
    followup = files["followup"].assign(ancestry="usual")
    is_case = (followup["status"] == 1) & (followup["time"] < 5)
    followup.loc[[*followup.index[is_case][:60], *followup.index[~is_case][:250]], "ancestry"] = (
        "often ill"
    )
    followup.loc[[*followup.index[is_case][-7:], *followup.index[~is_case][-90:]], "ancestry"] = (
        "rare"
    )
    files |= {"followup": followup, "risk_models": {MARKUP: {"terms": list(PEOPLE)[3:6]}}}
    results = predict_risk(**files, ancestry="ancestry", disease=f"gout {MARKUP}", progress=False)
    (folder,) = (path for path in results._run.paths("result") if path.name == "risk")
    path = tmp_path_factory.mktemp("model") / "m.json"
    path.write_bytes(next(folder.glob("models/*.json")).read_bytes())
    return path, results.calibration.set_index("level")


@pytest.fixture(scope="module")
def results(saved_model):
    return predict_risk(people=PEOPLE, risk_models=saved_model[0], **OPTIONS)


def test_a_page_has_the_numbers_of_the_tables(results):
    page = pages(results)["high"]
    text = words(page)
    soon, by_80 = results.predictions.query("IID == 'high'").itertuples()
    rates = example_rates(15).query("sex == 'male' and age_from in (50, 55)")
    average = 1 - np.exp(-rates["incidence"] @ [3, 2])  # which death lowers by under 2%
    shown = re.search(r"in the next 5 years (\S+)% (\S+)% to (\S+)% (\S+)%", text).groups()
    expected = [soon.risk, soon.risk_low, soon.risk_high, average]
    np.testing.assert_allclose(np.array(shown, float) / 100, expected, rtol=0.04)
    assert f"Of 1,000 men like you, {round(1000 * soon.risk)} would be diagnosed" in text
    ill = re.search(r'class="dots ill"[^>]* d="([^"]*)"', page)[1]
    assert ill.count("M") == round(1000 * soon.risk)
    assert re.search(rf"By age .* 80 {round(1000 * by_80.risk)} ", text)
    assert "99th percentile" in text and "It is not a diagnosis" in text
    age = results.screening.set_index("IID")["age"]["low"]
    assert f"You reach that level at about the age of {age:.0f}" in words(pages(results)["low"])


def test_a_page_says_how_the_model_did_in_the_persons_ancestry(results, saved_model):
    text = {iid: words(page) for iid, page in pages(results).items()}
    calibration = saved_model[1]
    assert f"The check included {calibration['n']['usual']:,} people of your group" in text["low"]
    predicted = f"it predicted {100 * calibration['eo']['often ill']:.0f} cases for every 100"
    assert "may be too low" in text["high"] and predicted in text["high"]
    assert "may be too low" not in text["low"]
    assert "Too few people of your group, rare, fell ill" in text["young"]
    assert "Your ancestry group was not given" in text["unscored"]
    assert f"no group called {MARKUP}" in text[f"../{MARKUP}"]


def test_a_page_says_what_it_lacks(results):
    text = {iid: words(page) for iid, page in pages(results).items()}
    assert "There is no genetic score for you" in text["unscored"]
    assert "percentile" not in text["unscored"]
    assert "gives no risk for that time" in text["young"]
    assert "The model starts at the age of 40" in text["young"]
    assert "taken to be typical: family history" in text["young"]
    for page in pages(results).values():
        assert not re.search(r"(?i)\bnan\b|\bnone\b", page.partition("<body>")[2])


def test_a_page_is_offline_and_users_text_stays_text(results):
    for page in pages(results).values():
        assert not re.search(r"<script|src=|url\(|https?:|href=\"(?!data:)", page)
        assert f"Your risk of gout {MARKUP}" in words(page)


def test_a_page_is_the_same_alone_as_in_a_batch(results, saved_model):
    alone = predict_risk(people=PEOPLE[1:2], risk_models=saved_model[0], **OPTIONS)
    assert pages(alone)["low"] == pages(results)["low"]


@pytest.mark.slow
def test_the_report_of_one_person_is_useful_and_the_same_for_anybody(saved_model, tmp_path):
    reports = []
    for row in (0, 1):
        one = predict_risk(people=PEOPLE[row : row + 1], risk_models=saved_model[0], **OPTIONS)
        reports.append((one.save(tmp_path / str(row)) / "report.html").read_text())
    opening = [words(report.partition('id="settings"')[0]) for report in reports]
    assert opening[0] == opening[1]
    assert "percentile 99" in opening[0] and "often ill" in opening[0]
    assert "people/" in reports[0].split('id="personal"')[1].partition("</ul>")[0]


def test_a_model_without_ages_errors_or_a_check_still_gives_a_page():
    followup = example(1500)["followup"].drop(columns=["age", "sex"])
    models = {"m": {"terms": ["score"], "time_scale": "entry"}}
    inputs = {"people": PEOPLE[["IID", "score"]], "person_reports": True, "progress": False}
    text = words(pages(predict_risk(followup=followup, risk_models=models, **inputs))["high"])
    assert "By year" in text and "did not tell ancestries apart" in text and "aged" not in text

    models = {"m": {"hr_per_sd": {"female": 1.6}, "score_mean": 0, "score_sd": 1}}
    found = pages(predict_risk(people=PEOPLE, risk_models=models, rates=example_rates(), **OPTIONS))
    assert "what the score means for people of your sex" in words(found["high"])
    assert "no record of a check" in words(found["low"])
    assert "does not say how precise it is" in words(found["low"])


def test_too_many_pages_are_refused(saved_model):
    many = PEOPLE.sample(10_001, replace=True, random_state=1).assign(IID=range(1, 10_002))
    with pytest.raises(InputError, match=r"up to 10,000 pages.* --keep"):
        predict_risk(people=many, risk_models=saved_model[0], **OPTIONS)


@given(st.lists(st.tuples(*[st.text("aA_./\\:é ~1", min_size=1, max_size=3)] * 2), unique=True))
def test_file_names_are_safe_and_distinct_in_any_letter_case(ids):
    names = file_names(pd.DataFrame([*ids, ("x", "y")], columns=["FID", "IID"]))
    assert len({name.lower() for name in names}) == len(ids) + 1
    assert all(re.fullmatch(r"\w[\w.~-]*\.html", name, re.ASCII) for name in names)


def test_a_plain_id_names_its_file_unless_windows_forbids_it():
    plain, device = file_names(pd.DataFrame({"IID": ["NA12878", "Con.1"]}))
    assert plain == "NA12878.html" and device.startswith("Con_1~")


@pytest.mark.parametrize(
    ("risk", "text"),
    [(0, "under 0.01%"), (0.00012, "0.012%"), (0.00996, "1.0%"), (0.0996, "10%"), (1, "over 99%")],
)
def test_a_risk_has_two_digits(risk, text):
    assert wording.percent(risk) == text


@pytest.fixture(scope="module")
def genotyped(tmp_path_factory):
    """A trained model/, and new people with a list of half of their variants."""
    folder = tmp_path_factory.mktemp("genotyped")
    genetic = write_cohort(DESIGN, folder / "old").genetic["Q1"]
    fam = pd.read_csv(folder / "old.fam", sep=r"\s+", header=None)
    score = ((genetic - genetic.mean()) / genetic.std()).to_numpy()
    population = GeraPopulation(example_rates(15))
    followup = population.cohort(np.random.default_rng(1), score, male=fam[4] == 1)
    trained = cross_predict(
        genotypes=folder / "old.bed",
        pheno=folder / "old.pheno.tsv",
        followup=followup.drop(columns="score").assign(IID=fam[1]),
        **{"risk_score": "Q1", "methods": "ct", "folds": 2, "relatives": "ignore"},
        progress=False,
    )
    for path in trained._run.paths("result"):
        if path.name in ("model", "weights"):
            shutil.copytree(path, folder / path.name, dirs_exist_ok=True)
    write_cohort(replace(DESIGN, people=400, seed=2), folder / "new")
    new = pd.read_csv(folder / "new.fam", sep=r"\s+", header=None)
    variants = pd.read_csv(folder / "new.bim", sep="\t", header=None)[1]
    (folder / "kept").write_text("\n".join(variants[: len(variants) // 2]))
    return folder, pd.DataFrame({"IID": new[1], "age": 55, "sex": new[4]})


def test_a_partly_measured_score_is_marked_and_its_interval_holds_the_whole_scores_risk(genotyped):
    folder, people = genotyped
    inputs = {"genotypes": folder / "new.bed", "model": folder / "model", "min_match": 0.1}
    inputs |= {"weights_overlap": "none", "screening_age": 55, "progress": False}
    whole = predict_risk(people=people, **inputs).predictions
    part = predict_risk(people=people, extract=folder / "kept", **inputs)
    assert (whole["score_measured"].dropna() == 1).all()
    assert not whole["note"].astype(str).str.contains("partly").any()
    has_score = part.predictions["imputed"].isna()
    assert has_score.mean() > 0.95
    for table in (part.predictions[has_score], part.screening[has_score]):
        assert table["score_measured"].between(0.1, 0.9).all()
        assert table["note"].str.contains("only partly measured").all()
    inside = whole["risk"].between(part.predictions["risk_low"], part.predictions["risk_high"])
    assert 0.92 < inside.mean() < 0.995
    assert any("lack part of the score" in warning for warning in part.warnings)

    one = predict_risk(people=people[:1], extract=folder / "kept", person_reports=True, **inputs)
    (text,) = map(words, pages(one).values())
    assert f"Only about {100 * one.predictions['score_measured'][0]:.0f}% of your" in text
    assert f"{wording.ordinal(one.scores['Q1.percentile'][0])} percentile" in text
    assert text.count("partly measured)") == 4
    assert load_risk_model(folder / "model/risk/score.json").validated.internal


def test_a_models_only_score_need_not_be_named(genotyped, tmp_path):
    folder, people = genotyped
    inputs = {"genotypes": folder / "new.bed", "progress": False}
    weights = next((folder / "weights").glob("Q1*"))
    saved = crosspgs.score(weights=weights, weights_overlap="none", save_model=True, **inputs).save(
        tmp_path
    )
    inputs |= {"model": saved / "model", "people": people, "rates": example_rates(15)}
    results = predict_risk(risk_models={"m": {"hr_per_sd": 1.6}}, **inputs)
    assert results.predictions["risk"].corr(results.scores.iloc[:, 2]) > 0.5


def test_a_partly_measured_sum_of_weights_is_marked_too(genotyped):
    folder, people = genotyped
    inputs = {"genotypes": folder / "new.bed", "weights": folder / "weights/Q1.txt.gz"}
    inputs |= {"risk_score": "Q1", "weights_overlap": "none", "min_match": 0.1}
    inputs |= {"people": people, "rates": example_rates(15), "selected_on": "score"}
    sd = predict_risk(
        **inputs,
        risk_models={"m": {"hr_per_sd": 1, "score_mean": 0, "score_sd": 1}},
        progress=False,
    ).scores["Q1"]
    model = {"m": {"hr_per_sd": 1.6, "score_mean": 0, "score_sd": sd.std()}}
    whole = predict_risk(**inputs, risk_models=model, progress=False).predictions
    part = predict_risk(**inputs, risk_models=model, extract=folder / "kept", progress=False)
    part = part.predictions
    assert whole["risk_low"].isna().all() and whole["note"].isna().all()
    assert part["note"].str.contains("partly measured; the interval leaves out").all()
    assert 0.9 < whole["risk"].between(part["risk_low"], part["risk_high"]).mean() < 0.995
