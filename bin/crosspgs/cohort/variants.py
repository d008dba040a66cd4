"""Decides which variants of the genotype files are used, and in what order."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.variant_order import order_variants
from crosspgs.errors import InputError
from crosspgs.genotypes.chromosomes import looks_human, normalise_chromosomes
from crosspgs.genotypes.formats.filesets import read_sites
from crosspgs.notes import Notes
from crosspgs.tables.ids import index_in
from crosspgs.tables.lists import listed_variants, read_variant_list


@dataclass(frozen=True)
class Catalogue:
    """The variants that the genotype files list, before any filter but --extract."""

    variants: pd.DataFrame  # as from `read_sites`, with each one's `file`
    skipped: int  # the variants that were not even kept here, being absent from --extract
    sites: list[int]  # in each file
    human: bool

    def on_sex_chromosomes(self) -> np.ndarray:
        """Mask the files that have no autosome. Biobanks deliver those with fewer people."""
        autosomal = ~self.variants.chrom.isin(["X", "XY", "Y", "MT"])
        return ~autosomal.groupby(self.variants.file).any().to_numpy()


def read_variants(lists: list[Path], extract: Path | None, human: bool | None = None) -> Catalogue:
    """Read each genotype file's list of variants, and name those that have no ID.

    Imputed files list a hundred million variants, so --extract is applied as each list is read.
    Unless `human` says so, the chromosomes' names show whether 23 is X.
    """
    wanted = read_variant_list(extract) if extract else None
    tables = []
    sites = []
    total = 0
    for file, path in enumerate(lists):
        table = read_sites(path)
        sites.append(int((table.allele == 1).sum()))
        total += len(table)
        if wanted is not None:
            # A variant without an ID may be listed by the one that it gets below. The first of
            # each chromosome stays too, since the chromosomes show the species.
            listed = index_in(table.id, wanted) >= 0
            table = table[listed | (table.id == ".") | ~table.chrom.duplicated()]
        tables.append(table.assign(file=file))
    variants = pd.concat(tables, ignore_index=True)
    human = looks_human(variants.chrom) if human is None else human
    variants["chrom"] = normalise_chromosomes(variants.chrom, human)
    unnamed = variants[variants.id == "."]
    variants.loc[unnamed.index, "id"] = (
        unnamed.chrom + ":" + unnamed.pos.astype("str") + ":" + unnamed.a2 + ":" + unnamed.a1
    )
    return Catalogue(variants, total - len(variants), sites, human)


def select_variants(
    catalogue: Catalogue,
    files: list[str],
    extract: Path | None,
    exclude: Path | None,
    notes: Notes,
) -> pd.DataFrame:
    """The variants in use, in the cohort's order: see `order_variants`.

    `exclude` may be meant for other files, so it is for the caller to check that it names any.
    """
    variants = catalogue.variants
    skipped = catalogue.skipped
    total = len(variants) + skipped
    notes.count("cohort", "variants", "in the genotypes", total)
    further = total - sum(catalogue.sites)
    notes.count("cohort", "variants", "of those, further alleles of multi-allelic sites", further)
    unwanted = {}
    if extract:
        unwanted["not in --extract"] = ~listed_variants(extract, variants.id, notes, required=True)
    if exclude:
        unwanted["in --exclude"] = index_in(variants.id, read_variant_list(exclude)) >= 0
    if "filtered" in variants:
        unwanted["its FILTER is not PASS"] = variants["filtered"].isin([True]).to_numpy()
    unwanted["no position"] = ((variants.pos <= 0) | variants.chrom.isin(["0", "."])).to_numpy()
    unwanted["on chromosome Y or MT"] = variants.chrom.isin(["Y", "MT"]).to_numpy()

    kept = np.ones(len(variants), bool)
    for reason, mask in unwanted.items():
        notes.count("cohort", "variants", f"left out: {reason}", (kept & mask).sum() + skipped)
        if not np.any(kept & ~mask):
            raise InputError(
                f"{files[0]}: no variant is left. The last {kept.sum():,} were left out for this "
                f"reason: {reason}."
            )
        kept &= ~mask
        skipped = 0  # they were counted under the first reason, which is --extract

    variants = variants[kept].drop(columns="filtered", errors="ignore")
    variants = order_variants(variants, files, notes)
    notes.count("cohort", "variants", "in use", len(variants))
    return variants
