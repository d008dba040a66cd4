"""Scores new people with a model. A person's results depend on their own calls alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import Genotypes
from crosspgs.kernels.layout import MISSING, NO_A1, ONE_A1, TWO_A1
from crosspgs.model.ancestry import Position, by_pc, locate, panel_terms
from crosspgs.model.matching import Found
from crosspgs.model.saved import Model
from crosspgs.model.spread import ancestry_features
from crosspgs.scoring.sparse import Terms, centred_values, score

TERMS_A_PASS = 10_000_000
NEIGHBOURS = 8  # terms on either side, with which a term is taken to share its covariance
OTHER_ALLELE = [NO_A1, MISSING, ONE_A1, TWO_A1]
LEAST_VARIANCE = 0.01  # of the found terms' own, however they cancel
# Up to this share of a score, a person's missing calls are taken to be typical of its variants.
# Beyond, as in merged arrays, a second pass finds what each would add at their ancestry.
FEW_MISSING = 0.05


class Standardised(NamedTuple):
    score: np.ndarray  # in SD
    called: np.ndarray  # the share of the score's variance, LD aside, that the person has calls for
    fidelity: np.ndarray  # the correlation of what they have with the whole score


@dataclass(frozen=True)
class Strangers:
    model: Model
    found: Found
    sources: Sequence[Genotypes]
    threads: int

    def results(self) -> tuple[Position | None, list[Standardised]]:
        """What is absent or missing counts as expected for the person's ancestry.

        The rest of each score is scaled to a variance of 1.
        """
        model, everyone = self.model, np.arange(len(self.sources[0].places))
        terms = [own[self.found.rows(own)] for own in model.terms]
        panel, ancestry = model.panel[self.found.rows(model.panel)], model.description.ancestry
        of_pcs = [panel_terms(panel, self._mean[panel["variant"]])] if ancestry else []
        sums = self._sum(chain(map(self._score_terms, terms), of_pcs), everyone)
        position, pcs = None, np.empty((len(everyone), 0))
        if ancestry:
            position = locate(panel, sums.pop())
            pcs = ancestry.unshrunk(position)[:, : ancestry.adjusting]

        missing = np.array(
            [x[1] / own["variance"].sum() for x, own in zip(sums, terms, strict=True)], float
        )
        many = (missing > FEW_MISSING) & (model.adjusting > 0)
        scores, people = np.flatnonzero(many.any(axis=1)), np.flatnonzero(many.any(axis=0))
        gaps = self._sum((_of_missing(terms[k], self._trends(terms[k])) for k in scores), people)
        results = []
        for number, norms in enumerate(model.description.scores):
            whole = model.terms[number]
            trend = pcs @ (norms.slopes - self._trends(whole[~self.found.rows(whole)]).sum(axis=0))
            lost = missing[number] * trend
            if number in scores:
                exact = (gaps.pop(0).T * pcs[people]).sum(axis=1)
                lost[people] = np.where(many[number, people], exact, lost[people])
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
        """Two columns: the centred sum, and the variance of the missing calls."""
        variant, dominance = terms["variant"].to_numpy(), terms["dominance"].to_numpy()
        values = centred_values(terms["weight"].to_numpy(), self._mean[variant])
        if dominance.any():
            expected = dominance * self.model.variants["heterozygosity"].to_numpy()[variant]
            values[:, [TWO_A1, ONE_A1, NO_A1]] -= expected[:, None]
            values[:, ONE_A1] += dominance
        own = Terms(1, np.zeros(len(variant), np.int16), variant, values)
        return _side_by_side([own, _of_missing(terms, terms[["variance"]].to_numpy())])

    def _trends(self, terms: pd.DataFrame) -> np.ndarray:
        """Terms x PCs: the slopes of what each adds."""
        variant = terms["variant"].to_numpy()
        additive = terms["weight"] + terms["dominance"] * (1 - self._mean[variant])
        return additive.to_numpy()[:, None] * self._slopes[variant]

    def _sum(self, parts: Iterable[Terms], people: np.ndarray) -> list[np.ndarray]:
        """Columns x `people` for each part, which has the model's variants and alleles."""
        sums = []
        for batch in _batches(parts):
            own = _side_by_side(batch)
            swapped = np.flatnonzero(self.found.swapped[own.variant])
            own.values[swapped] = own.values[swapped][:, OTHER_ALLELE]
            own = Terms(own.columns, own.column, self.found.variant[own.variant], own.values)
            columns = score(self.sources, [people], [own], self.threads)[0].columns()
            sums += np.split(columns, np.cumsum([part.columns for part in batch[:-1]], dtype=int))
        return sums

    def _rescaled(
        self, terms: pd.DataFrame, excess: np.ndarray, called: np.ndarray, call_rate: float
    ) -> Standardised:
        """`excess` is in SD of the whole score, and `called` a share of the variants found."""
        present, relative = self.found.rows(terms), called.clip(1e-6) / call_rate
        variance, covariance = (terms[name].to_numpy(float) for name in ("variance", "covariance"))
        # A covariance needs both of its terms, so it is lost twice as fast as a variance.
        alone = variance[present].sum() * relative
        shared = (covariance * _neighbours_present(present, variance))[present].sum() * relative**2
        sd = np.sqrt(np.maximum(alone + shared, LEAST_VARIANCE * alone))
        fidelity = (alone + covariance[present].sum() * relative) / sd
        share = called * variance[present].sum() / variance.sum()
        return Standardised(excess / sd, share, fidelity.clip(0, 1))


def _of_missing(terms: pd.DataFrame, added: np.ndarray) -> Terms:
    """Sums each column of `added` (terms x columns) over a person's missing calls."""
    values, columns = np.zeros((added.size, 4), np.float32), added.shape[1]
    values[:, MISSING] = added.T.ravel()
    column = np.arange(columns, dtype=np.int16).repeat(len(terms))
    return Terms(columns, column, np.tile(terms["variant"].to_numpy(), columns), values)


def _side_by_side(parts: Sequence[Terms]) -> Terms:
    starts = np.cumsum([0, *(own.columns for own in parts)]).tolist()
    column = np.hstack([own.column + start for own, start in zip(parts, starts, strict=False)])
    variant = np.hstack([own.variant for own in parts])
    return Terms(starts[-1], column, variant, np.vstack([own.values for own in parts]))


def _batches(parts: Iterable[Terms]) -> Iterator[list[Terms]]:
    batch: list[Terms] = []
    for part in parts:
        batch.append(part)
        if sum(len(own.variant) for own in batch) > TERMS_A_PASS:
            yield batch
            batch = []
    if batch:
        yield batch


def _neighbours_present(present: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """For each term, the share of those around it that were found, weighted by their SDs."""
    if present.all():
        return np.ones(len(present))
    window = np.r_[np.ones(NEIGHBOURS), 0, np.ones(NEIGHBOURS)]
    size = np.sqrt(variance)
    here, all_ = (np.convolve(x, window)[NEIGHBOURS:-NEIGHBOURS] for x in (size * present, size))
    return np.divide(here, all_, out=np.ones(len(size)), where=all_ > 0)
