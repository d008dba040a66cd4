"""Shows what ancestry does to traits that have no genetic part."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from crosspgs.simulation.cohort import Design, write_cohort
from in_process import cross_predict, files_of

NULL = {"people": 10_000, "variants": 10_000, "traits": 0, "null_traits": 40}
DESIGN = Design(**NULL, pcs=0, minority=0.2, ancestry_effect=1)


def describe(run, minority):
    metrics, scores = run.metrics, run.scores
    means = scores[minority].groupby(["fold", "half"])[metrics.index].mean()
    return {
        "mean r": metrics["r"].mean(),
        "SE": metrics["r"].sem(),
        "p < 0.05": (metrics["p"] < 0.05).sum(),
        "minority's mean": means.mean().mean(),
        "its SD over half-folds": np.sqrt(means.var().mean()),
    }


if __name__ == "__main__":
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        minority = write_cohort(DESIGN, Path(scratch, "c")).people["minority"].to_numpy()
        for label, pcs in {"default": None, "--pcs none": "none"}.items():
            run = cross_predict(
                Path(scratch), **files_of(Path(scratch, "c")), methods="ct", pcs=pcs
            )
            rows[label] = describe(run, minority)
    print(pd.DataFrame(rows).T.to_string())
