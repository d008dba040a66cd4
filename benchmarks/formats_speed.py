"""CPU time of cross-prediction on each genotype format, against the PLINK loop on dosages.

    PYTHONPATH=tests/support python benchmarks/formats_speed.py FOLDER [PEOPLE VARIANTS]

Every step runs in this process, on one thread, with the kernels already compiled.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed
from pgenlib import PgenWriter

import crosspgs.kernels.dosages  # noqa: F401
from crosspgs.graph.jobs import Workspace
from crosspgs.parallel import chunks
from crosspgs.simulation.cohort import Design, write_cohort
from in_process import AS_PLINK, cross_predict
from plink_loop import plink, plink_loop

TRAITS = 6
READING = ("survey", "gwas", "score")  # the steps that read the genotypes
SPENT: Counter = Counter()
UNCERTAIN = 0.3  # the share of genotypes with a dosage that is not whole


def write_imputed(calls: Path, pgen: Path) -> None:
    """Pull some calls towards the mean, most of them slightly, and fill in the missing ones."""
    rng, bed = np.random.default_rng(1), open_bed(calls, num_threads=1)
    with PgenWriter(bytes(pgen), bed.iid_count, bed.sid_count, dosage_present=True) as writer:
        for part in chunks(bed.sid_count, 16):
            dosages = bed.read(np.s_[:, part]).T
            mean = np.nanmean(dosages, axis=1, keepdims=True)
            pull = (1 - rng.random(dosages.shape, np.float32) / UNCERTAIN).clip(0) ** 3
            dosages = np.where(np.isnan(dosages), mean, dosages + pull * (mean - dosages))
            writer.append_dosages_batch(np.round(dosages * 255) / 255)


def write_files(folder: Path, people: int, variants: int) -> None:
    calls, imputed = folder / "calls", folder / "imputed"
    write_cohort(Design(people=people, variants=variants, traits=TRAITS), calls)
    plink("plink2", "--bfile", calls, "--make-pgen", "--out", calls)
    write_imputed(folder / "calls.bed", folder / "imputed.pgen")
    for suffix in ("bim", "fam", "pheno.tsv", "covar.tsv", "folds.tsv"):
        (folder / f"imputed.{suffix}").symlink_to(f"calls.{suffix}")
    (folder / "imputed.bed").symlink_to("imputed.pgen")  # plink2 --bfile goes by the content
    export = "--export", "bgen-1.3", "bits=8", "ref-first"
    plink("plink2", "--bfile", imputed, *export, "--out", imputed)


def timed(run_job):
    def timed_job(workspace, job):
        start, step = time.process_time(), job["step"].lower()
        plan = run_job(workspace, job)
        for name in ("all", step) if step in READING else ("all",):
            SPENT[name] += time.process_time() - start
        return plan

    return timed_job


def timed_run(genotypes: Path, **options):
    folder = genotypes.parent
    tables = {name: folder / f"calls.{name}.tsv" for name in ("pheno", "covar")}
    options |= AS_PLINK | {"min_info": 0, "methods": "ct", "fold_file": folder / "calls.folds.tsv"}
    SPENT.clear()
    run = cross_predict(folder, [genotypes], **tables, **options)
    print(genotypes.name, ", ".join(f"{step} {cpu:.1f}" for step, cpu in SPENT.items()), flush=True)
    return run


def compare(run, plink_folder: Path) -> None:
    scores = pd.read_csv(plink_folder / "scores.tsv", sep="\t")
    errors, correlations = [], []
    for trait in run.cohort.layout.traits:
        correlations.append(run.scores[trait].corr(scores[trait]))
        ours = run.table(f"gwas/{trait}.fold1.glm.linear")
        theirs = pd.read_csv(plink_folder / f"fold1.{trait}.glm.linear", sep="\t")
        errors += [(abs(ours[c] - theirs[c]) / theirs.SE).max() for c in ("BETA", "SE")]
    print(f"GWAS within {max(errors):.2g} SE; scores correlate at {min(correlations):.4f} or more")


def main(folder: Path, people: int = 50_000, variants: int = 10_000) -> None:
    if not folder.exists():
        folder.mkdir()
        write_files(folder, people, variants)
    Workspace.run = timed(Workspace.run)
    names = ["imputed.pgen", "calls.pgen", "calls.bed", "imputed.bgen"]
    runs = [timed_run(folder / name, save_gwas=True) for name in names]
    out = Path(tempfile.mkdtemp(dir=folder), "plink")
    spent = plink_loop(folder / "imputed", out, only_folds=1, ld_people=runs[0].cohort.ld_people)
    spent = {stage: cpu * (1 if stage == "once" else 5) for stage, cpu in spent.items()}
    stages = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in spent.items())
    print(f"PLINK loop on imputed.pgen, one fold x 5: {sum(spent.values()):.1f} s ({stages})")
    compare(runs[0], out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
