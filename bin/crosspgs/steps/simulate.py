"""The toy data of `-profile test`."""

from pathlib import Path

from crosspgs.simulation.cohort import Design, write_cohort
from crosspgs.simulation.gera import write_gera_example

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
    """Write a cohort with a quantitative and a binary trait, and the example of absolute risk."""
    write_cohort(TOY, out / "cohort")
    write_gera_example(out)
