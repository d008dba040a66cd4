"""The toy data of `-profile test`."""

from dataclasses import replace
from pathlib import Path

from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.gera import write_gera_example
from crosspgs.simulation.sumstats import write_gwas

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


def simulate(out: Path) -> None:
    """Write a cohort with two traits, another cohort's GWAS, and the example of absolute risk."""
    write_cohort(TOY, out / "cohort")
    other, dosages = simulate_cohort(replace(TOY, seed=2))
    write_gwas(out / "external.tsv", other.variants, dosages, other.phenotypes["Q1"].to_numpy())
    (out / "sumstats.tsv").write_text("trait\tfile\nQ1\texternal.tsv\n")
    write_gera_example(out)
