"""Families of two ancestries, whose scores are cross-predicted by a plain GWAS in memory.

A cohort takes milliseconds, so thousands of them can show the size of a test.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crosspgs.downstream.interactions import InteractionModel, Modifier
from crosspgs.downstream.mendelian import Instrument
from crosspgs.downstream.regression import Phenotype
from crosspgs.downstream.siblings import compare_siblings
from crosspgs.downstream.uncertainty import Uncertainty
from crosspgs.stats.adjust import orthonormal_basis, residuals, standardise
from crosspgs.stats.inference import Z_95, threshold_variance_factor
from crosspgs.stats.tuning import Tuning


@dataclass
class Families:
    """Each family is one sibship. A quarter of them are of a second ancestry."""

    rng: np.random.Generator
    families: int = 1000
    children: int = 2
    variants: int = 200
    folds: int = 5
    noise_covariates: int = 1

    def __post_init__(self):
        rng = self.rng
        minority = rng.random(self.families) < 0.25
        common = rng.uniform(0.15, 0.85, self.variants)
        frequency = rng.beta(9 * common, 9 * (1 - common), (2, self.variants))[1 * minority]
        parents = rng.random((2, 2, *frequency.shape)) < frequency  # parent x allele x family
        self.family = np.arange(self.families).repeat(self.children)
        self.people = len(self.family)
        alleles = parents[:, :, self.family]
        first = rng.random(alleles[:, 0].shape) < 0.5
        self.dosages = np.where(first, alleles[:, 0], alleles[:, 1]).sum(axis=0, dtype=float)
        self.midparent = alleles.sum(axis=(0, 1)) / 2
        self.minority = 1.0 * minority[self.family]
        noise = rng.normal(size=(self.people, self.noise_covariates))
        self.covariates = np.column_stack([self.minority, noise])
        self.basis = orthonormal_basis(self.covariates)
        self.adjusted = standardise(self.dosages.T.copy(), self.basis)[0]
        self.fold = self.family % self.folds

    def noise(self):
        """Variance 1, of which siblings share half."""
        home = self.rng.normal(size=self.families)[self.family]
        return (home + self.rng.normal(size=self.people)) / np.sqrt(2)

    def effects(self, h2, causal=None):
        causal = causal or self.variants
        effects = self.rng.normal(size=self.variants) * (np.arange(self.variants) < causal)
        return effects * np.sqrt(h2) / residuals(self.dosages @ effects, self.basis).std()

    def score(self, trait, p=1.0, in_sample=False):
        """From the variants under `p`, in each fold's training GWAS or else in everybody's."""
        adjusted = standardise(trait, self.basis)[0]
        score = np.empty(self.people)
        for fold in range(self.folds):
            own = self.fold == fold
            trains = ~own | in_sample
            z = self.adjusted @ (adjusted * trains) / np.sqrt(trains.sum())
            weights = z * (np.abs(z) > -ndtri(p / 2))
            pcs = orthonormal_basis(self.minority[own])
            score[own] = residuals((weights @ self.adjusted)[own], pcs)
        return score / (score.std() or 1)

    def uncertainty(self, score, trait, factor, clustered=True):
        trained = Tuning(np.arange(self.people), trait, self.basis)
        family = self.family if clustered else np.arange(self.people)
        return Uncertainty(family, score, factor, [trained])

    def siblings(self, score, trait, outcome, factor):
        uncertainty = self.uncertainty(score, trait, factor)
        return compare_siblings(
            score, phenotype(outcome), self.covariates, self.family, uncertainty
        )

    def interaction(self, score, trait, outcome, modifier, factor):
        levels = [] if modifier.dtype == float else list(map(str, np.unique(modifier)))
        column = Modifier("modifier", 1.0 * modifier, levels)
        uncertainty = self.uncertainty(score, trait, factor)
        return InteractionModel(score, column, self.covariates, uncertainty).test(
            phenotype(outcome)
        )

    def mendelian(self, score, exposure, outcome, factor):
        uncertainty = self.uncertainty(score, 1.0 * exposure, factor)
        instrument = Instrument(score, self.covariates, phenotype(exposure), uncertainty)
        return instrument.effect_on(phenotype(outcome))


def phenotype(values):
    return Phenotype("y", 1.0 * values, binary=values.dtype == bool)


def interaction_nulls(cohort, factor):
    """Yield a name, and whether the test of no interaction rejects, for cohorts without one."""
    rng, noise = cohort.rng, cohort.noise()
    exposure = cohort.noise()
    diet = rng.choice(3, cohort.people, p=[0.6, 0.3, 0.1])
    heritable = cohort.dosages @ cohort.effects(0.5) + noise
    uneven = noise * np.exp(exposure / 2)
    cases = {
        "no heritability": (noise, exposure),
        "variance grows with the modifier": (uneven, exposure),
        "three categories": (heritable, diet),
        "ancestry as the modifier": (noise, cohort.minority.astype(int)),
        "disease": (noise > 1, exposure),
    }
    for name, (trait, modifier) in cases.items():
        score = cohort.score(1.0 * trait)
        row = cohort.interaction(score, 1.0 * trait, trait, modifier, factor)[0]
        yield name, abs(row["joint_z"]) > Z_95
    # The modifier only goes with a covariate, which truly changes the score's effect.
    score, covariate = cohort.score(heritable), cohort.covariates[:, 1]
    outcome = heritable + 0.5 * score * covariate
    row = cohort.interaction(score, heritable, outcome, exposure + covariate, factor)[0]
    yield "a covariate interacts", abs(row["z"]) > Z_95
    row = cohort.interaction(
        score, heritable, heritable + 0.3 * score * exposure, exposure, factor
    )[0]
    yield "interval misses a true interaction", not row["low"] < 0.3 < row["high"]


def sibling_nulls(cohort, factor):
    """As `interaction_nulls`, for the effects within and between families."""
    noise = cohort.noise() + cohort.minority
    for kind, trait in (("", noise), ("disease, ", noise > 1)):
        row = cohort.siblings(cohort.score(1.0 * trait), 1.0 * trait, trait, factor)
        for effect in ("within", "between", "difference") if row else ():
            yield f"{kind}no heritability: {effect}", abs(row[f"{effect}_z"]) > Z_95
    effects = cohort.effects(0.5)
    direct = cohort.dosages @ effects + noise
    row = cohort.siblings(cohort.score(direct), direct, direct, factor)
    yield "direct effects only: difference", abs(row["difference_z"]) > Z_95
    yield (
        "direct effects only: interval misses a ratio of 1",
        row["ratio_high"] < 1 or row["ratio_low"] > 1,
    )
    indirect = cohort.midparent @ effects + noise
    row = cohort.siblings(cohort.score(indirect), indirect, indirect, factor)
    yield "indirect effects only: within", abs(row["within_z"]) > Z_95


def confounded(cohort, h2):
    """Return an exposure, and noise for an outcome that correlates with the exposure's at 0.7."""
    confounder = cohort.noise()
    genetic = cohort.dosages @ cohort.effects(h2, causal=10)
    noise = 0.7 * confounder + np.sqrt(0.51) * cohort.noise()
    return genetic + np.sqrt(1 - h2) * confounder + cohort.minority, noise + cohort.minority


