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
            rescaled = _scaled(model, _slope(name, linear, exposure, cases))
            expected = rescaled.project(people[rows], time[rows])[0, 1]
        if rates:
            return to_population(rescaled, rates)
        return _raised(rescaled, cases.sum() / (weight[rows] @ expected))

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


def _slope(name: str, linear: np.ndarray, exposure: np.ndarray, cases: np.ndarray) -> float:
    """By Poisson regression on the linear predictor, with the baseline hazard as the offset."""
    from scipy.optimize import brentq

    linear = linear - np.average(linear, weights=cases)

    def excess(slope: float) -> float:
        return float(np.average(linear, weights=exposure * np.exp(slope * linear)))

    if not excess(SLOPE_LIMITS[0]) < 0 < excess(SLOPE_LIMITS[1]):
        raise InputError(
            f"Model '{name}': its relative risks do not predict this cohort's cases, so it has no "
            "slope to recalibrate. Check the sign of its terms, or use --recalibrate level."
        )
    return float(brentq(excess, *SLOPE_LIMITS))


def _scaled(model: RiskModel, slope: float) -> RiskModel:
    """Multiply every log relative risk by `slope`."""
    log_rr = {term: slope * value for term, value in model.log_rr.items()}
    return replace(model, log_rr=log_rr, se={})


def _raised(model: RiskModel, factor: float) -> RiskModel:
    """Multiply the baseline hazard of the disease by `factor`."""
    strata = {
        key: replace(hazards, disease=hazards.disease * factor)
        for key, hazards in model.baseline.strata.items()
    }
    return replace(model, baseline=replace(model.baseline, strata=strata), one_minus_par=())
