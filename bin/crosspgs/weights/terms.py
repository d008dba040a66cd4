"""The matched terms of the --weights scores, for steps that use them as weights."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort

ROUNDING = 1e-6


def load_terms(cohort: Cohort, folders: list[Path], number: int) -> pd.DataFrame | None:
    """A score's `weight` of a1 and `dominance` of the heterozygote, by the cohort's variants.

    None if thinning has taken some of them.
    """
    paths = (path for folder in folders for path in folder.glob(f"{number}.parquet"))
    own = pd.concat(map(pd.read_parquet, paths)).groupby("variant").sum()
    weight = (own["two"] - own["none"]) / 2
    dominance = own["one"] - own["none"] - weight
    dominance[dominance.abs() < ROUNDING * weight.abs()] = 0
    terms = pd.DataFrame({"weight": weight, "dominance": dominance})
    if "before_thinning" in (variants := cohort.variants()):
        terms.index = pd.Index(variants["before_thinning"]).get_indexer(terms.index)
    return terms if terms.index.min() >= 0 else None


def variants_of_terms(folders: list[Path], count: int) -> np.ndarray:
    """Mask those that any score uses, of the `count` before thinning."""
    used = np.zeros(count, bool)
    for path in (path for folder in folders for path in folder.glob("*.parquet")):
        used[pd.read_parquet(path, columns=["variant"])["variant"]] = True
    return used


@dataclass(frozen=True)
class Supplied:
    """The additive parts of the --weights scores, which are what exported weights can hold."""

    names: list[str]
    scores: np.ndarray  # scores x the cohort's people, centred
    variants: list[np.ndarray]
    weights: list[np.ndarray]  # per copy of a1
