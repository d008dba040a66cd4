"""The toy data of `-profile test`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.graph import Step
from crosspgs.simulation.cohort import Design, SimulatedCohort, simulate_cohort, write_cohort
from crosspgs.simulation.family import family_history
from crosspgs.simulation.gera import GeraPopulation, example_rates, lose, write_gera_example
from crosspgs.simulation.records import write_records
from crosspgs.simulation.sumstats import write_gwas
from crosspgs.tables.write import write_tsv

TOY = Design(
    people=3000,
    variants=2000,
    split_by_chromosome=True,
    binary_traits=1,
    prevalence=0.25,
    causal=100,
    pcs=4,
    least_unmeasured=0.02,
    most_unmeasured=0.05,
)


@Step(
    "SIMULATE",
    "Writes the toy data of -profile test.",
    workflow=None,
    publishes=["toy"],
    reports=False,
)
def simulate(out: Path) -> None:
    """Write toy/: a cohort with two traits, another's GWAS, and the example of absolute risk."""
    folder = out / "toy"
    folder.mkdir()
    cohort = write_cohort(TOY, folder / "cohort")
    write_tsv(follow(cohort, cohort.genetic["Q1"]), folder / "cohort.followup.tsv")
    reports = family_history(cohort.people["IID"], cohort.genetic["B1"], TOY.h2, TOY.prevalence)
    write_tsv(reports, folder / "cohort.family.tsv")
    write_records(cohort, folder / "cohort")
    other, dosages = simulate_cohort(replace(TOY, seed=2))
    write_gwas(folder / "external.tsv", other.variants, dosages, other.phenotypes["Q1"].to_numpy())
    (folder / "sumstats.tsv").write_text("trait\tfile\nQ1\texternal.tsv\n")
    write_gera_example(folder)


def follow(
    cohort: SimulatedCohort, genetic: pd.Series, seed: int = 1, incidence: float = 8
) -> pd.DataFrame:
    """Ten years of a disease whose hazard doubles with each SD of `genetic`, and its past cases.

    `incidence` is in multiples of colorectal cancer's.
    """
    rng = np.random.default_rng(seed)
    score = 1.54 * (genetic - genetic.mean()) / genetic.std()
    male = cohort.covariates["sex"] == 1
    people = lose(
        rng, GeraPopulation(example_rates(incidence)).biobank(rng, score.to_numpy(), male=male)
    )
    people["IID"] = cohort.people["IID"].to_numpy()
    return people[["IID", "age", "sex", "time", "status", "family_history"]].round(3)
