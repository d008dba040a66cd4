"""Covariates and traits of simulated people."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from crosspgs.simulation.design import Design

COVARIATE_VARIANCE = 0.1  # what the covariates add to a trait whose other parts have variance 1
ANCESTRY_GAP = 20  # between the populations on PC1, in SDs within either


def _trait_rng(design: Design, trait: str, purpose: int) -> np.random.Generator:
    """A trait's effects do not depend on which other traits are simulated."""
    return np.random.default_rng([design.panel_seed, ord(trait[0]), int(trait[1:]), purpose])


def _heritability(design: Design, trait: str) -> float:
    return 0.0 if trait.startswith("N") else design.h2


def _random_effects(rng: np.random.Generator, size: int, variance: float) -> np.ndarray:
    """Normal effects whose squares add up to `variance`."""
    values = rng.standard_normal(size)
    return values * np.sqrt(variance / (values @ values))


def draw_effects(design: Design) -> np.ndarray:
    """Variants x traits: the true effect of one SD of each genotype."""
    effects = np.zeros((design.variants, len(design.trait_names)))
    causal = min(design.causal, design.variants)
    for column, trait in enumerate(design.trait_names):
        rng = _trait_rng(design, trait, 0)
        rows = rng.choice(design.variants, causal, replace=False)
        effects[rows, column] = _random_effects(rng, causal, _heritability(design, trait))
    return effects


def draw_covariates(design: Design, minority: np.ndarray) -> pd.DataFrame:
    """Return `sex` (1 or 2) and the PCs, each of variance 1."""
    rng = np.random.default_rng([design.seed, 2])
    sex = rng.integers(1, 3, design.people)
    pcs = rng.standard_normal((design.people, design.pcs))
    pcs[:, :1] += ANCESTRY_GAP * (minority[:, None] - design.minority)
    pcs[:, :1] /= np.sqrt(1 + ANCESTRY_GAP**2 * design.minority * (1 - design.minority))
    return pd.DataFrame({"sex": sex} | {f"PC{k}": pc for k, pc in enumerate(pcs.T, 1)})


def draw_phenotypes(
    design: Design,
    genetic: pd.DataFrame,
    covariates: pd.DataFrame,
    siblings: np.ndarray,
    minority: np.ndarray,
) -> pd.DataFrame:
    """Return people x traits: the `genetic` values plus the effects of covariates and environment.

    `siblings` (pairs x 2) share a home, and `minority` is each person's share of minority ancestry.
    """
    standardised = covariates.assign(sex=2 * covariates["sex"] - 3).to_numpy()
    threshold = NormalDist(0, np.sqrt(1 + COVARIATE_VARIANCE)).inv_cdf(1 - design.prevalence)
    unmeasured = np.linspace(design.least_unmeasured, design.most_unmeasured, genetic.shape[1])
    rng = np.random.default_rng([design.seed, 3])
    phenotypes = {}
    for trait, share in zip(design.trait_names, unmeasured, strict=True):
        slopes = _random_effects(
            _trait_rng(design, trait, 1), covariates.shape[1], COVARIATE_VARIANCE
        )
        home, noise = rng.standard_normal((2, design.people))
        home[siblings[:, 1]] = home[siblings[:, 0]]
        noise_variance = max(1 - _heritability(design, trait) - design.shared_environment, 0)
        values = (
            genetic[trait].to_numpy() + standardised @ slopes + design.ancestry_effect * minority
        )
        values += home * np.sqrt(design.shared_environment) + noise * np.sqrt(noise_variance)
        if trait.startswith("B"):
            values = 1.0 + (values > threshold)
        phenotypes[trait] = np.where(rng.random(design.people) < share, np.nan, values)
    return pd.DataFrame(phenotypes, index=genetic.index)
