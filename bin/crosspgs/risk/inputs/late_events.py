"""Deaths and diagnoses that are on record after a person's last contact.

Censoring at the last contact is right only if that contact says nothing of what comes next. A last
visit does: people die, or are diagnosed elsewhere, soon after it. That shows as events that follow
the last contact much faster than they come during follow-up, at the same age.
"""

import numpy as np
import pandas as pd

from crosspgs.cells import show_people
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import CENSORED, DEATH, DISEASE, FEWEST_CASES, MOST_LOST
from crosspgs.risk.models.baseline import spline_rates

# Columns of a table of people: the years from entry to the event, whether or not it counts.
RECORDED = {DISEASE: "time of the diagnosis on record", DEATH: "time of the death on record"}
# Events that follow the last contact at this many times the usual rate were foretold by it. Ageing
# and the ill health of dropouts explain less.
FORETOLD = 2
REMEDIES = {
    DISEASE: "If a registry found every case, the last contact is the end of its cover, not the "
    "last visit. If they should not count, leave their diagnosis_date empty.",
    DEATH: "If the disease would have been found until then, make their death their last contact. "
    "If not, end everybody's follow-up when the records of the disease end.",
}


def with_late_deaths(people: pd.DataFrame, name: str, scope: str, notes: Notes) -> pd.DataFrame:
    """Follow those whose last contact foretells their death until they die, a year at most.

    `people` has `time`, `status` and the RECORDED columns, which the result lacks. `name` is that
    of their file. If censoring would still hide many events, the table is refused.
    """
    diagnosis = people[RECORDED[DISEASE]]
    death = people[RECORDED[DEATH]]
    span, _ = _foretold(people, DEATH, longest=1.0)
    followed = _gaps(people, DEATH) <= span
    notes.count(scope, "people", "died soon after last contact: followed to death", followed.sum())
    people = people.assign(
        time=people["time"].mask(followed, np.fmin(diagnosis, death)),
        status=people["status"].mask(followed, np.where(diagnosis <= death, DISEASE, DEATH)),
    )
    for cause, events in ((DISEASE, "diagnoses"), (DEATH, "deaths")):
        _, excess = _foretold(people, cause, longest=np.inf)
        counted = ((people["status"] == cause) & (people["time"] > 0)).sum()
        if excess > max(FEWEST_CASES, MOST_LOST * counted):
            late = show_people(np.isfinite(_gaps(people, cause)).sum())
            raise InputError(
                f"{name}: {late} {events} come after that "
                "person's last contact, far more than such people would have by chance. They "
                f"would not count, and the risks would be wrong. {REMEDIES[cause]}"
            )
    for what, rows in {
        "diagnosed after death or last contact: not a case": diagnosis > people["time"],
        "died after last contact: censored then": np.isfinite(_gaps(people, DEATH)),
    }.items():
        notes.count(scope, "people", what, rows.sum())
    return people.drop(columns=list(RECORDED.values()))


def _gaps(people: pd.DataFrame, cause: int) -> np.ndarray:
    """The years from each censored person's last contact to their event; NaN without one."""
    gap = people[RECORDED[cause]] - people["time"]
    is_late = (people["status"] == CENSORED) & (people["time"] >= 0) & (gap > 0)
    return gap.where(is_late).to_numpy()


def _foretold(people: pd.DataFrame, cause: int, longest: float) -> tuple[float, float]:
    """The years after the last contact for which events come at over FORETOLD times their rate.

    Also returns how many events that span has beyond those expected. Both are 0 if there is none.
    """
    gaps = _gaps(people, cause)
    gaps = np.sort(gaps[gaps <= longest])
    if not len(gaps):
        return 0.0, 0.0
    observed = np.arange(1, len(gaps) + 1)
    expected = gaps * _events_a_year_after_censoring(people, cause)
    end = np.argmax(observed - FORETOLD * expected)
    if observed[end] - FORETOLD * expected[end] <= 1:  # the event that ends a span is no evidence
        return 0.0, 0.0
    return gaps[end], observed[end] - expected[end]


def _events_a_year_after_censoring(people: pd.DataFrame, cause: int) -> float:
    """Return how many the censored would have, at the follow-up's rate for their last age."""
    people = people[people["time"] > 0]
    age = people["age"] if "age" in people else pd.Series(np.nan, people.index)
    entry = age.fillna(age.mean()).fillna(0).to_numpy()
    leaving = entry + people["time"].to_numpy()
    status = people["status"].to_numpy()
    edges = np.arange(leaving.max(initial=0) + 2)
    ones = np.ones(len(people))
    rates, _ = spline_rates(entry, leaving, status == cause, ones, edges, ones)
    return rates[leaving[status == CENSORED].astype(int)].sum()