def mendelian_nulls(cohort, factor, p=0.001):
    """As `interaction_nulls`, for instruments of three strengths. The true effect is 0 or 0.3."""
    for strength, h2 in (("strong", 0.2), ("weak", 0.02), ("useless", 0)):
        exposure, noise = confounded(cohort, h2)
        score = cohort.score(exposure, p)
        if score.any():
            yield (
                f"{strength}: no effect",
                abs(cohort.mendelian(score, exposure, noise, factor)["z"]) > Z_95,
            )
            row = cohort.mendelian(score, exposure, noise > 1, factor)
            yield f"{strength}: no effect on a disease", abs(row["z"]) > Z_95
            row = cohort.mendelian(score, exposure, 0.3 * exposure + noise, factor)
            yield (
                f"{strength}: interval misses",
                "low" in row and not row["low"] < 0.3 < row["high"],
            )
        score = cohort.score(1.0 * (exposure > 1), p)
        if score.any():
            row = cohort.mendelian(score, exposure > 1, noise, factor)
            yield f"{strength}: no effect of a disease", abs(row["z"]) > Z_95


def error_rates(nulls, factor, replicates, seed=0, **design):
    """Return how often each of the `nulls` errs. Each cohort gets ten sets of phenotypes."""
    rng = np.random.default_rng(seed)
    errors = []
    for _ in range(replicates // 10):
        cohort = Families(rng, **design)
        errors += [error for _ in range(10) for error in nulls(cohort, factor)]
    return pd.DataFrame(errors).groupby(0, sort=False)[1].mean().rename_axis(None)


def causal_estimates(rng, replicates, p, h2=0.08, **design):
    """The median estimate of a true effect of 0.3, and how often the interval covers it."""
    rows = []
    for replicate in range(replicates):
        if replicate % 10 == 0:
            cohort = Families(rng, **design)
        exposure, noise = confounded(cohort, h2)
        outcome = 0.3 * exposure + noise
        for name, factor in (("in sample", 1), ("cross-fitted", threshold_variance_factor(5))):
            score = cohort.score(exposure, p, in_sample=name == "in sample")
            rows.append(cohort.mendelian(score, exposure, outcome, factor) | {"score": name})
    table = pd.DataFrame(rows).eval("covers = ~((low > 0.3) | (high < 0.3))")
    table["bounded"] = table["low"].notna()
    summaries = {"estimate": "median", "covers": "mean", "bounded": "mean", "f": "median"}
    return table.groupby("score").agg(summaries)
