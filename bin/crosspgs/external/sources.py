"""Makes sources of a trait's studies: a meta-analysis for each ancestry, and each related trait."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.external.ancestry import group_by_ancestry
from crosspgs.external.direction import REVERSED_Z, agreement, genome_order
from crosspgs.external.files import AlignedStudy, External, MatchedStudy, Pooled
from crosspgs.external.meta import ExternalGwas, meta_analyse
from crosspgs.external.overlap.sample import Windows
from crosspgs.external.overlap.scan import shared_noise
from crosspgs.ld.ancestry import Ancestry, plain_names
from crosspgs.notes import Notes


@dataclass(frozen=True)
class Pooling:
    """Meta-analyses external studies. `windows` gives the LD to test them for overlap."""

    cohort: Cohort
    ancestries: Sequence[Ancestry]
    windows: Windows
    notes: Notes

    def sources(
        self,
        matched: Sequence[MatchedStudy],
        studies: Sequence[AlignedStudy],
        whole: ExternalGwas | None,
    ) -> External:
        """Pool one trait's studies into its sources.

        `matched` and `studies` are the same studies, before and after alignment. `whole` is the
        trait's only study as aligned with the whole cohort, if it has one with no stated ancestry.
        """
        groups = self._groups(matched, studies)
        firsts = [group[0] for group in groups]
        names = plain_names(self._name(matched[first], studies[first]) for first in firsts)
        sources: dict[str, Pooled] = {}
        with_source = list(studies)
        for name, group in zip(names, groups, strict=True):
            if studies[group[0]].related:
                source = f"related_{name}"
            else:
                source = f"external_{name}" if sources else "external"
            sources[source] = self._pool([studies[place] for place in group])
            for place in group:
                with_source[place] = replace(studies[place], source=source)
        by_ancestry = {
            pooled.ancestry: pooled.gwas
            for source, pooled in sources.items()
            if pooled.ancestry is not None and source.startswith("external")
        }
        if whole:
            sources["external"] = Pooled(whole, None, sources["external"].foreign)
        return External(with_source, sources, by_ancestry)

    def _groups(
        self, matched: Sequence[MatchedStudy], studies: Sequence[AlignedStudy]
    ) -> list[list[int]]:
        """The indices of each source's studies: by ancestry, then each related trait alone."""
        same_trait = [place for place, study in enumerate(studies) if not study.related]
        by_ancestry = group_by_ancestry(
            [matched[place] for place in same_trait],
            [studies[place].ancestry for place in same_trait],
        )
        groups = [[same_trait[member] for member in group] for group in by_ancestry]
        groups.sort(key=lambda group: self._rank([studies[place] for place in group]))
        return groups + [[place] for place, study in enumerate(studies) if study.related]

    def _people(self, ancestry: int | None) -> np.ndarray:
        return self.cohort.trainers if ancestry is None else self.ancestries[ancestry].group.core

    def _rank(self, group: Sequence[AlignedStudy]) -> tuple[bool, float]:
        """A sort key that favours large studies of the cohort's commonest ancestries."""
        size = sum(study.gwas.size for study in group)
        return group[0].foreign, -size * len(self._people(group[0].ancestry))

    def _name(self, matched: MatchedStudy, study: AlignedStudy) -> str:
        if study.related:
            return matched.name
        if study.ancestry is None:
            return matched.ancestry or matched.name
        return self.ancestries[study.ancestry].name

    def _pool(self, studies: Sequence[AlignedStudy]) -> Pooled:
        """Meta-analyse studies of one ancestry, allowing for the people that they share."""
        parts = [study.gwas for study in studies]
        ancestry = studies[0].ancestry
        if len(parts) == 1:
            return Pooled(parts[0], ancestry, studies[0].foreign)
        self.notes.facts["pooled_studies"] = True
        shared = shared_noise(parts, self.windows, self._people(ancestry))
        chrom, pos = genome_order(self.cohort.variants(["chrom", "pos"]))
        for (first, one), (second, other) in combinations(enumerate(studies), 2):
            both = f"{one.label} and {other.label}"
            direction = agreement(one.gwas.z, other.gwas.z, chrom, pos)
            if direction < REVERSED_Z:
                raise InputError(
                    f"The effects of {both} run against each other (z = {direction:.1f}), and "
                    "would cancel. Put yes in the column `reverse` of the --sumstats sheet for the "
                    "one whose trait or alleles are the other way round, then add -resume."
                )
            correlation = shared[first, second]
            if np.isnan(correlation):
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
