"""Makes sources of a trait's studies: a meta-analysis for each ancestry, and each related trait."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.external.ancestry import of_one_ancestry
from crosspgs.external.direction import REVERSED, agreement, genome_order
from crosspgs.external.files import Aligned, External, Matched, Pooled
from crosspgs.external.meta import ExternalGwas, meta_analyse
from crosspgs.external.overlap.between import shared_noise
from crosspgs.external.overlap.sample import Windows
from crosspgs.ld.ancestry import Ancestry, plain_names
from crosspgs.notes import Notes


@dataclass(frozen=True)
class Pooling:
    cohort: Cohort
    ancestries: Sequence[Ancestry]
    windows: Windows
    notes: Notes

    def sources(
        self, matched: Sequence[Matched], studies: Sequence[Aligned], whole: ExternalGwas | None
    ) -> External:
        """`whole` is the trait's one study, if that was aligned with the whole cohort."""
        own = [place for place, study in enumerate(studies) if not study.related]
        found = of_one_ancestry([matched[k] for k in own], [studies[k].ancestry for k in own])
        groups = [[own[k] for k in group] for group in found]
        groups.sort(key=lambda group: self._rank([studies[k] for k in group]))
        groups += [[place] for place, study in enumerate(studies) if study.related]

        names = plain_names(self._name(matched[k], studies[k]) for k, *_ in groups)
        sources: dict[str, Pooled] = {}
        named = list(studies)
        for name, group in zip(names, groups, strict=True):
            source = "external" if not sources else f"external_{name}"
            source = f"related_{name}" if studies[group[0]].related else source
            sources[source] = self._pool([studies[k] for k in group])
            for place in group:
                named[place] = replace(studies[place], source=source)
        by_ancestry = {
            pooled.ancestry: pooled.gwas
            for source, pooled in sources.items()
            if pooled.ancestry is not None and source.startswith("external")
        }
        if whole:
            sources["external"] = Pooled(whole, None, sources["external"].foreign)
        return External(named, sources, by_ancestry)

    def _people(self, ancestry: int | None) -> np.ndarray:
        return self.cohort.trainers if ancestry is None else self.ancestries[ancestry].group.core

    def _rank(self, group: Sequence[Aligned]) -> tuple[bool, float]:
        """First comes the group that has most to say of most of the cohort."""
        size = sum(study.gwas.size for study in group)
        return group[0].foreign, -size * len(self._people(group[0].ancestry))

    def _name(self, matched: Matched, study: Aligned) -> str:
        if study.related:
            return matched.name
        if study.ancestry is None:
            return matched.ancestry or matched.name
        return self.ancestries[study.ancestry].name

    def _pool(self, studies: Sequence[Aligned]) -> Pooled:
        parts, ancestry = [study.gwas for study in studies], studies[0].ancestry
        if len(parts) == 1:
            return Pooled(parts[0], ancestry, studies[0].foreign)
        self.notes.facts["pooled_studies"] = True
        shared = shared_noise(parts, self.windows, self._people(ancestry))
        sites = genome_order(self.cohort.variants(["chrom", "pos"]))
        for (first, one), (second, other) in combinations(enumerate(studies), 2):
            both = f"{one.label} and {other.label}"
            if (direction := agreement(one.gwas.z, other.gwas.z, *sites)) < REVERSED:
                raise InputError(
                    f"The effects of {both} run against each other (z = {direction:.1f}), and "
                    "would cancel. Put yes in the column `reverse` of the --sumstats sheet for the "
                    "one whose trait or alleles are the other way round, then add -resume."
                )
            if np.isnan(correlation := shared[first, second]):
                self.notes.warn(
                    f"{both} were meta-analysed as if they shared nobody, which the test has no "
                    "power to tell. If they share many people, keep only the larger."
                )
            elif correlation > 0:
                people = correlation * np.sqrt(one.gwas.size * other.gwas.size)
                self.notes.warn(
                    f"{both} seem to share about {people:,.0f} people. Their meta-analysis "
                    "allows for that, so nobody counts twice."
                )
        return Pooled(meta_analyse(parts, np.nan_to_num(shared)), ancestry, studies[0].foreign)
