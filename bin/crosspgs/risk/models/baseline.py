"""Baseline hazards: population rates x (1 - PAR), or a cohort's own rates."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crosspgs.notes import Notes
from crosspgs.risk import ALL, BAND_YEARS, DEATH, DISEASE, FEWEST_CASES
from crosspgs.risk.models.distribution import completions
from crosspgs.risk.models.factors import KNOTS, natural_spline
from crosspgs.risk.models.hazards import Hazards, Rates, merge_sparse_bands
from crosspgs.risk.models.model import ParBand, RiskModel, linear_predictor
from crosspgs.risk.sampling import sampling_weights, weights_or_ones
from crosspgs.stats.cox import RiskSets

# exp(-linear predictor) varies by about half its mean, so 50 cases fix 1 - PAR to 7%.
CASES_PER_PAR = 50
NEWTON_STEPS = 8  # for one year's 1 - PAR, whose first guess is already close

EVENTS_PER_KNOT = 20  # a smooth rate may have one knot for every so many events
POISSON_RIDGE = 0.01  # keeps a smooth rate finite where all events lie at one end
MOST_PERIODS = 10  # of time since entry, each of which has its own error


def bruzzi(
    name: str,
    rates: Rates,
    people: pd.DataFrame,
    linear: np.ndarray,
    inflation: np.ndarray,
    notes: Notes,
) -> tuple[ParBand, ...]:
    """Estimate 1 - PAR by Bruzzi's method: the cases' mean of exp(-linear), by age at diagnosis.

    Case-control cases count only where cohort cases are too few. Cases of another sex or ancestry
    count last, and are moved by the difference in relative risk between the groups' non-cases.

    Parameters
    ----------
    people : with the columns `case`, `cohort_study`, `age` and whatever splits the `rates`.
    linear : (people,) the linear predictor.
    inflation : (people,) its excess in case-control studies. Weighting their cases by
        exp(-inflation) undoes their excess of risk factors.

    Returns
    -------
    The bands of age of each stratum of the `rates`.
    """
    age = people["age"].to_numpy()
    case = people["case"].to_numpy(bool)
    in_cohort = people["cohort_study"].to_numpy(bool)
    sampling_weight = pd.Series(weights_or_ones(people), people.index)
    weight = np.where(in_cohort, 1.0, np.exp(-inflation)) * sampling_weight.to_numpy()
    everyone = np.ones(len(people), bool)

    # The mean relative risk of the non-cases of each person's sex and ancestry.
    noncase_risk = pd.Series(np.exp(linear), people.index).mask(case)
    noncases = pd.DataFrame(
        {"risk": noncase_risk * sampling_weight, "weight": sampling_weight.mask(case)}
    )
    splits = [column for column in rates.columns if column != "age" and column in people]
    labels = [people[column].fillna(ALL) for column in splits]
    sums = noncases.groupby([everyone, *labels]).transform("sum")
    group_risk = (sums["risk"] / sums["weight"]).to_numpy()

    bands = []
    for sex, ancestry in rates.strata:
        same_sex = everyone if sex == ALL else (people["sex"] == sex).to_numpy()
        in_stratum = same_sex
        if ancestry != ALL and rates.ancestry in people:
            in_stratum = same_sex & (people[rates.ancestry].str.lower() == ancestry).to_numpy()
        preferred = [in_stratum & in_cohort, in_stratum, same_sex & in_cohort, same_sex, in_cohort]
        large_enough = (pool for pool in preferred if (pool & case).sum() >= CASES_PER_PAR)
        used = case & next(large_enough, everyone)
        inverse_risk = np.exp(-linear)
        if noncase_risk[in_stratum].count() >= CASES_PER_PAR:
            moved = ~in_stratum & np.isfinite(group_risk)
            total_weight = noncases["weight"][in_stratum].sum()
            total_risk = noncases["risk"][in_stratum].sum()
            inverse_risk[moved] *= group_risk[moved] * total_weight / total_risk
        elif (used & ~in_stratum).any():
            notes.warn(
                f"Model '{name}': some groups of the rates have under {CASES_PER_PAR} cases and "
                "non-cases to fit on, so their 1 - PAR is that of the other groups."
            )
        for band in _means_by_age(age[used], inverse_risk[used], weight[used]):
            bands.append(ParBand(sex, ancestry, *band))
    return tuple(bands)


def _means_by_age(
    age: np.ndarray, values: np.ndarray, weight: np.ndarray
) -> list[tuple[float, float, float]]:
    """Return the first age and the `mean_with_error` of bands that each hold enough cases."""
    starts = merge_sparse_bands(age, CASES_PER_PAR, BAND_YEARS)
    band = np.searchsorted(starts[1:], age, side="right")
    return [
        (start, *mean_with_error(values[band == number], weight[band == number]))
        for number, start in enumerate(starts.tolist())
    ]


def mean_with_error(values: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """Return the weighted mean of positive `values`, and the standard error of its logarithm."""
    mean = np.average(values, weights=weight)
    return float(mean), float(np.linalg.norm(weight * (values / mean - 1)) / weight.sum())


def one_value(rates: Rates, one_minus_par: float, log_se: float = 0.0) -> tuple[ParBand, ...]:
    """Return bands that give every stratum of `rates` the same 1 - PAR at all ages."""
    return tuple(ParBand(*stratum, 0.0, one_minus_par, log_se) for stratum in rates.strata)


def apply_par(rates: Rates, bands: tuple[ParBand, ...]) -> Rates:
    """Return the baseline hazards: the population's `rates` with the incidence x (1 - PAR)."""
    strata = {}
    for stratum, hazards in rates.strata.items():
        of_stratum = [band for band in bands if (band.sex, band.ancestry) == stratum]
        starts = np.array([band.age_from for band in of_stratum])
        factors = np.array([band.one_minus_par for band in of_stratum])
        log_se = np.array([band.log_se for band in of_stratum])
        strata[stratum] = hazards.scaled(starts, factors, log_se)
    return Rates(strata, rates.ancestry)


