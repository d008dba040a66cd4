"""The inputs of the reference results in tests/data, each with its folds given."""

import numpy as np
import pandas as pd

from crosspgs.simulation.cohort import Design, write_cohort
from crosspgs.simulation.steps import simulate
from genotype_files import blurred, lists_of_bed, read_all, write_pgen
from in_process import files_of
from preparing import write_table


def demo(folder):
    simulate(folder)
    toy = folder / "toy"
    given = {"fold_file": toy / "cohort.folds.tsv", "sumstats": toy / "sumstats.tsv"}
    return files_of(toy / "cohort") | given


def dosages(folder):
    design = Design(
        people=1500, variants=600, binary_traits=1, prevalence=0.3, causal=30, pcs=2, folds=3
    )
    write_cohort(design, folder / "c")
    values = blurred(np.random.default_rng(1), read_all(folder, folder / "c.bed")[1], noise=0.15)
    pgen = write_pgen(folder / "d.pgen", *lists_of_bed(folder / "c.bed"), values)
    return files_of(folder / "c") | {"beds": [pgen], "fold_file": folder / "c.folds.tsv"}


def mice(folder, public_data):
    bed = public_data / "genotypes/mouse_hs1940/mouse_hs1940.bed"
    fam = pd.read_csv(bed.with_suffix(".fam"), sep=r"\s+", header=None)
    ids, split = {"FID": fam[0], "IID": fam[1]}, divmod(np.arange(len(fam)), 5)
    return {
        "beds": [bed],
        "pheno": write_table(folder / "pheno.tsv", **ids, CD8=fam[5]),
        "fold_file": write_table(
            folder / "folds.tsv", **ids, fold=split[1] + 1, half=split[0] % 2 + 1
        ),
        "pcs": "none",
    }
