"""The prepared cohort: a folder of aligned arrays, so that no later step joins on an ID."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.genotypes.formats import open_genotypes
from crosspgs.genotypes.formats.source import Contents, GenotypeFile, GenotypeReader
from crosspgs.tables.ids import Ids
from crosspgs.traits import KINDS, LIABILITY, TraitKind

CONTROL = "(negative control)"


@dataclass(frozen=True)
class Layout:
    """What a cohort holds: its files, and the names of its covariates and phenotypes."""

    files: list[GenotypeFile]  # as the pipeline numbered them, which need not be in genome order
    people_file: str  # whose IDs the cohort has
    covariates: list[str]
    pcs: list[str]  # the covariates that measure ancestry
    human: bool  # if so, chromosomes 23 to 26 of any file are X, Y, XY and MT
    doubtful_relatives: bool  # most pairs of the kinship table are not in the genotypes
    traits: list[str] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)  # for both, a key of KINDS
    shuffled: str | None = None  # the trait of which CONTROL is a shuffled copy

    @property
    def covariate_columns(self) -> list[str]:
        """The columns of --covar that are in use, other than the PCs."""
        besides_pcs = [name for name in self.covariates if name not in self.pcs]
        return list(dict.fromkeys(name.partition("=")[0] for name in besides_pcs))

    @property
    def trained(self) -> list[str]:
        """What scores are built for. Tasks know a trait by its place here."""
        return [*self.traits, CONTROL] if self.shuffled else self.traits


@dataclass(frozen=True)
class Split:
    """Each person's fold and half, counted from 0."""

    fold: np.ndarray
    half: np.ndarray

    @property
    def folds(self) -> int:
        """The number of folds."""
        return int(self.fold.max()) + 1

    def members(self, fold: int) -> np.ndarray:
        """The indices of a fold's people."""
        return np.flatnonzero(self.fold == fold)

    def by_half(self) -> "Split":
        """The two halves as folds, for GWAS that share nobody."""
        return Split(self.half, np.zeros_like(self.half))


def compact(values: np.ndarray) -> np.ndarray:
    """A phenotype in two bytes a person if that changes no value, as for a PheWAS's diseases."""
    is_status = ((values == 0) | (values == 1) | np.isnan(values)).all()
    return values.astype(np.float16) if is_status else values


