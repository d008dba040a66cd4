"""Puts the variants of several genotype files in one order, even if they share chromosomes.

Later steps rely on two things: the variants of a chromosome follow each other by position, and
the variants of a file follow each other. So a chromosome may be cut into stretches, in files of
any names, but two files may not take turns along it.
"""

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.chromosomes import chromosome_order
from crosspgs.notes import Notes

# The pseudoautosomal regions of human X lie outside these positions in GRCh37 and GRCh38 alike.
LAST_OF_PAR1 = 2_781_479
FIRST_OF_PAR2 = 154_931_044


def order_variants(variants: pd.DataFrame, files: list[str], notes: Notes) -> pd.DataFrame:
    """Return the variants in the cohort's order, without repeats.

    `variants` has `chrom pos a1 a2`, and `file`, which is a place in the names `files`.
    """
    variants = _with_par_apart(variants, files, notes)
    names = sorted(variants["chrom"].unique(), key=chromosome_order)
    chromosome = pd.Series(pd.Categorical(variants["chrom"], names).codes, variants.index)
    file_rank = _file_ranks(variants, chromosome)
    first_file = file_rank.groupby(chromosome).transform("min")
    order = np.lexsort((file_rank, variants["pos"], chromosome, first_file))
    ordered = variants.iloc[order].reset_index(drop=True)

    repeated = _repeated(ordered)
    notes.count("cohort", "variants", "left out: repeats a position and alleles", repeated.sum())
    _refuse_copies(ordered, repeated, files)
    distinct = ordered[~repeated]
    _refuse_turns(distinct, files)
    return distinct


def file_rows(variants: pd.DataFrame, files: int) -> list[range]:
    """The rows of the ordered `variants` that each of the files holds."""
    rows = variants.groupby("file").indices
    nothing = range(len(variants), len(variants))
    return [
        range(int(rows[file][0]), int(rows[file][-1]) + 1) if file in rows else nothing
        for file in range(files)
    ]


def _with_par_apart(variants: pd.DataFrame, files: list[str], notes: Notes) -> pd.DataFrame:
    """A file with the two ends of X, while another has the middle, holds PLINK's chromosome XY."""
    positions_by_file = variants[variants["chrom"] == "X"].groupby("file")["pos"]
    if len(positions_by_file) < 2:
        return variants
    chrom = variants["chrom"].copy()
    for file, positions in positions_by_file:
        in_par1 = positions <= LAST_OF_PAR1
        in_par2 = positions >= FIRST_OF_PAR2
        if in_par1.any() and in_par2.any() and (in_par1 | in_par2).all():
            chrom[positions.index] = "XY"
            notes.count(files[file], "variants", "pseudoautosomal: taken as XY", len(positions))
    return variants.assign(chrom=chrom)


def _file_ranks(variants: pd.DataFrame, chromosome: pd.Series) -> pd.Series:
    """For each variant, its file's rank: as listed or, if files share a chromosome, by position."""
    starts = variants["pos"].groupby([chromosome.rename("chromosome"), variants["file"]]).min()
    parts = starts.reset_index()
    if parts["chromosome"].is_unique:
        return variants["file"]
    along_genome = parts.sort_values(["chromosome", "pos", "file"])["file"].unique()
    return variants["file"].map({file: rank for rank, file in enumerate(along_genome)})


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


def _refuse_copies(variants: pd.DataFrame, repeated: np.ndarray, files: list[str]) -> None:
    """Stretches may overlap at their ends. A whole copy is of other people, or a stray file."""
    only_repeats = pd.Series(repeated).groupby([variants["chrom"], variants["file"]]).all()
    for chrom, file in only_repeats.index[only_repeats]:
        original = variants["file"][variants["chrom"] == chrom].iloc[0]
        raise InputError(
            f"{files[original]} and {files[file]} both hold chromosome {chrom}, and the second "
            "adds no variant to it. Make --genotypes match each variant once. If the files have "
            "different people, join them with `bcftools merge` or `plink --bmerge`."
        )


def _refuse_turns(variants: pd.DataFrame, files: list[str]) -> None:
    """Refuse a file whose variants another file's interrupt."""
    runs = variants[variants["file"].diff() != 0]
    returns = np.flatnonzero(runs["file"].duplicated())
    if len(returns):
        interrupting, resuming = runs["file"].iloc[[returns[0] - 1, returns[0]]]
        site = runs.iloc[returns[0]]
        raise InputError(
            f"{files[resuming]} and {files[interrupting]} take turns along the genome, as at "
            f"{site['chrom']}:{site['pos']}. A file may hold whole chromosomes or one stretch of "
            "the genome. Join these with `bcftools concat -a` or `plink --bmerge`."
        )
