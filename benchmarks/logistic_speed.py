"""The logistic GWAS of every fold beside plink2's loop over folds: CPU time and agreement.

Usage: PYTHONPATH=bin:tests/support python benchmarks/logistic_speed.py [--people N] ...

crosspgs is timed whole, null models included, compilation not. plink2 is timed on one fold and a
random slice of the variants, less its start-up, and scaled to all folds and variants.
"""

import argparse
import resource
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from crosspgs.genotypes.blocks import dosages
from crosspgs.genotypes.counts import frequencies, survey
from crosspgs.gwas.logistic.scan import logistic_gwas
from crosspgs.simulation.cohort import Design, write_cohort
from logistic_examples import plink_gwas, write_for_plink
from preparing import run_prepare

SMALL_P_Z = 3.8906  # p = 1e-4
STRONGEST = 4  # variants added to the slice, so that it holds small p-values


def timed_plink(folder, calls, trait, covariates):
    write_for_plink(folder, np.nan_to_num(calls, nan=-1).astype(np.int8), covariates)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    table = plink_gwas("plink2", folder, trait)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return table, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(folder, design, fold_counts, slice_size):
    write_cohort(design, folder / "c")
    files = {"pheno": folder / "c.pheno.tsv", "covar": folder / "c.covar.tsv"}
    cohort, _ = run_prepare(folder, [folder / "c.bed"], folds=2, **files)
    genotypes, variants = cohort.open(folder / "c.bed", 0), np.arange(design.variants)
    traits, covariates = cohort.phenotypes(cohort.layout.traits), cohort.covariates
    mean = frequencies(survey(genotypes, np.arange(256))[0]).mean
    drawn = np.random.default_rng(1).choice(variants, slice_size, replace=False)
    for folds in fold_counts:
        fold = np.arange(design.people) % folds
        start = time.process_time()
        gwas = logistic_gwas(genotypes, variants, mean, traits, covariates, fold)
        seconds = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

        chosen = np.union1d(drawn, np.argsort(-abs(gwas.z[0, 0]))[:STRONGEST])
        calls = dosages(genotypes, chosen)
        trait = np.where(fold == 0, np.nan, traits[:, 0])
        plink, on_slice = timed_plink(folder, calls, trait, covariates)
        start_up = timed_plink(folder, calls[:1] * 0, trait, covariates)[1]
        loop = (on_slice - start_up) * folds * design.variants / len(chosen)
        ours, tested = gwas[0, 0, chosen], plink["z"].notna().to_numpy()
        small_p = plink["z"].abs() > SMALL_P_Z
        print(
            f"{design.people:,} x {design.variants:,}, prevalence {design.prevalence}, "
            f"{folds} folds, {(abs(gwas.z[:-1]) > SMALL_P_Z).mean():.1%} at p < 1e-4: "
            f"{seconds:.1f} s ({seconds * 1e9 / design.people / design.variants:.1f} ns a genotype)"
            f", peak so far {peak:.1f} GB; plink2 {loop:,.0f} s from {len(chosen)} variants, "
            f"{loop / seconds:.0f} times more; z correlates at "
            f"{np.corrcoef(ours.z[tested], plink['z'][tested])[0, 1]:.6f}; log OR within "
            f"{(plink['beta'] - ours.beta)[small_p].abs().max():.1g} in {small_p.sum()} such",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=353_465)
    parser.add_argument("--variants", type=int, default=4096)
    parser.add_argument("--prevalence", type=float, nargs="+", default=[0.1, 0.01])
    parser.add_argument("--folds", type=int, nargs="+", default=[5, 20])
    parser.add_argument("--h2", type=float, default=0.003, help="0.5 over 734,447 variants")
    parser.add_argument("--plink-variants", type=int, default=24)
    options = parser.parse_args()
    design = Design(options.people, options.variants, traits=0, binary_traits=1, causal=50)
    for prevalence in options.prevalence:
        with tempfile.TemporaryDirectory() as folder:
            own = replace(design, prevalence=prevalence, h2=options.h2)
            compare(Path(folder), own, options.folds, options.plink_variants)


if __name__ == "__main__":
    main()
