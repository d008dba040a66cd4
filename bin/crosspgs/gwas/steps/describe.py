"""Summarises the whole cohort's GWAS for the report."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.gwas.section import GENOME_WIDE, MOST_MANHATTANS, gwas_section, inflation
from crosspgs.notes import Notes
from crosspgs.stats.p_values import log10_p
from crosspgs.work import load_gwas

NOTABLE_SHARE = 0.01  # of the variants


def describe_gwas(cohort: Path, gwas: Path, out: Path = Path()) -> None:
    """Write the section from the folder `gwas`."""
    prepared, rows, heights, notes = Cohort(cohort), [], {}, Notes()
    for number, trait in enumerate(prepared.layout.traits):
        own = load_gwas(gwas.iterdir(), number)
        height, tested = -log10_p(own.z), np.isfinite(own.z).sum()
        assert own.biased is not None
        _judge_missingness(trait, own.biased.sum(), tested, notes)
        rows.append(
            (trait, tested, own.biased.sum(), (height > GENOME_WIDE).sum(), inflation(own.z))
        )
        if number < MOST_MANHATTANS:
            heights[trait] = height
    columns = ["trait", "variants tested", "differential missingness", "p < 5e-8", "inflation"]
    summary = pd.DataFrame(rows, columns=columns)
    notes.facts["differential_missingness"] = bool(summary["differential missingness"].any())
    notes.save(out / "gwas.notes.json")
    section = gwas_section(summary, heights, prepared.variants(["chrom", "pos"]), out / "plots")
    (out / "30_gwas.html").write_text(section, encoding="utf-8")


def _judge_missingness(trait: str, biased: int, kept: int, notes: Notes) -> None:
    found = (
        f"{trait}: at {biased:,} of {biased + kept:,} variants the missing calls go with the "
        "trait, as when cases and controls were genotyped in different batches"
    )
    remedy = "Add the batch or array to --covar"
    if biased > kept:
        raise InputError(
            f"{found}. Leaving them out would leave too little. {remedy}, or leave out poor "
            "samples with --max_person_missing. --maf 0 --max_missing 1 turns the filters off."
        )
    if biased > NOTABLE_SHARE * (biased + kept):
        notes.warn(f"{found}. Such variants have no weight. {remedy} to keep them.")
