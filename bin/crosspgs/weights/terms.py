"""The matched terms of the --weights scores, for steps that use them as weights."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort

LEAST_DOMINANCE = 1e-6  # relative to the weight; any less is the rounding of an additive term


def load_terms(cohort: Cohort, folders: list[Path], number: int) -> pd.DataFrame | None:
    """Return a score's `weight` of a1 and `dominance` of the heterozygote, by the cohort's variant.

    `folders` come from MATCH_WEIGHTS, and `number` is the score's place among those of --weights.
    Returns None if thinning has taken some of its variants.
    """
    paths = [path for folder in folders for path in folder.glob(f"{number}.parquet")]
    by_copies = pd.concat(map(pd.read_parquet, paths)).groupby("variant").sum()
    weight = (by_copies["two"] - by_copies["none"]) / 2
    dominance = by_copies["one"] - by_copies["none"] - weight
    dominance[dominance.abs() < LEAST_DOMINANCE * weight.abs()] = 0
    terms = pd.DataFrame({"weight": weight, "dominance": dominance})
    variants = cohort.variants()
    if "before_thinning" in variants:
        terms.index = pd.Index(variants["before_thinning"]).get_indexer(terms.index)
    return terms if terms.index.min() >= 0 else None


def variants_of_terms(folders: list[Path], count: int) -> np.ndarray:
    """Mask the variants that any score uses, among the `count` that there are before thinning."""
    used = np.zeros(count, bool)
    for folder in folders:
        for path in folder.glob("*.parquet"):
            used[pd.read_parquet(path, columns=["variant"])["variant"]] = True
    return used


@dataclass(frozen=True)
class Supplied:
    """The additive parts of the --weights scores, which are what exported weights can hold."""

    names: list[str]
    scores: np.ndarray  # scores x the cohort's people, centred
    variants: list[np.ndarray]  # of each score
    weights: list[np.ndarray]  # per copy of a1
