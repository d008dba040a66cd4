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
from crosspgs.methods.training import OfAncestry, Source, Training


@dataclass(frozen=True)
class Gatherer:
    cohort: Cohort
    needs: Needs
    ld: Any  # the whole cohort's, of the kind that is needed
    ancestries: Sequence[Ancestry]
    shared_only: bool

    def training(self, trait: str, values: np.ndarray, own: Gwas, external: External) -> Training:
        """`own` is the GWAS of the `values`."""
        worth, sd = self.cohort.kind(trait).worth(values), self.cohort.statistics["sd"].to_numpy()

        def combined(outside: ExternalGwas, sd: np.ndarray) -> tuple[Gwas, Gwas]:
            return combine(own, own.n * worth, sd, outside, self.shared_only)

        sources = {"cohort": Source(own, self.ld)}
        if main := external.sources.get("external"):
            outside = main.gwas
            if main.ancestry is not None:
                outside = outside.rescaled(self.ancestries[main.ancestry].sd, sd)
            for name, gwas in zip(("external", "meta"), combined(outside, sd), strict=True):
                sources[name] = Source(gwas, self.ld, main.foreign)

        if self.needs == "genotypes":  # which has no use for an external GWAS on its own
            # A joint fit without the trait's main GWAS would displace better scores.
            apart = any(s.source == "external" and s.ancestry is None for s in external.studies)
            by_ancestry = []
            for number, ancestry in enumerate([] if apart else self.ancestries):
                study = external.by_ancestry.get(number)
                found = combined(study, ancestry.sd)[0] if study else None
                by_ancestry.append(OfAncestry(self._worth(trait, values, ancestry), found))
            return Training(trait, sources, values, worth, by_ancestry)

        for name, pooled in external.sources.items():
            if pooled.ancestry is not None:
                gwas = combined(pooled.gwas, self.ancestries[pooled.ancestry].sd)[0]
                sources[name] = Source(gwas, self._lds[pooled.ancestry])
            elif name not in sources:
                sources[name] = Source(combined(pooled.gwas, sd)[0], self.ld, pooled.foreign)
        return Training(trait, sources, values, worth)

    @cached_property
    def _lds(self) -> list[Any]:
        if self.needs == "graph":
            return [own.graph for own in self.ancestries]
        bands = [own.band for own in self.ancestries if own.band]
        return [replace(band, annotations=self.ld.annotations) for band in bands]

    def _worth(self, trait: str, values: np.ndarray, ancestry: Ancestry) -> float:
        own = values[np.searchsorted(self.cohort.trainers, ancestry.group.people)]
        return self.cohort.kind(trait).worth(own) if np.isfinite(own).any() else 0
