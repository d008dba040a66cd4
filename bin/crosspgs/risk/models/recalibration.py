"""Moves a finished model to a cohort's incidence, or to another population's rates."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.risk import DISEASE
from crosspgs.risk.models.baseline import to_population
from crosspgs.risk.models.development import Applied, Developer, assign_folds
from crosspgs.risk.models.distribution import Distribution
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import AGE, RiskModel
from crosspgs.risk.models.sketch import sketch
from crosspgs.risk.models.smoothing import FEWEST_CASES
from crosspgs.risk.sampling import weights_or_ones

OUT_OF_FOLD = "recalibrated on the other folds"
SLOPES = (0.0, 10.0)  # beyond these, the model does not predict this cohort's disease


def recalibrate(
    name: str,
    model: RiskModel,
    developer: Developer,
    slope: bool,
    rates: Rates | None,
    years: float,
) -> Applied:
    """The level comes from any `rates`, or else from the first `years` of follow-up."""
    people, everybody = developer.people, np.arange(len(developer.people))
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
    hazard, plain = (own.project(people, time)[0, 1] for own in (model, _scaled(model, 0)))
    usable = (hazard > 0) & (plain > 0)
    case = (people["status"].to_numpy() == DISEASE) & (people["time"].to_numpy() <= years)
    weight = weights_or_ones(people)

    def fitted(rows: np.ndarray) -> RiskModel:
        rows = rows & usable
        if case[rows].sum() < FEWEST_CASES:
            raise InputError(f"--recalibrate needs {FEWEST_CASES} cases in the training folds.")
        own, expected = model, hazard[rows]
        if slope and model.log_rr:
            linear = np.log(hazard[rows] / plain[rows])
            own = _scaled(
                model, _slope(name, linear, weight[rows] * plain[rows], (weight * case)[rows])
            )
            expected = own.project(people[rows], time[rows])[0, 1]
        if rates:
            return to_population(own, rates)
        return _raised(own, (weight * case)[rows].sum() / (weight[rows] @ expected))

    folds = assign_folds(people, developer.sources)
    parts = [(fitted(folds != fold), everybody[folds == fold]) for fold in np.unique(folds)]
    whole = replace(fitted(usable), fitted_on=sketch(pd.Series(people["IID"])))
    return Applied(whole, parts, OUT_OF_FOLD)


def _check_movable(name: str, model: RiskModel) -> None:
    known = model.distribution.columns if model.distribution else []
    if model.time_scale != AGE:
        raise InputError(f"Model '{name}' runs by time since entry, so rates by age do not fit it.")
    if not set(model.terms) <= set(known):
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

    if not excess(SLOPES[0]) < 0 < excess(SLOPES[1]):
        raise InputError(
            f"Model '{name}': its relative risks do not predict this cohort's cases, so it has no "
            "slope to recalibrate. Check the sign of its terms, or use --recalibrate level."
        )
    return float(brentq(excess, *SLOPES))


def _scaled(model: RiskModel, slope: float) -> RiskModel:
    log_rr = {term: slope * value for term, value in model.log_rr.items()}
    return replace(model, log_rr=log_rr, se={})


def _raised(model: RiskModel, factor: float) -> RiskModel:
    strata = {
        key: replace(h, disease=h.disease * factor) for key, h in model.baseline.strata.items()
    }
    return replace(model, baseline=replace(model.baseline, strata=strata), one_minus_par=())
