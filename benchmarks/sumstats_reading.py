"""Times the task that reads a gzipped GWAS and matches it to an array's variants.

python benchmarks/sumstats_reading.py FOLDER
"""

import argparse
import gzip
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.special import ndtr

from crosspgs.cohort.cohort import Cohort, Layout
from crosspgs.notes import Notes
from one_step import step_command

CHROMOSOMES = 22
BASES = pa.array(list("ACGT"))


def write_inputs(folder, rows, variants):
    """A GWAS-SSF file with rsIDs, and a cohort that has some of its variants."""
    rng, size, typed = np.random.default_rng(1), rows // CHROMOSOMES + 1, []
    numbers = rng.permutation(size * CHROMOSOMES).reshape(CHROMOSOMES, size)
    with gzip.open(folder / "gwas.tsv.gz", "wb", compresslevel=1) as stream:
        for chrom, number in enumerate(numbers, 1):
            z, se, base = (
                rng.normal(size=size),
                rng.uniform(0.002, 0.1, size),
                rng.integers(4, size=size),
            )
            table = pa.table(
                {
                    "chromosome": np.full(size, chrom),
                    "base_pair_location": rng.integers(1, 300, size).cumsum(),
                    "effect_allele": BASES.take(base),
                    "other_allele": BASES.take(
                        base ^ rng.choice([1, 2, 3], size, p=[0.17, 0.68, 0.15])
                    ),
                    "beta": (z * se).round(6),
                    "standard_error": se.round(6),
                    "effect_allele_frequency": rng.random(size).round(6),
                    "p_value": (2 * ndtr(-abs(z))).astype(np.float32),
                    "rsid": "rs" + pa.array(number * 37).cast(pa.string()).to_pandas(),
                    "n": rng.integers(400_000, 450_000, size),
                }
            )
            style = {"delimiter": "\t", "quoting_style": "none", "quoting_header": "none"}
            pyarrow.csv.write_csv(
                table, stream, pyarrow.csv.WriteOptions(include_header=chrom == 1, **style)
            )
            chosen = np.sort(rng.choice(size, -(-variants // CHROMOSOMES), replace=False))
            typed.append(table.take(chosen).select([0, 1, 8, 2, 3]).to_pandas())
    bim = pd.concat(typed)[:variants].set_axis(["chrom", "pos", "id", "a1", "a2"], axis=1)
    layout = Layout([], "", [], [], True, False, ["trait"], kinds={"trait": "quantitative"})
    Cohort.save(folder / "cohort", layout=layout, variants=bim.astype({"chrom": str}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the inputs, which are reused if there")
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--variants", type=int, default=734_447)
    options = parser.parse_args()
    if not (options.folder / "cohort").exists():
        options.folder.mkdir(parents=True, exist_ok=True)
        # Apart, since a child's peak memory starts from its parent's.
        writer = multiprocessing.get_context("spawn").Process(
            target=write_inputs, args=tuple(vars(options).values())
        )
        writer.start()
        writer.join()

    command = step_command(
        "MATCH_SUMSTATS",
        settings={"chain": None},
        study={"trait": "trait", "file": "gwas.tsv.gz"},
        cohort=Path("cohort"),
        files=[Path("gwas.tsv.gz")],
    )
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=options.folder).pid, 0)
    if status:
        sys.exit("The task failed.")
    for count in Notes.load(options.folder.glob("*.notes.json")).counts:
        print(f"{count.count:>12,}  {count.what}")
    print(f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main()
