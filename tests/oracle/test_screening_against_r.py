"""Cumulative incidence by score, and a person's interval, against R's survival."""

import io
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from crosspgs.risk.measures.incidence import by_age
from crosspgs.risk.models.intervals import Intervals
from crosspgs.stats.inference import Z_95
from risk_examples import Run, example


@pytest.fixture
def r(oracle, tmp_path):
    def run(people, code):
        people.to_csv(tmp_path / "d.csv", index=False)
        code = f"library(survival); options(digits = 15); d <- read.csv('d.csv'); {code}"
        command = [oracle("Rscript"), "-e", code]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return np.loadtxt(io.StringIO(done.stdout))

    return run


@pytest.fixture(scope="module")
def followup():
    people = example(3000)["followup"].drop(columns="screen_time")
    return people.assign(**{name: np.ceil(people[name] * 4) / 4 for name in ("age", "time")})


def test_incidence_by_age_is_aalen_johansens_with_delayed_entry(followup, r):
    people = followup.assign(w=np.where(followup["status"] == 1, 1.0, 2.5))
    ages = np.array([45.0, 55, 70, 80])
    columns = (people[name].to_numpy() for name in ("age", "time", "status", "w"))
    ours = pd.DataFrame(by_age(*columns, ages))[1:]
    theirs = r(
        people,
        """d <- d[d$age + d$time > 45, ]; d$end <- d$age + d$time; d$age <- pmax(d$age, 45)
        fit <- survfit(Surv(age, end, factor(status)) ~ 1, d, id = IID, weights = w)
        s <- summary(fit, times = c(55, 70, 80)); cat(s$pstate[, 2], "\\n", s$std.err[, 2])""",
    )
    assert_allclose(ours["observed"], theirs[0], rtol=1e-9)
    se = np.log(ours["observed_high"] / ours["observed"]) * ours["observed"] / Z_95
    assert_allclose(se, theirs[1], rtol=1e-6)


def test_incidence_since_entry_is_aalen_johansens_in_each_group(tmp_path, followup, r):
    files = {"followup": followup}
    table = Run(tmp_path, files, censoring="km", horizon="8").tables()["incidence"]
    ours = table.query("scale == 'entry' and time in (2, 6, 8)")
    theirs = r(
        followup,
        """d$g <- cut(rank(d$score) / nrow(d), c(0, 0.2, 0.8, 0.95, 1))
        fit <- survfit(Surv(time, factor(status)) ~ g, d)
        cat(summary(fit, times = c(2, 6, 8))$pstate[, 2])""",
    )
    assert_allclose(ours["observed"], theirs, rtol=1e-9)


def test_a_persons_error_is_that_of_a_cox_models_cumulative_hazard(tmp_path, followup, r):
    people = followup.assign(status=1 * (followup["status"] == 1))
    models = "m: {terms: [score, age, family_history], time_scale: entry}"
    model = Run(tmp_path, {"followup": people, "risk_models": models}).study.applied["m"].model
    new = pd.DataFrame(
        {"score": [2.5, 0, -2], "age": [45.0, 62, 75], "family_history": [1.0, 0, 0]}
    )
    ours = Intervals.of(model, new).log_se(new, np.full((1, 3), 5.0))[0]
    theirs = r(
        people,
        """fit <- coxph(Surv(time, status) ~ score + age + family_history, d)
        new <- data.frame(score = c(2.5, 0, -2), age = c(45, 62, 75), family_history = c(1, 0, 0))
        s <- summary(survfit(fit, new), times = 5); cat(s$std.err / s$surv / s$cumhaz)""",
    )
    assert_allclose(ours, theirs, rtol=0.07)
