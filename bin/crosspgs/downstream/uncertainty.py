"""Robust errors that allow for families, and for how cross-prediction ties people together."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, ndtri, stdtrit

from crosspgs.downstream.regression import Fit
from crosspgs.gwas.effects import normal_deviate
from crosspgs.stats.adjust import residuals
from crosspgs.stats.logistic import pseudo_inverse
from crosspgs.stats.tuning import Tuning


@dataclass(frozen=True)
class Estimates:
    """Some coefficients, with their covariance and each one's degrees of freedom."""

    values: np.ndarray
    covariance: np.ndarray
    freedom: np.ndarray

    @property
    def se(self) -> np.ndarray:
        """The standard errors; NaN where there is no estimate."""
        return np.where(np.isnan(self.values), np.nan, np.sqrt(self.covariance.diagonal()))

    @property
    def z(self) -> np.ndarray:
        """The normal deviates that have the p-values of Student's tests."""
        return normal_deviate(self.values / self.se, self.freedom)

    @property
    def margins(self) -> np.ndarray:
        """How far the 95% intervals reach either way."""
        return stdtrit(self.freedom, 0.975) * self.se

    def joint_z(self, terms: np.ndarray) -> float:
        """The normal deviate with the p-value of the F test that all these `terms` are zero."""
        values = self.values[terms]
        squares = values @ pseudo_inverse(self.covariance[np.ix_(terms, terms)]) @ values
        p = fdtrc(len(terms), self.freedom[terms].min(), squares / len(terms))
        return float(-ndtri(max(p, np.finfo(float).tiny) / 2))

    def ratio(self, top: int, bottom: int) -> tuple[float, float, float]:
        """Return the ratio of two terms, and the ends of Fieller's 95% interval.

        That holds each ratio r for which `top - r * bottom` does not differ significantly from
        zero. If `bottom` itself does not, those reach infinity and the ends are NaN.
        """
        terms = [top, bottom]
        values = self.values[terms]
        critical = stdtrit(self.freedom[terms].min(), 0.975)
        # The ends are the roots of a r^2 - 2 b r + c.
        (c, b), (_, a) = (
            np.outer(values, values) - critical**2 * self.covariance[np.ix_(terms, terms)]
        )
        ratio = values[0] / values[1]
        if not a > 0:
            return ratio, np.nan, np.nan
        reach = np.sqrt(max(b**2 - a * c, 0))
        return ratio, (b - reach) / a, (b + reach) / a


class Uncertainty:
    """Turns people's influences on estimates that involve one score into their errors.

    Influences are summed within each `family`, a number for each person, since relatives are not
    independent. Cross-prediction multiplies by `factor` the variance of the score's slope on a
    trait that it was `trained` on. So whatever part of an estimate's error goes with the error of
    such a slope is widened by as much. If `trained` is None, those traits are unknown, and all of
    the error is widened.
    """

    def __init__(
        self, family: np.ndarray, score: np.ndarray, factor: float, trained: Iterable[Tuning] | None
    ) -> None:
        self.family = family
        self.families = family.max() + 1
        self.factor = factor
        self.tied = None  # orthonormal rows over the families, which span the errors of the slopes
        if trained is not None:
            sums = [self._sum(_slope_influence(score, group), group.people) for group in trained]
            self.tied = _orthonormal_rows(np.reshape(sums, (-1, self.families)))

    def among(self, people: np.ndarray) -> "Uncertainty":
        """Return the same errors, for fits that number only these `people`. That is quicker."""
        fewer = copy(self)
        families, fewer.family = np.unique(self.family[people], return_inverse=True)
        fewer.families = len(families)
        fewer.tied = None if self.tied is None else self.tied[:, families]
        return fewer

    def of(self, *fits: Fit) -> Estimates:
        """Return the terms of all the `fits`, one after another."""
        sums = np.array([self._sum(row, fit.people) for fit in fits for row in fit.influence])
        tied = sums if self.tied is None else sums @ self.tied.T
        covariance = sums @ sums.T + (self.factor - 1) * tied @ tied.T
        values = np.concatenate([fit.estimates for fit in fits])
        return Estimates(values, covariance, _freedom(sums))

    def _sum(self, influence: np.ndarray, people: np.ndarray) -> np.ndarray:
        return np.bincount(self.family[people], influence, self.families)


def _slope_influence(score: np.ndarray, group: Tuning) -> np.ndarray:
    """In proportion to each person's influence on the slope of the group's trait on `score`."""
    adjusted, trait = residuals(np.array([score[group.people], group.trait]), group.basis)
    slope = adjusted @ trait / (adjusted @ adjusted or 1)
    return adjusted * (trait - slope * adjusted)


def _orthonormal_rows(rows: np.ndarray) -> np.ndarray:
    return np.linalg.qr(rows[rows.any(axis=1)].T)[0].T


def _freedom(sums: np.ndarray) -> np.ndarray:
    """Satterthwaite's degrees of freedom of each row's sum of squares (Lipsitz et al., 1999).

    They are few if the error rests on a few families, as with rare cases or a rare exposure.
    """
    squares = sums**2
    fourth_powers = np.maximum((squares**2).sum(axis=1), np.finfo(float).tiny)
    freedom = 3 * squares.sum(axis=1) ** 2 / fourth_powers
    return np.minimum(freedom, np.count_nonzero(sums, axis=1) - 1).clip(1)
