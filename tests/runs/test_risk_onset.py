"""Genotypes and a follow-up alone: the score `onset`, and its risk model."""

import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosspgs import Design, InputError, cross_predict, predict_risk, write_cohort
from crosspgs.population.steps import survey
from crosspgs.simulation.steps import follow
from crosspgs.stats.adjust import standardise
from crosspgs.stats.tuning import Tuning
from crosspgs.traits import ONSET
from onset_experiments import accuracies

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DESIGN = Design(people=2400, variants=300, causal=15, pcs=0, folds=3)
IDS = "s1_" + pd.Series(range(1, DESIGN.people + 1)).astype(str)
OTHERS = pd.DataFrame({"IID": "other " + IDS, "age": 50, "case": IDS.index % 2})
QUICK = {"progress": False, "save_gwas": False, "negative_control": False, "pcs": "none"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Half of the prevalent cases have no date."""
    folder = tmp_path_factory.mktemp("onset")
    cohort = write_cohort(DESIGN, folder / "c")
    followup = follow(cohort, cohort.genetic["Q1"], incidence=15)
    undated = (followup["time"] < 0) & (followup.index % 2 == 0)
    followup[["time", "status"]] = followup[["time", "status"]].mask(undated)
    followup["prevalent"] = undated.astype(int)
    files = {"genotypes": folder / "c.bed", "fold_file": folder / "c.folds.tsv"}
    return QUICK | files | {"followup": followup}


@pytest.fixture(scope="module")
def run(inputs):
    return predict_risk(**inputs)


def test_the_trait_is_the_martingale_residual_of_rs_cox_models(inputs, oracle, tmp_path):
    followed = inputs["followup"].query("time != 0")  # R takes no interval of length 0
    people = followed.reset_index(drop=True).assign(entry=lambda t: t["age"].round())
    people["end"] = people["entry"] + np.ceil(people["time"].abs()) * np.sign(people["time"])
    people["ill"] = ((people["status"] == 1) | (people["prevalent"] == 1)).astype(int)
    people["sex"] = (people["sex"] == "male") + 1
    people.to_csv(tmp_path / "p.csv")
    code = """library(survival); p <- read.csv("p.csv"); m <- numeric(nrow(p))
    add <- function(rows, formula) m[rows] <<- m[rows] + resid(coxph(formula, p[rows, ]))
    undated <- is.na(p$end); earlier <- !undated & p$end < p$entry
    add(!undated & !earlier, Surv(entry, end, ill) ~ strata(sex))
    add(!undated, Surv(pmin(entry, end), end < entry) ~ strata(sex))
    add(!earlier, Surv(entry * 0 + 1, is.na(end)) ~ strata(sex, entry %/% 5))
    cat(format(m, digits = 12))"""
    printed = subprocess.check_output([oracle("Rscript"), "-"], input=code, text=True, cwd=tmp_path)
    ours = ONSET.derive(people["ill"].to_numpy(), people)
    np.testing.assert_allclose(ours, np.array(printed.split(), float), atol=1e-9)


def test_a_half_folds_follow_up_changes_only_other_peoples_scores(inputs, run):
    rng, before = np.random.default_rng(0), run.scores
    victims = ((before["fold"] == 2) & (before["half"] == 1)).to_numpy()
    noisy, size = inputs["followup"].copy(), victims.sum()
    noisy.loc[victims, "age"] = rng.uniform(40, 80, size)
    noisy.loc[victims, "time"] = rng.uniform(-5, 10, size)
    noisy.loc[victims, "status"] = rng.integers(0, 3, size)
    noisy.loc[victims, "prevalent"] = rng.binomial(1, 0.2, size)
    change = (
        predict_risk(**inputs | {"followup": noisy}).scores.filter(like="onset")
        - before.filter(like="onset")
    ).abs()
    assert change.shape[1] == 6 and (change[victims] == 0).all(axis=None)
    assert (change[before["fold"] != 2].max() > 0.01).all()


def test_every_kind_of_case_trains_and_is_counted(inputs, run):
    followup = inputs["followup"]
    counts = run.counts.query("scope == 'onset'").set_index("what")["count"]
    assert counts["cases after entry"] == len(followup.query("status == 1 and time >= 0"))
    assert counts["cases before entry, with a date"] == (followup["time"] < 0).sum()
    assert counts["cases before entry, without a date"] == followup["prevalent"].sum()
    assert run.metrics["n"][0] == DESIGN.people


def test_the_model_gives_strangers_calibrated_risks(run, tmp_path):
    saved = run.save(tmp_path / "run")
    assert "martingale residual" in (saved / "report.html").read_text()
    new = write_cohort(replace(DESIGN, people=8000, seed=2), tmp_path / "new")
    followup = follow(new, new.genetic["Q1"], seed=2, incidence=15)
    results = predict_risk(
        genotypes=tmp_path / "new.bed", model=saved / "model", followup=followup, progress=False
    )
    assert results.scores["onset"].corr(new.genetic["Q1"]) > 0.7
    # The cases that gave the baseline hazard are as much a sample as the strangers' are.
    error = np.sqrt(1 / run.score_effects["cases"][0] + 1 / results.calibration["observed"][0])
    assert np.log(results.calibration["eo"][0]) == pytest.approx(0, abs=3 * error)
    assert results.slopes["slope"][0] == pytest.approx(1, abs=0.25)


def test_it_predicts_as_well_as_a_case_control_score(tmp_path):
    """In one cohort, chance moves the first two by more than they differ."""
    designs = [replace(DESIGN, people=4000, seed=seed) for seed in range(1, 7)]
    r2 = sum(accuracies(design, tmp_path, incidence=30, methods="bayes") for design in designs)
    assert r2["onset"] > r2["ever"] > r2["incident"]


def test_a_table_in_its_own_words_and_order_trains_the_same_score(inputs, run):
    theirs = inputs["followup"].rename(columns={"IID": "patient", "time": "months"})[::-1]
    theirs["months"] *= 12
    theirs["status"] = theirs["status"].map({0: "Well", 1: "Ill", 2: "Dead"})
    theirs["origin"] = np.where(theirs.index % 2, "north", "south")
    options = {"followup_columns": "IID=patient,time=months", "time_unit": "months"}
    options |= {"status_codes": "censored=Well,disease=Ill,death=Dead", "ancestry": "origin"}
    results = cross_predict(**inputs | options | {"followup": theirs, "methods": "ct"})
    np.testing.assert_allclose(results.scores["onset"], run.scores["onset.cohort.ct"], atol=1e-4)
    assert set(results.metrics["group"]) == {"all", "north", "south"}


def test_its_test_holds_where_one_group_has_more_cases_and_more_varied_scores():
    rng, group = np.random.default_rng(0), np.arange(2000) < 400
    trait = rng.binomial(1, np.where(group, 0.3, 0.02)).astype(float)
    scores = rng.normal(size=(1000, 2000)) * np.where(group, 2, 1)
    tuning = Tuning.on(np.ones(2000, bool), trait, group[:, None].astype(float))
    adjusted = standardise(scores, tuning.basis)[0]
    z = ONSET.metrics(adjusted, tuning, trait, None, np.ones(1000))["z"]
    assert z.std() == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize(
    ("cases", "options", "message"),
    [
        (0, {}, "0 fell ill and 2,400 did not"),
        (12, {}, "too few cases.* Even 2 folds need 20.*, or a published score"),
        (200, {"traits": "crc"}, "--traits needs --pheno"),
        (200, {"risk_score": "crc"}, 'no score "crc". It makes onset'),
        (200, {"risk_models": {"m": {"terms": ["family_history"]}}}, "onset would go unused"),
        (200, {"covar": pd.DataFrame({"IID": IDS, "status": IDS.index % 2})}, "column status"),
        (200, {"development": OTHERS}, "none of its people is in this run's scores"),
    ],
)
def test_what_cannot_train_is_refused(inputs, cases, options, message, monkeypatch):
    monkeypatch.delattr(survey, "survey_file")  # before any pass over the genotypes
    followup = inputs["followup"].assign(prevalent=0, time=6)
    followup["status"] = (followup.index < cases).astype(int)
    with pytest.raises(InputError, match=message):
        predict_risk(**inputs | options | {"followup": followup})
