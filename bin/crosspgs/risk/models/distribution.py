"""The joint distribution of a model's risk factors, over which what a person lacks is averaged.

It holds no individual: each column's categories or quantiles, and the means and covariances of
their indicators and normal scores. An unknown column follows its linear regression on the known.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtr, ndtri

from crosspgs.notes import SMALLEST_SHOWN_COUNT
from crosspgs.risk import SCORE, UNSEEN
from crosspgs.risk.models.factors import Factor
from crosspgs.risk.sampling import mean_and_sd, quantiles, sampling_weights, weights_or_ones

FEWEST_PEOPLE, PEOPLE_PER_KNOT = 20, 200
NODES, NODE_WEIGHTS = hermegauss(15)
UNSEEN_NODES, UNSEEN_WEIGHTS = hermegauss(3)  # that part moves the log relative risk little
MOST_PATHS = 256  # combinations of values a person; past it, as many quasi-random ones
ROWS_AT_ONCE = 500_000
FAR = 10.0  # SDs


@dataclass(frozen=True)
class Margin:
    column: str
    values: tuple[str, ...] | tuple[float, ...]  # categories, quantiles, or the knots of age
    scores: tuple[float, ...] = ()  # the normal scores of the quantiles

    @classmethod
    def normal(cls, column: str, mean: float, sd: float) -> Self:
        return cls(column, (mean - FAR * sd, mean + FAR * sd), (-FAR, FAR))

    @classmethod
    def describe(cls, values: pd.Series, weights: np.ndarray | None) -> Self:
        if values.name == "age":  # never averaged over, so it may act along a broken line
            shares = np.linspace(0.05, 0.95, np.clip(len(values) // PEOPLE_PER_KNOT, 2, 5))
            knots = np.unique(quantiles(values.to_numpy(float), shares, weights).round())
            return cls("age", tuple(knots.tolist()))
        factor = Factor.describe(values)
        if factor.levels or factor.codes:
            return cls(factor.column, factor.levels or factor.codes)
        if not factor.sd:
            return cls(factor.column, (float(values.iloc[0]),))
        if factor.column == SCORE:
            return cls.normal(SCORE, *mean_and_sd(values, weights))
        reach = -ndtri(max(SMALLEST_SHOWN_COUNT / len(values), 0.001))  # never one person's extreme
        scores = np.linspace(-reach, reach, min(25, len(values) // SMALLEST_SHOWN_COUNT))
        found = quantiles(values.to_numpy(float), ndtr(scores), weights)
        return cls(factor.column, tuple(float(f"{v:.4g}") for v in found), tuple(scores.tolist()))

    @property
    def width(self) -> int:
        return 1 if self.scores else len(self.values) - 1

    @property
    def limits(self) -> tuple[float, float]:
        """FAR standard deviations each way, on the log scale for a positive measurement."""
        if not self.scores:
            return -np.inf, np.inf
        low = float(self.values[0])
        high = float(self.values[-1])
        stretch = (FAR / self.scores[-1] - 1) / 2  # the widths of its range to add on each side
        if low < 0:
            return low - stretch * (high - low), high + stretch * (high - low)
        if low == 0:  # many have none, and the others' tail may be of any length
            return 0.0, np.inf
        lowest = low / (high / low) ** stretch
        # Where the lowest values are small against the highest, they may be rounded to 0.
        return lowest if FAR * low > high else 0.0, high * (high / low) ** stretch

    def encode(self, people: pd.DataFrame) -> list[np.ndarray]:
        values = people[self.column]
        if self.column == "age":
            age, knots = values.to_numpy(float), np.array(self.values)
            return [np.interp(age, knots, hat) for hat in np.eye(len(knots))[1:]]
        if not self.scores:
            return [(values == value).to_numpy(float) for value in self.values[1:]]
        distinct, tie = np.unique(self.values, return_inverse=True)
        middle = np.bincount(tie, self.scores) / np.bincount(tie)
        return [np.interp(values.to_numpy(float), distinct, middle)]


@dataclass(frozen=True)
class Completed:
    """Some people, each repeated with every combination of the values that they lack."""

    rows: np.ndarray
    people: pd.DataFrame
    weight: np.ndarray  # people x combinations; each row sums to 1


@dataclass(frozen=True)
class Distribution:
    margins: tuple[Margin, ...]
    mean: np.ndarray
    covariance: np.ndarray
    at_birth: bool = False  # then those at high risk have yet to leave it by falling ill

    @classmethod
    def describe(cls, people: pd.DataFrame, terms: Sequence[str]) -> Self | None:
        """From those who have all of `terms`, if they are enough; with their age and sex."""
        usual = [c for c in ("age", "sex") if c in people and people[c].notna().mean() > 0.9]
        columns = list(dict.fromkeys([*usual, *terms]))
        people = people.dropna(subset=columns)
        if len(people) < FEWEST_PEOPLE or not terms:
            return None
        margins = tuple(Margin.describe(people[c], sampling_weights(people)) for c in columns)
        encoded = np.reshape([row for m in margins for row in m.encode(people)], (-1, len(people)))
        weights = weights_or_ones(people)
        weights = weights / weights.sum()
        mean = encoded @ weights
        centred = encoded - mean[:, None]
        return cls(margins, mean, centred * weights @ centred.T)

    @classmethod
    def independent(cls, parts: Sequence[tuple[Margin, Sequence[float]]]) -> Self:
        """From each column's shares of all but its first category; none for a normal one."""
        mean = np.array([share for _, shares in parts for share in shares or [0.0]])
        joint = cls(tuple(margin for margin, _ in parts), mean, np.eye(len(mean)), at_birth=True)
        for margin, shares in parts:
            if shares:
                own = joint._places([margin])
                joint.covariance[np.ix_(own, own)] = np.diag(shares) - np.outer(shares, shares)
        return joint

    @property
    def columns(self) -> list[str]:
        return [margin.column for margin in self.margins]

    def complete(self, people: pd.DataFrame, terms: Sequence[str]) -> Iterator[Completed]:
        """For people who lack some of `terms`. Nobody's result depends on the others."""
        margins = [margin for margin in self.margins if margin.column in people]
        gaps = people[[margin.column for margin in margins]].isna()
        for rows in gaps.groupby(list(gaps)).indices.values():
            absent = gaps.iloc[rows[0]]
            known = [m for m in margins if not absent[m.column]]
            lacking = [m for m in margins if absent[m.column] and m.column in terms]
            sizes = [len(NODES) if m.scores else len(m.values) for m in lacking]
            step = ROWS_AT_ONCE // min(prod(sizes), MOST_PATHS)
            for own in np.split(rows, range(step, len(rows), step)):
                yield Completed(own, *self._fill(people.iloc[own], known, lacking, sizes))

    def _fill(
        self, people: pd.DataFrame, known: list[Margin], lacking: list[Margin], sizes: list[int]
    ) -> tuple[pd.DataFrame, np.ndarray]:
        exact = prod(sizes) <= MOST_PATHS
        picks = np.indices(sizes).reshape(len(sizes), -1) if exact else _spread_evenly(len(sizes))
        filled = people.iloc[np.arange(len(people)).repeat(picks.shape[1])].reset_index(drop=True)
        weight = np.ones(len(filled))
        encoded = [row for margin in known for row in margin.encode(filled)]
        for k, margin in enumerate(lacking):
            pick = np.tile(picks[k], len(people))
            own, others = self._places([margin]), self._places([*known, *lacking[:k]])
            across = self.covariance[np.ix_(own, others)]
            slopes = across @ np.linalg.pinv(self.covariance[np.ix_(others, others)], 1e-10)
            shift = np.zeros((len(own), len(filled)))
            for slope, row, mean in zip(slopes.T, encoded, self.mean[others], strict=True):
                shift += slope[:, None] * (row - mean)
            if margin.scores:
                variance = max(self.covariance[own[0], own[0]], 1e-12)
                left = np.sqrt(max(variance - slopes[0] @ across[0], 0))
                score = (shift[0] + left * (NODES[pick] if exact else ndtri(pick))) / variance**0.5
                weight *= NODE_WEIGHTS[pick] if exact else 1
                filled[margin.column] = np.interp(score, margin.scores, np.array(margin.values))
            else:
                shares = self.mean[own, None] + shift
                shares = np.vstack([1 - shares.sum(axis=0), shares]).clip(0)
                shares /= shares.sum(axis=0)
                if exact:
                    weight *= shares[pick, np.arange(len(pick))]
                else:
                    pick = (shares[:-1].cumsum(axis=0) < pick).sum(axis=0)
                filled[margin.column] = np.array(margin.values)[pick]
            encoded += margin.encode(filled)
        by_person = weight.reshape(len(people), -1)
        return filled, by_person / by_person.sum(axis=1, keepdims=True)

    def _places(self, margins: Sequence[Margin]) -> list[int]:
        starts = dict(
            zip(self.columns, np.cumsum([0, *(m.width for m in self.margins)]), strict=False)
        )
        return [starts[m.column] + k for m in margins for k in range(m.width)]


