"""Baseline hazards: population rates x (1 - PAR), or a cohort's own rates."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crosspgs.notes import Notes
from crosspgs.risk import ALL, BAND_YEARS, DEATH, DISEASE
from crosspgs.risk.models.distribution import completions
from crosspgs.risk.models.hazards import Hazards, Rates, merge_sparse_bands
from crosspgs.risk.models.model import ParBand, RiskModel, linear_predictor
from crosspgs.risk.models.smoothing import smooth_rates
from crosspgs.risk.sampling import sampling_weights, weights_or_ones
from crosspgs.stats.cox import RiskSets

# exp(-linear predictor) varies by about half its mean, so 50 cases fix 1 - PAR to 7%.
CASES_PER_PAR = 50
NEWTON_STEPS = 8


def bruzzi(
    name: str,
    rates: Rates,
    people: pd.DataFrame,
    linear: np.ndarray,
    inflation: np.ndarray,
    notes: Notes,
) -> tuple[ParBand, ...]:
    """1 - PAR for each stratum of the rates: the mean of exp(-linear) by age at diagnosis.

    Case-control cases count only where cohort cases are too few, and are then weighted by
    exp(-`inflation`), which undoes their excess of risk factors. Cases of another sex or ancestry
    count last, and are moved by the difference in relative risk between the groups' non-cases.
    """
    age = people["age"].to_numpy()
    case, cohort = (people[column].to_numpy(bool) for column in ("case", "cohort_study"))
    sampled = pd.Series(weights_or_ones(people), people.index)
    weight = np.where(cohort, 1.0, np.exp(-inflation)) * sampled.to_numpy()
    everyone = np.ones(len(people), bool)
    usual = pd.Series(np.exp(linear), people.index).mask(case)
    groups = [people[c].fillna(ALL) for c in rates.columns if c != "age" and c in people]
    parts = pd.DataFrame({"risk": usual * sampled, "people": sampled.mask(case)})
    sums = parts.groupby([everyone, *groups]).transform("sum")
    of_group = (sums["risk"] / sums["people"]).to_numpy()
    bands = []
    for sex, ancestry in rates.strata:
        same_sex = everyone if sex == ALL else (people["sex"] == sex).to_numpy()
        alike = same_sex
        if ancestry != ALL and rates.ancestry in people:
            alike = same_sex & (people[rates.ancestry].str.lower() == ancestry).to_numpy()
        choices = [alike & cohort, alike, same_sex & cohort, same_sex, cohort]
        used = case & next((c for c in choices if (c & case).sum() >= CASES_PER_PAR), everyone)
        inverse = np.exp(-linear)
        if usual[alike].count() >= CASES_PER_PAR:
            moved = ~alike & np.isfinite(of_group)
            inverse[moved] *= (
                of_group[moved] * parts["people"][alike].sum() / parts["risk"][alike].sum()
            )
        elif (used & ~alike).any():
            notes.warn(
                f"Model '{name}': some groups of the rates have under {CASES_PER_PAR} cases and "
                "non-cases to fit on, so their 1 - PAR is that of the other groups."
            )
        starts = merge_sparse_bands(age[used], CASES_PER_PAR, BAND_YEARS)
        band = np.searchsorted(starts[1:], age[used], side="right")
        means = np.bincount(band, (weight * inverse)[used]) / np.bincount(band, weight[used])
        bands += [
            ParBand(sex, ancestry, *p) for p in zip(starts.tolist(), means.tolist(), strict=True)
        ]
    return tuple(bands)


def one_value(rates: Rates, one_minus_par: float) -> tuple[ParBand, ...]:
    return tuple(ParBand(sex, ancestry, 0.0, one_minus_par) for sex, ancestry in rates.strata)


def apply_par(rates: Rates, bands: tuple[ParBand, ...]) -> Rates:
    strata = {}
    for key, hazards in rates.strata.items():
        own = np.array([(b.age_from, b.one_minus_par) for b in bands if (b.sex, b.ancestry) == key])
        strata[key] = hazards.scaled(*own.T)
    return Rates(strata, rates.ancestry)


def cohort_rates(
    people: pd.DataFrame, linear: np.ndarray, by_sex: bool, ages: tuple[float, float]
) -> Rates:
    """Smooth rates by year of age, over `ages`; for the disease, at a relative risk of 1."""
    first, last = np.array([ages[0] // BAND_YEARS, ages[1] // BAND_YEARS + 1]) * BAND_YEARS
    edges = np.arange(first, last + 1)
    sexes = people.groupby("sex").indices if by_sex else {ALL: np.arange(len(people))}
    strata = {}
    for sex, rows in sexes.items():
        entry, status = people["age"].to_numpy()[rows], people["status"].to_numpy()[rows]
        leaving = entry + people["time"].to_numpy()[rows]
        weight = weights_or_ones(people)[rows]
        disease = smooth_rates(
            entry, leaving, status == DISEASE, np.exp(linear[rows]), edges, weight
        )
        death = smooth_rates(entry, leaving, status == DEATH, np.ones(len(rows)), edges, weight)
        strata[sex, ALL] = Hazards(edges, disease, death)
    return Rates(strata)


def rates_since_entry(people: pd.DataFrame, linear: np.ndarray, death_linear: np.ndarray) -> Rates:
    """Cox's baseline hazards, by month and later by quarter, so that they show nobody's own day."""
    time, status = people["time"].to_numpy(), people["status"].to_numpy()
    months = np.concatenate([np.arange(24), np.arange(24, max(12 * time.max(), 24) + 3, 3)])
    edges = months[: np.searchsorted(months, 12 * time.max()) + 1] / 12
    rates = []
    for cause, own in ((DISEASE, linear), (DEATH, death_linear)):
        sets = RiskSets(time, status == cause, weight=sampling_weights(people))
        cumulative = sets.cumulative_hazard(sets.totals(np.exp(own)))
        reached = cumulative[np.searchsorted(sets.times, edges[1:], side="right")]
        rates.append(np.diff(reached, prepend=0) / np.diff(edges))
    return Rates({(ALL, ALL): Hazards(edges, *rates)})


def to_population(model: RiskModel, rates: Rates) -> RiskModel:
    """Give a model the baseline under which its distribution of risk factors has these rates."""
    strata, bands = {}, []
    for (sex, ancestry), hazards in rates.strata.items():
        yearly = hazards.on(np.arange(hazards.edges[0], hazards.edges[-1] + 1))
        ages = yearly.edges[:-1]
        nobody = pd.DataFrame(dict.fromkeys(model.terms, np.nan) | {"age": ages + 0.5})
        if sex != ALL:
            nobody["sex"] = sex
        (part,) = completions(nobody, model.terms, model.distribution)
        linear = linear_predictor(model.factors, model.log_rr, part.people)
        relative_risk = np.exp(linear).reshape(part.weight.shape)
        factors = 1 / (part.weight * relative_risk).sum(axis=1)
        if model.distribution and model.distribution.at_birth:
            factors = _with_depletion(yearly.disease, part.weight[0], relative_risk)
        strata[sex, ancestry] = replace(yearly, disease=yearly.disease * factors)
        pairs = zip(ages.tolist(), factors.tolist(), strict=True)
        bands += [ParBand(sex, ancestry, *pair) for pair in pairs]
    return replace(model, baseline=Rates(strata, rates.ancestry), one_minus_par=tuple(bands))


def _with_depletion(
    incidence: np.ndarray, shares: np.ndarray, relative_risks: np.ndarray
) -> np.ndarray:
    """Each year's 1 - PAR, such that as many stay healthy as in the population."""
    factors = np.empty(len(incidence))
    for year, (rate, relative_risk) in enumerate(zip(incidence, relative_risks, strict=True)):
        factor = 1 / (shares @ relative_risk)
        for _ in range(NEWTON_STEPS if rate > 1e-9 else 0):
            healthy = shares * np.exp(-rate * factor * relative_risk)
            excess = np.log(healthy.sum()) / rate + 1
            factor += excess * healthy.sum() / (healthy @ relative_risk)
        shares = shares * np.exp(-rate * factor * relative_risk)
        factors[year], shares = factor, shares / shares.sum()
    return factors
