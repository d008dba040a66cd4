"""A quantitative trait in its own units, with a prediction interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crosspgs.model.spread import Spread
from crosspgs.notes import SMALLEST_SHOWN_COUNT

TAILS = np.array([0.025, 0.975])
MOST_KNOTS = 200
LEAST_NEW = 0.02  # of a predictor's variance: sex from the genotypes makes a covariate sex needless


@dataclass(frozen=True)
class Units:
    """Undoes --transform, by straight lines between the means of groups of people."""

    transformed: np.ndarray
    original: np.ndarray
    logged: bool  # `original` is a logarithm, which keeps a positive trait positive

    @classmethod
    def fit(cls, transformed: np.ndarray, original: np.ndarray) -> Self:
        if (transformed == original).all():
            return cls(np.arange(2.0), np.arange(2.0), False)
        logged = bool((original > 0).all())
        count = min(MOST_KNOTS, len(original) // SMALLEST_SHOWN_COUNT)
        here, there = (
            np.array([group.mean() for group in np.array_split(np.sort(values), count)])
            for values in (transformed, np.log(original) if logged else original)
        )
        distinct = np.diff(here, prepend=-np.inf) > 1e-9 * np.ptp(here)
        return cls(here[distinct], there[distinct], logged)

    def of(self, values: np.ndarray) -> np.ndarray:
        here, there = self.transformed, self.original
        beyond = values - values.clip(here[0], here[-1])
        original = np.interp(values, here, there) + beyond * np.ptp(there) / (np.ptp(here) or 1)
        return np.exp(original) if self.logged else original


@dataclass(frozen=True)
class Prediction:
    """The trait's regression on the score, the PCs, sex and the covariates, or any part of them."""

    covariates: list[str]  # the last of the predictors
    mean: np.ndarray  # of the predictors, and last the trait
    covariance: np.ndarray
    spread: Spread  # of the residuals
    tails: np.ndarray  # their quantiles, in SD
    units: Units

    @classmethod
    def fit(
        cls, known: np.ndarray, covariates: pd.DataFrame, trait: np.ndarray, original: np.ndarray
    ) -> Self:
        """`known` is people x (score, PCs, male), with a score that never saw their `trait`."""
        table = pd.DataFrame(np.column_stack([known, covariates, trait]))
        mean = table.mean().fillna(0).to_numpy()
        values = table.fillna(pd.Series(mean)).to_numpy()
        covariance, predictors = np.cov(values.T), values[:, :-1]
        slopes, _ = _regression(covariance, np.ones(len(mean) - 1, bool))
        left = trait - mean[-1] - (predictors - mean[:-1]) @ slopes[:, -1]
        # A new person's residual is larger than those of the fit, by the error of the slopes.
        left *= np.sqrt((len(left) + len(mean)) / (len(left) - len(mean)))
        spread = Spread.fit(predictors, left**2)
        tails = np.quantile(left / np.sqrt(spread.variance(predictors)), TAILS, method="weibull")
        return cls(list(covariates), mean, covariance, spread, tails, Units.fit(trait, original))

    def of(self, predictors: np.ndarray, fidelity: np.ndarray) -> np.ndarray:
        """People x (prediction, low, high). What is not known of a person widens their interval.

        That includes a part of the score: `fidelity` is their score's correlation with the whole.
        """
        predictors = np.column_stack([predictors[:, 0] * fidelity, predictors[:, 1:]])
        result = np.empty((len(predictors), 3))
        known = ~np.isnan(predictors)
        least = _regression(self.covariance, np.ones(known.shape[1], bool))[1]
        for people in pd.DataFrame(known).groupby(list(range(known.shape[1]))).indices.values():
            given = known[people[0]]
            slopes, variance = _regression(self.covariance, given)
            expected = self.mean + np.nan_to_num(predictors[people] - self.mean[:-1]) @ slopes
            residual = self.spread.variance(expected[:, :-1])[:, None]
            unknown = max(variance - least, 0) + slopes[0, -1] ** 2 * (1 - fidelity[people] ** 2)
            reach = np.sqrt(self.tails**2 * residual + ndtri(TAILS) ** 2 * unknown[:, None])
            result[people] = expected[:, -1:] + np.pad(
                np.sign(self.tails) * reach, [(0, 0), (1, 0)]
            )
        return self.units.of(result)


def _regression(covariance: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, float]:
    """Every variable's slopes on the `given` predictors, and the variance left in the last."""
    left, used = covariance.copy(), []
    for row in np.flatnonzero(given):
        if left[row, row] > LEAST_NEW * covariance[row, row]:
            used.append(row)
            left -= np.outer(left[row], left[row] / left[row, row])
    slopes = np.zeros((len(given), len(covariance)))
    slopes[used] = np.linalg.solve(covariance[np.ix_(used, used)], covariance[used])
    return slopes, float(left[-1, -1])