def completions(
    people: pd.DataFrame, terms: Sequence[str], distribution: Distribution | None
) -> Iterator[Completed]:
    """Everybody, but for those who lack a term that has no distribution."""
    parts = _with_every_term(people, terms, distribution)
    if SCORE not in terms or UNSEEN not in people:
        return parts
    return (whole for part in parts for whole in _with_whole_scores(part))


def _with_whole_scores(part: Completed) -> Iterator[Completed]:
    """Average over the part of the score that the genotypes lack."""
    paths = np.arange(part.weight.size).reshape(part.weight.shape)
    partial = part.people[UNSEEN].to_numpy()[paths[:, 0]] > 0
    if not partial.all():
        whole = part.people.iloc[paths[~partial].ravel()]
        yield Completed(part.rows[~partial], whole, part.weight[~partial])
    if partial.any():
        people = part.people.iloc[paths[partial].repeat(len(UNSEEN_NODES))].reset_index(drop=True)
        people[SCORE] += people[UNSEEN] * np.resize(UNSEEN_NODES, len(people))
        weight = np.kron(part.weight[partial], UNSEEN_WEIGHTS / UNSEEN_WEIGHTS.sum())
        yield Completed(part.rows[partial], people, weight)


def _with_every_term(
    people: pd.DataFrame, terms: Sequence[str], distribution: Distribution | None
) -> Iterator[Completed]:
    gaps = people[list(terms)].isna()
    lacks = gaps.any(axis=1).to_numpy()
    if not lacks.all():
        whole = np.flatnonzero(~lacks)
        yield Completed(whole, people[~lacks] if lacks.any() else people, np.ones((len(whole), 1)))
    if distribution and lacks.any():
        hopeless = gaps[[term for term in terms if term not in distribution.columns]].any(axis=1)
        rows = np.flatnonzero(lacks & ~hopeless.to_numpy())
        for part in distribution.complete(people.iloc[rows], terms) if len(rows) else []:
            yield Completed(rows[part.rows], part.people, part.weight)


def _spread_evenly(dimensions: int) -> np.ndarray:
    from scipy.stats.qmc import Sobol  # slow to load

    return Sobol(dimensions, scramble=False).random(MOST_PATHS).T + 0.5 / MOST_PATHS
