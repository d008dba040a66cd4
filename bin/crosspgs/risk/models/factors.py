"""How a column becomes regression terms."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.risk import BAND_YEARS, SCORE
from crosspgs.risk.models.smoothing import natural_spline
from crosspgs.risk.sampling import mean_and_sd
from crosspgs.stats.adjust import independent_rows

MAX_LEVELS = 100
MOST_CODES = 10
REFERENCE_AGE = 60  # at which an effect that changes with age has its main coefficient
BY_AGE = " x decade of age"
IN_ORDER = ["no", "none", "never", "low", "former", "previous", "medium", "current", "high", "yes"]


@dataclass(frozen=True)
class Factor:
    column: str
    levels: tuple[str, ...] = ()  # of a text column; the first is the reference
    codes: tuple[float, ...] = ()  # of a numeric column that has two values, or a few whole numbers
    mean: float | None = None  # of any other numeric column
    sd: float | None = None
    knots: tuple[float, ...] = ()  # of a natural spline; the first is the reference
    times: tuple["Factor", ...] = ()  # the factors that it interacts with
    ages: tuple[float, ...] = ()  # between these two its effect changes; beyond them it stays
    centres: tuple[float, ...] = ()  # then the means of its plain terms

    @classmethod
    def describe(cls, values: pd.Series, weights: np.ndarray | None = None) -> Self:
        column, known = str(values.name), values.notna().to_numpy()
        values, weights = values[known], None if weights is None else weights[known]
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
        terms = plain = self.plain(people)
        if self.knots:
            basis = natural_spline(people[self.column].to_numpy(float), np.array(self.knots))
            names = [f"{self.column} at {knot:g}" for knot in self.knots[1:]]
            terms = dict(zip(names, basis.T[1:], strict=True))
        partners = [pair for other in self.times for pair in other.plain(people).items()]
        terms = terms | {f"{a} x {b}": x * y for a, x in plain.items() for b, y in partners}
        for name, values in self.trends(people).items():
            terms[name] = values * decades(people["age"].to_numpy(float), self.ages)
        return terms

    def trends(self, people: pd.DataFrame) -> dict[str, np.ndarray]:
        """What multiplies the decades of age. It is centred, to leave the baseline smooth."""
        pairs = zip(self.plain(people).items(), self.centres, strict=True) if self.ages else []
        return {name + BY_AGE: values - centre for (name, values), centre in pairs}

    def plain(self, people: pd.DataFrame) -> dict[str, np.ndarray]:
        values = people[self.column]
        if self.levels:
            return {f"{self.column}={v}": (values == v).to_numpy(float) for v in self.levels[1:]}
        if self.column == SCORE and self.sd:
            values = (values - self.mean) / self.sd
        return {self.column: values.to_numpy(float)}

    @property
    def typical(self) -> str | float:
        """The mean, or else the value that the relative risks are measured from."""
        if self.levels:
            return self.levels[0]
        return self.codes[0] if self.codes else self.mean or 0.0


def decades(age: np.ndarray, ages: tuple[float, ...]) -> np.ndarray:
    """From the reference age to the middle of the five-year band."""
    middle = (age.clip(ages[0], ages[1]) // BAND_YEARS + 0.5) * BAND_YEARS
    return (middle - REFERENCE_AGE) / 10


def natural(label: str) -> tuple[object, ...]:
    """Sorts 2 before 10, <20 before 20-50 before >50, and never before former."""
    label = label.lower()
    if label in IN_ORDER:
        return 0, IN_ORDER.index(label)
    if found := re.match(r"([<≤>≥]?)[=(\[ ]*(-?\d+(\.\d+)?)", label):
        return 1, float(found[2]), (found[1] in (">", "≥")) - (found[1] in ("<", "≤")), label
    return 2, re.sub(r"\d+", lambda digits: digits[0].zfill(20), label)


def design(factors: Iterable[Factor], people: pd.DataFrame) -> pd.DataFrame:
    terms = {name: values for factor in factors for name, values in factor.terms(people).items()}
    return pd.DataFrame(terms, index=people.index)


def independent_columns(table: pd.DataFrame) -> list[str]:
    """The columns that vary and are no combination of those before them."""
    return list(table.columns[independent_rows(table.to_numpy(float).T, range(table.shape[1]))])
