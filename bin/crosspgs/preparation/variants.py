"""Decides which variants of the genotype files are used, and in what order."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.io.filesets import read_sites
from crosspgs.io.lists import listed_variants
from crosspgs.io.variants import chromosome_order, looks_human, normalise_chromosomes
from crosspgs.notes import Notes


def read_variants(lists: list[Path]) -> tuple[pd.DataFrame, bool]:
    """Every variant, with its `file`; and whether they look human."""
    tables = [read_sites(path).assign(file=file) for file, path in enumerate(lists)]
    variants = pd.concat(tables, ignore_index=True)
    human = looks_human(variants.chrom)
    variants["chrom"] = normalise_chromosomes(variants.chrom, human)
    unnamed = variants[variants.id == "."]
    variants.loc[unnamed.index, "id"] = (
        unnamed.chrom + ":" + unnamed.pos.astype("str") + ":" + unnamed.a2 + ":" + unnamed.a1
    )
    return variants, human


def on_sex_chromosomes(variants: pd.DataFrame) -> np.ndarray:
    """Mask the files that have no autosome. Biobanks deliver those with fewer people."""
    autosomal = ~variants.chrom.isin(["X", "XY", "Y", "MT"])
    return ~autosomal.groupby(variants.file).any().to_numpy()


def select_variants(
    variants: pd.DataFrame,
    files: list[str],
    extract: Path | None,
    exclude: Path | None,
    notes: Notes,
) -> pd.DataFrame:
    """The variants in use, by file, chromosome and position."""
    notes.count("cohort", "variants", "in the genotypes", len(variants))
    extra = (variants.allele > 1).sum()
    notes.count("cohort", "variants", "of those, further alleles of multi-allelic sites", extra)
    unwanted = {}
    if extract:
        unwanted["not in --extract"] = ~listed_variants(extract, variants.id, notes, required=True)
    if exclude:
        unwanted["in --exclude"] = listed_variants(exclude, variants.id, notes, required=False)
    unwanted["no position"] = ((variants.pos <= 0) | variants.chrom.isin(["0", "."])).to_numpy()
    unwanted["on chromosome Y or MT"] = variants.chrom.isin(["Y", "MT"]).to_numpy()

    kept = np.ones(len(variants), bool)
    for reason, mask in unwanted.items():
        notes.count("cohort", "variants", f"left out: {reason}", (kept & mask).sum())
        if not np.any(kept & ~mask):
            raise InputError(
                f"{files[0]}: no variant is left. The last {kept.sum():,} were left out for this "
                f"reason: {reason}."
            )
        kept &= ~mask

    variants = variants[kept]
    _refuse_spread(variants, files)
    order = sorted(variants.chrom.unique(), key=chromosome_order)
    rank = pd.Categorical(variants.chrom, order).codes
    variants = variants.iloc[np.lexsort((variants.pos, rank, variants.file))]
    repeated = _repeated(variants.reset_index(drop=True))
    notes.count("cohort", "variants", "left out: repeats a position and alleles", repeated.sum())
    notes.count("cohort", "variants", "in use", (~repeated).sum())
    return variants[~repeated]


def _refuse_spread(variants: pd.DataFrame, files: list[str]) -> None:
    homes = variants.groupby("chrom").file.agg(["min", "max"])
    for chrom, first, last in homes[homes["min"] != homes["max"]].itertuples():
        raise InputError(
            f"{files[first]} and {files[last]} both hold chromosome {chrom}. Make --genotypes "
            "match one file, or one for each chromosome; merge the parts of a chromosome."
        )


def _repeated(variants: pd.DataFrame) -> np.ndarray:
    """Mask all but the first of sorted variants that have the same site and pair of alleles."""
    shared = variants[(variants.pos.diff() == 0) | (variants.pos.diff(-1) == 0)]
    ordered = shared.a1 < shared.a2
    keys = shared[["chrom", "pos"]].assign(
        low=shared.a1.where(ordered, shared.a2), high=shared.a2.where(ordered, shared.a1)
    )
    repeated = np.zeros(len(variants), bool)
    repeated[shared.index] = keys.duplicated()
    return repeated
