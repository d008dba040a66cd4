"""Each method's r2, on given cohorts, on the mice, or over a range of simulated designs."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from crosspgs.simulation.cohort import Design, write_cohort
from methods_experiments import by_method, mice, on_own_folds

# people, variants, causal, h2
DESIGNS = [
    (1000, 2000, 5, 0.3),
    (1000, 2000, 1000, 0.5),
    (3000, 4000, 20, 0.1),
    (3000, 4000, 400, 0.8),
    (10_000, 4000, 2000, 0.2),
    (100_000, 4000, 40, 0.6),
    (100_000, 4000, 4000, 0.6),
]


def show(label: object, run: object) -> None:
    print(label, by_method(run).mean().round(4).to_dict(), *run.notes.warnings, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=Path, nargs="*", default=[], metavar="PREFIX")
    parser.add_argument("--mice", type=Path, help="GEMMA's mouse_hs1940.bed")
    parser.add_argument("--designs", action="store_true", help="three traits in each")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for prefix in options.cohorts:
            show(prefix.name, on_own_folds(folder, prefix))
        if options.mice:
            show("mice", mice(folder, options.mice))
        for seed, shape in enumerate(DESIGNS if options.designs else [], 100):
            given = dict(zip(("people", "variants", "causal", "h2"), shape, strict=True))
            design = Design(**given, traits=3, pcs=2, seed=seed, panel_seed=seed)
            write_cohort(design, folder / str(seed) / "cohort")
            show(given, on_own_folds(folder, folder / str(seed) / "cohort"))


if __name__ == "__main__":
    main()
