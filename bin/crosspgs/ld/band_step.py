"""The part of the LD step that lassosum and bayes need."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.genotypes.blocks import Sample
from crosspgs.ld.band import build_band, share_outside
from crosspgs.ld.files import mark_distant, save_band, save_related
from crosspgs.ld.sample import AdjustedSample
from crosspgs.methods.choices import methods
from crosspgs.notes import Notes
from crosspgs.plan import MOST_BAND_VARIANTS, ridge_fits
from crosspgs.stats.adjust import orthonormal_basis
from crosspgs.task import Settings

LONG_LD = 0.3  # the share of LD outside the band


def measure_band(
    settings: Settings,
    cohort: Cohort,
    statistics: pd.DataFrame,
    usable: pd.DataFrame,
    people: np.ndarray,
    samples: list[Sample],
    threads: int,
    folder: Path,
    notes: Notes,
) -> None:
    """Save the band and, if it misses much of a small cohort's LD, what `ridge` needs."""
    if len(usable) > MOST_BAND_VARIANTS:
        raise InputError(
            f"lassosum and bayes take at most {MOST_BAND_VARIANTS:,} variants, and "
            f"{len(usable):,} passed the filters. Give --extract a list such as HapMap3's, or "
            "use --methods ct."
        )
    ancestry = orthonormal_basis(cohort.pcs[people]).astype(np.float32)
    sample = AdjustedSample(samples, statistics["mean"].to_numpy(), ancestry)
    chromosomes = [own.index.to_numpy() for _, own in usable.groupby("chrom")]
    band = build_band(sample.rows, chromosomes, sample.freedom, threads)
    sd = statistics["sd"].to_numpy()[band.variants]
    if len(cohort.trainers) < len(cohort.people):  # the others may be of another ancestry
        sd = sample.spread(band.variants)
    save_band(folder, band, sd)
    width = round(len(band.values) / len(usable))
    notes.count("cohort", "variants", "in the LD window of a variant, on average", width)

    outside = share_outside(band, sample.rows, sample.freedom)
    if outside < LONG_LD:
        return
    mark_distant(folder)
    remedy = ""
    if ridge_fits(len(people), len(cohort.trainers)) and len(methods(settings)) > 1:
        from crosspgs.methods.ridge import relationships

        save_related(folder, people, sample, relationships(sample, band.variants))
        remedy = f" Exact ridge regression on {len(people):,} people was added as a method."
    notes.warn(
        f"{outside:.0%} of the cohort's LD is between distant variants, as it is among relatives "
        "or with ancestry that the PCs miss. lassosum and bayes see only nearby LD, so they "
        f"predict less well and cannot measure heritability.{remedy}"
    )
