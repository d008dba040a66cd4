"""Writes one set of weights for new people: the average of the half-folds' models, rescaled."""

from collections.abc import Iterable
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
from crosspgs.validation.validated import Halves, Validated
from crosspgs.weights.exported import write_half_weights, write_weights

# A segment of the genome is long enough to hold most LD, and so short that training on a person
# adds little to the variance of its score.
SEGMENT_VARIANTS = 512


@dataclass(frozen=True)
class Averaged:
    """What the model takes of one score."""

    weights: pd.Series  # by variant
    held_out: np.ndarray  # everybody's cross-predicted score


@dataclass(frozen=True)
class Exported:
    """A trait's recommended score, as SAVE_MODEL takes it."""

    fixed: Averaged  # the one blend for the whole cohort
    parts: dict[str, Averaged]  # by ancestry, if the recommended score varies with that
    centres: np.ndarray  # ancestries x the cohort's PCs


def averaged_file(folder: Path, trait: str) -> Path:
    """The work file that holds a trait's `Exported`."""
    return folder / f"{file_stem(trait)}.weights"


class WeightsExporter:
    """Writes scoring files into `folder`, and work files into averaged/ beside it.

    `few_calls` holds the calls of a few people, for `average_model`.
    """

    def __init__(self, cohort: Cohort, few_calls: Path, folder: Path, build: str | None) -> None:
        self.folder = folder
        self.build = build
        self.people = len(cohort.people)
        self.split = cohort.split
        self.averaged = folder.with_name("averaged")
        self.averaged.mkdir(exist_ok=True)
        self.mean = cohort.statistics["mean"].to_numpy()
        self.calls = np.load(few_calls, mmap_mode="r")
        self.variants = cohort.variants().assign(frequency=self.mean / 2)
        rows = self.variants.groupby("chrom").indices
        chromosomes = [rows[name] for name in sorted(rows, key=chromosome_order)]
        self.order = np.concatenate(chromosomes)
        self.segments = []
        for variants in chromosomes:
            self.segments += [variants[part] for part in chunks(len(variants), SEGMENT_VARIANTS)]

    def export(self, trait: str, folds: list[Validated], notes: Notes) -> None:
        """Write a trait's recommended weights, and each ancestry's if those differ."""
        models = [fold.models[trait] for fold in folds]
        fixed = self._write(trait, [model.fixed for model in models], self.folder)
        if not fixed:
            notes.warn(f"{trait}: no variant got a weight, so there is no file in weights/.")
            return
        parts = {}
        if any(model.varies for model in models):
            for number, ancestry in enumerate(folds[0].ancestries):
                folder = self.folder / "by_ancestry" / ancestry
                of_ancestry = [model.parts[number] for model in models]
                parts[ancestry] = self._write(trait, of_ancestry, folder) or fixed
        centres = np.array(list(folds[0].ancestries.values()))
        store.save(averaged_file(self.averaged, trait), Exported(fixed, parts, centres))

    def _write(self, trait: str, folds: list[Halves], folder: Path) -> Averaged | None:
        """Write the average and each half-fold's weights. Return None if all are 0."""
        by_half = np.vstack([halves.weights for halves in folds])
        used = self.order[by_half[:, self.order].any(axis=0)]
        if len(used) == 0:
            return None
        weights = average_model(by_half, self.calls, self.mean, self.segments)[used]
        variants = self.variants.iloc[used]
        stem = file_stem(trait, dots=False)  # --weights names a score as its file, up to a dot
        write_weights(folder / f"{stem}.txt.gz", trait, variants, weights, self.people, self.build)
        write_half_weights(folder / "halves" / f"{stem}.tsv.gz", variants, by_half[:, used])
        held_out = np.empty(self.people, np.float32)
        for fold, halves in enumerate(folds):
            people = self.split.members(fold)
            held_out[people] = halves.column(self.split.half[people])
        return Averaged(pd.Series(weights, used, np.float32), held_out)


def average_model(
    models: np.ndarray, calls: np.ndarray, mean: np.ndarray, segments: Iterable[np.ndarray]
) -> np.ndarray:
    """Average some models, each of unit variance, to one of unit variance. Return its weights.

    The cohort cannot give that variance directly: everybody trained some of the models, which
    spreads their scores. Within one segment of the genome that is slight, so the average is
    compared with the models segment by segment.

    Parameters
    ----------
    models
        Models x variants.
    calls
        Variants x some people, with -1 for a missing call.
    mean
        Each variant's mean dosage.
    segments
        The variants of each segment.
    """
    average = models.mean(axis=0, dtype=np.float64)
    variance_of_average = 0.0
    variance_of_models = 0.0
    for segment in segments:
        used = segment[average[segment] != 0]
        dosages = calls[used]
        centred = np.where(dosages < 0, 0, dosages - mean[used, None].astype(np.float32))
        scores = models[:, used] @ centred
        variance_of_average += float(scores.mean(axis=0).var())
        variance_of_models += float(scores.var(axis=1).mean())
    if not variance_of_average:
        return average
    fitted_share = models.any(axis=1).mean()  # a model without weights has no variance
    return average * np.sqrt(variance_of_models / fitted_share / variance_of_average)
