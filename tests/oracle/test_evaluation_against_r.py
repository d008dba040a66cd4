"""Every estimate of the evaluation's tables, against R."""

import io
import subprocess

import numpy as np
import pandas as pd
import pytest

import crosspgs

SCRIPT = """
library(sandwich)
d <- read.delim("people.tsv")
covariates <- c("age", "centre", "PC1")
model <- function(y, ...) reformulate(c(..., covariates), y)
unit <- function(x) (x - mean(x)) / sqrt(mean((x - mean(x))^2))
say <- function(name, values) cat(name, format(values, digits = 12), "\\n")
for (s in c("a", "b")) d[[paste0("z", s)]] <- unit(resid(lm(model(s), d)))
d$top <- d$percentile >= 95
d$tenth <- relevel(factor(pmin(d$percentile %/% 10, 9) - (d$percentile %/% 10 == 5)), "4")
tenths <- paste0("tenth", c(0:3, 6:9))
strict <- list(epsilon = 1e-12)

fit <- lm(model("height", "za"), d)
say("linear", c(coef(fit)["za"], sqrt(vcovHC(fit, "HC1")["za", "za"])))
say("gain", summary(fit)$r.squared - summary(lm(model("height"), d))$r.squared)
fit <- lm(model("height", "tenth"), d)
say("linear_tenths", c(coef(fit)[tenths], sqrt(diag(vcovHC(fit, "HC2")))[tenths]))
fit <- lm(model("height", "top"), d)
say("linear_top", c(coef(fit)["topTRUE"], sqrt(vcovHC(fit, "HC2")["topTRUE", "topTRUE"])))

fit <- glm(model("asthma", "za"), binomial, d, control = strict)
say("logistic", coef(summary(fit))["za", 1:2])
null <- glm(model("asthma"), binomial, d, control = strict)
d$weak <- unit(resid(lm(model("noise"), d)))
say("rao", anova(null, update(null, ~ . + weak), test = "Rao")[2, "Pr(>Chi)"])
fit <- glm(model("asthma", "tenth"), binomial, d, control = strict)
say("logistic_tenths", coef(summary(fit))[tenths, 1:2])
fit <- glm(model("asthma", "top"), binomial, d, control = strict)
say("logistic_top", coef(summary(fit))["topTRUE", 1:2])

both <- survival::concordance(lm(asthma ~ za, d), lm(asthma ~ zb, d))
say("auc_difference", c(sum(c(1, -1) * coef(both)), sqrt(c(1, -1) %*% vcov(both) %*% c(1, -1))))
both <- survival::concordance(glm(model("asthma", "za"), binomial, d), null)
say("auc_gain", c(sum(c(1, -1) * coef(both)), sqrt(c(1, -1) %*% vcov(both) %*% c(1, -1))))

set.seed(1)
left <- resid(lm(model("height"), d))
gap <- function(i) cor(d$za[i], left[i]) - cor(d$zb[i], left[i])
root <- function(i) cov(d$za[i], left[i]) / sd(d$za[i]) / sd(d$height[i])
draws <- replicate(2000, { i <- sample(nrow(d), replace = TRUE); c(gap(i), root(i)) })
say("r_difference", gap(seq_len(nrow(d))))
say("bootstrap", apply(draws, 1, sd))
"""


