"""The cohorts of R's survival package, as write.csv saves them, against R's own results."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from crosspgs import InputError, predict_risk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PRELUDE = """
suppressMessages(library(survival)); options(digits = 15)
cc <- subset(nwtco, in.subcohort | rel == 1)
cc$w <- ifelse(cc$rel == 1, 1, sum(nwtco$rel == 0) / sum(cc$rel == 0))
cc$risk <- plogis(-4 + 1.2 * cc$histol + 0.3 * cc$stage + cc$age / 500)
cc$score <- cc$stage + cc$age / 50
cc$years <- cc$edrel / 365.25
eo <- function(fit, new, time, status, horizon) {
    base <- basehaz(fit, centered = FALSE)
    hazard <- stepfun(base$time, c(0, base$hazard))(pmin(time, horizon))
    hazard * exp(predict(fit, new, reference = "zero")) / sum(status * (time <= horizon))
}
"""
WILMS = {
    "followup_columns": "IID=seqno,time=edrel,status=rel",
    "time_unit": "days",
    "age_unit": "months",
}


def r(code, folder=None):
    done = subprocess.run(
        ["Rscript", "-"], input=PRELUDE + code, text=True, cwd=folder, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return np.array(done.stdout.split(), float)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohorts")
    names = '"rotterdam", "gbsg", "flchain", "mgus2", "nwtco", "cc"'
    r(f'for (name in c({names})) write.csv(get(name), paste0(name, ".csv"))', folder)
    return lambda name: folder / f"{name}.csv"


def run(followup, model, **options):
    return predict_risk(
        followup=followup, risk_models={"m": model}, folds=2, progress=False, **options
    )


def everybody(table):
    return table.query("group == 'all'")


def test_developed_on_rotterdam_and_validated_in_gbsg(saved):
    model = {
        "terms": ["age", "nodes", "hormon", "meno"],
        "splines": ["nodes"],
        "time_scale": "entry",
    }
    results = run(
        saved("gbsg"),
        model | {"interactions": ["age * hormon"]},
        followup_columns="time=rfstime",
        development=saved("rotterdam"),
        development_columns="time=rtime,status=recur",
        time_unit="days",
        horizon=[1, 5],
    )
    expected = r("""
        knots <- unique(quantile(rotterdam$nodes, c(.05, .35, .65, .95)))
        fit <- coxph(Surv(rtime / 365.25, recur) ~ age * hormon + meno +
            splines::ns(nodes, knots = knots[2], Boundary.knots = knots[-2]), rotterdam)
        for (h in c(1, 5)) cat(sum(eo(fit, gbsg, gbsg$rfstime / 365.25, gbsg$status, h)), "")
        terms <- c("age", "age:hormon", "meno")
        cat(coef(fit)[terms], sqrt(diag(vcov(fit)))[terms], "")
        cat(quantile(survfit(Surv(rfstime / 365.25, 1 - status) ~ 1, gbsg), 0.5)$quantile)""")
    np.testing.assert_allclose(everybody(results.calibration)["eo"], expected[:2], rtol=0.002)
    coefficients = results.coefficients.set_index("term").loc[["age", "age x hormon", "meno"]]
    np.testing.assert_allclose(
        [*coefficients["log_rr"], *coefficients["se"]], expected[2:8], rtol=1e-6
    )
    median = results.cohort.set_index("what")["median"]["years of follow-up"]
    assert median == pytest.approx(expected[8])


def test_competing_death_from_its_own_columns(saved):
    columns = "time=ptime,status=pstat,death=death,death_time=futime"
    model = {"terms": ["age", "sex"], "time_scale": "entry"}
    people = pd.DataFrame({"IID": ["a", "b"], "age": [55, 80], "sex": ["F", "M"]})
    results = run(
        saved("mgus2"),
        model,
        people=people,
        followup_columns=columns,
        time_unit="months",
        horizon=10,
    )
    expected = r("""
        d <- transform(mgus2, event = factor(ifelse(pstat == 1, 1, 2 * death)))
        new <- data.frame(age = c(55, 80), sex = c("F", "M"))
        steps <- function(cause) {
            curve <- survfit(coxph(Surv(ptime, event == cause) ~ age + sex, d), new)
            diff(rbind(0, curve$cumhaz[curve$time <= 120, ]))
        }
        either <- steps(1) + steps(2)
        cat(colSums(exp(either / 2 - apply(either, 2, cumsum)) * steps(1)), table(d$event)[-1])""")
    np.testing.assert_allclose(results.predictions["risk"][-2:], expected[:2], rtol=0.002)
    assert results.cohort["n"][1:3].tolist() == expected[2:].tolist()


def test_nobody_in_flchain_is_dropped_for_want_of_creatinine(saved):
    with pytest.raises(InputError, match="--followup_columns time="):
        run(saved("flchain"), {"terms": []})
    with pytest.raises(InputError, match="--time_unit"):
        run(saved("flchain"), {"terms": []}, followup_columns="time=futime,status=death")
    model = {"terms": ["creatinine", "kappa"], "splines": ["creatinine", "kappa"]}
    results = run(
        saved("flchain"), model, followup_columns="time=futime,status=death", time_unit="days"
    )
    ratio = everybody(results.calibration).iloc[0]
    assert ratio["n"] > 7850 and ratio["eo_low"] < 1 < ratio["eo_high"]
    assert (results.predictions["imputed"] == "creatinine").sum() == 1350


def test_a_case_cohort_sample_fits_as_weighted_cox_regression_does(saved):
    model = {"terms": ["histol", "stage"], "categorical": ["stage"], "time_scale": "entry"}
    results = run(saved("cc"), model, sampling_weights="w", **WILMS)
    expected = r("""
        cc$stage <- relevel(factor(cc$stage), names(which.max(table(cc$stage))))
        fit <- coxph(Surv(edrel, rel) ~ histol + stage, cc, weights = w, robust = TRUE)
        cat(coef(fit), sqrt(diag(vcov(fit))))""")
    coefficients = results.coefficients
    np.testing.assert_allclose([*coefficients["log_rr"], *coefficients["se"]], expected, rtol=1e-6)
    assert coefficients["reference"].tolist() == ["per unit", "1", "1", "1"]


def test_a_case_cohort_sample_has_the_ratio_of_its_cohort(saved, tmp_path):
    model = {"terms": ["histol", "stage"], "time_scale": "entry"}
    file = {"file": run(saved("nwtco"), model, **WILMS).save(tmp_path / "a") / "risk/models/m.json"}
    weighted = everybody(run(saved("cc"), file, sampling_weights="w", **WILMS).calibration).iloc[0]
    expected = r("""
        fit <- coxph(Surv(edrel / 365.25, rel) ~ histol + stage, nwtco)
        cat(sum(cc$w * eo(fit, cc, cc$years, cc$rel, 5)))""")
    assert weighted["eo"] == pytest.approx(expected[0], rel=0.002)
    assert weighted["eo_low"] < 1 < weighted["eo_high"]
    unweighted = run(saved("cc"), file, **WILMS)
    assert everybody(unweighted.calibration)["eo"].item() < 0.3
    assert any("--sampling_weights" in warning for warning in unweighted.warnings)


def test_weighted_measures(saved):
    models = {"m": {"risk_column": "risk"}, "s": {"terms": ["score"], "time_scale": "entry"}}
    options = {"sampling_weights": "w", "censoring": "km", "horizon": 3, "risk_threshold": 0.2}
    results = predict_risk(
        followup=saved("cc"), risk_models=models, progress=False, **options, **WILMS
    )
    expected = r("""
        case <- cc$rel == 1 & cc$years <= 3
        km <- summary(survfit(Surv(years, rel) ~ 1, cc, weights = w, robust = TRUE), times = 3)
        ratio <- weighted.mean(cc$risk, cc$w) / (1 - km$surv)
        cat(ratio, ratio * exp(qnorm(0.975) * km$std.err / (1 - km$surv)), "")
        C <- concordance(Surv(years, case) ~ risk, cc, weights = w, reverse = TRUE)
        cat(C$concordance, sqrt(C$var), "")
        G <- survfit(Surv(years + 1e-7 * (1 - rel), 1 - rel) ~ 1, cc, weights = w, timefix = FALSE)
        u <- cc$w * (case | cc$years >= 3) / stepfun(G$time, c(1, G$surv))(pmin(cc$years, 3))
        brier <- weighted.mean((case - cc$risk)^2, u); p <- weighted.mean(case, u)
        cat(brier, 1 - brier / (p * (1 - p)), weighted.mean(case, u * (cc$risk >= 0.2)), "")
        sd <- sqrt(cov.wt(cbind(cc$score), cc$w, method = "ML")$cov[1])
        fit <- coxph(Surv(years, rel) ~ I(score / sd) + age, cc, weights = w, robust = TRUE)
        cat(summary(fit)$conf.int[1, c(1, 4)])""")
    ratio, area = (everybody(t).iloc[0] for t in (results.calibration, results.discrimination))
    logit = np.log(area.c_index_high / (1 - area.c_index_high) * (1 / area.c_index - 1))
    se = logit / 1.959964 * area.c_index * (1 - area.c_index)
    ours = [ratio.eo, ratio.eo_high, area.c_index, se, area.brier, area.scaled_brier]
    ours += [results.classification["ppv"][0], *results.score_effects.loc[0, ["hr", "hr_high"]]]
    np.testing.assert_allclose(ours, expected, rtol=1e-5)


def test_an_effect_that_changes_with_age(saved):
    model = {"terms": ["nodes"], "by_age": ["nodes"]}
    results = run(
        saved("gbsg"), model, followup_columns="time=rfstime", time_unit="days", horizon=2
    )
    expected = r("""
        d <- transform(gbsg, end = age + rfstime / 365.25)
        low <- floor(quantile(d$age, 0.01)); high <- floor(quantile(d$end, 0.99))
        d <- survSplit(Surv(age, end, status) ~ nodes, d, cut = seq(5, 100, 5))
        d$decades <- (pmin(pmax(d$age, low), high) %/% 5 * 5 + 2.5 - 60) / 10
        fit <- coxph(Surv(age, end, status) ~ nodes + I(nodes * decades), d)
        cat(coef(fit), sqrt(diag(vcov(fit))))""")
    coefficients = results.coefficients
    np.testing.assert_allclose([*coefficients["log_rr"], *coefficients["se"]], expected, rtol=1e-5)


@pytest.mark.parametrize("censoring", ["cox", "km"])
def test_the_slope_published_by_van_geloven(public_data, censoring):
    people, risks = (
        pd.read_csv(public_data / "followup" / f"{name}.tsv", sep="\t")
        for name in ("vdata", "vdata_risk5_derived")
    )
    options = {"followup_columns": "status=status_num", "censoring": censoring}
    results = run(people.merge(risks), {"risk_column": "risk5"}, **options)
    assert everybody(results.slopes)["slope"].item() == pytest.approx(1.22, abs=0.005)


def test_slope_and_curve_are_regressions_of_rs_pseudo_values(saved, tmp_path):
    people = pd.read_csv(saved("nwtco"))
    people["risk"] = 0.02 * people["stage"] * people["histol"] ** 2 + people["age"] / 5000
    people.to_csv(tmp_path / "d.csv")
    results = run(people, {"risk_column": "risk"}, censoring="km", horizon=4, **WILMS)
    expected = r(
        """
        d <- read.csv("d.csv"); d$x <- log(-log(1 - d$risk))
        d$y <- 1 - pseudo(survfit(Surv(edrel / 365.25, rel) ~ 1, d), times = 4)
        fit <- function(f, n) glm(f, gaussian(make.link("cloglog")), d, start = rep(0, n),
            control = list(epsilon = 1e-14, maxit = 99))
        cat(1 + coef(fit(y ~ x + offset(x), 2))[2], coef(fit(y ~ offset(x), 1)), "")
        k <- quantile(d$x, c(.05, .35, .65, .95), type = 1)
        curve <- fit(y ~ splines::ns(x, knots = k[2:3], Boundary.knots = k[c(1, 4)]) + offset(x), 4)
        cat(predict(curve, data.frame(x = quantile(d$x, c(.02, .5), type = 1)), "response"))""",
        tmp_path,
    )
    ours = [
        *results.slopes.loc[0, ["slope", "intercept"]],
        *results.calibration_curve["observed"][[0, 24]],
    ]
    np.testing.assert_allclose(ours, expected, rtol=1e-4)


def test_a_long_tailed_factor_gives_nobody_most_of_the_censoring_weight(saved):
    """Losses in gbsg hardly depend on the factors, so both kinds of weight must agree."""
    model = {"terms": ["nodes", "age", "pgr"], "splines": ["nodes"], "time_scale": "entry"}
    coding = {"followup_columns": "time=rfstime", "time_unit": "days"}
    coding |= {"development": saved("rotterdam"), "development_columns": "time=rtime,status=recur"}
    cox, km = (run(saved("gbsg"), model, censoring=kind, **coding) for kind in ("cox", "km"))
    assert cox.discrimination["auc"][0] == pytest.approx(km.discrimination["auc"][0], abs=0.015)
    assert cox.slopes["slope"][0] == pytest.approx(km.slopes["slope"][0], abs=0.1)
    (warning,) = cox.warnings
    assert "ignore competing death" in warning
