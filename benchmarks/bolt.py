"""A default run beside BOLT-LMM, on a cohort like a biobank. Needs `bolt` and plink2.

BOLT-LMM is timed on height in fold 1, with one thread. Its log and scores stay in the folder, and
later calls use them again.
"""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil

from measure import biobank, biobank_options, run_pipeline
from truth import genetic_r2, run_scores

TRAITS = 6
FOLDS = 5


def fit_bolt(prefix: Path) -> None:
    """Write PREFIX.bolt.sscore for fold 1, and a log with the CPU seconds so far on each line."""
    folds = pd.read_csv(f"{prefix}.folds.tsv", sep="\t")
    held_out = f"{prefix}.bolt.held_out"
    folds.query("fold == 1")[["FID", "IID"]].to_csv(held_out, sep="\t", header=False, index=False)
    stem = prefix.name
    command = (
        f"stdbuf -oL bolt --bfile={stem} --remove={stem}.bolt.held_out "
        f"--phenoFile={stem}.pheno.tsv --phenoCol=height "
        f"--covarFile={stem}.covar.tsv --covarCol=sex --qCovarCol=PC{{1:2}} "
        "--lmm --lmmForceNonInf --LDscoresUseChip --numThreads=1 "
        f"--statsFile={stem}.bolt.stats --predBetasFile={stem}.bolt.betas"
    )
    # Settings meant for NumPy's OpenBLAS could give BOLT-LMM's a slower kernel.
    environment = {name: text for name, text in os.environ.items() if "OPENBLAS" not in name}
    environment["OPENBLAS_NUM_THREADS"] = "1"
    with (
        open(f"{prefix}.bolt.log", "w", buffering=1) as log,
        psutil.Popen(
            command.split(),
            cwd=prefix.parent,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as bolt,
    ):
        for line in bolt.stdout:
            times = bolt.cpu_times()
            log.write(f"{times.user + times.system:.2f}\t{line}")
    if bolt.returncode:
        sys.exit(f"BOLT-LMM failed: see {prefix}.bolt.log")
    command = (
        f"plink2 --bfile {stem} --keep {stem}.bolt.held_out "
        f"--score {stem}.bolt.betas 1 5 7 header --out {stem}.plink"
    )
    subprocess.run(command.split(), cwd=prefix.parent, check=True, capture_output=True)
    Path(f"{prefix}.plink.sscore").rename(f"{prefix}.bolt.sscore")


def bolt_steps(prefix: Path) -> pd.Series:
    """The CPU seconds under each heading of BOLT-LMM's log."""
    seconds: dict[str, float] = {}
    heading = "Starting"
    before = 0.0
    for line in Path(f"{prefix}.bolt.log").read_text().splitlines():
        so_far, _, text = line.partition("\t")
        seconds[heading] = seconds.get(heading, 0) + float(so_far) - before
        before = float(so_far)
        # BOLT-LMM also "initializes" within steps, once for each of its cross-validation folds.
        if text.startswith("=== ") and "Initializing" not in text:
            heading = text.strip("= ")
    return pd.Series(seconds)


def main() -> None:
    parser = biobank_options(__doc__)
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--variants", type=int, default=16_000)
    parser.add_argument("--bolt_only", action="store_true", help="do not run crosspgs")
    options = parser.parse_args()
    shape = {"people": options.people, "variants": options.variants}
    prefix = biobank("bolt", options, **shape, chromosomes=4, traits=TRAITS)
    if not Path(f"{prefix}.bolt.sscore").exists():
        fit_bolt(prefix)
    steps = bolt_steps(prefix)
    print(f"BOLT-LMM's CPU seconds for one trait and fold\n{steps.round(1).to_string()}")
    if options.bolt_only:
        return

    run_cpu = run_pipeline(prefix, methods=None).cpu
    fit_cpu = run_cpu / TRAITS / FOLDS
    print(f"\ncrosspgs: {run_cpu:.0f} CPU s in all, {fit_cpu:.2f} for one trait and fold")
    tests = steps.index.str.contains("stats")
    for what, bolt_cpu in {"with": steps.sum(), "without": steps[~tests].sum()}.items():
        ratio = bolt_cpu / fit_cpu
        print(f"BOLT-LMM {what} its association tests: {bolt_cpu:.0f} s, {ratio:.0f} times that")

    bolt = pd.read_csv(f"{prefix}.bolt.sscore", sep="\t", index_col="IID")["SCORE1_AVG"]
    height = run_scores(prefix)["height"].assign(bolt=bolt)
    print("\nr2 with the genetic value in fold 1")
    print(genetic_r2(prefix, {"height": height}).round(4).to_string())


if __name__ == "__main__":
    main()
