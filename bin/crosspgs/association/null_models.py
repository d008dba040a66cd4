"""Each trait's model without the tested variant: its covariates, and the rest of its score."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtrc

from crosspgs.association.participants import Participants
from crosspgs.kernels.saddlepoint import case_residuals
from crosspgs.stats.adjust import NEGLIGIBLE
from crosspgs.stats.logistic import cross_products, fit_logistic, pseudo_inverse, risk_and_weight
from crosspgs.traits import TraitKind
from crosspgs.traits.onset import Onset

UNEQUAL_VARIANCES = 1e-3  # with no score, the variance follows ancestry if p is below this
SLOPE_SD = 0.25  # a priori, of the relative change in a score's slope over one SD of a PC
MOST_SLOPE_STEPS = 5
SLOPES_SETTLED = 0.1  # as SETTLED, below. Each step costs a whole fit.
VARIANCE_STEPS = 5
LARGEST_VARIANCE_RATIO = 4  # between a person's and the average
RESIDUAL_BINS = 64
RISK_BIN = 1 / 3  # in log odds
MOST_HAZARD_STEPS = 20
SETTLED = 1e-4  # the fit of hazards ends when a step's squared length, in SEs, is below this
MOMENT_RISK = 1e-6  # a follow-up is a run of moments, each with this small risk


@dataclass(frozen=True)
class Noise:
    """The distribution of the residuals, in the terms of kernels/saddlepoint.py.

    A person's residual is `unit` times the sum of so many `trials` of their one of `kinds`.
    """

    kinds: np.ndarray
    trials: np.ndarray
    values: np.ndarray
    chances: np.ndarray
    unit: float = 1.0


@dataclass(frozen=True)
class NullModel:
    """What the score test needs of a trait. The arrays cover the people whom `seen` marks.

    For a variant's dosages x, less what the covariates explain, the score is the sum of x times
    `residuals`, and the information the sum of x squared times `weights`. The score's variance is
    `dispersion` times the information, and its mean is `gain` times that and the variant's effect.
    """

    seen: np.ndarray
    residuals: np.ndarray
    weights: np.ndarray
    gram: np.ndarray  # the design's cross-products, weighted
    dispersion: float
    noise: Noise
    slope: float  # of the trait on the score
    gain: float = 1.0
    freedom: int | None = None  # of a linear model. The others' effects are log ratios.


def fit_null_model(
    kind: TraitKind, values: np.ndarray, score: np.ndarray, people: Participants
) -> NullModel | None:
    """Fit the model that suits the `kind`. `values` and `score` cover the `people`.

    Returns None if the trait does not vary among them, or if they are too few.
    """
    seen = ~np.isnan(values)
    if seen.sum() < people.design.shape[1] + 3 or np.ptp(values[seen]) == 0:
        return None
    values, score = values[seen], score[seen]
    if isinstance(kind, Onset):
        fit: Callable[..., NullModel] = partial(_hazard_model, kind)
    elif kind.regression == "logistic":
        fit = _logistic_model
    else:
        return _linear_model(values, score, seen, people)
    return _with_slopes_by_ancestry(partial(fit, values, seen=seen, people=people), score, people)


def _with_slopes_by_ancestry(
    fit: Callable[[np.ndarray], NullModel], score: np.ndarray, people: Participants
) -> NullModel:
    """`fit` the score with a slope that follows the PCs, by penalised Newton steps.

    With one slope, the risks are too extreme in an ancestry that the score predicts less well.
    Its cases then seem more surprising than they are, and so do the variants that they carry.
    """
    model, axes = fit(score), people.ancestry.shape[1]
    if axes == 1 or not score.any():
        return model
    parts = _rows(people.ancestry, model.seen) * (model.slope * (score - score.mean()))[:, None]
    columns = np.column_stack([parts, _rows(people.design, model.seen)])
    penalties, slopes = np.zeros((2, columns.shape[1]))
    penalties[1:axes], slopes[0] = SLOPE_SD**-2, 1
    for _ in range(MOST_SLOPE_STEPS):
        gradient = model.residuals @ columns - penalties * slopes
        gram = cross_products(columns, model.weights) + np.diag(penalties)
        step = pseudo_inverse(gram) @ gradient
        if step @ gradient < SLOPES_SETTLED:
            break
        slopes += step
        model = fit(parts @ slopes[:axes])
        slopes *= model.slope
    return model


def _rows(matrix: np.ndarray, seen: np.ndarray) -> np.ndarray:
    return matrix if seen.all() else matrix[seen]


class _Adjustment:
    """Takes the columns of a `design` out of a vector, by least squares with these `weights`."""

    def __init__(self, design: np.ndarray, weights: np.ndarray) -> None:
        self.design = design
        self.weights = weights
        self.gram = cross_products(design, weights)
        self.inverse = pseudo_inverse(self.gram)
        self.rank = round(np.trace(self.gram @ self.inverse))

    def fitted(self, weighted: np.ndarray) -> np.ndarray:
        """The fit to a vector that has already been multiplied by the weights."""
        return self.design @ (self.inverse @ (weighted @ self.design))

    def residuals(self, values: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, float]:
        """What the design and the `score` leave of the `values`, and the score's slope."""
        left, new = (row - self.fitted(self.weights * row) for row in (values, score))
        squares = self.weights @ new**2
        if squares <= NEGLIGIBLE * (self.weights @ score**2):
            return left, 0.0
        slope = self.weights @ (new * left) / squares
        return left - slope * new, slope

    def orthogonal(self, weighted: np.ndarray) -> np.ndarray:
        """Weighted residuals whose sum with each column of the design is 0."""
        return weighted - self.weights * self.fitted(weighted)


