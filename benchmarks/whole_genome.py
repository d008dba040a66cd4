"""Times the scoring of one whole genome's gVCF against `bcftools view` of it.

    python benchmarks/whole_genome.py SCRATCH

The gVCF has DeepVariant's fields, 5 million variants and the blocks between them. The model has a
million SNPs. The files take 3.5 GB, and are kept for the next run.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pysam
from bed_reader import to_bed

import crosspgs
from measure import run_apart

CHROMOSOMES = 22
TILE = 1_000_020  # the reference repeats after so many bases, which fill whole lines
LENGTH = 132 * TILE
GRID = 40  # variants lie at its multiples, so that none overlaps another
MODEL_VARIANTS = 1_000_000
GENOME_VARIANTS = 5_000_000
SHORT_SCORE = 140
REFERENCE_PEOPLE = 120
BASES = np.array(list("ACGT"))
CODES = np.random.default_rng(0).integers(0, 4, TILE)
HEADER = """\
##fileformat=VCFv4.2
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=MIN_DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="">
##FORMAT=<ID=VAF,Number=A,Type=Float,Description="">
##FORMAT=<ID=PL,Number=G,Type=Integer,Description="">
"""
SCORE = """
import sys, crosspgs
options = dict(argument.split("=") for argument in sys.argv[1:])
print(crosspgs.score(**options, progress=False).scores.iloc[0, 2])
"""


def base(pos, step=0):
    """The reference's base or, with a `step` from 1 to 3, another."""
    return BASES[(CODES[(pos - 1) % TILE] + step) % 4]


def joined(*parts):
    texts = (part if isinstance(part, str) else pa.array(part).cast("string") for part in parts)
    return pc.binary_join_element_wise(*texts, "")


def gvcf_lines(rng, chrom, pos, calls, is_indel):
    """A line for each variant, and a block before it. One block in 200 has no read."""
    ref = np.where(is_indel, np.char.add(base(pos), base(pos + 1)), base(pos))
    alt = np.where(is_indel, base(pos), base(pos, 1))
    start = np.r_[1, (pos + 1 + is_indel)[:-1]]
    quality, depth, reads = (rng.integers(10, 50, len(pos)) for _ in range(3))
    covered = rng.random(len(pos)) > 0.005
    lines = joined(
        *(f"chr{chrom}\t", start, "\t.\t", base(start), "\t<*>\t0\t.\tEND=", pos - 1),
        *("\tGT:GQ:MIN_DP:PL\t0/0:50:", depth * covered, ":0,", 3 * depth, ",", 30 * depth, "\n"),
        *(f"chr{chrom}\t", pos, "\t.\t", ref, "\t", alt, ",<*>\t", quality, "\tPASS\t."),
        *("\tGT:GQ:DP:AD:VAF:PL\t", np.where(calls == 1, "0/1:", "1/1:"), quality, ":"),
        *(depth + reads, ":", depth, ",", reads, ",0:", (reads / (depth + reads)).round(6), ",0:"),
        *(quality, ",0,", depth, ",990,990,990\n"),
    )
    return "".join(lines.to_pylist()).encode(), covered


def write_bed(path, sites, calls, prefix):
    people = [f"{prefix}{number}" for number in range(calls.shape[1])]
    columns = {"chromosome": "chr_name", "bp_position": "chr_position", "sid": "rsID"}
    columns |= {"allele_1": "effect_allele", "allele_2": "other_allele"}
    properties = {name: sites[column] for name, column in columns.items()}
    to_bed(path, calls.T.astype(np.int8), properties | {"iid": people})


