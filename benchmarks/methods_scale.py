"""All methods beside `ct` alone at 353,465 people, 6 traits and 5 folds, through `nextflow run`."""

import argparse
from pathlib import Path

from measure import PAPER_PEOPLE, ROOT, cohort, first_variants, run_pipeline

ALL = "ct,lassosum,bayes"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "work/benchmark", help="needs 12 GB")
    whole = cohort(parser.parse_args().folder.resolve(), PAPER_PEOPLE, 40_000)
    runs = {"ct": (whole, "ct"), "all methods": (whole, ALL)}
    runs |= {f"  {size:,} variants": (first_variants(whole, size), ALL) for size in (24_000, 8000)}
    for name, (prefix, methods) in runs.items():
        cost = run_pipeline(prefix, methods=methods)
        print(
            cost.tasks.head(6), f"{name}: {cost.cpu:.0f} CPU s, {cost.memory_gb:.1f} GB", sep="\n"
        )
