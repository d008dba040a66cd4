"""How a column becomes regression terms, and whether new people's values mean the same."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import SCORE
from crosspgs.stats.adjust import independent_rows

MAX_LEVELS = 100
MOST_CODES = 10
# How far the mean may move, in SDs, and by what factor the SD may change. Ancestry alone moves a
# score by up to about 1 SD, and risk factors differ more between studies than scores do.
SCORE_NOTED, SCORE_REFUSED, FACTOR_REFUSED = (0.5, 1.25), (1.5, 1.5), (3.0, 5.0)


@dataclass(frozen=True)
class Factor:
    column: str
    levels: tuple[str, ...] = ()  # of a text column; the first is the reference
    codes: tuple[float, ...] = ()  # of a numeric column that has two values, or a few whole numbers
    mean: float | None = None  # of any other numeric column
    sd: float | None = None

    @classmethod
    def describe(cls, values: pd.Series) -> Self:
        column = str(values.name)
        if not pd.api.types.is_numeric_dtype(values):
            counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
            if len(counts) > MAX_LEVELS:
                raise InputError(
                    f"The column '{column}' has {len(counts):,} different values, and not all are "
                    f"numbers. A risk factor holds numbers, or up to {MAX_LEVELS} categories."
                )
            return cls(column, levels=(counts.index[0], *sorted(counts.index[1:])))
        distinct = np.unique(values)
        few_whole = 2 < len(distinct) <= MOST_CODES and not (distinct % 1).any()
        if (len(distinct) == 2 or few_whole) and column != SCORE:
            return cls(column, codes=tuple(distinct.tolist()))
        return cls(column, mean=float(values.mean()), sd=float(values.std()))

    def terms(self, people: pd.DataFrame) -> dict[str, np.ndarray]:
        values = people[self.column]
        if self.levels:
            return {f"{self.column}={v}": (values == v).to_numpy(float) for v in self.levels[1:]}
        if self.column == SCORE and self.sd:
            values = (values - self.mean) / self.sd
        return {self.column: values.to_numpy(float)}

    def check(self, values: pd.Series, model: str, notes: Notes, table: str = "follow-up") -> None:
        """Refuse values that are not coded or scaled as those that the model was fitted on."""
        known: tuple[object, ...] = self.levels or self.codes
        start = f"Model '{model}': in the {table} table, '{self.column}'"
        if known:
            unknown = values[~values.isin(known)]
            if len(unknown):
                raise InputError(
                    f"{start} has the value {unknown.iloc[0]}, but the model knows only "
                    f"{', '.join(map(str, known))}. Code it as the model does (cap a count at the "
                    "highest of these), or leave it empty."
                )
        elif not pd.api.types.is_numeric_dtype(values):
            raise InputError(f"{start} holds text, but the model takes a number.")
        elif self.sd:
            found = (
                f"{start} has mean {values.mean():.3g} and SD {values.std():.3g}, but the model "
                f"was made for mean {self.mean:.3g} and SD {self.sd:.3g}."
            )
            if self._differs(values, *(SCORE_REFUSED if self.column == SCORE else FACTOR_REFUSED)):
                raise InputError(
                    f"{found} That is another scale: use the same units in both, and for a score "
                    "the same variants, weights and scaling (sum, average or z-score)."
                )
            if self.column == SCORE and self._differs(values, *SCORE_NOTED):
                notes.warn(f"{found} Unless ancestry explains this, the scores are not the same.")

    def _differs(self, values: pd.Series, shift: float, ratio: float) -> bool:
        chance = 3 / np.sqrt(len(values))  # three standard errors, for small tables
        moved = abs(values.mean() - self.mean) / self.sd
        stretched = abs(np.log(max(values.std() / self.sd, 1e-300)))
        return bool(moved > shift + chance or stretched > np.log(ratio) + chance)


def design(factors: Iterable[Factor], people: pd.DataFrame) -> pd.DataFrame:
    terms = {name: values for factor in factors for name, values in factor.terms(people).items()}
    return pd.DataFrame(terms, index=people.index)


def independent_columns(table: pd.DataFrame) -> list[str]:
    """The columns that vary and are no combination of those before them."""
    return list(table.columns[independent_rows(table.to_numpy(float).T, range(table.shape[1]))])
