"""Scores new people with a model. A person's results depend on their own calls alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import Genotypes
from crosspgs.kernels.layout import NO_A1, TWO_A1
from crosspgs.model.ancestry import Position, by_pc, locate, panel_terms
from crosspgs.model.matching import Matched
from crosspgs.model.saved import Model
from crosspgs.model.spread import ancestry_features
from crosspgs.scoring.sparse import Terms
from crosspgs.weights.sums import add_up, missing_terms, score_terms

NEIGHBOURS = 8  # terms on either side, with which a term is taken to share its covariance
LEAST_VARIANCE = 0.01  # of the matched terms' own, however they cancel
# Up to this share of a score, a person's missing calls are taken to be typical of its variants.
# Beyond, as in merged arrays, a second pass finds what each would add at their ancestry.
FEW_MISSING = 0.05


class Standardised(NamedTuple):
    score: np.ndarray  # in SD
    called: np.ndarray  # the share of the score's variance, LD aside, that the person has calls for
    fidelity: np.ndarray  # the correlation of what they have with the whole score


@dataclass(frozen=True)
class NewPeople:
    model: Model
    matched: Matched
    sources: Sequence[Genotypes]
    threads: int

    def results(self) -> tuple[Position | None, list[Standardised]]:
        """Everybody's position in the model's PCs, if it has any, and each of its scores.

        What is absent or missing counts as expected for the person's ancestry, and the rest of
        each score is scaled to a variance of 1.
        """
        model = self.model
        ancestry = model.description.ancestry
        everyone = np.arange(len(self.sources[0].places))
        terms = [table[self.matched.rows(table)] for table in model.terms]
        panel = model.panel[self.matched.rows(model.panel)]
        of_pcs = [panel_terms(panel, self._mean[panel["variant"]])] if ancestry else []
        sums = self._add_up(chain(map(self._score_terms, terms), of_pcs), everyone)
        position = None
        pcs = np.empty((len(everyone), 0))
        if ancestry:
            position = locate(panel, sums.pop())
            pcs = ancestry.unshrunk(position)[:, : ancestry.adjusting]

        # Scores x people: the share of the matched terms' variance that has no call.
        missing = np.array([columns[1] for columns in sums], float)
        missing /= np.array([table["variance"].sum() for table in terms])[:, None]
        many = (missing > FEW_MISSING) & (model.adjusting > 0)
        gappy_scores = np.flatnonzero(many.any(axis=1))
        gappy_people = np.flatnonzero(many.any(axis=0))
        gap_terms = (
            missing_terms(terms[number]["variant"].to_numpy(), self._trends(terms[number]))
            for number in gappy_scores
        )
        gap_slopes = dict(zip(gappy_scores, self._add_up(gap_terms, gappy_people), strict=True))

        results = []
        for number, norms in enumerate(model.description.scores):
            whole = model.terms[number]
            absent = whole[~self.matched.rows(whole)]
            trend = pcs @ (norms.slopes - self._trends(absent).sum(axis=0))
            lost = missing[number] * trend
            if number in gap_slopes:
                exact = (gap_slopes[number].T * pcs[gappy_people]).sum(axis=1)
                lost[gappy_people] = np.where(many[number, gappy_people], exact, lost[gappy_people])
            # The reference's own missing calls flattened its slopes.
            excess = sums[number][0] - (trend - lost) / norms.call_rate
            excess /= np.sqrt(norms.spread.variance(ancestry_features(pcs)))
            results.append(self._rescaled(whole, excess, 1 - missing[number], norms.call_rate))
        return position, results

    @cached_property
    def _mean(self) -> np.ndarray:
        return self.model.variants["mean"].to_numpy()

    @cached_property
    def _slopes(self) -> np.ndarray:
        return by_pc(self.model.variants)

    def _score_terms(self, terms: pd.DataFrame) -> Terms:
        variant = terms["variant"].to_numpy()
        weight = terms["weight"].to_numpy()
        dominance = terms["dominance"].to_numpy()
        heterozygosity = self.model.variants["heterozygosity"].to_numpy()[variant]
        values = np.column_stack([np.zeros_like(weight), weight + dominance, 2 * weight])
        expected = weight * self._mean[variant] + dominance * heterozygosity
        return score_terms(variant, values, expected, terms["variance"].to_numpy())

    def _trends(self, terms: pd.DataFrame) -> np.ndarray:
        """Terms x PCs: the slopes of what each adds."""
        variant = terms["variant"].to_numpy()
        additive = terms["weight"] + terms["dominance"] * (1 - self._mean[variant])
        return additive.to_numpy()[:, None] * self._slopes[variant]

    def _add_up(self, parts: Iterable[Terms], people: np.ndarray) -> list[np.ndarray]:
        """Columns x `people` for each part, which has the model's variants and alleles."""
        return add_up(self.sources, map(self._as_genotyped, parts), people, self.threads)

    def _as_genotyped(self, terms: Terms) -> Terms:
        swapped = np.flatnonzero(self.matched.swapped[terms.variant])[:, None]
        terms.values[swapped, [TWO_A1, NO_A1]] = terms.values[swapped, [NO_A1, TWO_A1]]
        return replace(terms, variant=self.matched.variant[terms.variant])

    def _rescaled(
        self, terms: pd.DataFrame, excess: np.ndarray, called: np.ndarray, call_rate: float
    ) -> Standardised:
        """`excess` is in SD of the whole score, and `called` a share of the matched variants."""
        present = self.matched.rows(terms)
        relative = called.clip(1e-6) / call_rate
        variance = terms["variance"].to_numpy(float)
        covariance = terms["covariance"].to_numpy(float)
        # A covariance needs both of its terms, so it is lost twice as fast as a variance.
        alone = variance[present].sum() * relative
        shared = (covariance * _neighbours_present(present, variance))[present].sum() * relative**2
        sd = np.sqrt(np.maximum(alone + shared, LEAST_VARIANCE * alone))
        fidelity = (alone + covariance[present].sum() * relative) / sd
        share = called * variance[present].sum() / variance.sum()
        return Standardised(excess / sd, share, fidelity.clip(0, 1))


def _neighbours_present(present: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """For each term, the share of those around it that were matched, weighted by their SDs."""
    if present.all():
        return np.ones(len(present))
    window = np.r_[np.ones(NEIGHBOURS), 0, np.ones(NEIGHBOURS)]
    sd = np.sqrt(variance)
    matched = np.convolve(sd * present, window)[NEIGHBOURS:-NEIGHBOURS]
    around = np.convolve(sd, window)[NEIGHBOURS:-NEIGHBOURS]
    return np.divide(matched, around, out=np.ones(len(sd)), where=around > 0)
