"""Gives a training set its sources: the cohort's GWAS, external ones, and the LD of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.external.files import External
from crosspgs.external.meta import ExternalGwas, combine
from crosspgs.gwas.effects import Gwas
from crosspgs.ld.ancestry import Ancestry
from crosspgs.methods import Needs
from crosspgs.methods.training import Source, Training


@dataclass(frozen=True)
class Gatherer:
    cohort: Cohort
    needs: Needs
    ld: Any  # the whole cohort's, of the kind that is needed
    ancestries: Sequence[Ancestry]
    shared_only: bool

    def training(self, trait: str, values: np.ndarray, gwas: Gwas, external: External) -> Training:
        """`gwas` is the GWAS of the `values`."""
        balance = self.cohort.training_kind(trait).case_balance(values)
        sd = self.cohort.statistics["sd"].to_numpy()

        def combined(outside: ExternalGwas, sd: np.ndarray) -> tuple[Gwas, Gwas]:
            return combine(gwas, gwas.n * balance, sd, outside, self.shared_only)

        sources = {"cohort": Source(gwas, self.ld)}
        if main := external.sources.get("external"):
            outside = main.gwas
            if main.ancestry is not None:
                outside = outside.rescaled(self.ancestries[main.ancestry].sd, sd)
            for name, effects in zip(("external", "meta"), combined(outside, sd), strict=True):
                sources[name] = Source(effects, self.ld, main.foreign)

        if self.needs == "genotypes":  # which has no use for an external GWAS on its gwas
            # A joint fit without the trait's main GWAS would displace better scores.
            if any(s.source == "external" and s.ancestry is None for s in external.studies):
                return Training(trait, sources, values, balance)
            studies = []
            for number, ancestry in enumerate(self.ancestries):
                study = external.by_ancestry.get(number)
                studies.append(combined(study, ancestry.sd)[0] if study else None)
            return Training(trait, sources, values, balance, studies)

        for name, pooled in external.sources.items():
            if pooled.ancestry is not None:
                effects = combined(pooled.gwas, self.ancestries[pooled.ancestry].sd)[0]
                sources[name] = Source(effects, self._lds[pooled.ancestry])
            elif name not in sources:
                sources[name] = Source(combined(pooled.gwas, sd)[0], self.ld, pooled.foreign)
        return Training(trait, sources, values, balance)

    @cached_property
    def _lds(self) -> list[Any]:
        if self.needs == "graph":
            return [each.graph for each in self.ancestries]
        bands = [each.band for each in self.ancestries if each.band]
        return [replace(band, annotations=self.ld.annotations) for band in bands]
