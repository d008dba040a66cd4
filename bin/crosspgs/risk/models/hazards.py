"""Piecewise-constant hazards of the disease and of other-cause death, and the risks they imply."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.risk import ALL

AGE_SLACK = 1e-9  # rounding in age + years must not carry anyone past the last band


@dataclass(frozen=True)
class Hazards:
    """The hazards of the disease and of other-cause death, constant within bands of age."""

    edges: np.ndarray  # band k covers the ages from edges[k] up to edges[k + 1]
    disease: np.ndarray  # per person-year
    mortality: np.ndarray
    # If the disease hazards were estimated, bands x independent sources of error: by how much one
    # standard error of each source moves their logarithm.
    errors: np.ndarray | None = None

    def on(self, edges: np.ndarray) -> Self:
        """The same hazards on finer bands."""
        band = np.searchsorted(self.edges, edges[:-1], side="right") - 1
        errors = None if self.errors is None else self.errors[band]
        return type(self)(edges, self.disease[band], self.mortality[band], errors)

    def scaled(self, starts: np.ndarray, factors: np.ndarray, log_se: np.ndarray) -> Self:
        """Multiply the disease hazard by `factors[k]` from age `starts[k]`; the ends extend.

        `log_se` has the standard errors of the factors' logarithms, which are independent.
        """
        cuts = starts[1:]
        fine = self.on(np.union1d(self.edges, cuts.clip(self.edges[0], self.edges[-1])))
        step = np.searchsorted(cuts, fine.edges[:-1], side="right")
        scaled = replace(fine, disease=fine.disease * factors[step])
        return scaled.with_errors(np.diag(log_se)[step]) if log_se.any() else scaled

    def with_errors(self, errors: np.ndarray | float) -> Self:
        """Add sources of error: bands x sources, or one number that moves every band alike."""
        if np.ndim(errors) == 0:
            errors = np.full((len(self.disease), 1), errors)
        earlier = [] if self.errors is None else [self.errors]
        return replace(self, errors=np.hstack([*earlier, errors]))

    def log_errors(self, age: np.ndarray, years: np.ndarray) -> np.ndarray:
        """Return sources x people: the `errors` of the hazard over the `years` from each age."""

        def integral(rate: np.ndarray) -> np.ndarray:
            cumulative = np.append(0, (rate * np.diff(self.edges)).cumsum())
            at_start, at_end = np.interp([age, age + years], self.edges, cumulative)
            return at_end - at_start

        sources = () if self.errors is None else self.errors.T
        moved = np.reshape([integral(self.disease * error) for error in sources], (-1, len(age)))
        hazard = integral(self.disease)
        return moved / np.where(hazard > 0, hazard, np.inf)

    def project(
        self,
        age: np.ndarray,
        years: np.ndarray,
        relative_risk: np.ndarray,
        trend: np.ndarray | None = None,
        steps: np.ndarray | None = None,
        death: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each person's absolute risk and cumulative disease hazard over the next `years`.

        Both are exact, and NaN for a person whose ages the bands do not cover.

        Parameters
        ----------
        age, years : (people,) where each projection starts, and how long it is.
        relative_risk : (people,) of the disease.
        trend, steps : (people,) and (bands,). In band k, the log relative risk gains
            `trend` x `steps[k]`.
        death : (people,) the relative risk of dying of another cause.
        """
        end = age + years
        covered = (age >= self.edges[0]) & (end <= self.edges[-1] + AGE_SLACK) & (years >= 0)
        risk = np.where(covered, 0.0, np.nan)
        cumulative = risk.copy()
        surviving = np.ones(len(age))
        band = np.searchsorted(self.edges, age, side="right") - 1
        who = np.flatnonzero(covered & (band < len(self.disease)))
        while len(who):  # each round takes everybody through one more band
            k = band[who]
            span = np.minimum(end[who], self.edges[k + 1]) - np.maximum(age[who], self.edges[k])
            disease = self.disease[k] * relative_risk[who] * span
            if trend is not None and steps is not None:
                disease *= np.exp(trend[who] * steps[k])
            either = disease + self.mortality[k] * span * (1 if death is None else death[who])
            leaving = surviving[who] * -np.expm1(-either)
            risk[who] += leaving * disease / np.where(either > 0, either, 1)
            cumulative[who] += disease
            surviving[who] -= leaving
            band[who] += 1
            who = who[(end[who] > self.edges[k + 1]) & (k + 1 < len(self.disease))]
        return risk, cumulative


def average(sets: list[Hazards]) -> Hazards:
    """Return the plain mean of several `sets` of hazards, over the ages that all of them cover."""
    first_age = max(hazards.edges[0] for hazards in sets)
    last_age = min(hazards.edges[-1] for hazards in sets)
    edges = np.unique(np.concatenate([hazards.edges for hazards in sets]))
    edges = edges[(edges >= first_age) & (edges <= last_age)]
    aligned = [hazards.on(edges) for hazards in sets]
    return Hazards(
        edges,
        np.mean([hazards.disease for hazards in aligned], axis=0),
        np.mean([hazards.mortality for hazards in aligned], axis=0),
    )


