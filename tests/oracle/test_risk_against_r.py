"""The published tables against R's survival and cmprsk, and against a published validation."""

import io
import subprocess

import numpy as np
import pandas as pd
import pytest

from crosspgs.risk.measures.censoring import Censoring
from risk_examples import FULL, Run, example

PRELUDE = """
suppressMessages({library(survival); library(cmprsk)})
options(digits = 15)
d <- read.delim("followup/followup.tsv")
cut <- !is.na(d$screen_time) & d$screen_time + 0.5 < d$time
d$time[cut] <- d$screen_time[cut] + 0.5
d$status[cut] <- 0
"""


def without_covariates(time, status, horizon):
    nobody = np.zeros(len(time), bool)
    censoring = Censoring(time, status, nobody, np.empty((len(time), 0)), nobody, horizon)
    return censoring.incidence(np.arange(len(time)), nobody)


@pytest.fixture
def r(oracle, tmp_path):
    def run(code):
        command = [oracle("Rscript"), "-e", PRELUDE + code]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return np.loadtxt(io.StringIO(done.stdout))

    return run


@pytest.fixture(scope="module")
def files():
    files = example(4200)
    followup = files["followup"]
    times = {c: np.ceil(followup[c] * 4) / 4 for c in ("age", "time", "screen_time")}  # many ties
    return files | {"followup": followup.assign(**times)}


def test_without_covariates_observed_risks_are_aalen_johansen_estimates(tmp_path, files, r):
    run = Run(tmp_path, files)
    risk = run.study.forecasts[5]["full"].risk
    np.savetxt(tmp_path / "risk.txt", risk)
    expected = r("""
        risk <- scan("risk.txt", quiet = TRUE)
        for (g in split(d, ceiling(rank(risk) / 420))) {
          s <- summary(survfit(Surv(time, factor(status, 0:2)) ~ 1, g), times = 5)
          other <- timepoints(cuminc(g$time, g$status), 5)
          cat(s$pstate[2], s$lower[2], s$upper[2], other$est[1], sqrt(other$var[1]), "\\n")
        }""")
    deciles = np.argsort(risk).reshape(10, -1)
    time, status = (run.study.people[column].to_numpy() for column in ("time", "status"))
    observed = [without_covariates(time[rows], status[rows], 5) for rows in deciles]
    ours = np.array([[one.estimate, *one.interval()] for one in observed])
    np.testing.assert_allclose(ours, expected[:, :3], rtol=1e-9)
    np.testing.assert_allclose(ours[:, 0], expected[:, 3], rtol=1e-9)
    se = np.log(ours[:, 2] / ours[:, 0]) * ours[:, 0] / 1.96
    np.testing.assert_allclose(se, expected[:, 4], rtol=0.01)  # cmprsk uses Aalen's variance


def test_deciles_have_inverse_probability_weights_from_cox_models(tmp_path, r):
    run = Run(tmp_path, example(4200))
    np.savetxt(tmp_path / "risk.txt", run.study.forecasts[5]["full"].risk)
    expected = r("""
        d$group <- ceiling(rank(scan("risk.txt", quiet = TRUE)) / 84)
        lost <- d$status == 0 & d$time < 5
        end <- pmin(d$time, 5)
        staying <- 1
        for (cause in list(lost & cut, lost & !cut)) {
          linear <- predict(coxph(Surv(end, cause) ~ age + sex + factor(age %/% 10) + score +
                                  family_history + endoscopy + strata(group), d))
          for (k in 1:50) {
            own <- d$group == k
            rr <- exp(linear[own]); t <- end[own]
            steps <- ifelse(cause[own], -log(1 - rr / (outer(t, t, "<=") %*% rr)) / rr, 0)
            d$h[own] <- rr * (outer(t, t, ">=") %*% steps)
          }
          staying <- staying * exp(-d$h)
        }
        d$w <- (!lost) / staying
        d$case <- d$status == 1 & d$time <= 5
        risks <- sapply(split(d, d$group), function(g) weighted.mean(g$case, g$w))
        cat(colMeans(matrix(risks, 5)))""")
    # R's fits have no ridge penalty.
    np.testing.assert_allclose(run.tables()["deciles"]["observed"], expected, rtol=2e-3)


