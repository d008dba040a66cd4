"""crosspgs beside the PLINK loop, at 353,465 people x 40,000 variants, 6 traits and 5 folds.

PLINK would take hours, so it runs one fold on two slices of variants. Its cost is then
5 x (the larger slice + the GWAS's cost per further variant x the remaining variants). That
leaves out the growth of its clumping and scoring, which favours PLINK. Debian's PLINK uses the
system's BLAS, so install OpenBLAS for a fair race.
"""

import argparse
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import Sample
from crosspgs.genotypes.counts import frequencies, survey
from crosspgs.gwas.linear import linear_gwas
from crosspgs.ld.graph import ld_graph, linked_pairs
from crosspgs.methods.clumping import threshold_candidates
from crosspgs.scoring.sparse import score_groups, step_terms
from measure import PAPER_PEOPLE, ROOT, Cost, cohort, first_variants, run_pipeline
from plink_loop import plink_loop

VARIANTS, FEWER_VARIANTS, KERNEL_VARIANTS, FOLDS = 40_000, 8_000, 8_192, 5
PLINK_SLICES = {True: (100, 400), False: (400, 1600)}  # exact, or covariates regressed out first


def show(what: str, value: float, target: str = "") -> None:
    print(f"{what:<68}{value:>10,.{2 if value < 100 else 0}f}  {target}", flush=True)


def plink_cost(prefix: Path, exact: bool) -> tuple[float, float]:
    """CPU seconds for the whole job, and for each further variant."""
    few, many = PLINK_SLICES[exact]
    spent = []
    for count in (few, many):
        out = prefix.with_name("plink")
        shutil.rmtree(out, ignore_errors=True)
        spent.append(plink_loop(first_variants(prefix, count), out, exact, only_folds=1))
    per_variant = FOLDS * (spent[1]["gwas"] - spent[0]["gwas"]) / (many - few)
    once = spent[1].pop("once")
    return once + FOLDS * spent[1].total() + per_variant * (VARIANTS - many), per_variant


def with_gaps(prefix: Path) -> Path:
    """Phenotypes in which each trait is missing in its own 2 to 30% of the people."""
    pheno, rng = pd.read_csv(f"{prefix}.pheno.tsv", sep="\t"), np.random.default_rng(1)
    for trait, share in zip(pheno.columns[2:], np.linspace(0.02, 0.3, 6), strict=True):
        pheno.loc[rng.random(len(pheno)) < share, trait] = np.nan
    pheno.to_csv(path := Path(f"{prefix}.gaps.tsv"), sep="\t", index=False, na_rep="NA")
    return path


def best_run(prefix: Path, **options: object) -> Cost:
    """Of two, since the first may have to fill the page cache."""
    return min((run_pipeline(prefix, **options) for _ in range(2)), key=lambda cost: cost.cpu)


def whole_runs(prefix: Path) -> None:
    full = best_run(prefix)
    print(full.tasks)
    show("crosspgs, whole run, CPU s", full.cpu)
    show("  wall s", full.wall)
    show("  largest task, GB", full.memory_gb, "at most 4")
    fewer = best_run(first_variants(prefix, FEWER_VARIANTS))
    per_variant = (full.cpu - fewer.cpu) / (VARIANTS - FEWER_VARIANTS)
    show("  each further genotype, ns", per_variant / PAPER_PEOPLE * 1e9)
    gaps = best_run(prefix, pheno=with_gaps(prefix))
    show("  with missing phenotypes, times the cost", gaps.cpu / full.cpu, "at most 2.5")
    show("  with missing phenotypes, largest task, GB", gaps.memory_gb, "at most 4")
    for exact, name in ((True, "exact"), (False, "regress-first")):
        total, plink_per_variant = plink_cost(prefix, exact)
        show(f"PLINK loop, {name}, scaled from a slice, CPU s", total)
        show("  each further genotype, ns", plink_per_variant / PAPER_PEOPLE * 1e9)
        show("  times crosspgs, whole run", total / full.cpu, "at least 100" * exact)
        show(
            "  times crosspgs, each further variant",
            plink_per_variant / per_variant,
            "at least 500" * exact,
        )


def kernels(prefix: Path) -> None:
    """The GWAS and scoring passes alone, on genotypes in memory. The best of three."""
    row_bytes = -(-PAPER_PEOPLE // 4)
    packed = np.fromfile(f"{prefix}.bed", np.uint8, KERNEL_VARIANTS * row_bytes, offset=3)
    rows = np.pad(packed.reshape(-1, row_bytes), ((0, 0), (0, -row_bytes % 64))).view(np.uint64)
    genotypes, variants = Sample(rows, range(len(rows)), PAPER_PEOPLE), np.arange(len(rows))
    traits, covariates = (
        pd.read_csv(f"{prefix}.{name}.tsv", sep="\t").iloc[:, 2:].to_numpy(float)
        for name in ("pheno", "covar")
    )
    positions = pd.read_csv(f"{prefix}.bim", sep="\t", header=None)[3].to_numpy()[variants]
    counts, sample = survey(genotypes, np.arange(5000))
    mean = frequencies(counts).mean
    graph = ld_graph([linked_pairs([sample], variants, positions, 0.2, 250, 1)], len(rows))

    def passes(folds: int, threads: int) -> tuple[float, float]:
        fold = np.random.default_rng(1).permutation(PAPER_PEOPLE) % folds
        cpu, wall = time.process_time(), time.monotonic()
        gwas = linear_gwas(genotypes, variants, mean, traits, covariates, fold, threads)
        paths = [[threshold_candidates(gwas[k, t], graph) for t in range(6)] for k in range(folds)]
        groups = [np.flatnonzero(fold == k) for k in range(folds)]
        score_groups([genotypes], groups, [step_terms(own, mean) for own in paths], threads)
        return time.process_time() - cpu, time.monotonic() - wall

    rounds = [[passes(*case) for case in ((FOLDS, 1), (FOLDS, 2), (20, 1))] for _ in range(3)]
    one, two, twenty = np.min(rounds, axis=0)
    show("Kernels, ns per genotype", one[0] / KERNEL_VARIANTS / PAPER_PEOPLE * 1e9)
    show("  two threads, times as fast", one[1] / two[1], "at least 1.6")
    show("  20 folds, times the cost", twenty[0] / one[0], "at most 1.5")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--folder", type=Path, default=ROOT / "work" / "benchmark", help="needs 10 GB"
    )
    parser.add_argument("--only", choices=("runs", "kernels"))
    arguments = parser.parse_args()
    simulated = cohort(arguments.folder.resolve(), PAPER_PEOPLE, VARIANTS)
    if arguments.only != "kernels":
        whole_runs(simulated)
    if arguments.only != "runs":
        kernels(simulated)
