"""The cohort as a paper's first table describes it."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from crosspgs.risk import CENSORED, DEATH, DISEASE
from crosspgs.risk.measures.calibration import Row
from crosspgs.risk.measures.groups import UNKNOWN
from crosspgs.risk.models.factors import Factor, natural
from crosspgs.risk.sampling import quantiles, sampling_weights, weights_or_ones

QUARTILES = np.array([0.5, 0.25, 0.75])  # in the order of the columns median, q1 and q3
FOLLOW_UP = "years of follow-up"


def describe_cohort(people: pd.DataFrame, columns: Iterable[str]) -> Iterator[Row]:
    """Yield the rows of cohort.tsv: the outcomes over all follow-up, then each of `columns`.

    `n` and `cases` count rows. In a sample, the other figures stand for the whole cohort.
    """
    status = people["status"].to_numpy()
    weight = weights_or_ones(people)

    def counted(what: str, level: str | None, who: np.ndarray) -> Row:
        counts = {"n": int(who.sum()), "cases": int((who & (status == DISEASE)).sum())}
        return {"what": what, "level": level, **counts, "share": weight @ who / weight.sum()}

    def measured(what: str, who: np.ndarray, quartiles: np.ndarray) -> Row:
        return counted(what, None, who) | dict(zip(("median", "q1", "q3"), quartiles, strict=True))

    everybody = np.ones(len(people), bool)
    yield counted("people", None, everybody) | {"person_years": weight @ people["time"]}
    yield counted("diagnosed", None, status == DISEASE)
    yield counted("died of other causes", None, status == DEATH)
    yield measured(FOLLOW_UP, everybody, _reverse_kaplan_meier(people))
    for column in dict.fromkeys(columns):
        values = people[column]
        known = values.notna().to_numpy()
        factor = Factor.describe(values)
        for level in factor.codes or sorted(factor.levels, key=natural):
            label = level if isinstance(level, str) else f"{level:g}"
            yield counted(column, label, (values == level).to_numpy())
        if known.any() and not (factor.codes or factor.levels):
            known_weights = sampling_weights(people[known])
            quartiles = quantiles(values[known].to_numpy(), QUARTILES, known_weights)
            yield measured(column, known, quartiles)
        if not known.all():
            yield counted(column, UNKNOWN, ~known)


def _reverse_kaplan_meier(people: pd.DataFrame) -> np.ndarray:
    """The quartiles of how long people would have been followed without an event."""
    times, place = np.unique(people["time"], return_inverse=True)
    weight = weights_or_ones(people)
    at_risk = np.bincount(place, weight)[::-1].cumsum()[::-1]
    lost = np.bincount(place, weight * (people["status"] == CENSORED))
    ended = 1 - np.cumprod(1 - lost / at_risk)
    return np.append(times, np.nan)[np.searchsorted(ended, QUARTILES - 1e-12)]
