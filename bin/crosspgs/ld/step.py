"""Measures LD once, for every fold, trait and source."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.blocks import Sample
from crosspgs.ld.sample import few_calls
from crosspgs.methods.choices import dense_methods, methods
from crosspgs.methods.clumping import ld_graph, linked_pairs
from crosspgs.notes import Notes
from crosspgs.progress import Progress
from crosspgs.task import Settings
from crosspgs.work import load_statistics


def build_ld(
    settings: Settings,
    cohort: Path,
    statistics: Path,
    ld_people: Path,
    samples: Path,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write ld/ and few_calls.npy from the folder of the files' `samples`."""
    prepared, known, people = Cohort(cohort), load_statistics(statistics), np.load(ld_people)
    usable = prepared.variants(["chrom", "pos"])[known["usable"]]
    held = [
        Sample(np.load(path, mmap_mode="r"), range(file.start, file.stop), len(people))
        for number, file in enumerate(prepared.layout.files)
        if (path := samples / f"sample_{number}.npy").exists()
    ]
    folder, notes = out / "ld", Notes()
    folder.mkdir()
    np.save(out / "few_calls.npy", few_calls(held))
    if "ct" in methods(settings):
        pairs = _pairs(settings, held, usable, threads)
        np.savez(folder / "graph.npz", **vars(ld_graph(pairs, len(known))))
    if dense_methods(settings):
        from crosspgs.ld.band_step import measure_band  # compiled only where needed

        measure_band(settings, prepared, known, usable, people, held, threads, folder, notes)
    notes.save(out / "ld.notes.json")


def _pairs(
    settings: Settings, samples: list[Sample], usable: pd.DataFrame, threads: int
) -> Iterator[np.ndarray]:
    """Yield each chromosome's linked pairs."""
    progress, window = Progress("LD", len(usable)), (settings["clump_r2"], settings["clump_kb"])
    for sample in samples:
        held = usable.loc[sample.variants.start : sample.variants.stop - 1]
        for _, own in held.groupby("chrom", sort=False):
            yield linked_pairs(
                sample, own.index.to_numpy(), own["pos"].to_numpy(), *window, threads
            )
            progress.advance(len(own))