def test_score_strata_are_cox_hazard_ratios(tmp_path, files, r):
    table = Run(tmp_path, files).tables()["relative_risk"].query("stratum != 4")
    expected = r("""
        d$stratum <- ceiling(rank(d$score) / 600)
        for (k in c(1:3, 5:7)) {
          fit <- coxph(Surv(time, status == 1) ~ I(stratum == k), d[d$stratum %in% c(4, k), ])
          cat(exp(c(coef(fit), confint(fit))), mean(d$score[d$stratum == k]) -
              mean(d$score[d$stratum == 4]), "\\n")
        }""")
    ours = table[["observed", "observed_low", "observed_high"]]
    np.testing.assert_allclose(ours, expected[:, :3], rtol=1e-6)
    slopes = np.log(table["expected"]) / expected[:, 3]
    np.testing.assert_allclose(slopes, slopes.iloc[0])
    assert slopes.iloc[0] == pytest.approx(0.45, abs=0.1)


def test_development_is_logistic_regression_and_bruzzis_formula(tmp_path, files, r):
    run = Run(tmp_path, files, par_method="pooled")
    expected = r("""
        v <- read.delim("development/development.tsv")
        v$score <- scale(v$score)[, 1]
        v$other <- v$study_type != "cohort"
        fit <- glm(case ~ score + family_history * other + endoscopy + age + sex, binomial, v,
                   epsilon = 1e-12)
        terms <- c("score", "family_history", "endoscopy")
        linear <- as.matrix(v[v$case == 1, terms]) %*% coef(fit)[terms]
        cat(summary(fit)$coefficients[terms, 1:2], mean(exp(-linear)))""")
    model = run.study.applied["full"].model
    ours = [*model.log_rr.values(), *model.se.values(), model.one_minus_par[0].one_minus_par]
    np.testing.assert_allclose(ours, expected, rtol=1e-6)


def test_internal_fit_is_cox_regression_on_age(tmp_path, files, r):
    run = Run(tmp_path, {"followup": files["followup"], "risk_models": FULL})
    expected = r("""
        fit <- coxph(Surv(age, age + time, status == 1) ~ scale(score) + family_history +
                     endoscopy + strata(sex), d)
        cat(coef(fit)[1:3], sqrt(diag(vcov(fit)))[1:3])""")
    model = run.study.applied["full"].model
    np.testing.assert_allclose([*model.log_rr.values(), *model.se.values()], expected, rtol=1e-6)


def test_real_follow_up_with_tied_months(public_data, tmp_path, r):
    mgus = pd.read_csv(public_data / "followup" / "mgus2.tsv", sep="\t")
    mgus["time"] = np.where(mgus["pstat"], mgus["ptime"], mgus["futime"])
    mgus["status"] = np.where(mgus["pstat"], 1, 2 * mgus["death"])
    (tmp_path / "followup").mkdir()
    mgus.assign(screen_time=np.nan).to_csv(tmp_path / "followup/followup.tsv", sep="\t")
    expected = r("""
        s <- summary(survfit(Surv(time, factor(status)) ~ 1, d), times = c(12, 120, 400))
        cat(rbind(s$pstate[, 2], s$std.err[, 2]))""")
    time, status = mgus["time"].to_numpy(), mgus["status"].to_numpy()
    ours = [without_covariates(time, status, months) for months in (12, 120, 400)]
    np.testing.assert_allclose(np.ravel(ours), expected, rtol=1e-9)


def test_the_validation_published_by_van_geloven(public_data, tmp_path):
    people, risks = (
        pd.read_csv(public_data / "followup" / f"{name}.tsv", sep="\t")
        for name in ("vdata", "vdata_risk5_derived")
    )
    followup = people.merge(risks).drop(columns="status").rename(columns={"status_num": "status"})
    tables = Run(
        tmp_path, {"followup": followup, "risk_models": "m: {risk_column: risk5}"}
    ).tables()
    ratio, area = tables["calibration"].iloc[0], tables["discrimination"].iloc[0]
    ours = [1 / ratio.eo, 1 / ratio.eo_high, 1 / ratio.eo_low, area.auc, area.brier]
    assert np.round(ours, 2).tolist() == [0.81, 0.67, 0.97, 0.71, 0.09]
    # Our interval is on the logit scale, so it need not round to the same figures.
    assert [area.auc_low, area.auc_high] == pytest.approx([0.66, 0.77], abs=0.01)
