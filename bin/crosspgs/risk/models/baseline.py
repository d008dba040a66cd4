"""Baseline hazards: population rates x (1 - PAR), or a cohort's own rates."""

import numpy as np
import pandas as pd

from crosspgs.notes import Notes
from crosspgs.risk import ALL, DEATH, DISEASE
from crosspgs.risk.models.hazards import Hazards, Rates, merge_sparse_bands
from crosspgs.risk.models.model import ParBand
from crosspgs.risk.models.smoothing import smooth_rates

# exp(-linear predictor) varies by about half its mean, so 50 cases fix 1 - PAR to 7%.
CASES_PER_PAR = 50
BAND_YEARS = 5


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
    weight = np.where(cohort, 1.0, np.exp(-inflation))
    everyone = np.ones(len(people), bool)
    usual = pd.Series(np.exp(linear), people.index).mask(case)
    groups = [people[c].fillna(ALL) for c in rates.columns if c != "age" and c in people]
    of_group = usual.groupby([everyone, *groups]).transform("mean").to_numpy()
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
            inverse[moved] *= of_group[moved] / usual[alike].mean()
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
        disease = smooth_rates(entry, leaving, status == DISEASE, np.exp(linear[rows]), edges)
        death = smooth_rates(entry, leaving, status == DEATH, np.ones(len(rows)), edges)
        strata[sex, ALL] = Hazards(edges, disease, death)
    return Rates(strata)
