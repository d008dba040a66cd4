"""How common a disease is by each age, which turns a status and an age into a liability."""

from dataclasses import dataclass

import numpy as np

from crosspgs.family.intervals import Intervals

BAND_EDGES = np.arange(0, 135, 5.0)  # ages; the hazard is constant within a band
HALF_A_CASE = 0.5  # Jeffreys' prior, so that no risk is 0 or 1


@dataclass(frozen=True)
class Incidence:
    """The risk of one disease in one kind of people, such as mothers."""

    share: float  # of those who are affected, whatever their age
    by_age: tuple[float, ...]  # the cumulative risk at BAND_EDGES; empty if ages cannot be used

    def __post_init__(self) -> None:
        """Refuse the numbers of a damaged risk model."""
        risks = np.r_[self.by_age, 1]
        rises = len(self.by_age) in (0, len(BAND_EDGES)) and (np.diff(risks) > 0).all()
        if not (0 < self.share < 1 and risks[0] >= 0 and rises):
            raise ValueError("the relatives' risks are not possible")

    @classmethod
    def among(cls, affected: np.ndarray, age: np.ndarray) -> "Incidence":
        """Estimate it from a mask of the `affected`, and ages at diagnosis or else the last known.

        An age may be NaN. The people with one stand for all who have the same status.
        """
        share = float((affected.sum() + HALF_A_CASE) / (len(affected) + 2 * HALF_A_CASE))
        dated = ~np.isnan(age)
        cases, others = age[affected & dated], age[~affected & dated]
        if not len(cases) or not len(others):
            return cls(share, ())
        case_weight = affected.sum() / len(cases)
        other_weight = (~affected).sum() / len(others)
        events = case_weight * np.histogram(cases, BAND_EDGES)[0]
        years = case_weight * _years_by_band(cases) + other_weight * _years_by_band(others)
        # Half a case is spread over the bands at the mean rate, so that any age can have a case.
        added_events = HALF_A_CASE / len(events)
        added_years = added_events * years.sum() / events.sum()
        hazard = (events + added_events) / (years + added_years)
        cumulative_hazard = np.r_[0, np.cumsum(hazard * np.diff(BAND_EDGES))]
        # Beyond the last person the hazard is a guess, which must leave somebody unaffected.
        unaffected = np.exp(-cumulative_hazard) + HALF_A_CASE / len(age) / (1 + cumulative_hazard)
        return cls(share, tuple((1 - unaffected / unaffected[0]).tolist()))

    def liabilities(self, affected: np.ndarray, age: np.ndarray) -> Intervals:
        """The bounds that each status and age set. The earlier a diagnosis, the higher they lie."""
        least = np.where(affected, 0, self.share)
        most = np.where(affected, self.share, 1)
        if self.by_age:
            dated = ~np.isnan(age)
            least = np.where(dated, np.interp(age, BAND_EDGES, self.by_age), least)
            a_year_later = np.interp(age + 1, BAND_EDGES, self.by_age)
            most = np.where(dated & affected, a_year_later, most)
        return Intervals.of_risks(least, most)


def _years_by_band(age: np.ndarray) -> np.ndarray:
    """The years that these people lived in each band. An age of 60 is 60.5 on average."""
    lived = [np.minimum(age + 0.5, edge).sum() for edge in BAND_EDGES]
    return np.diff(lived)
