"""Builds the LD graph that every clumping uses."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from crosspgs.io.cohort import Cohort
from crosspgs.io.work import load_statistics
from crosspgs.prediction.blocks import Sample
from crosspgs.prediction.clumping import ld_graph, linked_pairs
from crosspgs.progress import Progress
from crosspgs.task import Settings


def build_ld(
    settings: Settings,
    cohort: Path,
    statistics: Path,
    ld_people: Path,
    samples: Path,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write ld_graph.npz from the folder of the files' `samples`."""
    prepared = Cohort(cohort)
    variants = prepared.variants(["chrom", "pos"])
    usable = variants[load_statistics(statistics)["usable"]]
    progress = Progress("LD", len(usable))

    def pairs_by_chromosome() -> Iterator[np.ndarray]:
        for number, file in enumerate(prepared.layout.files):
            for _, own in usable.loc[file.start : file.stop - 1].groupby("chrom", sort=False):
                rows = np.load(samples / f"sample_{number}.npy", mmap_mode="r")
                sample = Sample(rows, range(file.start, file.stop), len(np.load(ld_people)))
                window = settings["clump_r2"], settings["clump_kb"]
                yield linked_pairs(
                    sample, own.index.to_numpy(), own["pos"].to_numpy(), *window, threads
                )
                progress.advance(len(own))

    np.savez(out / "ld_graph.npz", **vars(ld_graph(pairs_by_chromosome(), len(variants))))
