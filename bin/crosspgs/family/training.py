"""The values on which a disease's score is trained. They come from one half-fold's people alone."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from crosspgs.family.incidence import HALF_A_CASE, Incidence
from crosspgs.family.intervals import FAR, Intervals, explained_by
from crosspgs.family.liability import Relatives, expected_liability
from crosspgs.family.resemblance import Resemblance


@dataclass(frozen=True)
class People:
    """What is known of the people themselves."""

    status: np.ndarray  # 1 for a case, 0 for a control, or NaN
    age: np.ndarray  # at diagnosis or else the last known, or NaN
    sex: np.ndarray  # any number for each sex
    covariates: np.ndarray  # people x covariates

    def __getitem__(self, rows: np.ndarray) -> "People":
        return People(**{name: values[rows] for name, values in vars(self).items()})


@dataclass(frozen=True)
class Liabilities:
    """Expected genetic liabilities, on the scale of case status.

    On that scale a case without reports lies about 1 above a control. So a variant's effect, over
    the values' variance, is about its log odds ratio.
    """

    values: np.ndarray
    without_reports: np.ndarray  # what they would be from the people's own status alone
    resemblance: Resemblance


def training_liabilities(
    people: People, reports: pd.DataFrame, prevalence: float | None = None
) -> Liabilities:
    """Estimate the model from these `people` and their `reports`, and apply it to them.

    `reports` is as `FamilyHistory.reports` gives it. `prevalence` is the population's, if the
    people may have been chosen for their status.
    """
    count = len(people.status)
    known = ~np.isnan(people.status)
    tested = people[known]
    own = Intervals(np.full(count, -FAR), np.full(count, FAR))
    bounds = _adjusted_bounds(tested.sex, tested.status == 1, tested.age, tested.covariates)
    own.low[known], own.high[known] = bounds.low, bounds.high

    person, kind, affected, age = (
        reports[name].to_numpy() for name in ("person", "relative", "affected", "age")
    )
    # A person's covariates also say how old their relatives are, and how well they were diagnosed.
    of_relatives = _adjusted_bounds(kind, affected, age, people.covariates, person)
    resemblance = Resemblance.between(own[person[known[person]]], of_relatives[known[person]])

    case_share = (tested.status.sum() + HALF_A_CASE) / (known.sum() + 2 * HALF_A_CASE)
    prevalence = prevalence or case_share
    normal = NormalDist()
    if prevalence != case_share:
        # So far the bounds are relative to this sample, whose liabilities lie above the
        # population's if it has more cases. So do their relatives'.
        own = own.standardised(normal.inv_cdf(prevalence) - normal.inv_cdf(case_share))
        excess = own.moments()[0].mean()
        of_relatives = of_relatives.standardised(-resemblance.correlation * excess)

    relatives = Relatives(person, kind, of_relatives)
    expected = expected_liability(count, own, relatives, resemblance.h2, resemblance.reliability)
    case_less_control = normal.pdf(normal.inv_cdf(prevalence)) / (prevalence * (1 - prevalence))
    return Liabilities(
        values=expected / resemblance.h2 / case_less_control,
        without_reports=own.moments()[0] / case_less_control,
        resemblance=resemblance,
    )


def _adjusted_bounds(
    group: np.ndarray,
    affected: np.ndarray,
    age: np.ndarray,
    covariates: np.ndarray,
    person: np.ndarray | None = None,
) -> Intervals:
    """Bound each liability by its `group`'s incidence, less what the `covariates` explain.

    `person` is the row of `covariates` that goes with each liability, if that is not its own.
    """
    person = np.arange(len(group)) if person is None else person
    low, high = np.empty((2, len(group)))
    for label in np.unique(group):
        rows = group == label
        bounds = Incidence.among(affected[rows], age[rows]).liabilities(affected[rows], age[rows])
        bounds = bounds.standardised(explained_by(covariates[person[rows]], bounds))
        low[rows], high[rows] = bounds.low, bounds.high
    return Intervals(low, high)
