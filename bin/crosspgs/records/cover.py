"""The spans of time in which the records would show a person's diagnoses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.kernels.records import UNDATED

COVER = ("cover_start", "cover_end")
# So many people with records, or this share, may have lost their dates of cover by a slip.
FEW_SLIPS, SHARE_OF_SLIPS = 10, 0.05


@dataclass(frozen=True)
class Spans:
    """Unbroken spans of cover, by person and then by time. An open one ends on UNDATED."""

    person: np.ndarray
    start: np.ndarray  # a day, or 0 if none was given
    end: np.ndarray

    @classmethod
    def joining(cls, tables: Sequence[pd.DataFrame]) -> "Spans":
        """Join the periods that overlap or touch. Each table has `person`, and some of COVER."""
        if not tables:
            return cls(*np.zeros((3, 0), np.int32))
        periods = pd.concat(tables).reindex(columns=["person", *COVER])
        # One file may give the starts, and another the ends.
        by_person = periods.groupby("person")
        start = periods["cover_start"].fillna(by_person["cover_start"].transform("min"))
        end = periods["cover_end"].fillna(by_person["cover_end"].transform("max"))
        periods = periods.assign(cover_start=start.fillna(0), cover_end=end.fillna(UNDATED))
        periods = periods.astype(np.int32).sort_values(["person", *COVER], ignore_index=True)
        reached = periods.groupby("person")["cover_end"].cummax()
        continues = periods["cover_start"] <= reached.groupby(periods["person"]).shift() + 1
        spans = periods.groupby((~continues).cumsum())
        starts = spans["cover_start"].min().to_numpy()
        return cls(spans["person"].first().to_numpy(), starts, spans["cover_end"].max().to_numpy())

    def after(self, entry: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each person, the start and end of the first span that outlasts their `entry`.

        If none does, it is their last. The third array masks those who have a later span too.
        """
        has_next = np.diff(self.person, append=-1) == 0
        usable = np.flatnonzero((self.end > entry[self.person]) | ~has_next)
        people, first = np.unique(self.person[usable], return_index=True)
        chosen = usable[first]
        start = np.zeros(len(entry), np.int32)
        end = np.full(len(entry), UNDATED, np.int32)
        resumes = np.zeros(len(entry), bool)
        start[people] = self.start[chosen]
        end[people] = self.end[chosen]
        resumes[people] = has_next[chosen]
        return start, end, resumes


def refuse_blanks_with_codes(name: str, blank: int, with_codes: int) -> None:
    """Refuse empty dates of cover that must mean "still covered", since those people have codes."""
    if with_codes > max(FEW_SLIPS, SHARE_OF_SLIPS * blank):
        raise InputError(
            f"{name}: {blank:,} people have no date of cover, which means that the records do not "
            f"cover them, but {with_codes:,} of them have records. Give everybody who is covered "
            "a cover_start or a cover_end."
        )