def simulate(folder):
    rng = np.random.default_rng(1)
    names = range(1, CHROMOSOMES + 1)
    with (folder / "genome.fa").open("w") as fasta:
        tile = "".join("".join(line) + "\n" for line in BASES[CODES].reshape(-1, 60))
        for chrom in names:
            fasta.writelines([f">chr{chrom}\n", *[tile] * (LENGTH // TILE)])
    pysam.faidx(str(folder / "genome.fa"))

    tables = []
    with pysam.BGZFile(str(folder / "person.g.vcf.gz"), "wb") as gvcf:
        contigs = "".join(f"##contig=<ID=chr{chrom},length={LENGTH}>\n" for chrom in names)
        titles = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT person\n".replace(" ", "\t")
        gvcf.write((HEADER + contigs + titles).encode())
        for chrom in names:
            places = GRID * (1 + rng.permutation(LENGTH // GRID - 1))
            wanted = np.sort(places[: -(-MODEL_VARIANTS // CHROMOSOMES)])
            frequency = rng.uniform(0.05, 0.6, len(wanted))
            calls = rng.binomial(2, frequency)
            carried = wanted[calls > 0]
            others = places[len(wanted) :][: -(-GENOME_VARIANTS // CHROMOSOMES) - len(carried)]
            pos = np.r_[carried, others]
            order = np.argsort(pos)
            all_calls = np.r_[calls[calls > 0], rng.integers(1, 3, len(others))]
            is_indel = (np.arange(len(pos)) >= len(carried)) & (rng.random(len(pos)) < 0.2)
            text, covered = gvcf_lines(rng, chrom, pos[order], all_calls[order], is_indel[order])
            gvcf.write(text)
            in_block = np.r_[covered, False][np.searchsorted(pos[order], wanted)]
            table = pd.DataFrame({"chr_name": chrom, "chr_position": wanted}).assign(
                effect_allele=base(wanted, 1),
                other_allele=base(wanted),
                effect_weight=rng.normal(0, 0.001, len(wanted)).round(7),
                allelefrequency_effect=frequency.round(4),
                call=np.where((calls > 0) | in_block, calls, -127),
            )
            tables.append(table)
    pysam.tabix_index(str(folder / "person.g.vcf.gz"), preset="vcf")

    sites = pd.concat(tables, ignore_index=True)
    sites["rsID"] = "rs" + sites.index.astype("str")
    write_bed(folder / "person.bed", sites, sites.pop("call").to_numpy()[:, None], "person")
    sites.to_csv(folder / "long.tsv", sep="\t", index=False)
    sites.sample(SHORT_SCORE, random_state=0).to_csv(folder / "short.tsv", sep="\t", index=False)
    frequency = sites[["allelefrequency_effect"]].to_numpy()
    shape = (2, len(sites), REFERENCE_PEOPLE)
    calls = (rng.integers(256, size=shape, dtype=np.uint8) < 256 * frequency).sum(0, np.int8)
    write_bed(folder / "cohort.bed", sites, calls, "p")


def save_model(folder):
    inputs = {"genotypes": folder / "cohort.bed", "weights": folder / "long.tsv"}
    crosspgs.score(**inputs, save_model=True, progress=False).save(folder / "results")


def timed(name, command, folder):
    """Print a program's CPU seconds, its peak memory and its output."""
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    printed = child.stdout.read().strip()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, name
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{name:<28}{seconds:6.1f} s{usage.ru_maxrss / 1e6:6.2f} GB  {printed}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    folder = parser.parse_args().scratch
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "cohort.bed").exists():
        run_apart(simulate, folder)
    if not (folder / "results").exists():
        run_apart(save_model, folder)

    timed("bcftools view", ["bcftools", "view", "-o", os.devnull, "person.g.vcf.gz"], folder)
    runs = {
        "model, gVCF": "genotypes=person.g.vcf.gz model=results/model",
        "model, gVCF, FASTA": "genotypes=person.g.vcf.gz model=results/model reference=genome.fa",
        "model, the same as a .bed": "genotypes=person.bed model=results/model",
        "140 weights, gVCF": "genotypes=person.g.vcf.gz weights=short.tsv reference=genome.fa",
        "140 weights, .bed": "genotypes=person.bed weights=short.tsv",
    }
    for name, options in runs.items():
        timed(name, [sys.executable, "-W", "ignore", "-c", SCORE, *options.split()], folder)


if __name__ == "__main__":
    main()
