"""Runs the first steps outside Nextflow, and writes small inputs for them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.api.parameters import rules
from crosspgs.api.wiring import Run
from crosspgs.cohort.cohort import Cohort
from crosspgs.notes import Notes
from packing import MAGIC, pack

DEFAULTS = {name: rule.get("default") for name, rule in rules().items()}


def new_run(parent, beds, threads=1, **options):
    """`options` are the pipeline's, files and settings alike. Nothing is run yet."""
    assert options.keys() <= DEFAULTS.keys()
    parameters = DEFAULTS | {"save_gwas": False, "genotypes": list(beds)} | options
    return Run(parameters, Path(tempfile.mkdtemp(dir=parent)), threads)


def notes_of(run):
    return Notes.load(
        own for own in run.found("**/*.notes.json") if "halves" not in own.parent.name
    )


def run_prepare(parent, beds, **options):
    """Return the cohort and its notes."""
    (run := new_run(parent, beds, **options)).prepare()
    return Cohort(run.folder / ("cohort" if options.get("pheno") else "roster")), notes_of(run)


def counts(notes, scope="cohort", unit=None):
    return {c.what: c.count for c in notes.counts if c.scope == scope and unit in (None, c.unit)}


def write_genotypes(bed, people, variants=("1 rs1 100 A G",), dosages=None):
    """Write a set from "FID IID [sex]" and "chrom id pos a1 a2"; `dosages` is variants x people."""
    fam = [(*person.split(), "0")[:3] for person in people]
    bed.with_suffix(".fam").write_text("".join(f"{f} {i} 0 0 {sex} -9\n" for f, i, sex in fam))
    bim = ["{}\t{}\t0\t{}\t{}\t{}\n".format(*variant.split()) for variant in variants]
    bed.with_suffix(".bim").write_text("".join(bim))
    if dosages is None:
        dosages = np.zeros((len(variants), len(people)))
    bed.write_bytes(MAGIC + pack(np.asarray(dosages, np.int8)).tobytes())
    return bed


def write_table(path, **columns):
    pd.DataFrame(columns).to_csv(path, sep="\t", index=False, na_rep="NA")
    return path
