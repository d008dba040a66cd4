"""Log relative risks: logistic from case-control data, or Cox from a cohort's follow-up."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import BAND_YEARS, CENSORED, DEATH, DISEASE, FEWEST_CASES
from crosspgs.risk.models.factors import KNOTS, Factor, design, independent_columns
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import AGE, Correlation, ToFit
from crosspgs.risk.sampling import mean_and_sd, quantiles, sampling_weights
from crosspgs.stats.cox import STRATUM_YEARS, RegressionFit, RiskSets, fit_cox
from crosspgs.stats.logistic import fit_logistic, risk_and_weight

DEATH_RIDGE = 0.01  # keeps the fit finite where nobody of some category died
PERSON = "number of the person"  # the column that tells which rows of a split follow-up are one's
# A logistic fit has converged if a further step moves nobody's log odds by this much. Under
# separation, each step moves somebody's by about 1.
SETTLED_LOG_ODDS = 0.01
IN_CASE_CONTROL = " in case-control studies"


@dataclass(frozen=True)
class Effects:
    """Log relative risks and their standard errors, by term."""

    log_rr: dict[str, float]
    se: dict[str, float]
    correlation: Correlation = ()  # of their errors, in the order of `se`
    # The excess of the log relative risks in case-control studies.
    inflation: dict[str, float] = field(default_factory=dict)


def describe_factors(name: str, to_fit: ToFit, people: pd.DataFrame) -> tuple[Factor, ...]:
    """Return the model's risk factors, with their categories, knots and ages from `people`."""
    weights = sampling_weights(people)
    plain = {column: Factor.describe(people[column], weights) for column in to_fit.terms}
    factors = []
    for column, factor in plain.items():
        if column in to_fit.splines:
            factor = _spline(name, factor, people.dropna(subset=column))
        if column in to_fit.by_age:
            leaving = people["age"] + people.get("time", 0)
            ages = np.floor([people["age"].quantile(0.01), leaving.quantile(0.99)])
            terms = factor.plain(people.dropna(subset=column)).values()
            centres = tuple(float(values.mean()) for values in terms)
            factor = replace(factor, ages=tuple(ages.tolist()), centres=centres)
        times = tuple(plain[other] for one, other in to_fit.interactions if one == column)
        factors.append(replace(factor, times=times))
    return tuple(factors)


def _spline(name: str, factor: Factor, people: pd.DataFrame) -> Factor:
    values = people[factor.column]
    weights = sampling_weights(people)
    knots = []
    if not factor.levels:
        exact_knots = quantiles(values.to_numpy(), np.array(KNOTS[4]), weights)
        knots = sorted({float(f"{knot:.4g}") for knot in exact_knots})
    if len(knots) < 3:
        raise InputError(
            f"Model '{name}': '{factor.column}' has too few different numbers for a spline. Take "
            "it out of splines."
        )
    mean, sd = mean_and_sd(values, weights)
    return replace(factor, codes=(), mean=mean, sd=sd, knots=tuple(knots))


