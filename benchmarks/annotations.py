"""What --annotations gains, beside a prior that knows the truth, and what useless ones cost."""

import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from annotation_experiments import enriched_cohort, regions, write_annot
from crosspgs.methods import enrichment
from methods_experiments import on_own_folds

SHAPE = {"people": 6000, "variants": 30_000, "chromosomes": 10, "h2": 0.4}
SHAPE |= {"missing": 0, "pcs": 0, "folds": 2}
TRAITS = 6


def compare(folder: Path, by: str, causal: int) -> None:
    shape, prefix = SHAPE | {"causal": causal}, folder / "cohort"
    variants, inside, pheno, genetic = enriched_cohort(prefix, shape, by, TRAITS)
    rng, true = np.random.default_rng(2), {"true": inside.astype(int)}
    useless = {f"a{k}": regions(rng, len(inside), rng.uniform(0.01, 0.4)) * 1 for k in range(200)}

    def r2(label: str, columns: dict[str, np.ndarray]) -> None:
        annot = write_annot(folder / "a.annot", variants, **columns) if columns else None
        start = time.process_time()
        options = {"methods": "full", "negative_control": False, "annotations": annot}
        run = on_own_folds(folder, prefix, pheno=pheno, **options)
        found = (genetic.corrwith(run.scores) ** 2).mean()
        print(
            f"by {by}, {causal} causal, {label}: {found:.4f}, {time.process_time() - start:.1f} s"
        )

    r2("no annotation", {})
    for known, factors in (("number", [9, 1]), ("size", [1, 9])):
        with patch.object(enrichment, "_sparse_slopes", return_value=np.log(factors)):
            r2(f"a 9-fold {known} known", true)
    r2("the true one", true)
    r2("the true one among 200", useless | true)
    r2("200 useless", useless)


if __name__ == "__main__":
    for case in (("number", 500), ("size", 500), ("size", 30_000)):
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(scratch), *case)
