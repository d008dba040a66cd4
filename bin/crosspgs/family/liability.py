"""A person's expected genetic liability, given bounds on their own and their relatives'.

In the liability threshold model, every first-degree relative's genetic value follows from four: the
person's mother's, father's, own and partner's. Their normal distribution is updated by one report
at a time, with the Pearson-Aitken formulas, so the work grows only with the number of reports. One
pass can err by 0.2 SD, as the first reports are judged without the later ones. So further passes
take each report out and put it in again, which is expectation propagation (Minka 2001).
"""

from dataclasses import dataclass

import numpy as np

from crosspgs.family.intervals import Intervals
from crosspgs.family.reports import RELATIVES

PASSES = 2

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
    observations = []
    if own is not None:
        loadings = np.tile(np.eye(len(RELATEDNESS))[SELF], (people, 1))
        observations.append(_Observation(np.arange(people), loadings, own, h2))
    # Everybody's first report is taken at once, then everybody's second, and so on.
    turn = np.arange(len(relatives.person)) - np.searchsorted(relatives.person, relatives.person)
    for number in range(turn.max(initial=-1) + 1):
        rows = np.flatnonzero(turn == number)
        loadings = reliability * LOADINGS[relatives.kind[rows]]
        observations.append(
            _Observation(relatives.person[rows], loadings, relatives.liabilities[rows], h2)
        )

    mean = np.zeros((people, len(RELATEDNESS)))
    covariance = np.tile(h2 * RELATEDNESS, (people, 1, 1))
    for observation in observations * PASSES:
        observation.update(mean, covariance)
    return mean[:, SELF]


class _Observation:
    """The `bounds` of one liability in each of some `families`.

    That liability is a shared part, `loadings` times the four genetic values, plus normal noise.
    The bounds act like a normal measurement of the shared part. `precision` is that measurement's,
    and `evidence` is its value times its precision.
    """

    def __init__(
        self, families: np.ndarray, loadings: np.ndarray, bounds: Intervals, h2: float
    ) -> None:
        self.families = families
        self.loadings = loadings
        self.bounds = bounds
        self.noise = 1 - h2 * np.vecdot(loadings @ RELATEDNESS, loadings)
        self.precision = np.zeros(len(families))
        self.evidence = np.zeros(len(families))

    def update(self, mean: np.ndarray, covariance: np.ndarray) -> None:
        """Judge the bounds by all else that is known, and change the families' distributions."""
        with_shared = np.einsum("pij,pj->pi", covariance[self.families], self.loadings)
        shared_mean = np.vecdot(mean[self.families], self.loadings)
        shared_variance = np.vecdot(with_shared, self.loadings)

        # What the others say of the shared part, without this observation's earlier pass.
        others = 1 - self.precision * shared_variance
        prior_mean = (shared_mean - self.evidence * shared_variance) / others
        prior_variance = shared_variance / others

        # The measurement that would move the liability's mean and variance as the bounds do.
        sd = np.sqrt(prior_variance + self.noise)
        shift, variance_left = self.bounds.standardised(prior_mean, sd).moments()
        scale = self.noise + variance_left * prior_variance
        precision = (1 - variance_left) / scale
        evidence = precision * prior_mean + shift * sd / scale

        more_precision = precision - self.precision
        surprise = evidence - self.evidence - more_precision * shared_mean
        gain = with_shared / (1 + more_precision * shared_variance)[:, None]
        mean[self.families] += gain * surprise[:, None]
        covariance[self.families] -= np.einsum("pi,pj,p->pij", gain, with_shared, more_precision)
        self.precision = precision
        self.evidence = evidence