def by_band_of_age(people: pd.DataFrame) -> pd.DataFrame:
    """Cut each person's follow-up into a row for every five-year band of age that it touches."""
    age = people["age"].to_numpy()
    leaving = age + people["time"].to_numpy()
    first_band = (age // BAND_YEARS).astype(int)
    band_count = (np.ceil(leaving / BAND_YEARS).astype(int) - first_band).clip(1)
    person = np.arange(len(people)).repeat(band_count)
    nth_band = np.arange(len(person)) - (band_count.cumsum() - band_count)[person]
    band_start = (first_band[person] + nth_band) * BAND_YEARS
    start = np.maximum(age[person], band_start)
    end = np.minimum(leaving[person], band_start + BAND_YEARS)
    status = np.where(
        nth_band == band_count[person] - 1, people["status"].to_numpy()[person], CENSORED
    )
    rows = people.iloc[person].reset_index(drop=True)
    return rows.assign(age=start, time=end - start, status=status, **{PERSON: person})


def fit_case_control(
    name: str,
    to_fit: ToFit,
    factors: tuple[Factor, ...],
    people: pd.DataFrame,
    rates: Rates,
    notes: Notes,
) -> Effects:
    """Fit a logistic regression on `people`, and return the effects in their cohort studies.

    The terms in `by_study_type` may differ in case-control studies. The regression is adjusted for
    whatever the `rates` are split by, which a term would otherwise count again.
    """
    case = people["case"].to_numpy(bool)
    _require_cases(name, min(case.sum(), (~case).sum()), "cases or controls in --development")
    case_control = 1.0 - people["cohort_study"]
    if to_fit.by_study_type and case_control.all():
        raise InputError(
            f"Model '{name}': by_study_type asks for the cohort studies' effects, but nobody in "
            "--development has study_type 'cohort'. Add that column, or remove by_study_type."
        )
    terms = design(factors, people)
    varying = design(
        [factor for factor in factors if factor.column in to_fit.by_study_type], people
    )
    sex = ["sex"] if rates.by_sex else []
    adjust = tuple(dict.fromkeys([*to_fit.adjust, "age", *sex]))
    nuisance = _adjustment(adjust, people)
    if rates.ancestry in people and rates.ancestry not in adjust:
        for ancestry in rates.ancestries:
            inside = people[rates.ancestry] == ancestry
            if 0 < case[inside].sum() < inside.sum():
                nuisance[f"{rates.ancestry}={ancestry}"] = inside.astype(float)
        nuisance = nuisance[independent_columns(nuisance)]
    if case_control.any():
        interactions = varying.mul(case_control, axis=0).add_suffix(IN_CASE_CONTROL)
        nuisance = nuisance.join(interactions)
        if not case_control.all():
            nuisance.insert(0, "study type", case_control)
    table = _estimable(name, nuisance, terms, notes)
    fit = _logistic(table.to_numpy(float), case)
    log_rr = dict(zip(table, fit.coefficients.tolist(), strict=True))
    inflation = {term: log_rr.get(term + IN_CASE_CONTROL, 0.0) for term in terms}
    return replace(_effects(name, fit, table, terms.columns), inflation=inflation)


def fit_followup(
    name: str,
    to_fit: ToFit,
    factors: tuple[Factor, ...],
    people: pd.DataFrame,
    strata: np.ndarray,
    notes: Notes,
) -> Effects:
    """Fit a Cox regression on the model's time scale, within each person's numbered stratum."""
    by_age = to_fit.time_scale == AGE
    # Each stratum has a stretch of the time axis to itself, so no risk set mixes two.
    entry = (people["age"].to_numpy() if by_age else 0.0) + STRATUM_YEARS * strata
    leaving = np.maximum(entry + people["time"].to_numpy(), np.nextafter(entry, np.inf))
    case = people["status"].to_numpy() == DISEASE
    _require_cases(name, case.sum(), "incident cases in the folds that train it")
    terms = design(factors, people)
    nuisance = _adjustment(
        tuple(column for column in to_fit.adjust if column != "age" or not by_age), people
    )
    stratum_indicators = pd.get_dummies(pd.Series(strata, people.index), "stratum", drop_first=True)
    nuisance = stratum_indicators.join(nuisance)
    nuisance = nuisance[independent_columns(nuisance)]  # sex is often in both
    table = _estimable(name, nuisance, terms, notes).drop(columns=stratum_indicators.columns)
    risk_sets = RiskSets(leaving, case, entry, sampling_weights(people))
    person = people[PERSON].to_numpy() if PERSON in people else None
    fit = fit_cox(table.to_numpy(float), risk_sets, person=person)
    return _effects(name, fit, table, terms.columns)


def fit_deaths(factors: tuple[Factor, ...], people: pd.DataFrame) -> dict[str, float]:
    """The terms' effects on other-cause death, by time since entry, if there are enough deaths."""
    died = people["status"].to_numpy() == DEATH
    terms = design(factors, people)
    if died.sum() < FEWEST_CASES or not factors:
        return {}
    sets = RiskSets(people["time"].to_numpy(), died, weight=sampling_weights(people))
    fit = fit_cox(terms.to_numpy(float), sets, DEATH_RIDGE)
    return dict(zip(terms, fit.coefficients.tolist(), strict=True))


def _require_cases(name: str, count: int, what: str) -> None:
    if count < FEWEST_CASES:
        raise InputError(f"Model '{name}' cannot be fitted with fewer than {FEWEST_CASES} {what}.")


def _adjustment(columns: tuple[str, ...], people: pd.DataFrame) -> pd.DataFrame:
    return design([Factor.describe(people[column]) for column in columns], people)


def _estimable(
    name: str, nuisance: pd.DataFrame, terms: pd.DataFrame, notes: Notes
) -> pd.DataFrame:
    """Drop redundant adjustments; a redundant term is an error, since prediction needs it."""
    table = nuisance.join(terms)
    kept = independent_columns(table)
    for column in table.columns.difference(kept):
        if column in terms:
            raise InputError(
                f"Model '{name}': the effect of '{column}' cannot be estimated, because it is "
                "constant, or follows from the model's other columns or from what splits the "
                "baseline hazard (with by_study_type, among the cohort studies). Remove it from "
                "the terms."
            )
        notes.count(name, "columns", f"left out as redundant: {column}", 1)
    return table[kept]


def _logistic(x: np.ndarray, case: np.ndarray) -> RegressionFit:
    """Fit `case` on `x` (people x terms) and an intercept, which the result leaves out."""
    scale = x.std(axis=0)
    x = np.column_stack([np.ones(len(x)), (x - x.mean(axis=0)) / scale])
    fit = fit_logistic(x, case)
    step = fit.covariance @ ((case - risk_and_weight(fit.log_odds)[0]) @ x)
    # The covariance leaves out a direction in which separation has left no information.
    estimable = np.trace(fit.covariance @ fit.information) > x.shape[1] - 0.5
    converged = bool(fit.converged and estimable and np.abs(x @ step).max() < SETTLED_LOG_ODDS)
    covariance = fit.covariance[1:, 1:] / np.outer(scale, scale)
    return RegressionFit((fit.coefficients + step)[1:] / scale, covariance, converged)


def _effects(name: str, fit: RegressionFit, table: pd.DataFrame, terms: pd.Index) -> Effects:
    """Return the effects of the `terms` among the columns of `table`, unless the fit diverged."""
    if not fit.converged:
        worst = table.columns[np.argmax(np.abs(fit.coefficients) * (table.max() - table.min()))]
        raise InputError(
            f"Model '{name}': '{worst}' separates cases from non-cases perfectly, so its relative "
            "risk has no finite estimate. Remove it, or merge its rare categories."
        )
    places = table.columns.get_indexer(terms)
    se = fit.se[places]
    correlation = fit.covariance[np.ix_(places, places)] / np.outer(se, se)
    return Effects(
        dict(zip(terms, fit.coefficients[places].tolist(), strict=True)),
        dict(zip(terms, se.tolist(), strict=True)),
        tuple(map(tuple, correlation.tolist())),
    )
