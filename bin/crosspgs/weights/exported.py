"""The weights that a run exports, in the PGS Catalog's format 2.0 with a few more header lines."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.builds import build_name
from crosspgs.tables.write import write_gzipped

# Of the further header lines. Every later release must read every earlier version.
WEIGHTS_VERSION = 1
WEIGHTS_VERSION_KEY = "crosspgs_weights_version"
PEOPLE_KEY = "training_cohort_size"
FREQUENCY = "allelefrequency_effect"
CATALOG_TITLES = {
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
    """Write a scoring file, with one of the `weights` for the a1 of each of the `variants`.

    The weights give a score of unit variance. `variants` have a column `frequency`, which is a1's
    in the cohort of so many `people`.
    """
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
        f"#{WEIGHTS_VERSION_KEY}={WEIGHTS_VERSION}",
        f"#{PEOPLE_KEY}={people}",
        f"#score_mean={2 * variants['frequency'].to_numpy() @ weights:.7g}",
        "#score_sd=1",
    ]
    _write(path, header, variants, {"effect_weight": weights})


def write_half_weights(path: Path, variants: pd.DataFrame, halves: np.ndarray) -> None:
    """Write each half-fold's weights. `halves` is (folds x 2) x `variants`, fold by fold."""
    columns = {}
    for row, weights in enumerate(halves):
        fold, half = divmod(row, 2)
        columns[f"fold{fold + 1}_half{half + 1}"] = weights
    _write(path, [], variants, columns)


def _write(
    path: Path, header: list[str], variants: pd.DataFrame, weights: Mapping[str, np.ndarray]
) -> None:
    table = variants[list(CATALOG_TITLES)].rename(columns=CATALOG_TITLES)
    table = table.join(pd.DataFrame(weights, variants.index))
    table[FREQUENCY] = variants["frequency"].astype(np.float32)
    write_gzipped(table, path, header)


def training_cohort_size(name: str, metadata: Mapping[str, str]) -> int:
    """How many people the frequencies of an exported file come from; 0 for any other file."""
    if WEIGHTS_VERSION_KEY not in metadata:
        return 0
    version = metadata[WEIGHTS_VERSION_KEY]
    if not version.isdecimal() or int(version) > WEIGHTS_VERSION:
        raise InputError(
            f"{name}: its {WEIGHTS_VERSION_KEY} is {version}, and this release reads up to "
            f"{WEIGHTS_VERSION}. Update crosspgs."
        )
    people = metadata.get(PEOPLE_KEY, "")
    if not people.isdecimal():
        raise InputError(f"{name}: its header has lost {PEOPLE_KEY}. Use the file as written.")
    return int(people)
