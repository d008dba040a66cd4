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
from crosspgs.model.ancestry import Position, panel_terms, project_onto_pcs
from crosspgs.model.matching import MatchedVariants
from crosspgs.model.saved import Model, Norms
from crosspgs.model.spread import ancestry_features
from crosspgs.scoring.sparse import Terms
from crosspgs.weights.sums import missing_terms, score_terms, sum_terms

NEIGHBOURS = 8  # terms on either side, with which a term is taken to share its covariance
# However their covariances cancel, the matched terms keep this share of their summed variances.
LEAST_UNCANCELLED = 0.01
# Up to this share of a score, a person's missing calls are taken to be typical of its variants.
# Beyond, as in merged arrays, a second pass finds what each would add at their ancestry.
FEW_MISSING = 0.05


class ScoreInSd(NamedTuple):
    """One score of the new people. Each array has a value for each person."""

    score: np.ndarray
    called: np.ndarray  # the share of the score's variance, LD aside, that the person has calls for
    fidelity: np.ndarray  # the correlation of what they have with the whole score


@dataclass(frozen=True)
class NewPeople:
    """Some `people` whose genotypes are in `sources`, with the model's variants `matched` there."""

    model: Model
    matched: MatchedVariants
    sources: Sequence[Genotypes]
    people: np.ndarray  # their numbers in the cohort
    threads: int

    def results(self) -> tuple[Position | None, list[ScoreInSd]]:
        """Return everybody's position in the model's PCs, if it has any, and each of its scores.

        What is absent or missing counts as expected for the person's ancestry, and the rest of
        each score is scaled to a variance of 1.
        """
        model = self.model
        ancestry = model.description.ancestry
        terms = [table[self.matched.rows(table)] for table in model.terms]
        panel = model.panel[self.matched.rows(model.panel)]
        of_pcs = [panel_terms(panel, self._mean[panel["variant"]])] if ancestry else []
        sums = self._sum_terms(chain(map(self._score_terms, terms), of_pcs), self.people)
        position = None
        pcs = np.empty((len(self.people), 0))
        if ancestry:
            position = project_onto_pcs(panel, sums.pop())
            pcs = ancestry.unshrunk(position)[:, : ancestry.adjusting]

        # Scores x people: the share of the matched terms' variance that has no call.
        missing = np.array([uncalled for _, uncalled in sums], float)
        missing /= np.array([table["variance"].sum() for table in terms])[:, None]
        many_missing = (missing > FEW_MISSING) & (model.adjusting > 0)
        exact_trends = self._trends_of_missing_calls(terms, many_missing, pcs)

        results = []
        for number, norms in enumerate(model.description.scores):
            all_terms = model.terms[number]
            absent = all_terms[~self.matched.rows(all_terms)]
            # What the matched terms add at each person's ancestry, and the part without a call.
            trend = pcs @ (norms.slopes - self.model.term_slopes(absent).sum(axis=0))
            missing_trend = missing[number] * trend
            if number in exact_trends:
                missing_trend = np.where(many_missing[number], exact_trends[number], missing_trend)
            # The reference's own missing calls flattened its slopes.
            excess = sums[number][0] - (trend - missing_trend) / norms.call_rate
            variance = norms.spread.variance(ancestry_features(pcs))
            excess /= np.sqrt(variance)
            lack = (1 - variance / self._pooled_variance(norms)).clip(0)
            called = 1 - missing[number]
            results.append(self._rescaled(all_terms, excess, called, norms.call_rate, lack))
        return position, results

    def _pooled_variance(self, norms: Norms) -> float:
        """A score's variance within ancestries, averaged over the reference."""
        ancestry = self.model.description.ancestry
        centres = ancestry.centres[:, : ancestry.adjusting] if ancestry else np.empty((1, 0))
        variances = norms.spread.variance(ancestry_features(centres))
        return float(np.average(variances, weights=ancestry.sizes if ancestry else None))

    def _trends_of_missing_calls(
        self, terms: list[pd.DataFrame], wanted: np.ndarray, pcs: np.ndarray
    ) -> dict[int, np.ndarray]:
        """Find in a second pass what each person's missing calls would add at their ancestry.

        `wanted` masks the scores x people that need it. The result has an array over everybody for
        each such score, by its number.
        """
        numbers = np.flatnonzero(wanted.any(axis=1)).tolist()
        people = np.flatnonzero(wanted.any(axis=0))
        slope_terms = (
            missing_terms(
                terms[number]["variant"].to_numpy(), self.model.term_slopes(terms[number])
            )
            for number in numbers
        )
        trends = {}
        sums = self._sum_terms(slope_terms, self.people[people])
        for number, slopes in zip(numbers, sums, strict=True):
            trends[number] = np.zeros(len(pcs))
            trends[number][people] = (slopes.T * pcs[people]).sum(axis=1)
        return trends

    @cached_property
    def _mean(self) -> np.ndarray:
        return self.model.variants["mean"].to_numpy()

    def _score_terms(self, terms: pd.DataFrame) -> Terms:
        """Turn rows of `Model.terms` into the two columns of `score_terms`."""
        variant = terms["variant"].to_numpy()
        weight = terms["weight"].to_numpy()
        dominance = terms["dominance"].to_numpy()
        heterozygosity = self.model.variants["heterozygosity"].to_numpy()[variant]
        values = np.column_stack([np.zeros_like(weight), weight + dominance, 2 * weight])
        expected = weight * self._mean[variant] + dominance * heterozygosity
        return score_terms(variant, values, expected, terms["variance"].to_numpy())

    def _sum_terms(self, parts: Iterable[Terms], people: np.ndarray) -> list[np.ndarray]:
        """Return columns x `people` for each part, which has the model's variants and alleles."""
        return sum_terms(self.sources, map(self._as_genotyped, parts), people, self.threads)

    def _as_genotyped(self, terms: Terms) -> Terms:
        """Give the `terms` the genotypes' variant numbers and, in place, their order of alleles."""
        swapped = np.flatnonzero(self.matched.swapped[terms.variant])[:, None]
        terms.values[swapped, [TWO_A1, NO_A1]] = terms.values[swapped, [NO_A1, TWO_A1]]
        return replace(terms, variant=self.matched.variant[terms.variant])

    def _rescaled(
        self,
        terms: pd.DataFrame,
        excess: np.ndarray,
        called: np.ndarray,
        call_rate: float,
        lack: np.ndarray,
    ) -> ScoreInSd:
        """Scale the part of a score that each person has to a variance of 1.

        `excess` is that part, in SDs of the whole score. `called` is each person's share of the
        matched terms' variance, and `call_rate` is the reference's. `lack` is the share by which
        the score varies less in their ancestry than in the reference's ancestries together.
        """
        present = self.matched.rows(terms)
        relative_rate = called.clip(1e-6) / call_rate
        variance = terms["variance"].to_numpy(float)
        covariance = terms["covariance"].to_numpy(float)
        # A covariance needs both of its terms, so it is lost twice as fast as a variance.
        kept_variance = variance[present].sum() * relative_rate
        neighbours = _neighbours_present(present, variance)
        kept_covariance = (covariance * neighbours)[present].sum() * relative_rate**2
        sd = np.sqrt(np.maximum(kept_variance + kept_covariance, LEAST_UNCANCELLED * kept_variance))
        with_whole = kept_variance + covariance[present].sum() * relative_rate

        # The covariances are those of all ancestries together, and admixture makes them large. What
        # an ancestry lacks of the variance is taken from them, so its terms tag each other less.
        shares = variance / variance.sum()
        with_whole -= lack * shares[present].sum() * relative_rate
        own_variance = sd**2 - lack * (shares * neighbours)[present].sum() * relative_rate**2
        own_variance = np.maximum(own_variance, LEAST_UNCANCELLED * kept_variance)
        fidelity = with_whole / np.sqrt(own_variance * (1 - lack))
        share = called * variance[present].sum() / variance.sum()
        return ScoreInSd(excess / sd, share, fidelity.clip(0, 1))


def results_of(groups: Sequence[NewPeople]) -> tuple[Position | None, list[ScoreInSd]]:
    """The `results` of groups that together are the cohort, in the cohort's order."""
    order = np.argsort(np.concatenate([group.people for group in groups]))
    positions, scores = zip(*(group.results() for group in groups), strict=True)

    def joined(parts: Iterable[Iterable[np.ndarray]]) -> list[np.ndarray]:
        return [np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True)]

    position = Position(*joined(vars(one).values() for one in positions)) if positions[0] else None
    return position, [ScoreInSd(*joined(parts)) for parts in zip(*scores, strict=True)]


def _neighbours_present(present: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """For each term, the share of those around it that were matched, weighted by their SDs."""
    if present.all():
        return np.ones(len(present))
    window = np.r_[np.ones(NEIGHBOURS), 0, np.ones(NEIGHBOURS)]
    sd = np.sqrt(variance)
    matched = np.convolve(sd * present, window)[NEIGHBOURS:-NEIGHBOURS]
    around = np.convolve(sd, window)[NEIGHBOURS:-NEIGHBOURS]
    return np.divide(matched, around, out=np.ones(len(sd)), where=around > 0)
