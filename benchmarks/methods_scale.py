"""All methods beside `ct` alone at 353,465 people, 6 traits and 5 folds: CPU time by step.

The steps run in one process, which leaves out the start-up of Nextflow and of its tasks.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import in_process
from measure import PAPER_PEOPLE, cohort, first_variants
from methods_experiments import by_method, on_own_folds

VARIANTS = 40_000
STEPS = ["run_prepare", "survey_cohort", "build_ld", "run_gwas", "clump_fold", "score_files"]
STEPS += ["validate_fold", "stack_folds", "evaluate"]


def time_step(name: str, spent: Counter) -> None:
    step = getattr(in_process, name)

    def timed(*arguments, **options):
        start = time.process_time()
        result = step(*arguments, **options)
        spent[name] += time.process_time() - start
        return result

    setattr(in_process, name, timed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for 5 GB of data, which later runs reuse")
    parser.add_argument("--variants", type=int, default=VARIANTS, help="use only the first so many")
    parser.add_argument("--methods", nargs="+", default=["ct,lassosum,bayes", "ct"])
    options, spent = parser.parse_args(), Counter()
    prefix = cohort(options.folder, PAPER_PEOPLE, VARIANTS)
    if options.variants < VARIANTS:
        prefix = first_variants(prefix, options.variants)
    for name in STEPS:
        time_step(name, spent)
    for methods in options.methods:
        spent.clear()
        with tempfile.TemporaryDirectory() as folder:
            run = on_own_folds(Path(folder), prefix, methods=methods, pcs=None)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print(f"{methods}: {spent.total():.0f} CPU s; so far at most {peak:.1f} GB")
            print({name: round(seconds, 1) for name, seconds in spent.items()})
            print(by_method(run).mean().round(4).to_dict(), *run.notes.warnings, flush=True)


if __name__ == "__main__":
    main()
