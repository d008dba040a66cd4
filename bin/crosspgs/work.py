"""The binary files that cross-prediction's tasks pass to each other."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.gwas.effects import Gwas
from crosspgs.gwas.missingness import without_biased
from crosspgs.methods.candidates import Candidates, DenseCandidates, ScoreName

NAME = ["trait", "source", "method"]  # the columns that make a `ScoreName`


@dataclass(frozen=True)
class Split:
    """Each person's fold and half, counted from 0."""

    fold: np.ndarray
    half: np.ndarray

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    def members(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.fold == fold)


def save_split(path: Path, split: Split) -> None:
    np.save(path, np.array([split.fold, split.half], np.int16))


def load_split(path: Path) -> Split:
    return Split(*np.load(path))


def load_statistics(path: Path) -> pd.DataFrame:
    """By the cohort's variants: `mean` and `sd` of the a1 dosage, and whether it is `usable`."""
    return pd.read_parquet(path, columns=["mean", "sd", "usable"])


def save_gwas(path: Path, held: range, tested: np.ndarray, by_trait: Mapping[int, Gwas]) -> None:
    """Store one genotype file's statistics: those of its `tested` variants, NaN for the rest."""
    arrays = {}
    for trait, gwas in by_trait.items():
        stored = gwas.beta, gwas.se, gwas.n, gwas.z, gwas.missingness, gwas.firth
        fields = [field for field in stored if field is not None]
        arrays[f"trait{trait}"] = np.full((len(fields), len(held)), np.nan, np.float32)
        arrays[f"trait{trait}"][:, tested - held.start] = fields
    np.savez(path, allow_pickle=False, start=held.start, **arrays)


def load_gwas(paths: Iterable[Path], trait: int) -> Gwas:
    """Join a trait's statistics over the genotype files; other traits' files are passed over.

    Variants whose missing calls go with the trait come back `biased`, with NaN statistics.
    """
    parts = {}
    for path in paths:
        with np.load(path) as saved:
            if f"trait{trait}" in saved:
                parts[int(saved["start"])] = saved[f"trait{trait}"]
    beta, se, n, z, missingness, *firth = np.hstack([parts[start] for start in sorted(parts)])
    return without_biased(Gwas(beta, se, n, z, firth[0] == 1 if firth else None, missingness))


def save_paths(folder: Path, by_name: Mapping[ScoreName, Candidates]) -> None:
    arrays = {
        f"{number}.{field}": values
        for number, candidates in enumerate(by_name.values())
        for field, values in vars(candidates).items()
    }
    names = json.dumps([astuple(name) for name in by_name])
    np.savez(folder / "paths.npz", allow_pickle=False, names=names, **arrays)


def load_paths(folder: Path) -> dict[ScoreName, Candidates]:
    """The order of the names is that of the first rows of partial scores."""
    with np.load(folder / "paths.npz") as saved:
        return {
            ScoreName(*name): Candidates(
                *(saved[f"{number}.{field}"] for field in Candidates.__annotations__)
            )
            for number, name in enumerate(json.loads(saved["names"].item()))
        }


def save_dense(folder: Path, by_name: Mapping[ScoreName, DenseCandidates]) -> None:
    tables = [own.settings.assign(**vars(name)) for name, own in by_name.items()]
    pd.concat(tables, ignore_index=True).to_parquet(folder / "dense.parquet")
    with (folder / "dense.float32").open("wb") as file:
        for own in by_name.values():
            own.weights.astype(np.float32, copy=False).tofile(file)


def has_dense(folder: Path) -> bool:
    return (folder / "dense.parquet").exists()


def dense_weights(folder: Path, variants: int) -> np.ndarray:
    """All dense candidates x the cohort's variants, mapped from the file."""
    return np.memmap(folder / "dense.float32", np.float32, "r").reshape(-1, variants)


def load_dense(folder: Path, variants: int) -> dict[ScoreName, DenseCandidates]:
    """The order of the names is that of the further rows of partial scores."""
    if not has_dense(folder):
        return {}
    table, weights = pd.read_parquet(folder / "dense.parquet"), dense_weights(folder, variants)
    return {
        ScoreName(*key): DenseCandidates(
            own.drop(columns=NAME).reset_index(drop=True), weights[own.index[0] : own.index[-1] + 1]
        )
        for key, own in table.groupby(NAME, sort=False)
    }