class Cohort:
    """Reads each part on first use. Every per-person part has the row order of `people`.

    It grows in three steps. The *roster* has no phenotype. The next adds those, and the last the
    folds, the variants' statistics and any computed PCs.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.layout = store.load(folder / "layout", Layout)

    @classmethod
    def save(cls, folder: Path, **parts: Any) -> "Cohort":
        """Write each of the `parts` under its name, and return the cohort. One is the `layout`."""
        folder.mkdir(exist_ok=True)
        for name, part in parts.items():
            (folder / name).unlink(missing_ok=True)  # any task that has mapped it keeps it
            store.save(folder / name, part)
        return cls(folder)

    def amended(self, folder: Path, changes: dict[str, Any], **parts: Any) -> "Cohort":
        """A copy with these `changes` to its layout, and with other or further parts."""
        shutil.copytree(self.folder, folder, copy_function=shutil.copyfile)
        return self.save(folder, layout=replace(self.layout, **changes), **parts)

    def part(self, name: str, kind: type[store.Artefact]) -> store.Artefact:
        """Read the part of this name, which must be a `kind`."""
        return store.load(self.folder / name, kind)

    @cached_property
    def people(self) -> pd.DataFrame:
        """FID, IID, `male`, `female`, who `trains` (--train_keep) and who `passed` the call rate.

        Also `fold` and `half`, counted from 1, and the ancestry `group`, if the user gave them.
        """
        return self.part("people", pd.DataFrame)

    @property
    def ids(self) -> Ids:
        """The people's IDs, for joining a table to them."""
        return Ids(self.layout.people_file, self.people["FID"], self.people["IID"])

    @cached_property
    def histories(self) -> pd.DataFrame:
        """What a kind of trait must know of each person besides their value; often no column."""
        if (self.folder / "histories").exists():
            return self.part("histories", pd.DataFrame)
        return self.people[[]]

    @property
    def table_columns(self) -> list[str]:
        """The names of all columns of --pheno, --covar and --scores."""
        parts = ["pheno_columns", "covar_columns", "score_columns"]
        present = [part for part in parts if (self.folder / part).exists()]
        return [column for part in present for column in self.part(part, list)]

    @cached_property
    def covariates(self) -> np.ndarray:
        """People x `layout.covariates`: standardised, of full rank, with nothing missing."""
        return self.part("covariates", np.ndarray)

    @property
    def has_covariates(self) -> np.ndarray:
        """Mask the people who lack no covariate. The others have stand-ins in `covariates`."""
        complete = np.ones(len(self.people), bool)
        for lacks_covariate in self.part("lacking", dict).values():
            complete &= ~lacks_covariate
        return complete

    @cached_property
    def split(self) -> Split:
        """Each person's fold and half."""
        return self.part("split", Split)

    @cached_property
    def statistics(self) -> pd.DataFrame:
        """By variant: `mean` and `sd` of the a1 dosage, and whether it is `usable`."""
        return self.part("statistics", pd.DataFrame)

    @property
    def ld_people(self) -> np.ndarray:
        """The indices of the people from whom LD is computed."""
        return self.part("ld_people", np.ndarray)

    @property
    def pcs(self) -> np.ndarray:
        """People x PCs: those of the covariates that measure ancestry."""
        return self.covariates[:, [self.layout.covariates.index(pc) for pc in self.layout.pcs]]

    def with_sex(self, columns: np.ndarray) -> np.ndarray:
        """These `columns` (people x any), and sex besides if the variants include chromosome X.

        Dosages on X can differ between the sexes, so whatever allows for ancestry must allow for
        sex too. Else X would predict any trait that differs between them.
        """
        if not self._has_x:
            return columns
        return np.column_stack([columns, self.people[["male", "female"]].to_numpy(float)])

    @cached_property
    def _has_x(self) -> bool:
        return bool((self.variants(["chrom"])["chrom"] == "X").any())

    @property
    def trainers(self) -> np.ndarray:
        """The indices of the people who may train and validate."""
        return np.flatnonzero(self.people["trains"])

    @property
    def kinds(self) -> dict[str, TraitKind]:
        """The kind of each trait and outcome."""
        return {name: KINDS[kind] for name, kind in self.layout.kinds.items()}

    def kind(self, name: str) -> TraitKind:
        """The kind of a trait, an outcome or the negative control."""
        return KINDS[self.layout.kinds[self._original(name)]]

    def _original(self, name: str) -> str:
        return str(self.layout.shuffled) if name == CONTROL else name

    def measured(self, names: Sequence[str]) -> np.ndarray:
        """People x `names`; NaN without a value, a covariate or enough calls. For metrics only.

        In the cohort that comes with the folds, --transform has been applied.
        """
        stored = [*self.layout.traits, *self.layout.outcomes]
        values = np.empty((len(names), len(self.people)))
        for row, name in zip(values, names, strict=True):
            row[:] = self._phenotype_rows[stored.index(name)]
        values[:, ~self.people["passed"].to_numpy()] = np.nan
        return values.T

    @cached_property
    def _phenotype_rows(self) -> list[np.ndarray]:
        return self.part("phenotypes", list)

    def phenotypes(self, names: Sequence[str]) -> np.ndarray:
        """As `measured`, but only of those who may train and validate."""
        values = self.measured([self._original(name) for name in names])
        values[~self.people["trains"].to_numpy()] = np.nan
        if CONTROL in names:
            # It is shuffled among those with a value, so that the two GWAS share most sums.
            control = values[:, names.index(CONTROL)]
            known = ~np.isnan(control)
            control[known] = np.random.default_rng(0).permutation(control[known])
        return values

    @property
    def liabilities(self) -> dict[str, np.ndarray]:
        """The expected liability of each disease with a --family_history, once there are folds."""
        return self.part("liabilities", dict) if (self.folder / "liabilities").exists() else {}

    def training_values(self, names: Sequence[str]) -> np.ndarray:
        """What scores are fitted to: `phenotypes`, with any `liabilities` in their place."""
        values = self.phenotypes(names)
        liabilities = self.liabilities
        for column, name in enumerate(names):
            if name in liabilities:
                values[:, column] = liabilities[name]
        return values

    def training_kind(self, name: str) -> TraitKind:
        """The kind of a trait's `training_values`."""
        return LIABILITY if name in self.liabilities else self.kind(name)

    @property
    def relatives(self) -> pd.DataFrame:
        """`one other kinship source`: the pairs that the pedigree and the user's tables name."""
        return self.part("relatives", pd.DataFrame)

    def variants(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """The variants in use: `chrom pos id a1 a2 row`. Each chromosome's follow by position.

        Dosages count `a1`. `row`, `allele` and `alleles` find it in its file: see `read_sites`.
        """
        everything = self.part("variants", pd.DataFrame)
        return everything if columns is None else everything[list(columns)]

    def places(self, file: int) -> np.ndarray:
        """Where each person of the cohort stands in a genotype file; -1 if it lacks them."""
        return self.part("places", np.ndarray)[file]

    def open(self, path: Path, file: int, part: slice = slice(None)) -> GenotypeReader:
        """Open the genotype file of this number, for a `part` of its variants in use."""
        whole = self.layout.files[file]
        rows = range(whole.start, whole.stop)[part]
        contents = Contents(
            file=replace(whole, start=rows.start, stop=rows.stop),
            places=self.places(file),
            male=self.people["male"].to_numpy(),
            sites=self.variants().iloc[rows.start : rows.stop],
        )
        return open_genotypes(path, contents)

    def open_all(self, paths: Sequence[Path]) -> list[GenotypeReader]:
        """The files that have a variant in use, in the order of their variants.

        `paths` has every genotype file, or none.
        """
        files = enumerate(zip(paths, self.layout.files, strict=bool(paths)))
        sources = [
            self.open(path, number) for number, (path, file) in files if file.stop > file.start
        ]
        return sorted(sources, key=lambda source: source.variants.start)
