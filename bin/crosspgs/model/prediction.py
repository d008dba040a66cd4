"""A quantitative trait in its own units, with a prediction interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crosspgs.cells import is_small, is_strict, min_cell
from crosspgs.model.spread import Spread

TAILS = np.array([0.025, 0.975])  # the quantiles that bound a 95% prediction interval
MOST_KNOTS = 200  # of the curve that undoes --transform, which is smooth enough with so many
# A predictor is dropped if the earlier ones leave less than this share of its variance. For
# example, sex from the genotypes makes a covariate sex needless.
LEAST_TOLERANCE = 0.02


@dataclass(frozen=True)
class Units:
    """Undoes --transform, by straight lines between the means of groups of people."""

    transformed: np.ndarray  # the knots, in increasing order
    original: np.ndarray  # the value at each knot
    logged: bool  # `original` is a logarithm, which keeps a positive trait positive

    @classmethod
    def fit(cls, transformed: np.ndarray, original: np.ndarray) -> Self:
        """Learn the curve from the same people's values after and before --transform."""
        if (transformed == original).all():
            return cls(np.arange(2.0), np.arange(2.0), False)
        logged = bool((original > 0).all())
        count = min(MOST_KNOTS, len(original) // min_cell())
        knots = _quantile_means(transformed, count)
        heights = _quantile_means(np.log(original) if logged else original, count)
        distinct = np.diff(knots, prepend=-np.inf) > 1e-9 * np.ptp(knots)
        return cls(knots[distinct], heights[distinct], logged)

    def of(self, values: np.ndarray) -> np.ndarray:
        """Return transformed `values`, of any shape, in the trait's original units."""
        knots = self.transformed
        # Beyond its ends, the curve goes on at its mean slope.
        overshoot = values - values.clip(knots[0], knots[-1])
        extension = overshoot * np.ptp(self.original) / (np.ptp(knots) or 1)
        original = np.interp(values, knots, self.original) + extension
        return np.exp(original) if self.logged else original


def _quantile_means(values: np.ndarray, count: int) -> np.ndarray:
    """Cut the sorted `values` into `count` equal groups, and return their means."""
    return np.array([group.mean() for group in np.array_split(np.sort(values), count)])


@dataclass(frozen=True)
class Prediction:
    """The trait's regression on the score, the PCs, sex and the covariates, or any part of them."""

    covariates: list[str]  # the names of the last of the predictors
    mean: np.ndarray  # of the predictors, and last the trait
    covariance: np.ndarray  # of the same
    spread: Spread  # the variance of the residuals, given the predictors
    tails: np.ndarray  # the residuals' quantiles at `TAILS`, in SD
    units: Units

    @classmethod
    def fit(
        cls, genetic: np.ndarray, covariates: pd.DataFrame, trait: np.ndarray, original: np.ndarray
    ) -> Self:
        """Fit the regression in people who have a value of the trait.

        Parameters
        ----------
        genetic
            People x (score, PCs, male), with a score that never saw their trait.
        covariates
            People x covariates.
        trait, original
            Each person's value after and before --transform.
        """
        table = pd.DataFrame(np.column_stack([genetic, covariates, trait]))
        if is_strict():
            table = table.apply(_without_rare_values)
        mean = table.mean().fillna(0).to_numpy()
        values = table.fillna(pd.Series(mean)).to_numpy()
        covariance = np.cov(values.T)
        predictors = values[:, :-1]
        slopes, _ = _regression(covariance, np.ones(len(mean) - 1, bool))
        residual = trait - mean[-1] - (predictors - mean[:-1]) @ slopes[:, -1]
        # A new person's residual is larger than those of the fit, by the error of the slopes.
        residual *= np.sqrt((len(residual) + len(mean)) / (len(residual) - len(mean)))
        spread = Spread.fit(predictors, residual**2)
        in_sd = residual / np.sqrt(spread.variance(predictors))
        tails = np.quantile(in_sd, TAILS, method="weibull")
        return cls(list(covariates), mean, covariance, spread, tails, Units.fit(trait, original))

    def of(self, predictors: np.ndarray, fidelity: np.ndarray) -> np.ndarray:
        """Return people x (prediction, low, high), in the trait's original units.

        `predictors` is people x (score, PCs, male, covariates), with NaN for what is not known.
        That widens the person's interval, as does a missing part of the score: `fidelity` is their
        score's correlation with the whole.
        """
        predictors = np.column_stack([predictors[:, 0] * fidelity, predictors[:, 1:]])
        result = np.empty((len(predictors), 3))
        known = ~np.isnan(predictors)
        _, variance_given_all = _regression(self.covariance, np.ones(known.shape[1], bool))
        # People of whom the same predictors are known share one regression.
        patterns = pd.DataFrame(known).groupby(list(range(known.shape[1])))
        for people in patterns.indices.values():
            slopes, variance = _regression(self.covariance, known[people[0]])
            expected = self.mean + np.nan_to_num(predictors[people] - self.mean[:-1]) @ slopes
            residual_variance = self.spread.variance(expected[:, :-1])[:, None]
            from_predictors = max(variance - variance_given_all, 0)
            from_score = slopes[0, -1] ** 2 * (1 - fidelity[people] ** 2)
            added_variance = (from_predictors + from_score)[:, None]
            # The residuals have the reference's tails, and what is unknown is taken to be normal.
            margins = np.sqrt(
                self.tails**2 * residual_variance + ndtri(TAILS) ** 2 * added_variance
            )
            result[people, 0] = expected[:, -1]
            result[people, 1:] = expected[:, -1:] + np.sign(self.tails) * margins
        return self.units.of(result)


def _without_rare_values(values: pd.Series) -> pd.Series:
    """Make a predictor constant if only a few people differ, since its mean would count them."""
    counts = values.value_counts()
    if len(counts) and is_small(counts.sum() - counts.max()):
        return pd.Series(counts.idxmax(), values.index)
    return values


def _regression(covariance: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, float]:
    """Regress every variable on the predictors that `known` masks. The last variable is the trait.

    Returns the slopes, as predictors x variables, and the trait's residual variance.
    """
    unexplained = covariance.copy()
    used = []
    for row in np.flatnonzero(known):
        if unexplained[row, row] > LEAST_TOLERANCE * covariance[row, row]:
            used.append(row)
            unexplained -= np.outer(unexplained[row], unexplained[row] / unexplained[row, row])
    slopes = np.zeros((len(known), len(covariance)))
    slopes[used] = np.linalg.solve(covariance[np.ix_(used, used)], covariance[used])
    return slopes, float(unexplained[-1, -1])
