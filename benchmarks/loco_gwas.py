"""A plink2 GWAS with --loco as a covariate: its errors on a null chromosome, and its power."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from methods_experiments import on_own_folds, with_traits

DESIGN = Design(people=6000, variants=12_000, chromosomes=6, pcs=0, missing=0, spacing=20_000)
TRAITS, CAUSAL = 12, 200  # none of them on chromosome 1


def gwas(prefix: Path, pheno: Path, trait: str, chrom: int, covariate: pd.DataFrame) -> pd.Series:
    covariate.to_csv(f"{prefix}.cov", sep="\t", index=False)
    command = (
        f"plink2 --bfile {prefix} --chr {chrom} --pheno {pheno} --pheno-name {trait} --threads 1 "
        f"--covar {prefix}.cov --glm hide-covar --out {prefix}"
    )
    subprocess.run(command.split(), check=True, capture_output=True)
    return pd.read_csv(f"{prefix}.{trait}.glm.linear", sep="\t", index_col="ID")["T_STAT"] ** 2


def main(folder: Path) -> None:
    write_cohort(DESIGN, prefix := folder / "c")
    (cohort, calls), rng = simulate_cohort(DESIGN), np.random.default_rng(1)
    eligible = np.flatnonzero((cohort.variants["chrom"] != "1") & (calls.std(axis=1) > 0.2))
    causal = [rng.choice(eligible, CAUSAL, replace=False) for _ in range(TRAITS)]
    genetic = np.transpose([rng.standard_normal(CAUSAL) @ calls[own] for own in causal])
    pheno = with_traits(prefix, genetic / genetic.std(axis=0) + rng.standard_normal(genetic.shape))
    run, rows = on_own_folds(folder, prefix, pheno=pheno, loco=True), []
    for number, own in enumerate(causal):
        trait, true = f"T{number}", cohort.variants["id"][own]
        loco = run.table(f"loco/{trait}.tsv.gz")
        for chrom in (1, 2):
            covariates = {
                "sex alone": cohort.covariates["sex"],
                "--loco": loco[f"chr{chrom}"],
                "the whole score": run.scores[trait],
            }
            for name, values in covariates.items():
                found = gwas(prefix, pheno, trait, chrom, loco[["FID", "IID"]].assign(x=values))
                measures = {
                    "null, mean chi2": found.mean(),
                    "null, p < 0.05": (found > 3.84).mean(),
                }
                if chrom == 2:
                    measures = {"causal, mean chi2": found.filter(true).mean()}
                rows.append({"covariate": name} | measures)
    print(pd.DataFrame(rows).groupby("covariate").mean().round(3))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
