"""How a column becomes regression terms."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.risk import ALL, BAND_YEARS, SCORE
from crosspgs.risk.sampling import mean_and_sd
from crosspgs.stats.adjust import independent_rows

MAX_LEVELS = 100  # a text column with more is a mistake, such as a column of IDs
MOST_CODES = 10  # up to this many whole numbers are taken for codes, and not a measurement
REFERENCE_AGE = 60  # at which an effect that changes with age has its main coefficient
BY_AGE = " x decade of age"  # ends the name of a term that changes with age
# Common categories, in the order in which a table should list them.
IN_ORDER = ["no", "none", "never", "low", "former", "previous", "medium", "current", "high", "yes"]

# Harrell's quantiles for the knots of a natural spline, by their number.
KNOTS = {3: [0.1, 0.5, 0.9], 4: [0.05, 0.35, 0.65, 0.95]}


@dataclass(frozen=True)
class RatioGroup:
    """The people to whom one of several published ratios applies: a sex, a span of age, or both."""

    sex: str = ALL
    age_from: float = 0
    age_below: float | None = None  # None in the oldest group

    @property
    def term(self) -> str:
        """The name of the group's log ratio, such as `score in males aged 50 to under 60`."""
        words = [SCORE] if self.sex == ALL else [SCORE, f"in {self.sex}s"]
        if self.age_from and self.age_below:
            words.append(f"aged {self.age_from:g} to under {self.age_below:g}")
        elif self.age_below:
            words.append(f"under {self.age_below:g}")
        elif self.age_from:
            words.append(f"from age {self.age_from:g}")
        return " ".join(words)

    def holds(self, people: pd.DataFrame) -> np.ndarray:
        """Mask the `people` who are in the group at their present age."""
        inside = people["age"].between(self.age_from, self.age_below or np.inf, inclusive="left")
        return (inside if self.sex == ALL else inside & (people["sex"] == self.sex)).to_numpy()


@dataclass(frozen=True)
class Factor:
    """A risk factor: a column, what its values are like, and which terms it makes."""

    column: str
    levels: tuple[str, ...] = ()  # of a text column; the first is the reference
    codes: tuple[float, ...] = ()  # of a numeric column that has two values, or a few whole numbers
    mean: float | None = None  # of any other numeric column
    sd: float | None = None
    knots: tuple[float, ...] = ()  # of a natural spline; the first is the reference
    times: tuple["Factor", ...] = ()  # the factors that it interacts with
    ages: tuple[float, ...] = ()  # between these two its effect changes; beyond them it stays
    centres: tuple[float, ...] = ()  # the means of its plain terms, if it has `ages`
    groups: tuple[RatioGroup, ...] = ()  # of a score that has a published ratio for each

    @classmethod
    def describe(cls, values: pd.Series, weights: np.ndarray | None = None) -> Self:
        """Return the factor for a named column. Its commonest category is the reference."""
        column = str(values.name)
        known = values.notna().to_numpy()
        values = values[known]
        weights = None if weights is None else weights[known]
        if not pd.api.types.is_numeric_dtype(values):
            counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
            if len(counts) > MAX_LEVELS:
                raise InputError(
                    f"The column '{column}' has {len(counts):,} different values, and not all are "
                    f"numbers. A risk factor holds numbers, or up to {MAX_LEVELS} categories."
                )
            return cls(column, levels=(counts.index[0], *sorted(counts.index[1:], key=natural)))
        distinct = np.unique(values)
        few_whole = 2 < len(distinct) <= MOST_CODES and not (distinct % 1).any()
        if (len(distinct) == 2 or few_whole) and column != SCORE:
            return cls(column, codes=tuple(distinct.tolist()))
        mean, sd = mean_and_sd(values, weights)
        return cls(column, mean=mean, sd=sd)

    def terms(self, people: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return each person's value of every term, with splines, interactions and trends."""
        plain = self.plain(people)
        if self.groups:
            return {group.term: plain[SCORE] * group.holds(people) for group in self.groups}
        terms = dict(plain)
        if self.knots:
            basis = natural_spline(people[self.column].to_numpy(float), np.array(self.knots))
            names = [f"{self.column} at {knot:g}" for knot in self.knots[1:]]
            terms = dict(zip(names, basis.T[1:], strict=True))
        partners = [pair for other in self.times for pair in other.plain(people).items()]
        for name, values in plain.items():
            for partner, partner_values in partners:
                terms[f"{name} x {partner}"] = values * partner_values
        for name, values in self.trends(people).items():
            terms[name] = values * decades(people["age"].to_numpy(float), self.ages)
        return terms

    def trends(self, people: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return what multiplies the decades of age, centred to leave the baseline smooth."""
        if not self.ages:
            return {}
        pairs = zip(self.plain(people).items(), self.centres, strict=True)
        return {name + BY_AGE: values - centre for (name, values), centre in pairs}

    def plain(self, people: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return the column's numbers, with the score in SD, or an indicator for each category."""
        values = people[self.column]
        if self.levels:
            return {
                f"{self.column}={level}": (values == level).to_numpy(float)
                for level in self.levels[1:]
            }
        if self.column == SCORE and self.sd:
            values = (values - self.mean) / self.sd
        return {self.column: values.to_numpy(float)}

    @property
    def typical(self) -> str | float:
        """The mean, or else the value that the relative risks are measured from."""
        if self.levels:
            return self.levels[0]
        return self.codes[0] if self.codes else self.mean or 0.0


def natural_spline(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return values x knots: a natural cubic spline's basis, straight beyond the outer knots."""
    from scipy.interpolate import CubicSpline

    spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    inside = values.clip(knots[0], knots[-1])
    return spline(inside) + (values - inside)[:, None] * spline(inside, 1)


def decades(age: np.ndarray, ages: tuple[float, ...]) -> np.ndarray:
    """Return the decades from the reference age to the middle of each `age`'s five-year band.

    Ages are first clipped to the two `ages` between which an effect changes.
    """
    middle = (age.clip(ages[0], ages[1]) // BAND_YEARS + 0.5) * BAND_YEARS
    return (middle - REFERENCE_AGE) / 10


def natural(label: str) -> tuple[object, ...]:
    """Return a key that sorts 2 before 10, <20 before 20-50 before >50, and never before former."""
    label = label.lower()
    if label in IN_ORDER:
        return 0, IN_ORDER.index(label)
    if bound := re.match(r"(?P<sign>[<≤>≥]?)[=(\[ ]*(?P<number>-?\d+(\.\d+)?)", label):
        side = (bound["sign"] in (">", "≥")) - (bound["sign"] in ("<", "≤"))
        return 1, float(bound["number"]), side, label
    return 2, re.sub(r"\d+", lambda digits: digits[0].zfill(20), label)


def design(factors: Iterable[Factor], people: pd.DataFrame) -> pd.DataFrame:
    """Return the design matrix of `factors`, as people x named terms."""
    terms = {name: values for factor in factors for name, values in factor.terms(people).items()}
    return pd.DataFrame(terms, index=people.index)


def independent_columns(table: pd.DataFrame) -> list[str]:
    """The columns that vary and are no combination of those before them."""
    return list(table.columns[independent_rows(table.to_numpy(float).T, range(table.shape[1]))])
