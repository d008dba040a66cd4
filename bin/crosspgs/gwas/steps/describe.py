"""Summarises the whole cohort's GWAS for the report."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.gwas.section import GENOME_WIDE, MOST_MANHATTANS, gwas_section, inflation
from crosspgs.stats.p_values import log10_p
from crosspgs.work import load_gwas


def describe_gwas(cohort: Path, gwas: Path, out: Path = Path()) -> None:
    """Write the section from the folder `gwas`."""
    prepared, rows, heights = Cohort(cohort), [], {}
    for number, trait in enumerate(prepared.layout.traits):
        z = load_gwas(gwas.iterdir(), number).z
        height = -log10_p(z)
        rows.append((trait, np.isfinite(z).sum(), (height > GENOME_WIDE).sum(), inflation(z)))
        if number < MOST_MANHATTANS:
            heights[trait] = height
    summary = pd.DataFrame(rows, columns=["trait", "variants tested", "p < 5e-8", "inflation"])
    section = gwas_section(summary, heights, prepared.variants(["chrom", "pos"]), out / "plots")
    (out / "30_gwas.html").write_text(section, encoding="utf-8")
