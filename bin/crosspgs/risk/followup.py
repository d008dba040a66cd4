"""Who is followed, and until when."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crosspgs.cells import show_share
from crosspgs.errors import InputError
from crosspgs.notes import FOLLOWUP, Notes
from crosspgs.risk import CENSORED, DISEASE, MOST_LOST

YEARS_AFTER_SCREENING = 0.5  # cancers that the screening finds are still counted
DAYS_A_YEAR = 365.25  # with the leap days
RARER_SEX = 20  # a disease that is this many times rarer in one sex is one of the other
OTHER_SEX = "another sex in the genotypes"  # a reason, and the column that marks it


@dataclass
class Flow:
    """Leaves people out of a table, and counts them by their first reason."""

    people: pd.DataFrame
    scope: str
    notes: Notes
    left_out: dict[str, int] = field(default_factory=dict)
    is_disease_of_one_sex: bool = False  # so the other sex was left out

    def count(self, reason: str, people: int) -> None:
        """Record that a number of `people` were left out for `reason`."""
        self.left_out[reason] = people
        self.notes.count(self.scope, "people", f"left out: {reason}", people)

    def drop(self, rows: np.ndarray | pd.Series, reason: str) -> None:
        """Leave out the people marked in `rows`, and refuse a table in which that is everybody."""
        if not rows.any():
            return
        if rows.all():
            raise InputError(f"Nobody is left in {self.scope}: everyone has {reason}.")
        self.count(reason, int(rows.sum()))
        self.people = self.people[~np.asarray(rows)].reset_index(drop=True)

    def drop_marked(self, reason: str) -> None:
        """Leave out those marked in the column `reason`, if there is one."""
        if reason in self.people:
            self.drop(self.people[reason], reason)

    def drop_sex_not_at_risk(self, case: pd.Series, exposure: pd.Series) -> None:
        """Leave out a sex that hardly has the disease, by its cases per unit of `exposure`.

        As non-cases, those people would make any model that knows the sex look discriminating.
        """
        if "sex" not in self.people or self.people["sex"].nunique() < 2:
            return
        by_person = pd.DataFrame({"cases": case, "exposure": exposure})
        totals = by_person.groupby(self.people["sex"]).sum()
        rates = totals["cases"] / totals["exposure"]
        sex = rates.idxmin()
        expected_at_other_rate = rates.max() * totals["exposure"][sex]
        # Adding half a case keeps a small group, which may have none by chance.
        if (totals["cases"][sex] + 0.5) * RARER_SEX < expected_at_other_rate:
            self.drop(self.people["sex"] == sex, "a sex that hardly has the disease")
            self.is_disease_of_one_sex = True
            self.notes.warn(
                f"In {self.scope}, {sex}s have almost no cases. The disease was taken as one of "
                f"{rates.idxmax()}s, and all results are for them alone.",
                first=True,
            )

    def require(self, columns: Iterable[str]) -> None:
        """Leave out those who lack a value in any of `columns`, and warn if they are many."""
        before = len(self.people)
        for column in dict.fromkeys(columns):
            self.drop(self.people[column].isna(), f"no value for {column}")
        if len(self.people) < 0.8 * before:
            self.notes.warn(
                f"Missing values leave out {show_share(before - len(self.people), before)} of "
                f"{self.scope}; the results describe the others."
            )


def is_prevalent(people: pd.DataFrame) -> pd.Series:
    """Who was ill at entry. A history that is taken at enrolment carries that day's date."""
    return people["prevalent"] | ((people["status"] == DISEASE) & (people["time"] <= 0))


def eligible(
    people: pd.DataFrame,
    left_out: dict[str, int],
    needed: Iterable[str],
    notes: Notes,
    scope: str = FOLLOWUP,
) -> Flow:
    """Keep those at risk at entry who have every `needed` column, and censor after screening.

    `left_out` counts, by reason, those who were taken out of the table before. The people of the
    result also have the column `screened`.
    """
    flow = Flow(people, scope, notes)
    on_entry_day = (people["time"] == 0) & (people["status"] == DISEASE)
    notes.count(scope, "people", "diagnosed on the day of entry: prevalent", on_entry_day.sum())
    for reason, count in left_out.items():
        flow.count(reason, count)
    flow.drop_marked(OTHER_SEX)
    flow.drop(is_prevalent(flow.people), "a diagnosis before entry")
    flow.drop(flow.people["time"] < 0, "an end of follow-up before entry")
    open_ended = flow.people[["time", "status"]].isna().any(axis=1).mean()
    if open_ended > MOST_LOST:
        raise InputError(
            f"{open_ended:.0%} of {scope} has no time and status, or no date that ends "
            "follow-up. Leaving them out would overstate the risk: for people without an event, "
            "give the last contact or the end of the registry's cover."
        )
    flow.require(["time", "status", *needed])
    flow.drop_sex_not_at_risk(flow.people["status"] == DISEASE, flow.people["time"])

    flow.people = _censored_after_screening(flow.people, scope, notes)
    return flow


def _censored_after_screening(people: pd.DataFrame, scope: str, notes: Notes) -> pd.DataFrame:
    screening = people["screen_time"]
    end = screening.where(screening >= 0) + YEARS_AFTER_SCREENING
    screened = end < people["time"]
    for what, rows in {
        "censored six months after screening": screened,
        "screened before entry, which does not end follow-up": screening < 0,
    }.items():
        notes.count(scope, "people", what, rows.sum())
    return people.assign(
        time=people["time"].mask(screened, end),
        status=people["status"].mask(screened, CENSORED).astype(np.int8),
        screened=screened,
    )


def reach(people: pd.DataFrame, horizon: float) -> np.ndarray:
    """Follow-up times, where a loss in the last day counts as reaching the horizon.

    Five calendar years can be 1,826 days, which is less than 5 x 365.25.
    """
    time = people["time"].to_numpy()
    almost = (people["status"].to_numpy() == CENSORED) & (time > horizon - 1.01 / DAYS_A_YEAR)
    return np.where(almost, np.maximum(time, horizon), time)
