"""Cohorts whose traits share genes or environments to a known degree, and scores to borrow."""

import numpy as np
import pandas as pd

from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from in_process import files_of
from preparing import write_table


class Sharing:
    """Add traits and scores, then take `inputs` for a run."""

    def __init__(self, folder, seed=1, causal=0.1, **shape):
        design = Design(**{"pcs": 2, "seed": seed} | shape)
        write_cohort(design, folder / "c")
        self.cohort, self.calls = simulate_cohort(design)
        self.folder, self.rng, self.causal = folder, np.random.default_rng(seed), causal
        calls = np.where(self.calls < 0, np.nan, self.calls).astype(np.float32)
        self.centred = np.nan_to_num(calls - np.nanmean(calls, axis=1, keepdims=True))
        self.traits, self.effects_of, self.genetic, self.weights = {}, {}, {}, {}

    def effects(self, like=None, correlation=0.0):
        """Per allele, with a genetic value of variance 1."""
        drawn = self.rng.standard_normal(len(self.calls))
        drawn *= self.rng.random(len(drawn)) < self.causal
        drawn /= self.value(drawn).std()
        return drawn if like is None else correlation * like + (1 - correlation**2) ** 0.5 * drawn

    def value(self, effects):
        return effects.astype(np.float32) @ self.centred

    def noise(self, like=0.0, correlation=0.0):
        drawn = self.rng.standard_normal(self.calls.shape[1])
        return correlation * like + (1 - correlation**2) ** 0.5 * drawn

    def add_trait(self, name, h2, effects=None, noise=None):
        self.effects_of[name] = self.effects() if effects is None else effects
        self.genetic[name] = self.value(self.effects_of[name])
        noise = self.noise() if noise is None else noise
        self.traits[name] = h2**0.5 * self.genetic[name] + (1 - h2) ** 0.5 * noise

    def add_pair(self, number, weak=0.1, strong=0.5, genes=0.8, environment=0.2):
        effects, noise = self.effects(), self.noise()
        self.add_trait(f"strong{number}", strong, effects, noise)
        alike = self.effects(effects, genes), self.noise(noise, environment)
        self.add_trait(f"weak{number}", weak, *alike)

    def inputs(self):
        ids, sites = self.cohort.people[["FID", "IID"]], self.cohort.variants
        inputs = files_of(self.folder / "c") | {"fold_file": self.folder / "c.folds.tsv"}
        inputs["pheno"] = write_table(self.folder / "traits.tsv", **ids, **self.traits)
        alleles = {"rsID": sites["id"], "effect_allele": sites["a1"], "other_allele": sites["a2"]}
        if self.weights:
            inputs["weights"] = [
                write_table(self.folder / f"{name}.txt", **alleles, effect_weight=weights)
                for name, weights in self.weights.items()
            ]
        return inputs

    def r2(self, scores, trait, others=()):
        """With the genetic value: of the own score, the borrowed one, and the best fixed blend."""
        truth = self.genetic[trait]
        unborrowed = scores.filter(regex=rf"^{trait}\.cohort\.").iloc[:, 0]
        unborrowed = scores.get(f"{trait}.cohort.ensemble", unborrowed)
        members = np.column_stack([unborrowed, *(scores[name] for name in others)])
        members -= members.mean(axis=0)
        best = members @ np.linalg.lstsq(members, truth)[0]
        compared = {"own": unborrowed, "borrowed": scores[trait], "best": best}
        return pd.Series({name: np.corrcoef(x, truth)[0, 1] ** 2 for name, x in compared.items()})
