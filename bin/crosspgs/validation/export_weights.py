"""The part of the stacking step that writes weights to take away."""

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
from crosspgs.weights.exported import write_half_weights, write_weights


def averaged_file(folder: Path, trait: str) -> Path:
    """The work file from which the model takes a trait's weights."""
    return folder / f"{file_stem(trait)}.weights"


class WeightsExporter:
    def __init__(self, cohort: Cohort, few_calls: Path, folder: Path, build: str | None) -> None:
        self.folder, self.people, self.build = folder, len(cohort.people), build
        self.averaged = folder.with_name("averaged")
        self.averaged.mkdir(exist_ok=True)
        self.mean = cohort.statistics["mean"].to_numpy()
        self.calls = np.load(few_calls, mmap_mode="r")
        self.variants = cohort.variants().assign(frequency=self.mean / 2)
        rows = self.variants.groupby("chrom").indices
        chromosomes = [rows[name] for name in sorted(rows, key=chromosome_order)]
        self.order = np.concatenate(chromosomes)
        self.stretches = [own[part] for own in chromosomes for part in chunks(len(own), STRETCH)]

    def export(self, trait: str, halves: np.ndarray, notes: Notes) -> None:
        """`halves` has a row of weights for each half of each fold."""
        used = self.order[halves[:, self.order].any(axis=0)]
        if len(used) == 0:
            notes.warn(f"{trait}: no variant got a weight, so there is no file in weights/.")
            return
        weights = average_model(halves, self.calls, self.mean, self.stretches)[used]
        store.save(averaged_file(self.averaged, trait), pd.Series(weights, used, np.float32))
        # --weights names a score as its file, up to the first dot.
        variants, stem = self.variants.iloc[used], file_stem(trait, dots=False)
        write_weights(
            self.folder / f"{stem}.txt.gz", trait, variants, weights, self.people, self.build
        )
        write_half_weights(self.folder / "halves" / f"{stem}.tsv.gz", variants, halves[:, used])
