"""The part of the stacking step that writes weights to take away."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.chromosomes import chromosome_order
from crosspgs.notes import Notes
from crosspgs.parallel import chunks
from crosspgs.tables.names import file_stem
from crosspgs.validation.averaging import STRETCH, average_model
from crosspgs.validation.validated import Halves, Validated
from crosspgs.weights.exported import write_half_weights, write_weights


@dataclass(frozen=True)
class Averaged:
    """What the model takes of one score."""

    weights: pd.Series  # by variant
    honest: np.ndarray  # everybody's cross-predicted score


@dataclass(frozen=True)
class Exported:
    fixed: Averaged
    parts: dict[str, Averaged]  # by ancestry, if the recommended score varies with that
    centres: np.ndarray  # ancestries x the cohort's PCs


def averaged_file(folder: Path, trait: str) -> Path:
    """The work file that holds a trait's `Exported`."""
    return folder / f"{file_stem(trait)}.weights"


class WeightsExporter:
    def __init__(self, cohort: Cohort, few_calls: Path, folder: Path, build: str | None) -> None:
        self.folder, self.people, self.build = folder, len(cohort.people), build
        self.split = cohort.split
        self.averaged = folder.with_name("averaged")
        self.averaged.mkdir(exist_ok=True)
        self.mean = cohort.statistics["mean"].to_numpy()
        self.calls = np.load(few_calls, mmap_mode="r")
        self.variants = cohort.variants().assign(frequency=self.mean / 2)
        rows = self.variants.groupby("chrom").indices
        chromosomes = [rows[name] for name in sorted(rows, key=chromosome_order)]
        self.order = np.concatenate(chromosomes)
        self.stretches = [own[part] for own in chromosomes for part in chunks(len(own), STRETCH)]

    def export(self, trait: str, folds: list[Validated], notes: Notes) -> None:
        models, parts = [fold.models[trait] for fold in folds], {}
        if not (fixed := self._write(trait, [own.fixed for own in models], self.folder)):
            notes.warn(f"{trait}: no variant got a weight, so there is no file in weights/.")
            return
        if any(own.varies for own in models):
            for k, name in enumerate(folds[0].ancestries):
                folder = self.folder / "by_ancestry" / name
                parts[name] = self._write(trait, [own.parts[k] for own in models], folder) or fixed
        centres = np.array(list(folds[0].ancestries.values()))
        store.save(averaged_file(self.averaged, trait), Exported(fixed, parts, centres))

    def _write(self, trait: str, folds: list[Halves], folder: Path) -> Averaged | None:
        halves = np.vstack([own.weights for own in folds])
        used = self.order[halves[:, self.order].any(axis=0)]
        if len(used) == 0:
            return None
        weights = average_model(halves, self.calls, self.mean, self.stretches)[used]
        # --weights names a score as its file, up to the first dot.
        variants, stem = self.variants.iloc[used], file_stem(trait, dots=False)
        write_weights(folder / f"{stem}.txt.gz", trait, variants, weights, self.people, self.build)
        write_half_weights(folder / "halves" / f"{stem}.tsv.gz", variants, halves[:, used])
        honest = np.empty(self.people, np.float32)
        for fold, own in enumerate(folds):
            people = self.split.members(fold)
            honest[people] = own.column(self.split.half[people])
        return Averaged(pd.Series(weights, used, np.float32), honest)