def _linear_model(
    values: np.ndarray, score: np.ndarray, seen: np.ndarray, people: Participants
) -> NullModel | None:
    design, values = _rows(people.design, seen), values - values.mean()
    adjustment = _Adjustment(design, np.ones(len(values)))
    left, slope = adjustment.residuals(values, score)
    if left @ left <= NEGLIGIBLE * (values @ values):
        return None
    precisions = _precisions(left**2, _rows(people.ancestry, seen), has_score=bool(slope))
    if precisions is not None:
        adjustment = _Adjustment(design, precisions)
        left, slope = adjustment.residuals(values, score)

    relatives, root = people.relatives_among(seen), np.sqrt(adjustment.weights)
    whitened, gain = relatives.whiten(left * root)
    residuals = adjustment.orthogonal(whitened * root)
    alike = residuals / root  # these have one variance
    freedom = len(values) - adjustment.rank - bool(slope)
    dispersion = alike @ alike / freedom * relatives.variance_factor(alike)
    noise = _empirical_noise(alike, adjustment.weights)
    return NullModel(
        seen,
        residuals,
        adjustment.weights,
        adjustment.gram,
        dispersion,
        noise,
        slope,
        gain,
        freedom,
    )


def _precisions(squares: np.ndarray, ancestry: np.ndarray, has_score: bool) -> np.ndarray | None:
    """Each person's weight, from how the residuals' `squares` depend on `ancestry`.

    A score predicts some ancestries better than others. With one variance for everybody, a variant
    that is common only where the residuals are large would be significant too often. No test
    would show that in a small minority, so Koenker's decides only where there is no score.
    """
    regression = _Adjustment(ancestry, np.ones(len(squares)))
    explained = regression.fitted(squares).var() / max(squares.var(), np.finfo(float).tiny)
    is_evident = chdtrc(regression.rank - 1, len(squares) * explained) < UNEQUAL_VARIANCES
    if regression.rank == 1 or not (has_score or is_evident):
        return None
    relative, limit = squares / squares.mean(), np.log(LARGEST_VARIANCE_RATIO)
    log_variance = np.zeros(len(squares))
    for _ in range(VARIANCE_STEPS):  # of a gamma regression with a log link
        log_variance += regression.fitted(relative * np.exp(-log_variance) - 1)
        log_variance = log_variance.clip(-limit, limit)
    return np.exp(-log_variance)


def _empirical_noise(residuals: np.ndarray, weights: np.ndarray) -> Noise:
    """Everybody draws from the histogram of all the residuals."""
    bins = ((residuals - residuals.min()) * (RESIDUAL_BINS / np.ptp(residuals))).astype(np.intp)
    counts = np.bincount(bins)
    filled = counts > 0
    values = (np.bincount(bins, residuals)[filled] / counts[filled] - residuals.mean())[None]
    chances = counts[None, filled] / len(residuals)
    values /= np.sqrt((chances * values**2).sum())
    return Noise(np.zeros(len(residuals), np.uint8), weights, values, chances, residuals.std())


def _logistic_model(
    case: np.ndarray, score: np.ndarray, seen: np.ndarray, people: Participants
) -> NullModel:
    fit = fit_logistic(np.column_stack([_rows(people.design, seen), score]), case)
    risks, weights = risk_and_weight(fit.log_odds)
    kinds = np.unique(np.rint(fit.log_odds.clip(-20, 20) / RISK_BIN), return_inverse=True)[1]
    risks_of_kinds = np.bincount(kinds, risks) / np.bincount(kinds)
    noise = Noise(kinds.astype(np.uint8), np.ones(len(case)), *case_residuals(risks_of_kinds))
    return _model_of_cases(case - risks, weights, noise, fit.coefficients[-1], seen, people)


def _hazard_model(
    kind: Onset, ill: np.ndarray, score: np.ndarray, seen: np.ndarray, people: Participants
) -> NullModel:
    """Cox's model, by turns: the baseline hazards, then a step of a Poisson regression."""
    design = np.column_stack([_rows(people.design, seen), score])
    histories, coefficients = people.histories[seen], np.zeros(design.shape[1])
    for _ in range(MOST_HAZARD_STEPS):
        residuals = kind.derive(ill, histories, np.exp((design @ coefficients).clip(-20, 20)))
        expected = (ill - residuals).clip(0)
        gradient = residuals @ design
        step = pseudo_inverse(cross_products(design, expected)) @ gradient
        if step @ gradient < SETTLED:
            break
        coefficients += step / max(1, (design @ step).max() / 2)  # hazards rise exponentially
    kinds = np.zeros(len(ill), np.uint8)
    noise = Noise(kinds, expected / MOMENT_RISK, *case_residuals(np.array([MOMENT_RISK])))
    return _model_of_cases(residuals, expected, noise, coefficients[-1], seen, people)


def _model_of_cases(
    residuals: np.ndarray,
    weights: np.ndarray,
    noise: Noise,
    slope: float,
    seen: np.ndarray,
    people: Participants,
) -> NullModel:
    adjustment = _Adjustment(_rows(people.design, seen), weights)
    residuals = adjustment.orthogonal(residuals)
    dispersion = people.relatives_among(seen).variance_factor(residuals)
    return NullModel(seen, residuals, weights, adjustment.gram, dispersion, noise, slope)
