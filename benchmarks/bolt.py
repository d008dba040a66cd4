"""A default run beside BOLT-LMM, which is timed on one trait and fold. Needs `bolt` and plink2."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.simulation.cohort import Design
from measure import ROOT, run_pipeline, simulated

TRAITS = 6


def bolt_scores(prefix: Path, held_out: pd.DataFrame) -> tuple[pd.Series, float]:
    """Everybody's scores for Q1, and the CPU seconds of the fit."""
    held_out.to_csv(f"{prefix}.test", sep="\t", header=False, index=False)
    command = (
        f"bolt --bfile={prefix} --remove={prefix}.test --phenoFile={prefix}.pheno.tsv "
        f"--phenoCol=Q1 --covarFile={prefix}.covar.tsv --covarCol=sex --qCovarCol=PC{{1:20}} "
        "--lmm --lmmForceNonInf --LDscoresUseChip --maxMissingPerSnp=1 --numThreads=1 "
        f"--statsFile={prefix}.stats --predBetasFile={prefix}.betas"
    )
    with open(f"{prefix}.bolt.log", "w") as log:
        _, status, usage = os.wait4(subprocess.Popen(command.split(), stdout=log).pid, 0)
    if status:
        sys.exit(f"BOLT-LMM failed: see {prefix}.bolt.log")
    command = f"plink2 --bfile {prefix} --score {prefix}.betas 1 5 7 header --out {prefix}"
    subprocess.run(command.split(), check=True, capture_output=True)
    return pd.read_csv(f"{prefix}.sscore", sep="\t")["SCORE1_AVG"], usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "work/benchmark")
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--variants", type=int, default=16_000)
    options = parser.parse_args()
    shape = {"chromosomes": 4, "traits": TRAITS, "causal": options.variants // 10, "h2": 0.4}
    design = Design(people=options.people, variants=options.variants, **shape)
    prefix = simulated(design, options.folder.resolve() / f"bolt_{design.people}_{design.variants}")
    pheno, covar, folds = (
        pd.read_csv(f"{prefix}.{name}.tsv", sep="\t") for name in ("pheno", "covar", "folds")
    )
    held_out = folds["fold"] == 1
    theirs, their_cpu = bolt_scores(prefix, folds.loc[held_out, ["FID", "IID"]])
    our_cpu = run_pipeline(prefix, methods=None).cpu
    ours = pd.read_csv(prefix.with_name("run") / "results/scores.tsv", sep="\t")["Q1"]

    adjusting = np.column_stack([np.ones(len(covar)), covar.iloc[:, 2:]])[held_out]
    values = np.column_stack([pheno["Q1"], theirs, ours])[held_out]
    left = values - adjusting @ np.linalg.lstsq(adjusting, values)[0]
    _, their_r2, our_r2 = np.corrcoef(left.T)[0] ** 2
    each = our_cpu / TRAITS / design.folds
    print(f"BOLT-LMM: r2 {their_r2:.4f}, {their_cpu:.0f} CPU s for one trait and fold")
    print(f"crosspgs: r2 {our_r2:.4f}, {our_cpu:.0f} CPU s in all, {each:.2f} for each")
    print(f"BOLT-LMM takes {their_cpu / each:.0f} times the CPU")


if __name__ == "__main__":
    main()
