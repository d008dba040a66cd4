"""Writes one set of genotypes in each format, with the formats' own libraries."""

import numpy as np
from bgen import BgenWriter
from pgenlib import PgenWriter

from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.blocks import Slots
from crosspgs.genotypes.tilers import tiler_for
from preparing import new_run


def blurred(rng, calls, noise=0.35):
    """Imputation's version of `calls`, in steps that an 8-bit .bgen holds exactly."""
    shrunk = calls + rng.uniform(0, 2 * noise, calls.shape) * (
        np.nanmean(calls, axis=1, keepdims=True) - calls
    )
    return np.round(shrunk.clip(0, 2) * 255) / 255


def write_pgen(path, people, variants, dosages):
    """From "FID IID [sex]" and "chrom id pos a1 a2"; `dosages` of a1 is variants x people."""
    psam = ["\t".join((*person.split(), "NA")[:3]) for person in people]
    path.with_suffix(".psam").write_text("\n".join(["#FID\tIID\tSEX", *psam, ""]))
    pvar = ["{0}\t{2}\t{1}\t{4}\t{3}".format(*variant.split()) for variant in variants]
    header = ["##source=test", "#CHROM\tPOS\tID\tREF\tALT"]
    path.with_suffix(".pvar").write_text("\n".join([*header, *pvar, ""]))
    values = np.ascontiguousarray(np.nan_to_num(dosages, nan=-9))
    imputed = bool((values % 1).any())
    with PgenWriter(bytes(path), len(people), len(variants), dosage_present=imputed) as pgen:
        if imputed:
            pgen.append_dosages_batch(values)
        else:
            pgen.append_biallelic_batch(values.astype(np.int8))
    return path


def write_sample(path, people):
    rows = ["{} {} 0 {}".format(*person.split(), "NA") for person in people]
    path.write_text("\n".join(["ID_1 ID_2 missing sex", "0 0 0 D", *rows, ""]))
    return path


def write_bgen(path, people, variants, dosages, compression="zlib", ids=(), sample=True):
    """Like `write_pgen`, with a1 as the second allele."""
    if sample:
        write_sample(path.with_suffix(".sample"), people)
    with BgenWriter(path, len(people), list(ids), compression) as bgen:
        for variant, row in zip(variants, dosages, strict=True):
            chrom, name, pos, a1, a2 = variant.split()
            chances = (1 - abs(row[:, None] - np.arange(3.0))).clip(0)
            bgen.add_variant(name, name, chrom, int(pos), [a2, a1], chances)
    path.with_suffix(".bgen.bgi").unlink()
    return path


def lists_of_bed(bed):
    """Its people and variants, as the writers take them."""
    fam, bim = (
        map(str.split, bed.with_suffix(s).read_text().splitlines()) for s in (".fam", ".bim")
    )
    return [f"{p[0]} {p[1]} {p[4]}" for p in fam], [" ".join(v[:2] + v[3:]) for v in bim]


def read_all(folder, *paths, **options):
    """The cohort, and the dosages of its variants x its people."""
    (run := new_run(folder, paths, **options)).prepare()
    cohort = Cohort(run.folder / "roster")
    everyone, parts = np.arange(len(cohort.people)), []
    for index, path in enumerate(run.genotypes):
        genotypes = cohort.open(path, index)
        tiler = tiler_for(genotypes, Slots([everyone]).people)
        block = tiler.empty_block(len(genotypes.variants))
        tiler.fill(np.array(genotypes.variants), block)
        parts.append(block.decode(np.arange(len(genotypes.variants)))[:, everyone])
    return cohort, np.vstack(parts)
