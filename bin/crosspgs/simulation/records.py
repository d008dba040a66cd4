"""Health records for a simulated cohort, and the dates of its follow-up."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.risk.followup import DAYS_A_YEAR
from crosspgs.simulation.cohort import SimulatedCohort
from crosspgs.tables.write import write_tsv

FIRST_RECORD = np.datetime64("2002-01-01")
COVER_END = np.datetime64("2020-12-31")
INCIDENCE = 0.012  # a year, of each disease
MORTALITY = 0.01
ENDPOINTS = """\
bowel: {codes: [C18-C20], exclude: [K50-K51]}
diabetes: {codes: [E11], min_dates: 2}
heart: {codes: [I21]}
prostate: {codes: [C61], sex: male}
"""


def health_records(cohort: SimulatedCohort, seed: int = 1) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each person's dates, and the records of the diseases in ENDPOINTS.

    The hazard of bowel cancer doubles with each SD of Q1's genetic value. The others ignore it.
    """
    rng = np.random.default_rng(seed)
    size = len(cohort.people)
    genetic = cohort.genetic["Q1"].to_numpy()
    male = cohort.covariates["sex"].to_numpy() == 1

    def after(start: np.ndarray | np.datetime64, rate: np.ndarray | float) -> np.ndarray:
        return start + np.ceil(rng.exponential(DAYS_A_YEAR / rate, size)).astype(int)

    entry = np.datetime64("2006-01-01") + rng.integers(1400, size=size)
    death = after(entry, MORTALITY)
    people = pd.DataFrame({"IID": cohort.people["IID"], "sex": np.where(male, "male", "female")})
    people["birth_date"] = entry - rng.integers(45 * 365, 70 * 365, size)
    people["entry_date"] = entry
    people["death_date"] = pd.Series(death).where(death <= COVER_END)

    bowel = after(FIRST_RECORD, INCIDENCE * 2 ** ((genetic - genetic.mean()) / genetic.std()))
    diabetes = after(FIRST_RECORD, INCIDENCE)
    diagnoses = [
        (rng.choice(["C18.2", "C18.7", "C20"], size), bowel),
        ("K51.9", after(FIRST_RECORD, INCIDENCE / 10)),
        ("E11.9", diabetes),
        ("E11.9", after(diabetes, 0.5)),
        ("I21.0", after(FIRST_RECORD, INCIDENCE)),
        ("C61", np.where(male, after(FIRST_RECORD, INCIDENCE), COVER_END + 1)),
    ]
    end = np.minimum(death, COVER_END)
    records = [
        people[["IID"]].assign(code=code, date=date)[date <= end] for code, date in diagnoses
    ]
    return people, pd.concat(records).sort_index(kind="stable", ignore_index=True)


def write_records(cohort: SimulatedCohort, prefix: Path) -> None:
    """Write <prefix>.dates.tsv, <prefix>.records.tsv and <prefix>.endpoints.yaml."""
    for name, table in zip(("dates", "records"), health_records(cohort), strict=True):
        days = {column: table[column].dt.strftime("%F") for column in table if "date" in column}
        write_tsv(table.assign(**days), Path(f"{prefix}.{name}.tsv"))
    Path(f"{prefix}.endpoints.yaml").write_text(ENDPOINTS)
