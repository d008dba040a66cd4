"""Makes two folds of the cohort's halves, so that a GWAS of each shares nobody with the other."""

from pathlib import Path

import numpy as np

from crosspgs.work import Split, load_split, save_split


def split_by_half(split: Path, out: Path = Path()) -> None:
    half = load_split(split).half
    save_split(out / "halves.npy", Split(half, np.zeros_like(half)))
