"""What share of each ancestry is in the cohort's top 1, 5 and 10%, before and after adjustment?

    python benchmarks/top_shares.py simulated PREFIX
    python benchmarks/top_shares.py 1000g FOLDER_WITH_kg.bed

The first takes a cohort of `crosspgs simulate --like`, and the second simulates traits in the 1000
Genomes. The run computes its own PCs, and never sees the labels.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed

import crosspgs

TRAITS, CAUSAL, H2 = 8, 300, 0.6


def simulated(prefix: Path) -> tuple[dict, pd.Series]:
    """The keywords of the run, and each person's group."""
    covar = pd.read_csv(f"{prefix}.covar.tsv", sep="\t")[["FID", "IID", "sex"]]
    files = {"genotypes": f"{prefix}.bed", "pheno": f"{prefix}.pheno.tsv", "covar": covar}
    truth = pd.read_csv(f"{prefix}.truth.tsv", sep="\t")
    return files | {"traits": "height,bmi,immune"}, truth.set_index("IID")["group"]


def thousand_genomes(folder: Path) -> tuple[dict, pd.Series]:
    rng, bed = np.random.default_rng(1), open_bed(folder / "kg.bed")
    pheno = pd.DataFrame({"FID": bed.fid, "IID": bed.iid})
    for trait in range(TRAITS):
        causal = np.nan_to_num(bed.read(np.s_[:, rng.choice(bed.sid_count, CAUSAL, replace=False)]))
        value = causal @ rng.standard_normal(CAUSAL)
        noise = rng.standard_normal(len(value)) * np.sqrt(1 / H2 - 1)
        pheno[f"Q{trait + 1}"] = value / value.std() + noise
    groups = pd.read_csv(folder / "kg.pop.tsv", sep="\t").set_index("IID")["pop"]
    return {"genotypes": folder / "kg.bed", "pheno": pheno}, groups


def shares(percentiles: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Rows of traits and groups, and a column for each top."""
    tops = {f"top {top}%": (percentiles >= 100 - top).groupby(groups).mean() for top in (1, 5, 10)}
    return 100 * pd.DataFrame({name: table.T.stack() for name, table in tops.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohort", choices=["simulated", "1000g"])
    parser.add_argument("path", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    prepare = simulated if arguments.cohort == "simulated" else thousand_genomes
    inputs, groups = prepare(arguments.path)
    quick = {"save_model": False, "save_gwas": False, "negative_control": False, "progress": False}
    results = crosspgs.cross_predict(**inputs, **quick)

    after = results.percentiles.set_index("IID").filter(like=".percentile")
    after.columns = after.columns.str.removesuffix(".percentile")
    before = 100 * results.scores.set_index("IID")[after.columns].rank(pct=True)
    table = pd.concat({"before": shares(before, groups), "after": shares(after, groups)}, axis=1)
    if arguments.cohort == "1000g":  # its groups are too small to judge by one trait
        table = table.groupby(level=1).mean()
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
