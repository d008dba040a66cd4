"""The GWAS as its tasks leave it: in parts, by genotype file and batch of traits."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosspgs import store
from crosspgs.gwas.effects import Gwas, joined
from crosspgs.gwas.missingness import without_biased


@dataclass(frozen=True)
class GwasPart:
    """The GWAS of one training set, for one genotype file and one batch of traits."""

    fold: int | None  # the one that is left out, counted from 1
    start: int  # its first variant
    by_trait: Mapping[int, Gwas]


def save_gwas(
    folder: Path, fold: int | None, held: range, tested: np.ndarray, by_trait: Mapping[int, Gwas]
) -> None:
    """Store one genotype file's statistics for the training set that leaves out `fold`.

    `held` is the cohort's variants that the file holds. The arrays in `by_trait` cover only the
    `tested` ones, and the rest are stored as NaN. A `fold` of None means the whole cohort.
    """

    def over_all_held(values: np.ndarray) -> np.ndarray:
        everywhere = np.full(len(held), np.nan if values.dtype.kind == "f" else 0, values.dtype)
        everywhere[tested - held.start] = values
        return everywhere

    whole = {trait: gwas.map(over_all_held) for trait, gwas in by_trait.items()}
    name = f"{_stem(fold)}.traits{min(by_trait)}.from{held.start}.gwas"
    store.save(folder / name, GwasPart(fold, held.start, whole))


def load_gwas(folder: Path, trait: int, fold: int | None) -> Gwas:
    """Return a trait's GWAS without `fold`, or with everyone if that is None, over all variants.

    The variants whose missing calls go with the trait have their statistics blanked.
    """
    parts = [store.load(path, GwasPart, fold=fold) for path in folder.glob(f"{_stem(fold)}.*.gwas")]
    parts.sort(key=lambda part: part.start)
    gwas = joined([part.by_trait[trait] for part in parts if trait in part.by_trait])
    return without_biased(gwas)


def _stem(fold: int | None) -> str:
    return f"fold{fold}" if fold else "everyone"
