"""Interactions, siblings and instruments against R's lm, glm and the package sandwich."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from crosspgs.downstream.interactions import InteractionModel, Modifier
from crosspgs.downstream.mendelian import Instrument
from crosspgs.downstream.regression import Phenotype
from crosspgs.downstream.siblings import compare_siblings
from crosspgs.downstream.uncertainty import Uncertainty

SCRIPT = """
library(sandwich)
d <- read.delim("people.tsv")
fit <- function(y, terms, rows = d) {
  rows <- rows[!is.na(rows[[y]]), ]
  family <- if (y %in% c("case", "exposed")) binomial else gaussian
  model <- glm(reformulate(terms, y), family, rows, control = list(epsilon = 1e-12))
  model$family_of <- factor(rows$family, unique(d$family))
  model
}
by_family <- function(model, term) {
  influence <- estfun(model) %*% bread(model) / nobs(model) / (1 - hatvalues(model))
  tapply(influence[, term], model$family_of, sum, default = 0)
}
say <- function(...) cat(paste(..., sep = "\\t"), "\\n", sep = "")
for (y in c("height", "case")) {
  model <- fit(y, "(age + pc) * (s + dose) + I(s^2) + I(dose^2) + s:dose")
  say(y, "dose", coef(model)["s:dose"], sqrt(vcovHC(model, "HC3")["s:dose", "s:dose"]))
  model <- fit(y, "(age + pc) * (s + factor(diet)) + I(s^2) + s:factor(diet)")
  for (term in paste0("s:factor(diet)", 1:2))
    say(y, term, coef(model)[term], sqrt(vcovHC(model, "HC3")[term, term]))

  siblings <- d[!is.na(d[[y]]), ]
  siblings <- siblings[ave(siblings$s, siblings$family, FUN = length) > 1, ]
  siblings$between <- ave(siblings$s, siblings$family)
  siblings$within <- siblings$s - siblings$between
  model <- fit(y, "age + pc + within + between", siblings)
  for (term in c("within", "between"))
    say(y, term, coef(model)[term], sqrt(sum(by_family(model, term)^2)))
  model <- fit(y, "age + pc + s + between", siblings)
  say(y, "difference", coef(model)["between"], sqrt(sum(by_family(model, "between")^2)))

  for (x in c("bmi", "exposed")) {
    first <- fit(x, "age + pc + s")
    second <- fit(y, "age + pc + s")
    ratio <- coef(second)["s"] / coef(first)["s"]
    errors <- (by_family(second, "s") - ratio * by_family(first, "s")) / coef(first)["s"]
    say(y, x, ratio, sqrt(sum(errors^2)))
  }
}
"""
PEOPLE = 3000


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(1)
    family = rng.integers(0, 1500, PEOPLE)
    s, age, pc, dose, noise = (
        rng.normal(size=(5, PEOPLE)) + rng.normal(size=(5, 1500))[:, family]
    ) / np.sqrt(2)
    bmi = 0.5 * s + noise + rng.normal(size=PEOPLE)
    height = 0.4 * bmi + age + 0.2 * s * dose + noise * np.exp(dose / 3)
    table = pd.DataFrame({"family": family, "s": s, "age": age, "pc": pc, "bmi": bmi}).assign(
        dose=20 + 5 * dose + age,
        diet=rng.choice(3, PEOPLE, p=[0.5, 0.3, 0.2]),
        height=height,
        case=1.0 * (height + rng.logistic(size=PEOPLE) > 1.5),
        exposed=1.0 * (bmi > 1),
    )
    for column in ("dose", "diet", "bmi", "height", "case"):
        table[column] = table[column].mask(rng.random(PEOPLE) < 0.1)
    return table


@pytest.fixture(scope="module")
def in_r(oracle, people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("downstream_in_r")
    people.to_csv(folder / "people.tsv", sep="\t", index=False, na_rep="NA")
    (folder / "fit.R").write_text(SCRIPT)
    command = [oracle("Rscript"), "fit.R"]
    printed = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    rows = [line.split("\t") for line in printed.splitlines()]
    return {
        (y, term): pytest.approx([float(beta), float(se)], rel=1e-4) for y, term, beta, se in rows
    }


def parts(people, name, family):
    """The score, the phenotype, the covariates, and errors that are not widened."""
    score = people["s"].to_numpy()
    phenotype = Phenotype(name, people[name].to_numpy(), name in ("case", "exposed"))
    return score, phenotype, people[["age", "pc"]].to_numpy(), Uncertainty(family, score, 1, [])


@pytest.mark.parametrize("outcome", ["height", "case"])
def test_interactions(people, in_r, outcome):
    score, phenotype, covariates, errors = parts(people, outcome, np.arange(PEOPLE))
    dose = Modifier("dose", people["dose"].to_numpy())
    diet = Modifier("diet", people["diet"].to_numpy(), ["0", "1", "2"])
    for modifier, terms in ((dose, ["dose"]), (diet, ["s:factor(diet)1", "s:factor(diet)2"])):
        rows = InteractionModel(score, modifier, covariates, errors).test(phenotype)
        assert [[row["beta"], row["se"]] for row in rows] == [in_r[outcome, term] for term in terms]


@pytest.mark.parametrize("outcome", ["height", "case"])
def test_siblings(people, in_r, outcome):
    family = people["family"].to_numpy()
    score, phenotype, covariates, errors = parts(people, outcome, family)
    row = compare_siblings(score, phenotype, covariates, family, errors)
    for effect in ("within", "between", "difference"):
        assert [row[effect], row[f"{effect}_se"]] == in_r[outcome, effect]


@pytest.mark.parametrize("exposure", ["bmi", "exposed"])
@pytest.mark.parametrize("outcome", ["height", "case"])
def test_causal_effects(people, in_r, exposure, outcome):
    family = people["family"].to_numpy()
    score, of_exposure, covariates, errors = parts(people, exposure, family)
    instrument = Instrument(score, covariates, of_exposure, errors)
    row = instrument.effect_on(parts(people, outcome, family)[1])
    assert [row["estimate"], row["se"]] == in_r[outcome, exposure]
