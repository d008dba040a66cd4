"""The paper's whole analysis through `nextflow run`: 353,465 people x 734,447 variants, 6 traits.

To fit the disk, the 22 .bed files are links to one of 33,384 variants, the last to a copy that is
one variant shorter. Each has its own .bim.
"""

import argparse
import math
from pathlib import Path

import pandas as pd

from measure import PAPER_PEOPLE, PAPER_VARIANTS, ROOT, cohort, first_variants, run_pipeline

CHROMOSOMES = 22


def linked_chromosomes(prefix: Path) -> Path:
    folder, size = prefix.with_name("paper"), math.ceil(PAPER_VARIANTS / CHROMOSOMES)
    folder.mkdir(exist_ok=True)
    for chromosome in range(1, CHROMOSOMES + 1):
        source = first_variants(prefix, min(size, PAPER_VARIANTS - (chromosome - 1) * size))
        stem = folder / f"chr{chromosome}"
        bim = pd.read_csv(f"{source}.bim", sep="\t", header=None)
        bim[0], bim[1] = chromosome, bim[1] + f"_{chromosome}"
        bim.to_csv(f"{stem}.bim", sep="\t", header=False, index=False)
        for suffix in (".bed", ".fam"):
            stem.with_suffix(suffix).unlink(missing_ok=True)
            stem.with_suffix(suffix).symlink_to(f"{source}{suffix}")
    return folder / "chr*.bed"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "work/benchmark", help="needs 25 GB")
    parser.add_argument("--methods", default="ct")
    options = parser.parse_args()
    simulated = cohort(options.folder.resolve(), PAPER_PEOPLE, 40_000)
    cost = run_pipeline(simulated, genotypes=linked_chromosomes(simulated), methods=options.methods)
    print(cost.tasks)
    print(f"{cost.cpu / 60:.1f} CPU minutes, {cost.wall / 60:.1f} on the clock")
    print(f"largest task {cost.memory_gb:.1f} GB, work files {cost.work_gb:.1f} GB")
