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

from crosspgs.cells import is_small, is_strict, min_cell
from crosspgs.risk import SCORE, UNSEEN_SD
from crosspgs.risk.models.factors import Factor
from crosspgs.risk.sampling import mean_and_sd, quantiles, sampling_weights, weights_or_ones

FEWEST_FOR_DISTRIBUTION = 20  # fewer show too little of a distribution, and too much of themselves
PEOPLE_PER_KNOT = 200  # of the broken line along which the other columns follow age
NODES, NODE_WEIGHTS = hermegauss(15)  # Gauss-Hermite quadrature over a missing measurement
# The part of a score that the genotypes lack moves the log relative risk little, so three nodes are
# enough for it.
UNSEEN_NODES, UNSEEN_WEIGHTS = hermegauss(3)
# A person is averaged over every combination of the values that they lack, up to this many. Beyond
# it, as many quasi-random combinations stand for all.
MOST_COMBINATIONS = 256
COMPLETED_ROWS_AT_ONCE = 500_000  # people x combinations, which bounds the memory
FAR = 10.0  # SDs from the mean, beyond which no real value lies


@dataclass(frozen=True)
class Margin:
    """The distribution of one column by itself."""

    column: str
    values: tuple[str, ...] | tuple[float, ...]  # categories, quantiles, or the knots of age
    scores: tuple[float, ...] = ()  # the normal scores of the quantiles

    @classmethod
    def normal(cls, column: str, mean: float, sd: float) -> Self:
        """Return the margin of a normally distributed column."""
        return cls(column, (mean - FAR * sd, mean + FAR * sd), (-FAR, FAR))

    @classmethod
    def describe(cls, values: pd.Series, weights: np.ndarray | None) -> Self:
        """Return the margin of a named column without missing values, given any weights."""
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
        reach = -ndtri(max(min_cell() / len(values), 0.001))  # never one person's extreme
        scores = np.linspace(-reach, reach, min(25, len(values) // min_cell()))
        exact = quantiles(values.to_numpy(float), ndtr(scores), weights)
        rounded = tuple(float(f"{value:.4g}") for value in exact)
        return cls(factor.column, rounded, tuple(scores.tolist()))

    @property
    def width(self) -> int:
        """The number of arrays that `encode` returns."""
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
        """Return `width` arrays of a value for each person, in which columns are related linearly.

        A measurement becomes its normal score, categories become indicators, and age a broken line.
        """
        values = people[self.column]
        if self.column == "age":
            age = values.to_numpy(float)
            knots = np.array(self.values)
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
    """The columns' margins, with the means and covariances of their encoded values."""

    margins: tuple[Margin, ...]
    mean: np.ndarray
    covariance: np.ndarray
    at_birth: bool = False  # it describes people before those at high risk have fallen ill

    @classmethod
    def describe(cls, people: pd.DataFrame, terms: Sequence[str]) -> Self | None:
        """Return the distribution of age, sex and `terms`, or None if too few have them all."""
        age_and_sex = [
            name for name in ("age", "sex") if name in people and people[name].notna().mean() > 0.9
        ]
        columns = list(dict.fromkeys([*age_and_sex, *terms]))
        people = people.dropna(subset=columns)
        if is_strict():
            people = _without_rare_categories(people, columns)
        if len(people) < max(FEWEST_FOR_DISTRIBUTION, 4 * min_cell()) or not terms:
            return None
        margins = tuple(Margin.describe(people[name], sampling_weights(people)) for name in columns)
        encoded = np.reshape(
            [row for margin in margins for row in margin.encode(people)], (-1, len(people))
        )
        weights = weights_or_ones(people)
        weights = weights / weights.sum()
        mean = encoded @ weights
        centred = encoded - mean[:, None]
        return cls(margins, mean, centred * weights @ centred.T)

    @classmethod
    def independent(cls, parts: Sequence[tuple[Margin, Sequence[float]]]) -> Self:
        """Return the distribution at birth of independent columns.

        Each part is a margin with the shares of all but its first category. A normal one has none.
        """
        mean = np.array([share for _, shares in parts for share in shares or [0.0]])
        joint = cls(tuple(margin for margin, _ in parts), mean, np.eye(len(mean)), at_birth=True)
        for margin, shares in parts:
            if shares:
                places = joint._places([margin])
                joint.covariance[np.ix_(places, places)] = np.diag(shares) - np.outer(
                    shares, shares
                )
        return joint

    @property
    def columns(self) -> list[str]:
        """The columns that it describes."""
        return [margin.column for margin in self.margins]

    def complete(self, people: pd.DataFrame, terms: Sequence[str]) -> Iterator[Completed]:
        """Fill in what `people` lack of `terms`, in batches that lack the same columns.

        Nobody's result depends on the other people.
        """
        margins = [margin for margin in self.margins if margin.column in people]
        gaps = people[[margin.column for margin in margins]].isna()
        for rows in gaps.groupby(list(gaps)).indices.values():
            is_absent = gaps.iloc[rows[0]]
            known = [margin for margin in margins if not is_absent[margin.column]]
            absent = [margin for margin in margins if is_absent[margin.column]]
            lacking = [margin for margin in absent if margin.column in terms]
            sizes = [len(NODES) if margin.scores else len(margin.values) for margin in lacking]
            batch_size = COMPLETED_ROWS_AT_ONCE // min(prod(sizes), MOST_COMBINATIONS)
            for batch in np.split(rows, range(batch_size, len(rows), batch_size)):
                filled, weight = self._fill(people.iloc[batch], known, lacking, sizes)
                yield Completed(batch, filled, weight)

    def _fill(
        self, people: pd.DataFrame, known: list[Margin], lacking: list[Margin], sizes: list[int]
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """Return a row for each person and combination, and the people x combinations weights.

        Each `lacking` column has `sizes` possible values, and is filled in given those before it.
        """
        exact = prod(sizes) <= MOST_COMBINATIONS
        # Columns x combinations: a value's number if exact, and otherwise a uniform quantile.
        picks = np.indices(sizes).reshape(len(sizes), -1) if exact else _spread_evenly(len(sizes))
        filled = people.iloc[np.arange(len(people)).repeat(picks.shape[1])].reset_index(drop=True)
        weight = np.ones(len(filled))
        encoded = [row for margin in known for row in margin.encode(filled)]
        for number, margin in enumerate(lacking):
            pick = np.tile(picks[number], len(people))
            places = self._places([margin])
            predictors = self._places([*known, *lacking[:number]])
            across = self.covariance[np.ix_(places, predictors)]
            slopes = across @ np.linalg.pinv(self.covariance[np.ix_(predictors, predictors)], 1e-10)
            shift = np.zeros((len(places), len(filled)))
            for slope, row, mean in zip(slopes.T, encoded, self.mean[predictors], strict=True):
                shift += slope[:, None] * (row - mean)
            if margin.scores:
                variance = max(self.covariance[places[0], places[0]], 1e-12)
                residual_sd = np.sqrt(max(variance - slopes[0] @ across[0], 0))
                deviate = NODES[pick] if exact else ndtri(pick)
                score = (shift[0] + residual_sd * deviate) / variance**0.5
                weight *= NODE_WEIGHTS[pick] if exact else 1
                filled[margin.column] = np.interp(score, margin.scores, np.array(margin.values))
            else:
                shares = self.mean[places, None] + shift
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
        """Return where the encoded values of `margins` stand in `mean` and `covariance`."""
        starts = np.cumsum([0, *(margin.width for margin in self.margins)])
        start_of = dict(zip(self.columns, starts[:-1], strict=True))
        return [start_of[margin.column] + k for margin in margins for k in range(margin.width)]


def _without_rare_categories(people: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Leave out the people of any small category, since its share would count them."""
    if people.empty:
        return people
    factors = [Factor.describe(people[name]) for name in columns if name != "age"]
    for column in (factor.column for factor in factors if factor.levels or factor.codes):
        rare = is_small(people.groupby(column)[column].transform("size"))
        if rare.any():  # which may make another category small
            return _without_rare_categories(people[~rare], columns)
    return people


def completions(
    people: pd.DataFrame, terms: Sequence[str], distribution: Distribution | None
) -> Iterator[Completed]:
    """Yield `people` in parts, with the `terms` that they lack filled in from `distribution`.

    Those who lack a term that has no distribution are in no part.
    """
    parts = _with_every_term(people, terms, distribution)
    if SCORE not in terms or UNSEEN_SD not in people:
        return parts
    return (whole for part in parts for whole in _with_whole_scores(part))


def _with_whole_scores(part: Completed) -> Iterator[Completed]:
    """Average over the part of the score that the genotypes lack."""
    positions = np.arange(part.weight.size).reshape(part.weight.shape)
    partial = part.people[UNSEEN_SD].to_numpy()[positions[:, 0]] > 0
    if not partial.all():
        whole = part.people.iloc[positions[~partial].ravel()]
        yield Completed(part.rows[~partial], whole, part.weight[~partial])
    if partial.any():
        people = part.people.iloc[positions[partial].repeat(len(UNSEEN_NODES))].reset_index(
            drop=True
        )
        people[SCORE] += people[UNSEEN_SD] * np.resize(UNSEEN_NODES, len(people))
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
        cannot_fill = gaps[[term for term in terms if term not in distribution.columns]].any(axis=1)
        rows = np.flatnonzero(lacks & ~cannot_fill.to_numpy())
        for part in distribution.complete(people.iloc[rows], terms) if len(rows) else []:
            yield Completed(rows[part.rows], part.people, part.weight)


def _spread_evenly(dimensions: int) -> np.ndarray:
    """Return dimensions x combinations of quasi-random quantiles, all inside (0, 1)."""
    from scipy.stats.qmc import Sobol  # slow to load

    return Sobol(dimensions, scramble=False).random(MOST_COMBINATIONS).T + 0.5 / MOST_COMBINATIONS
