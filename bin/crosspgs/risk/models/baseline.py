"""Baseline hazards: population rates x (1 - PAR), or a cohort's own rates."""

import numpy as np
import pandas as pd

from crosspgs.notes import Notes
from crosspgs.risk import ALL, DEATH, DISEASE
from crosspgs.risk.models.hazards import Hazards, Rates, merge_sparse_bands
from crosspgs.risk.models.model import ParBand

# exp(-linear predictor) varies by about half its mean, so 50 cases fix 1 - PAR to 7%.
CASES_PER_PAR = 50
EVENTS_PER_RATE = 10
BAND_YEARS = 5


def bruzzi(
    name: str,
    rates: Rates,
    cases: pd.DataFrame,
    linear: np.ndarray,
    inflation: np.ndarray,
    notes: Notes,
) -> tuple[ParBand, ...]:
    """1 - PAR for each stratum of the rates: the mean of exp(-linear) by age at diagnosis.

    Case-control cases count only where cohort cases are too few, and are then weighted by
    exp(-`inflation`), which undoes their excess of risk factors.
    """
    age, cohort = cases["age"].to_numpy(), cases["cohort_study"].to_numpy(bool)
    weight = np.where(cohort, 1.0, np.exp(-inflation))
    everyone = np.ones(len(cases), bool)
    bands = []
    for sex, ancestry in rates.strata:
        same_sex = everyone if sex == ALL else (cases["sex"] == sex).to_numpy()
        alike = same_sex
        if ancestry != ALL and rates.ancestry in cases:
            alike = same_sex & (cases[rates.ancestry].str.lower() == ancestry).to_numpy()
        choices = [alike & cohort, alike, same_sex & cohort, same_sex, cohort]
        used = next((rows for rows in choices if rows.sum() >= CASES_PER_PAR), everyone)
        if (used & ~alike).any() or (cohort.any() and (used & ~cohort).any()):
            notes.warn(
                f"Model '{name}': some groups of the rates have fewer than {CASES_PER_PAR} cohort "
                "cases, so their 1 - PAR draws on the cases of other groups or study types."
            )
        starts = merge_sparse_bands(age[used], CASES_PER_PAR, BAND_YEARS)
        band = np.searchsorted(starts[1:], age[used], side="right")
        means = np.bincount(band, (weight * np.exp(-linear))[used]) / np.bincount(
            band, weight[used]
        )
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
    """Events over person-years in bands that span `ages`; for the disease, x relative risk."""
    limits = np.array([ages[0] // BAND_YEARS, ages[1] // BAND_YEARS + 1]) * BAND_YEARS
    sexes = people.groupby("sex").indices if by_sex else {ALL: np.arange(len(people))}
    strata = {}
    for sex, rows in sexes.items():
        entry, status = people["age"].to_numpy()[rows], people["status"].to_numpy()[rows]
        leaving = entry + people["time"].to_numpy()[rows]
        disease = _step_rates(entry, leaving, status == DISEASE, np.exp(linear[rows]), limits)
        death = _step_rates(entry, leaving, status == DEATH, np.ones(len(rows)), limits)
        edges = np.union1d(disease.edges, death.edges)
        strata[sex, ALL] = Hazards(edges, disease.on(edges).disease, death.on(edges).mortality)
    return Rates(strata)


def _step_rates(
    entry: np.ndarray, leaving: np.ndarray, event: np.ndarray, weight: np.ndarray, ends: np.ndarray
) -> Hazards:
    """One cause's rates, as both hazards, on bands that suit its number of events."""
    at = np.maximum(entry, np.nextafter(leaving, 0))[event]  # on an edge: the band just lived
    cuts = merge_sparse_bands(at, EVENTS_PER_RATE, BAND_YEARS)[1:] if len(at) else at
    edges = np.union1d(ends, cuts)
    years = np.diff([weight @ (np.minimum(leaving, a) - np.minimum(entry, a)) for a in edges])
    rates = np.histogram(at, edges)[0] / np.where(years > 0, years, np.inf)
    return Hazards(edges, rates, rates)
