"""A person's expected genetic liability, given bounds on their own and their relatives'.

In the liability threshold model, every first-degree relative's genetic value follows from four: the
person's mother's, father's, own and partner's. Their normal distribution is updated by one report
at a time, with the Pearson-Aitken formulas. So the work grows only with the number of reports.
"""

from dataclasses import dataclass

import numpy as np

from crosspgs.family.intervals import Intervals
from crosspgs.family.reports import RELATIVES

# The four genetic values are those of the mother, the father, the person and the partner.
SELF = 2
RELATEDNESS = np.array([[1, 0, 0.5, 0], [0, 1, 0.5, 0], [0.5, 0.5, 1, 0], [0, 0, 0, 1]])
OF_SIBLING = (0.5, 0.5, 0, 0)
OF_CHILD = (0, 0, 0.5, 0.5)
_MEAN_OF_FOUR = {
    "mother": (1, 0, 0, 0),
    "father": (0, 1, 0, 0),
    "sibling": OF_SIBLING,
    "sister": OF_SIBLING,
    "brother": OF_SIBLING,
    "child": OF_CHILD,
    "daughter": OF_CHILD,
    "son": OF_CHILD,
}
# RELATIVES x 4: each kind of relative's expected genetic value, as a mean of the four.
LOADINGS = np.array([_MEAN_OF_FOUR[name] for name in RELATIVES], float)


@dataclass(frozen=True)
class Relatives:
    """Reports of relatives, sorted by the person who gave them."""

    person: np.ndarray
    kind: np.ndarray  # a place in RELATIVES
    liabilities: Intervals


def expected_liability(
    people: int, own: Intervals | None, relatives: Relatives, h2: float, reliability: float = 1
) -> np.ndarray:
    """Return each of the `people`'s expected genetic liability, in SDs of the whole liability.

    `own` bounds each person's liability, or is None if only the `relatives` are to be used. `h2` is
    the heritability. `reliability` is the correlation of a relative's liability with the one that
    a report bounds: at 0, reports change nothing.
    """
    mean = np.zeros((people, len(RELATEDNESS)))
    covariance = np.tile(h2 * RELATEDNESS, (people, 1, 1))

    def observe(who: np.ndarray, loadings: np.ndarray, bounds: Intervals) -> None:
        """Learn the `bounds` of one liability in each family of `who`."""
        unshared_variance = 1 - h2 * np.vecdot(loadings @ RELATEDNESS, loadings)
        with_observed = np.einsum("pij,pj->pi", covariance[who], loadings)
        sd = np.sqrt(np.vecdot(with_observed, loadings) + unshared_variance)
        shift, variance_left = bounds.standardised(np.vecdot(mean[who], loadings), sd).moments()
        slope = with_observed / sd[:, None]
        mean[who] += slope * shift[:, None]
        covariance[who] -= np.einsum("pi,pj,p->pij", slope, slope, 1 - variance_left)

    if own is not None:
        observe(np.arange(people), np.tile(np.eye(len(RELATEDNESS))[SELF], (people, 1)), own)
    # Everybody's first report is taken at once, then everybody's second, and so on.
    turn = np.arange(len(relatives.person)) - np.searchsorted(relatives.person, relatives.person)
    for number in range(turn.max(initial=-1) + 1):
        rows = np.flatnonzero(turn == number)
        loadings = reliability * LOADINGS[relatives.kind[rows]]
        observe(relatives.person[rows], loadings, relatives.liabilities[rows])
    return mean[:, SELF]
