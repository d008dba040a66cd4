"""The prepared cohort: a folder of aligned arrays, so that no later step joins on an ID."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class GenotypeFile:
    name: str  # as the user knows it
    people: int  # in the file, whether in the cohort or not
    variants: int
    start: int  # its variants in use are rows start:stop of `Cohort.variants`
    stop: int


@dataclass(frozen=True)
class Layout:
    files: list[GenotypeFile]  # in the order in which the pipeline numbered them
    traits: list[str]
    outcomes: list[str]
    binary: list[str]  # the traits and outcomes that are coded 0 (control) and 1 (case)
    covariates: list[str]
    pcs: list[str]  # the covariates that measure ancestry
    human: bool = True  # if so, chromosomes 23 to 26 of any file are X, Y, XY and MT


class Cohort:
    """Reads each part on first use. Every per-person part has the row order of `people`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        saved = json.loads((folder / "layout.json").read_text())
        self.layout = Layout(**saved | {"files": [GenotypeFile(**f) for f in saved["files"]]})

    @cached_property
    def people(self) -> pd.DataFrame:
        """FID, IID and `male`; also `fold` and `half`, counted from 1, if the user gave them."""
        return pd.read_parquet(self.folder / "people.parquet")

    @cached_property
    def covariates(self) -> np.ndarray:
        """People x `layout.covariates`: standardised, of full rank, with nothing missing."""
        return np.load(self.folder / "covariates.npy")

    @property
    def pcs(self) -> np.ndarray:
        return self.covariates[:, [self.layout.covariates.index(pc) for pc in self.layout.pcs]]

    def phenotypes(self, names: Sequence[str]) -> np.ndarray:
        """People x `names`; NaN where the value, or one of the person's covariates, is missing."""
        stored = [*self.layout.traits, *self.layout.outcomes]
        by_name = np.load(self.folder / "phenotypes.npy", mmap_mode="r")
        return by_name[[stored.index(name) for name in names]].T

    def variants(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """The variants in use: `chrom pos id a1 a2 row`, by file, then chromosome and position.

        `row` is the variant's place in its file. Dosages count `a1`.
        """
        return pd.read_parquet(self.folder / "variants.parquet", columns=columns)

    def places(self, file: int) -> np.ndarray:
        """Where each person of the cohort stands in a genotype file."""
        return np.array(np.load(self.folder / "places.npy", mmap_mode="r")[file])


def save_cohort(
    folder: Path,
    layout: Layout,
    people: pd.DataFrame,
    covariates: np.ndarray,
    phenotypes: np.ndarray,
    variants: pd.DataFrame,
    places: np.ndarray,
) -> None:
    """Write what `Cohort` reads: `phenotypes` has traits then outcomes, `places` a row a file."""
    folder.mkdir()
    (folder / "layout.json").write_text(json.dumps(asdict(layout)))
    people.to_parquet(folder / "people.parquet", index=False)
    variants.to_parquet(folder / "variants.parquet", index=False)
    np.save(folder / "covariates.npy", covariates)
    np.save(folder / "phenotypes.npy", np.ascontiguousarray(phenotypes.T, np.float64))
    np.save(folder / "places.npy", places.astype(np.int32))
