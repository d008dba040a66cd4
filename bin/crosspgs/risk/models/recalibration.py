"""Moves a finished model to a cohort's incidence, or to another population's rates."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.risk import DISEASE, FEWEST_CASES
from crosspgs.risk.models.baseline import to_population
from crosspgs.risk.models.development import Applied, Developer, assign_folds
from crosspgs.risk.models.distribution import Distribution
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import AGE, RiskModel
from crosspgs.risk.models.sketch import sketch
from crosspgs.risk.sampling import weights_or_ones

OUT_OF_FOLD = "recalibrated on the other folds"  # the label of such a model's results
SLOPE_LIMITS = (0.0, 10.0)  # beyond these, the model does not predict this cohort's disease


def recalibrate(
    name: str,
    model: RiskModel,
    developer: Developer,
    slope: bool,
    rates: Rates | None,
    years: float,
) -> Applied:
    """Return `model` with a new level of hazard and, with `slope`, rescaled effects.

    The level comes from any `rates`. Otherwise it comes, like the slope, from the first `years` of
    the developer's follow-up, and each fold's model is fitted on the other folds.
    """
    model = replace(model, validated=None)  # it was the old hazards that were validated
    people = developer.people
    everybody = np.arange(len(people))
    if rates:
        if developer.followed:
            model = replace(model, distribution=Distribution.describe(people, model.terms))
        _check_movable(name, model)
        if not slope:
            model = to_population(model, rates)
            return Applied(model, [(model, everybody)])
    if not developer.followed:
        raise InputError(
            "--recalibrate needs --followup. Without it, only the level of a saved model can be "
            "moved, to --rates."
        )

    time = np.minimum(people["time"].to_numpy(), years)
    hazard = model.project(people, time)[0, 1]
    baseline_hazard = _scaled(model, 0).project(people, time)[0, 1]
    usable = (hazard > 0) & (baseline_hazard > 0)
    case = (people["status"].to_numpy() == DISEASE) & (people["time"].to_numpy() <= years)
    weight = weights_or_ones(people)

    def fitted(rows: np.ndarray) -> RiskModel:
        rows = rows & usable
        if case[rows].sum() < FEWEST_CASES:
            raise InputError(f"--recalibrate needs {FEWEST_CASES} cases in the training folds.")
        cases = (weight * case)[rows]
        rescaled = model
        expected = hazard[rows]
        if slope and model.log_rr:
            linear = np.log(hazard[rows] / baseline_hazard[rows])
            exposure = weight[rows] * baseline_hazard[rows]
            rescaled = _scaled(model, *_slope(name, linear, exposure, cases))
            expected = rescaled.project(people[rows], time[rows])[0, 1]
        if rates:
            return to_population(rescaled, rates)
        # The error is that of a Poisson count of the cases, and of any sampling.
        influence = case[rows] / cases.sum() - expected / (weight[rows] @ expected)
        variance = 1 / cases.sum() + (weight * (weight - 1)).clip(0)[rows] @ influence**2
        return _raised(rescaled, cases.sum() / (weight[rows] @ expected), variance**0.5)

    folds = assign_folds(people, developer.sources)
    parts = [(fitted(folds != fold), everybody[folds == fold]) for fold in np.unique(folds)]
    whole = replace(fitted(usable), fitted_on=sketch(pd.Series(people["IID"])))
    return Applied(whole, parts, OUT_OF_FOLD)


def _check_movable(name: str, model: RiskModel) -> None:
    if model.time_scale != AGE:
        raise InputError(f"Model '{name}' runs by time since entry, so rates by age do not fit it.")
    if not all(map(model.margin, model.terms)):
        raise InputError(
            f"Model '{name}' was saved without the distribution of its risk factors, which "
            "--recalibrate needs for new --rates. Add a --followup from that population."
        )


def _slope(
    name: str, linear: np.ndarray, exposure: np.ndarray, cases: np.ndarray
) -> tuple[float, float]:
    """Return the slope and its standard error.

    It is from a Poisson regression on the linear predictor, with the baseline hazard as the offset.
    """
    from scipy.optimize import brentq

    linear = linear - np.average(linear, weights=cases)

    def excess(slope: float) -> float:
        return float(np.average(linear, weights=exposure * np.exp(slope * linear)))

    if not excess(SLOPE_LIMITS[0]) < 0 < excess(SLOPE_LIMITS[1]):
        raise InputError(
            f"Model '{name}': its relative risks do not predict this cohort's cases, so it has no "
            "slope to recalibrate. Check the sign of its terms, or use --recalibrate level."
        )
    slope = float(brentq(excess, *SLOPE_LIMITS))
    spread = np.average(linear**2, weights=exposure * np.exp(slope * linear))
    effective_cases = cases.sum() ** 2 / (cases @ cases)
    return slope, float((effective_cases * spread) ** -0.5)


def _scaled(model: RiskModel, slope: float, slope_se: float = 0.0) -> RiskModel:
    """Multiply every log relative risk by `slope`, whose error adds to theirs."""
    log_rr = {term: slope * value for term, value in model.log_rr.items()}
    if model.correlation is None or not slope:
        return replace(model, log_rr=log_rr, se={}, correlation=None)
    effects = np.array([model.log_rr[term] for term in model.se])
    covariance = slope**2 * model.covariance + slope_se**2 * np.outer(effects, effects)
    se = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(se, se).clip(np.finfo(float).tiny)
    return replace(
        model,
        log_rr=log_rr,
        se=dict(zip(model.se, se.tolist(), strict=True)),
        correlation=tuple(map(tuple, correlation.tolist())),
    )


def _raised(model: RiskModel, factor: float, log_se: float) -> RiskModel:
    """Multiply the baseline hazard of the disease by `factor`, whose logarithm has this error."""
    strata = {
        key: replace(hazards, disease=hazards.disease * factor).with_errors(log_se)
        for key, hazards in model.baseline.strata.items()
    }
    return replace(model, baseline=replace(model.baseline, strata=strata), one_minus_par=())
