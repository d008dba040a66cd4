"""The part of a fold's step that fits lassosum, bayes and ridge."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.gwas.effects import Gwas
from crosspgs.ld.files import is_distant, load_band, load_related, load_sd
from crosspgs.methods.bayes import bayes
from crosspgs.methods.candidates import DenseCandidates, ScoreName
from crosspgs.methods.choices import dense_methods, methods
from crosspgs.methods.lassosum import GRID, lassosum
from crosspgs.methods.sources import case_balance
from crosspgs.notes import Notes
from crosspgs.parallel import in_threads
from crosspgs.progress import log
from crosspgs.stats.tuning import Tuning
from crosspgs.task import Settings

MOST_OF = 0.8  # on a smaller share of those who train, ridge is no longer the favourite
MISMATCH = "Its GWAS disagrees with the cohort's LD: check its ancestry and its sample sizes."


class DenseFitter:
    """Gathers the traits' effects, and then fits them side by side."""

    def __init__(self, settings: Settings, ld: Path, statistics: pd.DataFrame) -> None:
        self.settings, self.ld, self.statistics = settings, ld, statistics
        self.band = load_band(ld)
        self.sd = load_sd(ld)
        self.marginals: dict[ScoreName, tuple[np.ndarray, np.ndarray]] = {}
        self.biased: dict[str, np.ndarray | None] = {}

    def add(self, trait: str, sources: Mapping[str, Gwas]) -> None:
        self.biased[trait] = sources["cohort"].biased
        for source, gwas in sources.items():
            marginal = self.band.marginal(gwas)
            for method in dense_methods(self.settings):
                self.marginals[ScoreName(trait, source, method)] = marginal

    def fit(
        self, cohort: Cohort, training: np.ndarray, threads: int, notes: Notes
    ) -> dict[ScoreName, DenseCandidates]:
        names = list(self.marginals)
        fits = dict(zip(names, in_threads(self._fit, names, threads), strict=True))
        for name, own in fits.items():
            if "h2" in own.settings and name.source == "cohort":
                own.settings["h2"] /= case_balance(cohort, name.trait, training)
            trust = own.settings["ld_trust"].min()
            if trust == 0:
                notes.warn(f"{name} diverged, and the fits that did were left out. {MISMATCH}")
            elif trust < 1:
                notes.warn(f"{name} diverged until its LD was shrunk. {MISMATCH}")
        traits = list(dict.fromkeys(name.trait for name in names))
        return fits | self._ridge(cohort, traits, training)

    def _fit(self, name: ScoreName) -> DenseCandidates:
        if name.method == "bayes":
            found = bayes(self.band, *self.marginals[name], self.sd, self.settings["seed"])
            effects = found.effects[None]
            table = pd.DataFrame(
                [{"h2": found.h2, "polygenicity": found.polygenicity, "ld_trust": found.trust}]
            )
            if is_distant(self.ld):  # it would count each effect many times
                table[["h2", "polygenicity"]] = np.nan
        else:
            effects, diverged = lassosum(self.band, *self.marginals[name])
            table = pd.DataFrame(GRID, columns=["penalty", "threshold"])
            table["ld_trust"] = 1.0 - diverged
        log.info(f"Fitted {name}")
        return self._candidates(name.trait, table, effects / np.where(self.sd > 0, self.sd, np.inf))

    def _ridge(
        self, cohort: Cohort, traits: list[str], training: np.ndarray
    ) -> dict[ScoreName, DenseCandidates]:
        saved = load_related(self.ld, self.statistics["mean"].to_numpy())
        if saved is None or len(methods(self.settings)) == 1:
            return {}
        from crosspgs.methods.ridge import PENALTIES, ridge

        people, sample, related = saved
        groups = [
            Tuning.on(training[people], values[people], cohort.covariates[people])
            for values in cohort.phenotypes(traits).T
        ]
        table = pd.DataFrame({"penalty": PENALTIES})
        weights = ridge(sample, self.band.variants, related, groups)
        method = "ridge" if len(people) >= MOST_OF * len(cohort.trainers) else "sample_ridge"
        return {
            ScoreName(trait, "cohort", method): self._candidates(trait, table, own)
            for trait, own in zip(traits, weights, strict=True)
        }

    def _candidates(self, trait: str, table: pd.DataFrame, weights: np.ndarray) -> DenseCandidates:
        """`weights` are in the band's order."""
        spread = np.zeros((len(weights), len(self.statistics)), np.float32)
        spread[:, self.band.variants] = weights
        if (biased := self.biased[trait]) is not None:
            spread[:, biased] = 0
        return DenseCandidates(table.assign(variants=np.count_nonzero(spread, axis=1)), spread)
