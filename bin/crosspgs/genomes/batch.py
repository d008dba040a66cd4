"""Gathers everybody's calls at the wanted variants, and writes them as one set of genotypes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pgenlib import PgenWriter

from crosspgs.genomes.found import Found
from crosspgs.genomes.genome import MISSING, UNKNOWN_ALLELE
from crosspgs.genomes.wanted import Wanted, variant_loci
from crosspgs.genotypes.builds import ALLELE_COLUMNS, COMPLEMENTS
from crosspgs.genotypes.formats.source import BED_MAGIC
from crosspgs.genotypes.listings import Listings
from crosspgs.kernels.dosages import pack_counts
from crosspgs.kernels.layout import round_up
from crosspgs.parallel import chunks

CALLS_AT_ONCE = 20_000_000


class Batch:
    """The calls of all the people at the variants of one score."""

    def __init__(self, wanted: Wanted, people: int) -> None:
        self.wanted = wanted
        self.variants = wanted.variants
        self.listed = np.zeros(len(self.variants), bool)
        self.listed_by_person = [np.packbits(self.listed)] * people
        self.copies = np.full((len(self.variants), people), MISSING, np.int8)

    def add(self, found: Found, people: np.ndarray) -> None:
        """Take the calls of some `people`, by their numbers, where they have none yet."""
        # Later steps must see the flips, or they would trust the score's A/T and C/G variants.
        flipped = found.flipped & found.listed & ~self.listed
        flipped &= self.variants["other_allele"].notna().to_numpy()
        if flipped.any():
            alleles = self.variants[ALLELE_COLUMNS]
            opposite = alleles[flipped].replace(COMPLEMENTS)
            self.variants = self.variants.assign(**opposite.combine_first(alleles))
        self.listed |= found.listed
        packed = np.packbits(found.listed)
        for person in people:
            self.listed_by_person[person] = self.listed_by_person[person] | packed
        self.copies = self.copies.astype(np.result_type(self.copies, found.copies), copy=False)
        earlier = self.copies[:, people]
        self.copies[:, people] = np.where(earlier < 0, found.copies, earlier)
        placeless = found.listed & ~(self.variants["pos"] > 0).to_numpy()
        lone = found.listed & self.variants["other_allele"].isna().to_numpy()
        for column, lacking in {"chrom": placeless, "pos": placeless, "other_allele": lone}.items():
            if lacking.any():
                filled = self.variants[column].mask(lacking, found.described[column])
                self.variants = self.variants.assign(**{column: filled})

    def listings(self) -> Listings:
        """Who has which of the variants that anybody has."""
        numbers, distinct = pd.factorize(pd.Series(map(bytes, self.listed_by_person), dtype=object))
        masks = [
            np.unpackbits(np.frombuffer(mask, np.uint8), count=len(self.listed))
            for mask in distinct
        ]
        return Listings(np.array([np.packbits(mask[self.listed]) for mask in masks]), numbers)


def joined(batches: Sequence[Batch]) -> tuple[pd.DataFrame, np.ndarray]:
    """The distinct variants that any genome lists, as `read_sites` has them, and their calls."""
    variants = pd.concat([batch.variants[batch.listed] for batch in batches], ignore_index=True)
    copies = np.vstack([batch.copies[batch.listed] for batch in batches])
    # PREPARE drops what one score repeats.
    kept = _without_repeats(variants, copies) if len(batches) > 1 else slice(None)
    variants = variants[kept].reset_index(drop=True)
    sites = pd.DataFrame(
        {
            "chrom": variants["chrom"],
            "pos": variants["pos"].astype(np.int64),
            "id": variants["id"].str.replace(",.*", "", regex=True).fillna("."),
            "a1": variants["effect_allele"],
            "a2": variants["other_allele"].fillna(UNKNOWN_ALLELE),
        }
    )
    return sites.assign(row=np.arange(len(sites)), allele=1, alleles=2), copies[kept]


def _without_repeats(variants: pd.DataFrame, copies: np.ndarray) -> np.ndarray:
    """Mask one row of each variant that several scores want, and give it the calls of them all.

    A call on which they differ becomes missing. That happens where a person has a third allele,
    since each score counts its own effect allele.
    """
    locus = pd.Series(variant_loci(variants), name="locus")
    shared = variants.join(locus)[locus.duplicated(keep=False)]
    shared = shared.sort_values("other_allele", key=pd.isna, kind="stable")
    effect = shared["effect_allele"]
    other = shared["other_allele"]
    shared = shared.assign(row=shared.index)[["locus", "row"]]
    # Each row is offered in both orders of its alleles, and for those without an other allele.
    offers = pd.concat(
        shared.assign(one=one, other=rest, swapped=swapped, rank=np.arange(len(shared)))
        for one, rest, swapped in [
            (effect, other.fillna(""), False),
            (other, effect, True),
            (effect, "", False),
            (other, "", True),
        ]
    )
    keys = ["locus", "one", "other"]
    offers = offers.sort_values("rank", kind="stable").drop_duplicates(keys)
    pairs = shared.assign(one=effect, other=other.fillna("")).merge(
        offers, on=keys, suffixes=("", "_kept")
    )
    pairs = pairs[pairs["row"] != pairs["row_kept"]]
    for _, part in pairs.groupby(pairs.groupby("row_kept").cumcount()):
        ours = copies[part["row_kept"]]
        theirs = copies[part["row"]]
        theirs = np.where(part[["swapped"]].to_numpy() & (theirs >= 0), 2 - theirs, theirs)
        differ = (ours >= 0) & (theirs >= 0) & ~np.isclose(ours, theirs, atol=1e-4)
        copies[part["row_kept"]] = np.where(differ, MISSING, np.where(ours < 0, theirs, ours))
    kept = np.ones(len(variants), bool)
    kept[pairs["row"]] = False
    return kept


def write_genotypes(copies: np.ndarray, prefix: Path) -> None:
    """Write calls (variants x people) as a .bed, which is the quickest to read, or else a .pgen."""
    variants, people = copies.shape
    if copies.dtype != np.int8:
        with PgenWriter(f"{prefix}.pgen".encode(), people, variants, dosage_present=True) as pgen:
            pgen.append_dosages_batch(np.ascontiguousarray(copies, np.float32))
        return
    with Path(f"{prefix}.bed").open("wb") as bed:
        bed.write(BED_MAGIC)
        for part in chunks(variants, CALLS_AT_ONCE // people + 1):
            counts = np.zeros((part.stop - part.start, round_up(people, 4)), np.int8)
            counts[:, :people] = copies[part]
            packed = np.empty(counts.size // 4, np.uint8)
            pack_counts(counts.view(np.uint8).ravel(), packed)
            bed.write(packed.tobytes())