@pytest.fixture(scope="module")
def both(oracle, tmp_path_factory):
    rng = np.random.default_rng(3)
    genetic, age, pc, error, other_error = rng.standard_normal((5, 5000))
    people = pd.DataFrame({"IID": [f"p{number}" for number in range(5000)], "age": 55 + 8 * age})
    people = people.assign(centre=rng.choice(["Leeds", "Bath", "Hull"], 5000), PC1=pc)
    people["a"] = 100 + genetic + error + 0.5 * pc
    people["b"] = genetic + 0.5 * error + 1.5 * other_error
    people["noise"] = rng.standard_normal(5000)
    people["height"] = 170 + 3 * genetic + 4 * age + rng.normal(0, 5 + (pc > 0), 5000)
    people["asthma"] = 1 * (rng.logistic(size=5000) + 0.7 * genetic + 0.5 * age > 1.5)
    results = crosspgs.evaluate(
        scores=people[["IID", "a", "b", "noise"]],
        pheno=people[["IID", "height", "asthma"]],
        covar=people[["IID", "age", "centre", "PC1"]],
    )
    folder = tmp_path_factory.mktemp("evaluation")
    people["percentile"] = results.percentiles["a.percentile"]
    people.to_csv(folder / "people.tsv", sep="\t", index=False)
    (folder / "oracle.R").write_text(SCRIPT)
    command = [oracle("Rscript"), "oracle.R"]
    printed = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    lines = map(str.split, io.StringIO(printed))
    return results, {name: list(map(float, values)) for name, *values in lines}, people


def row(table, trait, score="a", **others):
    chosen = table[(table["trait"] == trait) & (table["score"] == score)]
    for column, value in others.items():
        chosen = chosen[chosen[column] == value]
    return chosen


@pytest.mark.parametrize(("trait", "model"), [("height", "linear"), ("asthma", "logistic")])
def test_effects_per_sd_by_tenth_and_of_the_top(both, trait, model):
    results, from_r, _ = both
    tables = {
        model: row(results.metrics, trait),
        f"{model}_tenths": row(results.quantiles, trait, reference="40-60"),
        f"{model}_top": row(results.quantiles, trait, reference="0-95"),
    }
    for name, table in tables.items():
        assert [*table["beta"], *table["se"]] == pytest.approx(from_r[name], rel=1e-4), name


def test_a_weak_scores_p_is_that_of_the_score_test(both):
    results, from_r, _ = both
    assert [*row(results.metrics, "asthma", "noise")["p"]] == pytest.approx(from_r["rao"], rel=1e-4)


def test_the_gains_over_the_covariates(both):
    results, from_r, _ = both
    height = row(results.effects, "height").iloc[0]
    assert [height["r2_gain"]] == pytest.approx(from_r["gain"], rel=1e-5)
    margin = np.sqrt(height["r2_gain_high"]) - np.sqrt(height["r2_gain"])
    assert margin / 1.96 == pytest.approx(from_r["bootstrap"][1], rel=0.05)
    # R's AUCs are not corrected for having been fitted, which both models' are here.
    asthma = row(results.effects, "asthma").iloc[0]
    gain = [asthma["auc_gain"], (asthma["auc_gain_high"] - asthma["auc_gain"]) / 1.96]
    assert gain == pytest.approx(from_r["auc_gain"], rel=0.03)


def test_paired_differences(both):
    results, from_r, _ = both
    auc = row(results.differences, "asthma", other_score="b", measure="auc").iloc[0]
    assert [auc["difference"], auc["se"]] == pytest.approx(from_r["auc_difference"], rel=1e-4)
    r = row(results.differences, "height", other_score="b").iloc[0]
    assert [r["difference"]] == pytest.approx(from_r["r_difference"], rel=1e-4)
    assert r["se"] == pytest.approx(from_r["bootstrap"][0], rel=0.05)


def test_table_one(both):
    results, _, people = both
    cases = people[people["asthma"] == 1]
    table = results.table1.query("among == 'cases of asthma'").set_index("characteristic")
    assert table.loc["people", "n"] == len(cases)
    for name in ("age", "height"):
        expected = cases[name].agg(["mean", "std"]).tolist()
        assert table.loc[name, ["mean", "sd"]].tolist() == pytest.approx(expected, rel=1e-6)
    counts = table.loc["centre"].set_index("level")["count"].to_dict()
    assert counts == cases["centre"].str.lower().value_counts().to_dict()
    assert "PC1" not in table.index
