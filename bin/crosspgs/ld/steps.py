"""Measures LD from the survey's sample. It sees no phenotype, so -resume keeps it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.blocks import Sample
from crosspgs.ld.band import build_band, share_outside
from crosspgs.ld.graph import ld_graph, linked_pairs
from crosspgs.ld.reference import Ld
from crosspgs.ld.sample import AdjustedSample, few_calls
from crosspgs.notes import Notes
from crosspgs.progress import Progress
from crosspgs.stats.adjust import orthonormal_basis

DISTANT = 0.3  # the share of LD outside the band


@dataclass(frozen=True)
class LdSettings:
    clump_r2: float
    clump_kb: float


def measure_ld(
    settings: LdSettings,
    wanted: list[str],
    roster: Path,
    statistics: Path,
    pcs: list[Path],
    samples: list[Path],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write few_calls.npy, and graph.ld and band.ld as `wanted`. `pcs` holds any computed ones."""
    prepared, known, notes = Cohort(roster), pd.read_parquet(statistics), Notes()
    usable = prepared.variants(["chrom", "pos"])[known["usable"]]
    held = sorted(
        (store.load(path, Sample) for path in samples), key=lambda own: own.variants.start
    )
    np.save(out / "few_calls.npy", few_calls(held))
    if "graph" in wanted:
        store.save(out / "graph.ld", ld_graph(_pairs(settings, held, usable, threads), len(known)))
    if "band" in wanted:
        ancestry = (pd.read_parquet(pcs[0]).to_numpy() if pcs else prepared.pcs)[prepared.ld_people]
        basis = orthonormal_basis(ancestry).astype(np.float32)
        sample = AdjustedSample(held, known["mean"].to_numpy(), basis)
        store.save(out / "band.ld", _banded(prepared, known, usable, sample, threads, notes))
    notes.save(out / "ld.notes.json")


def _pairs(
    settings: LdSettings, samples: list[Sample], usable: pd.DataFrame, threads: int
) -> Iterator[np.ndarray]:
    """Yield each chromosome's linked pairs."""
    progress, window = Progress("LD", len(usable)), (settings.clump_r2, settings.clump_kb)
    for sample in samples:
        held = usable.loc[sample.variants.start : sample.variants.stop - 1]
        for _, own in held.groupby("chrom", sort=False):
            places = own.index.to_numpy(), own["pos"].to_numpy()
            yield linked_pairs(sample, *places, *window, threads)
            progress.advance(len(own))


def _banded(
    cohort: Cohort,
    statistics: pd.DataFrame,
    usable: pd.DataFrame,
    sample: AdjustedSample,
    threads: int,
    notes: Notes,
) -> Ld:
    chromosomes = [own.index.to_numpy() for _, own in usable.groupby("chrom")]
    band = build_band(sample.rows, chromosomes, sample.freedom, threads)
    width = round(len(band.values) / len(usable))
    notes.count("cohort", "variants", "in the LD window of a variant, on average", width)
    outside = share_outside(band, sample.rows, sample.freedom)
    if outside >= DISTANT:
        notes.warn(
            f"{outside:.0%} of the cohort's LD is between distant variants, as it is among "
            "relatives or with ancestry that the PCs miss. lassosum and bayes see only nearby LD, "
            "so they predict less well than full, and cannot measure heritability."
        )

    own = statistics.iloc[band.variants]
    in_sample, share_left = sample.spreads[:, band.variants]
    sd = own["sd"].to_numpy()
    adjusted = sd * np.sqrt(share_left * own["called"].to_numpy() / len(cohort.people))
    if len(cohort.trainers) < len(cohort.people):  # the others may be of another ancestry
        sd = adjusted = in_sample
    return Ld(
        band,
        sd.astype(np.float32),
        adjusted.astype(np.float32),
        outside >= DISTANT,
        len(statistics),
    )
