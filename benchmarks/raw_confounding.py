"""Shows what relatives and ancestry do to traits that have no genetic part.

python benchmarks/raw_confounding.py
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from crosspgs.simulation.cohort import Design, write_cohort
from in_process import cross_predict, files_of

NULL = {"people": 10_000, "variants": 10_000, "traits": 0, "null_traits": 40}
CASES = {
    "siblings": (Design(**NULL, sibling_pairs=2000, shared_environment=0.4), "relatives", "ignore"),
    "populations": (Design(**NULL, pcs=0, minority=0.2, ancestry_effect=1), "pcs", "none"),
}


def describe(run, cohort):
    metrics, scores = run.metrics, run.scores
    halves = (2 * scores["fold"] + scores["half"]).to_numpy()
    found = {
        "mean r": metrics["r"].mean(),
        "SE": metrics["r"].sem(),
        "p < 0.05": (metrics["p"] < 0.05).sum(),
        "siblings apart": np.count_nonzero(np.diff(halves[cohort.siblings])),
    }
    if (minority := cohort.people["minority"].to_numpy()).any():
        means = scores.loc[minority, metrics.index].groupby(halves[minority]).mean()
        found["minority's mean"] = means.mean().mean()
        found["its SD over half-folds"] = np.sqrt(means.var().mean())
    return found


if __name__ == "__main__":
    rows = {}
    for name, (design, option, off) in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            cohort = write_cohort(design, Path(scratch, "c"))
            files = files_of(Path(scratch, "c"))
            for label, options in {"default": {}, f"--{option} {off}": {option: off}}.items():
                run = cross_predict(Path(scratch), **files, methods="ct", **options)
                rows[name, label] = describe(run, cohort)
    print(pd.DataFrame(rows).T.to_string())
