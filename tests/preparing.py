"""Runs the PREPARE step outside Nextflow, on files staged as the process stages them."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.prepare import prepare
from crosspgs.genotypes.formats.index_step import index_bgen
from crosspgs.notes import Notes
from crosspgs.simulation.bed import MAGIC, pack

FILE_OPTIONS = ("pheno", "covar", "keep", "remove", "extract", "exclude", "fold_file", "train_keep")
SCHEMA = json.loads((Path(__file__).parents[1] / "nextflow_schema.json").read_text())
DEFAULTS = {
    name: parameter.get("default")
    for group in SCHEMA["$defs"].values()
    for name, parameter in group["properties"].items()
    if name not in FILE_OPTIONS
}


def lists_of(genotypes, sample, index):
    """A file's lists of variants and people, as workflows/list_genotypes.nf finds them."""

    def beside(*suffixes):
        return next(filter(Path.exists, map(genotypes.with_suffix, suffixes)), None)

    if genotypes.suffix == ".pgen":
        return beside(".pvar", ".pvar.zst", ".bim"), beside(".psam", ".fam")
    if genotypes.suffix == ".bgen":
        index_bgen(genotypes, list(filter(None, [beside(".sample") or sample])), index)
        return next(index.glob("*.variants.parquet")), next(index.glob("*.people.parquet"))
    return beside(".bim"), beside(".fam")


def run_prepare(parent, beds, sample=None, **options):
    """Return the cohort and its notes. `options` are the pipeline's, files and settings alike."""
    work = Path(tempfile.mkdtemp(dir=parent))

    def stage(folder, path):
        (work / "inputs" / folder).mkdir(parents=True)
        (work / "inputs" / folder / path.name).symlink_to(path.resolve())

    for number, bed in enumerate(beds):
        variants, people = lists_of(bed, sample, work / f"index{number}")
        stage(f"bim/{number:04}", variants)
        stage(f"fam/{number:04}", people)
    for option in FILE_OPTIONS:
        if path := options.pop(option, None):
            stage(option, path)
    if isinstance(table := options.get("relatives"), Path):
        stage("relatives/0001", table)
    files = [{"name": bed.name, "bytes": bed.stat().st_size} for bed in beds]
    notes = work / "prepare.notes.json"
    prepare(options | {"genotype_files": files}, work / "inputs", work / "cohort", notes)
    return Cohort(work / "cohort"), Notes.load([notes])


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
