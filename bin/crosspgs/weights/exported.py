"""The weights that a run exports, in the PGS Catalog's format 2.0 with a few more header lines."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.builds import build_name
from crosspgs.tables.write import write_gzipped

VERSION = 1  # of the further lines. Every later release must read every earlier version.
VERSION_KEY, PEOPLE_KEY = "crosspgs_weights_version", "training_cohort_size"
FREQUENCY = "allelefrequency_effect"
SITE = {
    "id": "rsID",
    "chrom": "chr_name",
    "pos": "chr_position",
    "a1": "effect_allele",
    "a2": "other_allele",
}


def write_weights(
    path: Path,
    trait: str,
    variants: pd.DataFrame,
    weights: np.ndarray,
    people: int,
    build: str | None = None,
) -> None:
    """`weights` give a score of unit variance. `variants` have their `frequency` in `people`."""
    weights = weights.astype(np.float32)
    header = [
        "###PGS CATALOG SCORING FILE",
        "#format_version=2.0",
        "##POLYGENIC SCORE (PGS) INFORMATION",
        f"#pgs_id={path.name.removesuffix('.txt.gz')}",
        "#trait_reported=" + re.sub(r"[\s=]+", " ", trait),
        f"#genome_build={build_name(build) or 'NR'}",
        f"#variants_number={len(weights)}",
        "#weight_type=beta",
        "##FOR PEOPLE OUTSIDE THE TRAINING COHORT. Its members' scores are in scores.tsv.",
        f"#{VERSION_KEY}={VERSION}",
        f"#{PEOPLE_KEY}={people}",
        f"#score_mean={2 * variants['frequency'].to_numpy() @ weights:.7g}",
        "#score_sd=1",
    ]
    _write(path, header, variants, {"effect_weight": weights})


def write_half_weights(path: Path, variants: pd.DataFrame, halves: np.ndarray) -> None:
    columns = {f"fold{row // 2 + 1}_half{row % 2 + 1}": own for row, own in enumerate(halves)}
    _write(path, [], variants, columns)


def _write(
    path: Path, header: list[str], variants: pd.DataFrame, weights: Mapping[str, np.ndarray]
) -> None:
    table = variants[list(SITE)].rename(columns=SITE).join(pd.DataFrame(weights, variants.index))
    table[FREQUENCY] = variants["frequency"].astype(np.float32)
    write_gzipped(table, path, header)


def training_cohort_size(name: str, metadata: Mapping[str, str]) -> int:
    """How many people the frequencies of an exported file come from; 0 for any other file."""
    if VERSION_KEY not in metadata:
        return 0
    version, people = metadata[VERSION_KEY], metadata.get(PEOPLE_KEY, "")
    if not version.isdecimal() or int(version) > VERSION:
        raise InputError(
            f"{name}: its {VERSION_KEY} is {version}, and this release reads up to {VERSION}. "
            "Update crosspgs."
        )
    if not people.isdecimal():
        raise InputError(f"{name}: its header has lost {PEOPLE_KEY}. Use the file as written.")
    return int(people)
