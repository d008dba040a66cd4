"""Runs the logistic GWAS, and plink2's, on dosages held in memory."""

import subprocess

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import Sample
from crosspgs.gwas.logistic.scan import logistic_gwas
from crosspgs.kernels.layout import TILE
from crosspgs.simulation.bed import MISSING_DOSAGE
from crosspgs.simulation.cohort import Design, simulate_cohort
from crosspgs.tables.write import write_tsv
from packing import MAGIC, pack


def example(**design):
    """Dosages (variants x people, -1 if missing), binary traits, covariates and folds."""
    cohort, dosages = simulate_cohort(Design(**{"traits": 0, "binary_traits": 1} | design))
    traits, covariates = cohort.phenotypes.to_numpy() - 1, cohort.covariates.to_numpy(copy=True)
    return dosages, traits, covariates, cohort.people["fold"].to_numpy() - 1


def gwas_arguments(dosages, traits, covariates, fold):
    variants, people = dosages.shape
    padded = np.pad(dosages, [(0, 0), (0, -people % TILE)], constant_values=MISSING_DOSAGE)
    genotypes = Sample(pack(padded).view(np.uint64), range(variants), people)
    mean = dosages.clip(0).sum(axis=1) / (dosages >= 0).sum(axis=1).clip(1)
    return genotypes, np.arange(variants), mean, traits, covariates, fold


def run_gwas(*data, threads=1):
    return logistic_gwas(*gwas_arguments(*data), threads)


def write_for_plink(folder, dosages, covariates):
    variants, people = dosages.shape
    (folder / "g.bed").write_bytes(MAGIC + pack(dosages).tobytes())
    (folder / "g.bim").write_text("".join(f"1 v{v} 0 {v + 1} A G\n" for v in range(variants)))
    (folder / "g.fam").write_text("".join(f"p{p} p{p} 0 0 0 -9\n" for p in range(people)))
    _write_table(folder / "covar.tsv", covariates)


def plink_gwas(plink2, folder, trait, *modifiers):
    """`beta se z n firth` for the .bim's first allele, among those whose `trait` is not NaN."""
    _write_table(folder / "pheno.tsv", trait[:, None] + 1)
    command = "--bfile g --pheno pheno.tsv --covar covar.tsv --threads 1 --memory 2000 --out out"
    glm = ["--glm", "hide-covar", "omit-ref", "cols=+beta", *modifiers]
    subprocess.run([plink2, *command.split(), *glm], cwd=folder, check=True, capture_output=True)
    table = pd.read_csv(folder / "out.c0.glm.logistic.hybrid", sep="\t")
    names = {"BETA": "beta", "SE": "se", "Z_STAT": "z", "OBS_CT": "n", "ERRCODE": "error"}
    return table[list(names)].rename(columns=names).assign(firth=table["FIRTH?"] == "Y")


def _write_table(path, values):
    ids = [f"p{person}" for person in range(len(values))]
    columns = pd.DataFrame(values, dtype=np.float32).fillna(-9).add_prefix("c")
    write_tsv(pd.DataFrame({"FID": ids, "IID": ids}).join(columns), path)
