"""The paper's whole analysis, by default settings: 353,465 people x 734,447 variants, 6 traits.

The genotypes would take 65 GB. So one chromosome is simulated, and each of the 22 .bed files is a
link to it with a .fam of its own, which deals its rows to other people. A person's chromosomes are
then as independent as real ones, and siblings are siblings on all of them.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.simulation.cohort import Design
from measure import PAPER_PEOPLE, PAPER_VARIANTS, ROOT, first_variants, run_pipeline, simulated

CHROMOSOMES = 22
HERITABILITIES = np.linspace(0.1, 0.5, 6)
CAUSAL = 10_000  # for each trait, in the whole genome


def paper_cohort(folder: Path, people: int, variants: int) -> Path:
    """Write PREFIX.chr<k>.bed and the tables, unless they are there."""
    prefix, size = folder / f"genome_{people}_{variants}", math.ceil(variants / CHROMOSOMES)
    if Path(f"{prefix}.pheno.tsv").exists():
        return prefix
    causal = round(CAUSAL * size / PAPER_VARIANTS)
    shape = {"chromosomes": 1, "traits": 6, "causal": causal, "sibling_pairs": people // 20}
    one = simulated(Design(people=people, variants=size, **shape), folder / f"one_{people}_{size}")
    fam = pd.read_csv(f"{one}.fam", sep=r"\s+", header=None)
    truth, covariates = (pd.read_csv(f"{one}.{name}.tsv", sep="\t") for name in ("truth", "covar"))
    row_of = pd.Series(fam.index, fam[1])
    pairs = pd.read_csv(f"{one}.kin0", sep="\t")[["ID1", "ID2"]].apply(lambda ids: ids.map(row_of))
    pairs, rng = pairs.to_numpy(), np.random.default_rng(1)
    singles, genetic = np.setdiff1d(fam.index, pairs), np.zeros((people, 6))

    for chromosome in range(1, CHROMOSOMES + 1):
        owner = np.arange(people)
        owner[singles], owner[pairs] = rng.permutation(singles), rng.permutation(pairs)
        genetic[owner] += np.roll(truth.iloc[:, 2:].to_numpy(), chromosome, axis=1)
        count = min(size, variants - (chromosome - 1) * size)
        source, stem = (
            one if count == size else first_variants(one, count),
            f"{prefix}.chr{chromosome}",
        )
        bim = pd.read_csv(f"{source}.bim", sep="\t", header=None)
        bim[0], bim[1] = chromosome, bim[1] + f"_{chromosome}"
        for suffix, table in (("bim", bim), ("fam", fam.iloc[owner])):
            table.to_csv(f"{stem}.{suffix}", sep="\t", header=False, index=False)
        Path(f"{stem}.bed").unlink(missing_ok=True)
        Path(f"{stem}.bed").symlink_to(f"{source}.bed")

    genetic *= np.sqrt(HERITABILITIES) / genetic.std(axis=0)
    values = genetic + rng.standard_normal(genetic.shape) * np.sqrt(1 - HERITABILITIES)
    values += covariates.iloc[:, 2:].to_numpy() @ rng.normal(0, 0.07, (covariates.shape[1] - 2, 6))
    covariates.to_csv(f"{prefix}.covar.tsv", sep="\t", index=False)
    traits = truth[["FID", "IID"]].join(pd.DataFrame(values, columns=truth.columns[2:]))
    traits.to_csv(f"{prefix}.pheno.tsv", sep="\t", index=False, float_format="%.5f")
    return prefix


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "work/benchmark", help="needs 25 GB")
    parser.add_argument("--methods", help="default: all")
    parser.add_argument("--people", type=int, default=PAPER_PEOPLE)
    parser.add_argument("--variants", type=int, default=PAPER_VARIANTS)
    options = parser.parse_args()
    prefix = paper_cohort(options.folder.resolve(), options.people, options.variants)
    given = {"genotypes": f"{prefix}.chr*.bed", "fold_file": None, "methods": options.methods}
    cost = run_pipeline(prefix, **given)
    print(cost.tasks)
    print(f"{cost.cpu / 60:.1f} CPU minutes, {cost.wall / 60:.1f} on the clock")
    print(f"largest task {cost.memory_gb:.1f} GB, work files {cost.work_gb:.1f} GB")
    metrics = pd.read_csv(prefix.with_name("run") / "results/metrics.tsv", sep="\t")
    method = metrics["score"].str.rpartition(".")[2]
    print(
        metrics[method != metrics["trait"]]
        .assign(method=method)
        .pivot(index="trait", columns="method", values="r2")
    )
