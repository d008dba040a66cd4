"""Runs every public genotype set that has a trait, with default settings as far as they go.

python benchmarks/raw_public.py FOLDER_OF_SETS
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from crosspgs.errors import InputError
from in_process import cross_predict

# Genotypes, phenotypes, the trait, and the options to try if the defaults refuse.
SETS = [
    ("mouse_hs1940/mouse_hs1940.bed", "bglr_phenotypes.tsv", "Biochem.HDL", {}),
    ("soynam/soynam.bed", "phenotypes_derived.tsv", "yield", {"max_missing": 0.8}),
    ("penncath_lite/penncath_lite.bed", "penncath_clinical.csv", "CAD", {}),
    ("regenie_example/example.bed", "phenotype.txt", "Y1", {}),
    ("regenie_example/example_3chr.bed", "phenotype_bin_wNA.txt", "Y1", {}),
    ("lassosum/testsample.bed", "testsample.pheno.txt", "pheno", {"relatives": "ignore"}),
]


def show(bed, pheno, trait, **options):
    with tempfile.TemporaryDirectory() as scratch:
        run = cross_predict(
            Path(scratch), [bed], pheno=pheno, traits=trait, methods="ct", **options
        )
        sizes = run.scores.value_counts(["fold", "half"])
        print(f"  r {run.metrics['r'].item():.3f}; half-folds of {sizes.min()} to {sizes.max()}")
    for count in run.notes.counts:
        if count.scope == "cohort":
            print(f"  {count.count:,} {count.unit} {count.what}")
    print(*(f"  Warning: {text}" for text in run.notes.warnings), sep="\n")


if __name__ == "__main__":
    for name, table, trait, remedy in SETS:
        bed = Path(sys.argv[1], name)
        print(name)
        try:
            show(bed, bed.with_name(table), trait)
        except InputError as error:
            print(f"  Refused: {error}\n  With {remedy}:")
            if remedy:
                show(bed, bed.with_name(table), trait, **remedy)
