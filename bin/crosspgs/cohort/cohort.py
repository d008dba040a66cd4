"""The prepared cohort: a folder of aligned arrays, so that no later step joins on an ID."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

CONTROL = "(negative control)"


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
    shuffled: str | None = None  # the trait of which CONTROL is a shuffled copy
    doubtful_relatives: bool = False  # most pairs of the kinship table are strangers

    @property
    def trained(self) -> list[str]:
        """What scores are built for. Tasks know a trait by its place here."""
        return [*self.traits, CONTROL] if self.shuffled else self.traits


class Cohort:
    """Reads each part on first use. Every per-person part has the row order of `people`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        saved = json.loads((folder / "layout.json").read_text())
        self.layout = Layout(**saved | {"files": [GenotypeFile(**f) for f in saved["files"]]})

    @cached_property
    def people(self) -> pd.DataFrame:
        """FID, IID, `male`, `female`, who `trains` (--train_keep) and who `passed` the call rate.

        Also `fold` and `half`, counted from 1, and the ancestry `group`, if the user gave them.
        """
        return pd.read_parquet(self.folder / "people.parquet")

    @cached_property
    def covariates(self) -> np.ndarray:
        """People x `layout.covariates`: standardised, of full rank, with nothing missing."""
        return np.load(self.folder / "covariates.npy")

    @property
    def pcs(self) -> np.ndarray:
        return self.covariates[:, [self.layout.covariates.index(pc) for pc in self.layout.pcs]]

    @property
    def trainers(self) -> np.ndarray:
        return np.flatnonzero(self._flags["trains"])

    @cached_property
    def _flags(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "people.parquet", columns=["trains", "passed"])

    def measured(self, names: Sequence[str]) -> np.ndarray:
        """People x `names`; NaN without a value, a covariate or enough calls. For metrics only.

        In the cohort that comes with the folds, --transform has been applied.
        """
        stored = [*self.layout.traits, *self.layout.outcomes]
        by_name = np.load(self.folder / "phenotypes.npy", mmap_mode="r")
        values = by_name[[stored.index(name) for name in names]].T
        values[~self._flags["passed"].to_numpy()] = np.nan
        return values

    def phenotypes(self, names: Sequence[str]) -> np.ndarray:
        """As `measured`, but only of those who may train and validate."""
        originals = [str(self.layout.shuffled) if name == CONTROL else name for name in names]
        values = self.measured(originals)
        values[~self._flags["trains"].to_numpy()] = np.nan
        if CONTROL in names:  # among the same people, so that it shares the trait's sums
            control = values[:, names.index(CONTROL)]
            known = ~np.isnan(control)
            control[known] = np.random.default_rng(0).permutation(control[known])
        return values

    @property
    def relatives(self) -> pd.DataFrame:
        """`one other kinship source`: the pairs that the pedigree and the user's tables name."""
        return pd.read_parquet(self.folder / "relatives.parquet")

    def variants(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """The variants in use: `chrom pos id a1 a2 row`, by file, then chromosome and position.

        Dosages count `a1`. `row`, `allele` and `alleles` find it in its file: see `read_sites`.
        """
        return pd.read_parquet(self.folder / "variants.parquet", columns=columns)

    def places(self, file: int) -> np.ndarray:
        """Where each person of the cohort stands in a genotype file; -1 if it lacks them."""
        return np.array(np.load(self.folder / "places.npy", mmap_mode="r")[file])


def save_cohort(
    folder: Path,
    layout: Layout,
    people: pd.DataFrame,
    covariates: np.ndarray,
    phenotypes: np.ndarray,
    variants: pd.DataFrame,
    places: np.ndarray,
    relatives: pd.DataFrame,
) -> None:
    """Write what `Cohort` reads: `phenotypes` has traits then outcomes, `places` a row a file."""
    folder.mkdir()
    (folder / "layout.json").write_text(json.dumps(asdict(layout)))
    people.to_parquet(folder / "people.parquet", index=False)
    variants.to_parquet(folder / "variants.parquet", index=False)
    relatives.to_parquet(folder / "relatives.parquet", index=False)
    np.save(folder / "covariates.npy", covariates)
    np.save(folder / "phenotypes.npy", np.ascontiguousarray(phenotypes.T, np.float64))
    np.save(folder / "places.npy", places.astype(np.int32))


def replace_phenotypes(cohort: Cohort, phenotypes: np.ndarray) -> None:
    """`phenotypes` is traits and then outcomes x people."""
    np.save(cohort.folder / "phenotypes.npy", phenotypes)


def amend_cohort(
    cohort: Cohort,
    folder: Path,
    people: pd.DataFrame,
    covariates: tuple[list[str], list[str], np.ndarray] | None = None,
) -> Cohort:
    """Copy a cohort with other `people`, and perhaps other covariates: names, PCs and values."""
    shutil.copytree(cohort.folder, folder, copy_function=shutil.copyfile)
    people.to_parquet(folder / "people.parquet", index=False)
    if covariates:
        names, pcs, values = covariates
        layout = replace(cohort.layout, covariates=names, pcs=pcs)
        (folder / "layout.json").write_text(json.dumps(asdict(layout)))
        np.save(folder / "covariates.npy", np.ascontiguousarray(values))
    return Cohort(folder)
