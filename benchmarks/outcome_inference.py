"""How often a null trait's score is significant against outcomes that correlate with the trait.

Usage: PYTHONPATH=bin:tests/support python benchmarks/outcome_inference.py
"""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from outcome_experiments import null_scores, z_values

TRAITS, OUTCOMES = 150, 10
SHAPE = {"people": 1500, "variants": 300, "chromosomes": 10, "spacing": 50_000, "pcs": 2}


def rejections(diseases):
    with tempfile.TemporaryDirectory() as folder:
        nulls = null_scores(Path(folder), TRAITS, diseases, True, seed=1 + diseases, **SHAPE)
        for source, binary in product(("cohort", "meta", "external"), (False, True)):
            row = {"source": source, "binary outcome": binary, "binary trait": diseases}
            for rho in (0, 0.3, 0.6, 0.9, 1):
                z = z_values(nulls, source, rho, binary, OUTCOMES if rho < 1 else 1)
                row[rho] = 100 * np.mean(np.abs(z) > 1.96)
            yield row


if __name__ == "__main__":
    table = pd.DataFrame([*rejections(False), *rejections(True)])
    print(table.round(1).to_string(index=False))