def population_rates(model: RiskModel) -> Rates | None:
    """Undo `apply_par`: return the population's rates, if a model's baseline came from any."""
    if not model.one_minus_par:
        return None
    strata = {}
    for (sex, ancestry), hazards in model.baseline.strata.items():
        # A model of one sex may have had its 1 - PAR for the rates of everybody.
        of_ancestry = [band for band in model.one_minus_par if band.ancestry == ancestry]
        bands = [band for band in of_ancestry if band.sex == sex]
        bands = bands or [band for band in of_ancestry if band.sex == ALL]
        if not bands:
            return None
        starts = np.array([band.age_from for band in bands])
        factors = np.array([1 / band.one_minus_par for band in bands])
        exact = replace(hazards, errors=None)
        strata[sex, ancestry] = exact.scaled(starts, factors, np.zeros(len(bands)))
    return Rates(strata, model.baseline.ancestry)


def cohort_rates(
    people: pd.DataFrame, linear: np.ndarray, by_sex: bool, ages: tuple[float, float]
) -> Rates:
    """Return a cohort's smooth rates by year of age, between the two `ages`.

    Those of the disease are for a person whose `linear` predictor is 0.
    """
    first, last = np.array([ages[0] // BAND_YEARS, ages[1] // BAND_YEARS + 1]) * BAND_YEARS
    edges = np.arange(first, last + 1)
    sexes = people.groupby("sex").indices if by_sex else {ALL: np.arange(len(people))}
    strata = {}
    for sex, rows in sexes.items():
        entry = people["age"].to_numpy()[rows]
        status = people["status"].to_numpy()[rows]
        leaving = entry + people["time"].to_numpy()[rows]
        weight = weights_or_ones(people)[rows]
        relative_risk = np.exp(linear[rows])
        disease, errors = spline_rates(
            entry, leaving, status == DISEASE, relative_risk, edges, weight
        )
        death, _ = spline_rates(entry, leaving, status == DEATH, np.ones(len(rows)), edges, weight)
        hazards = Hazards(edges, disease, death, errors)
        strata[sex, ALL] = _with_sampling_error(hazards, people.iloc[rows], relative_risk)
    return Rates(strata)


def _with_sampling_error(
    hazards: Hazards, people: pd.DataFrame, relative_risk: np.ndarray
) -> Hazards:
    """In a sample of a cohort, the time at risk is an estimate too."""
    weight = sampling_weights(people)
    if weight is None:
        return hazards
    exposure = relative_risk * people["time"].to_numpy()
    variance = (weight * (weight - 1)).clip(0) @ exposure**2
    return hazards.with_errors(float(np.sqrt(variance) / (weight @ exposure)))


def spline_rates(
    entry: np.ndarray,
    leaving: np.ndarray,
    event: np.ndarray,
    relative_risk: np.ndarray,
    edges: np.ndarray,
    weight: np.ndarray,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Fit a cohort's rates by age, by Poisson regression on a spline whose knots BIC chooses.

    Parameters
    ----------
    entry, leaving : (people,) the ages at which follow-up starts and ends.
    event : (people,) whether it ends in the event.
    relative_risk : (people,) what multiplies each person's rate.
    edges : (bands + 1,) the ages that bound the bands.
    weight : (people,) the sampling weights.

    Returns
    -------
    (bands,) the rate per person-year at a relative risk of 1, and its `Hazards.errors`.
    """
    # An event on an edge belongs to the band that the person has just lived through.
    event_ages = np.maximum(entry, np.nextafter(leaving, 0))[event]
    if event.any():  # a sample's events must count for no more evidence than they are
        weight = weight / weight[event].mean()
    events, _ = np.histogram(event_ages, edges, weights=weight[event])
    exposure = weight * relative_risk
    years_before = [exposure @ (np.minimum(leaving, age) - np.minimum(entry, age)) for age in edges]
    years = np.diff(years_before)
    lived = years > 0
    mid_ages = (edges[:-1] + edges[1:]) / 2
    if not events[lived].any():
        return np.zeros(len(mid_ages)), None
    crude_rate = events.sum() / years.sum()
    most_knots = 1
    if len(event_ages) >= FEWEST_CASES:
        most_knots = np.clip(len(event_ages) // EVENTS_PER_KNOT, 2, max(KNOTS))
    best_bic = np.inf
    rate_ratios = np.ones(len(mid_ages))
    basis = np.ones((len(mid_ages), 1))
    for count in range(2, most_knots + 1):
        knots = np.unique(np.quantile(event_ages, np.linspace(0.05, 0.95, count)).round())
        if len(knots) < count:
            continue
        basis = natural_spline(mid_ages, knots)
        loss, coefficients = _poisson(basis[lived], events[lived], crude_rate * years[lived])
        bic = 2 * loss + count * np.log(len(event_ages))
        if bic < best_bic:
            best_bic = bic
            rate_ratios = np.exp(basis @ coefficients)
    rates = crude_rate * rate_ratios
    # The errors are those of the most knots tried. Those of the chosen ones would be too small,
    # since they leave out that the choice may be wrong.
    information = (basis.T * rates * years) @ basis
    information += POISSON_RIDGE * np.eye(len(information))
    return rates, basis @ np.linalg.cholesky(np.linalg.inv(information))


def _poisson(
    basis: np.ndarray, events: np.ndarray, expected: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return minus the log likelihood, and the coefficients of `basis` (bands x knots)."""
    from scipy.optimize import minimize

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        mean = expected * np.exp(basis @ beta)
        value = mean.sum() - events @ basis @ beta + POISSON_RIDGE * beta @ beta / 2
        return value, (mean - events) @ basis + POISSON_RIDGE * beta

    def information(beta: np.ndarray) -> np.ndarray:
        return (basis.T * expected * np.exp(basis @ beta)) @ basis + POISSON_RIDGE * np.eye(
            len(beta)
        )

    fit = minimize(loss, np.zeros(basis.shape[1]), jac=True, hess=information, method="trust-exact")
    return fit.fun, fit.x


def rates_since_entry(people: pd.DataFrame, linear: np.ndarray, death_linear: np.ndarray) -> Rates:
    """Return Cox's baseline hazards, given each person's linear predictors of disease and death.

    They go by month and later by quarter, so that a saved model shows nobody's day of diagnosis.
    """
    time = people["time"].to_numpy()
    status = people["status"].to_numpy()
    months = np.concatenate([np.arange(24), np.arange(24, max(12 * time.max(), 24) + 3, 3)])
    edges = months[: np.searchsorted(months, 12 * time.max()) + 1] / 12
    rates = []
    for cause, predictor in ((DISEASE, linear), (DEATH, death_linear)):
        risk_sets = RiskSets(time, status == cause, weight=sampling_weights(people))
        cumulative = risk_sets.cumulative_hazard(risk_sets.totals(np.exp(predictor)))
        reached = cumulative[np.searchsorted(risk_sets.times, edges[1:], side="right")]
        rates.append(np.diff(reached, prepend=0) / np.diff(edges))
    disease, death = rates
    hazards = Hazards(edges, disease, death, _errors_since_entry(people, edges))
    return Rates({(ALL, ALL): _with_sampling_error(hazards, people, np.exp(linear))})


def _errors_since_entry(people: pd.DataFrame, edges: np.ndarray) -> np.ndarray:
    """Return the `Hazards.errors` of periods that each hold an equal share of the cases.

    Each has the error of a Poisson count. Equal shares show no count but the total.
    """
    case = people["status"].to_numpy() == DISEASE
    weight = weights_or_ones(people)[case]
    effective_cases = weight.sum() ** 2 / (weight @ weight)
    periods = int(np.clip(case.sum() // FEWEST_CASES, 1, MOST_PERIODS))
    cuts = np.quantile(people["time"].to_numpy()[case], np.arange(1, periods) / periods)
    period = np.searchsorted(cuts, (edges[:-1] + edges[1:]) / 2)
    return np.eye(periods)[period] * np.sqrt(periods / effective_cases)


def to_population(model: RiskModel, rates: Rates) -> RiskModel:
    """Give a model the baseline under which its distribution of risk factors has these rates."""
    strata = {}
    bands = []
    for (sex, ancestry), hazards in rates.strata.items():
        yearly = hazards.on(np.arange(hazards.edges[0], hazards.edges[-1] + 1))
        ages = yearly.edges[:-1]
        # One person of each age, whose risk factors are all averaged over.
        unknown_people = pd.DataFrame(dict.fromkeys(model.terms, np.nan) | {"age": ages + 0.5})
        if sex != ALL:
            unknown_people["sex"] = sex
        (part,) = completions(unknown_people, model.terms, model.distribution)
        linear = linear_predictor(model.factors, model.log_rr, part.people)
        relative_risk = np.exp(linear).reshape(part.weight.shape)
        factors = 1 / (part.weight * relative_risk).sum(axis=1)
        if model.distribution and model.distribution.at_birth:
            factors = _with_depletion(yearly.disease, part.weight[0], relative_risk)
        strata[sex, ancestry] = replace(yearly, disease=yearly.disease * factors)
        for age, factor in zip(ages.tolist(), factors.tolist(), strict=True):
            bands.append(ParBand(sex, ancestry, age, factor))
    return replace(model, baseline=Rates(strata, rates.ancestry), one_minus_par=tuple(bands))


def _with_depletion(
    incidence: np.ndarray, shares: np.ndarray, relative_risks: np.ndarray
) -> np.ndarray:
    """Return each year's 1 - PAR, such that as many stay healthy as in the population.

    `shares` are those at birth of each combination of risk factors, and `relative_risks` is years x
    combinations. Those at high risk fall ill first, so their share shrinks with age.
    """
    factors = np.empty(len(incidence))
    for year, (rate, relative_risk) in enumerate(zip(incidence, relative_risks, strict=True)):
        factor = 1 / (shares @ relative_risk)
        for _ in range(NEWTON_STEPS if rate > 1e-9 else 0):
            healthy = shares * np.exp(-rate * factor * relative_risk)
            excess = np.log(healthy.sum()) / rate + 1
            factor += excess * healthy.sum() / (healthy @ relative_risk)
        shares = shares * np.exp(-rate * factor * relative_risk)
        shares = shares / shares.sum()
        factors[year] = factor
    return factors