@dataclass(frozen=True)
class Rates:
    """The hazards of each stratum: a population's rates, or a model's baseline."""

    strata: dict[tuple[str, str], Hazards]  # by sex and lower-case ancestry; either may be ALL
    ancestry: str | None = None  # the column of people that holds their ancestry
    states_sex: bool = True  # if not, a user's table of incidence did not say whose it is
    shared_by: frozenset[str] = frozenset()  # sexes whose strata have everybody's incidence

    @property
    def by_sex(self) -> bool:
        """Whether any stratum is for one sex."""
        return any(sex != ALL for sex, _ in self.strata)

    @property
    def ancestries(self) -> list[str]:
        """The ancestries that have rows of their own."""
        return sorted({ancestry for _, ancestry in self.strata} - {ALL})

    @property
    def columns(self) -> list[str]:
        """What must be known of a person to look up their rates."""
        columns = ["age", "sex"] if self.by_sex else ["age"]
        return [*columns, self.ancestry] if self.ancestry else columns

    def without_sex(self) -> Self:
        """The rows for both sexes together, or else the mean of the two.

        A disease of one sex keeps that sex's rows.
        """
        if len({sex for (sex, _), hazards in self.strata.items() if hazards.disease.any()}) == 1:
            return self
        strata = {}
        for ancestry in dict.fromkeys(ancestry for _, ancestry in self.strata):
            sexes = {
                sex: hazards_of_sex
                for (sex, group), hazards_of_sex in self.strata.items()
                if group == ancestry
            }
            strata[ALL, ancestry] = sexes.get(ALL) or average(list(sexes.values()))
        return type(self)(strata, self.ancestry)

    def only_for(self, sex: str, shared_by: frozenset[str]) -> Self:
        """Return the rates with the incidence for everybody reserved for one `sex`.

        `shared_by` are the sexes that have strata only because their mortality was given apart.
        """
        shared = {
            (sex, group): rates for (whose, group), rates in self.strata.items() if whose == ALL
        }
        unserved = {ALL, *shared_by} - {sex}
        stated = {key: hazards for key, hazards in self.strata.items() if key[0] not in unserved}
        return replace(self, strata=shared | stated)

    def for_sexes(self, sexes: Iterable[str]) -> Self:
        """Return the rates with strata for each of these `sexes`, and for no other."""
        strata = {}
        for sex, ancestry in product(sexes, dict.fromkeys(group for _, group in self.strata)):
            if key := self.nearest(sex, ancestry):
                strata[sex, ancestry] = self.strata[key]
        return replace(self, strata=strata)

    def serves_sex(self, people: pd.DataFrame) -> np.ndarray:
        """Whether there are rates for each person's sex."""
        sexes = {sex for sex, _ in self.strata}
        if ALL in sexes or "sex" not in people:
            return np.ones(len(people), bool)
        return people["sex"].isin(sexes).to_numpy()

    def nearest(self, sex: str, ancestry: str) -> tuple[str, str] | None:
        """The stratum that serves such people."""
        keys = [(sex, ancestry), (ALL, ancestry), (sex, ALL), (ALL, ALL)]
        return next((key for key in keys if key in self.strata), None)

    def split(self, people: pd.DataFrame) -> Iterator[tuple[Hazards, np.ndarray]]:
        """Yield each stratum's hazards with the positions of its people."""
        for _, key, rows in self._matches(people):
            yield self.strata[key], rows

    def numbers(self, people: pd.DataFrame) -> np.ndarray:
        """The number of each person's stratum."""
        numbers = np.empty(len(people), int)
        for _, key, rows in self._matches(people):
            numbers[rows] = list(self.strata).index(key)
        return numbers

    def unlisted(self, people: pd.DataFrame) -> Counter[str]:
        """How many of each ancestry take the rows for all, although others have their own."""
        counts: Counter[str] = Counter()
        if self.ancestries:
            for ancestry, key, rows in self._matches(people):
                if key[1] != ancestry:
                    counts[ancestry] += len(rows)
        return counts

    def _matches(self, people: pd.DataFrame) -> Iterator[tuple[str, tuple[str, str], np.ndarray]]:
        """Yield each group's ancestry, the stratum that serves it, and its people's positions."""
        keys = pd.DataFrame(index=people.index)
        keys["sex"] = ALL
        if self.by_sex:  # a model of one sex takes a table without sexes to be of that sex
            keys["sex"] = people["sex"] if "sex" in people else next(iter(self.strata))[0]
        keys["ancestry"] = people[self.ancestry].str.lower() if self.ancestry else ALL
        for (sex, ancestry), rows in keys.groupby(["sex", "ancestry"]).indices.items():
            key = self.nearest(sex, ancestry)
            if key is None:
                raise InputError(
                    f"The rates have no rows for sex '{sex}' and ancestry '{ancestry}' (they have "
                    f"{', '.join('/'.join(key) for key in self.strata)}). Add rows for these "
                    "people, or rows labelled 'all', or take them out of their table."
                )
            yield ancestry, key, rows


def merge_sparse_bands(ages: np.ndarray, fewest: int, width: int = 5) -> np.ndarray:
    """Return the first ages of bands, in steps of `width`, that each hold `fewest` of `ages`."""
    starts, counts = np.unique(ages // width * width, return_counts=True)
    counts_from_here = counts[::-1].cumsum()[::-1]
    kept = [starts[0]]
    held = 0
    for start, count, left in zip(starts, counts, counts_from_here, strict=True):
        if held >= fewest and left >= fewest:
            kept.append(start)
            held = 0
        held += count
    return np.array(kept, float)
