"""Whether an external GWAS's effects run with the cohort's or against them."""

import numpy as np
import pandas as pd
from scipy.special import ndtri_exp, stdtr

from crosspgs.errors import InputError
from crosspgs.external.meta import ExternalGwas
from crosspgs.notes import Notes

REVERSED = -4.0  # 300 traits with no signal at all then stop about one run in 50
SUSPECT = -2.5  # one such trait in 160 falls below, so the sheet may overrule it
MOST_BLOCKS = 200
LEAST_BLOCK_VARIANTS = 50
LEAST_BLOCKS = 5
INDEPENDENT_BP = 1_000_000
LARGEST_Z = 4  # so that one huge locus does not swamp the spread between blocks
LEAD_Z = 5.45  # p < 5e-8


def genome_order(variants: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The last two arguments of `agreement`."""
    return pd.factorize(variants.chrom)[0], variants.pos.to_numpy()


def agreement(own: np.ndarray, other: np.ndarray, chrom: np.ndarray, pos: np.ndarray) -> float:
    """A normal deviate, positive if two studies' z agree. Variants are in genome order.

    It is the stronger of two tests: one for many small effects, one for a few large ones.
    """
    both = np.isfinite(own + other)
    own, other, chrom, pos = own[both], other[both], chrom[both], pos[both]
    return max(_polygenic(own, other, chrom, pos), _at_leads(own, other, chrom, pos), key=abs)


def judge_direction(label: str, direction: float, study: ExternalGwas, notes: Notes) -> None:
    """Stop if a study may be reversed. `direction` is its `agreement` with the cohort's GWAS."""
    if study.mirrored_frequencies:
        if direction < -SUSPECT:
            raise InputError(
                f"{label}: the external GWAS's frequencies are those of the other allele, and its "
                f"effects are not seen to run with the cohort's (z = {direction:.1f}). Look up its "
                "effect allele. In the sheet's `columns`, name that as effect_allele or, if only "
                "the frequencies are mislabelled, put effect_allele_frequency= to ignore them."
            )
        notes.warn(
            f"{label}: the external GWAS's frequencies were read as the other allele's, which "
            f"they fit. Its effects run with the cohort's (z = {direction:.1f})."
        )
    against = f"{label}: the external GWAS's effects run against the cohort's (z = {direction:.1f})"
    advice = (
        "If its trait is coded the other way round, or its effects are the other allele's, put "
        "yes in a column `reverse` of the --sumstats sheet"
    )
    if direction < REVERSED:
        raise InputError(
            f"{against}: its alleles or its trait are reversed. {advice}, then add -resume."
        )
    if direction < SUSPECT:
        if not study.direction_stated:
            raise InputError(
                f"{against}, by chance or because it is reversed. {advice}. If its paper shows "
                "that neither is so, put no there. Then add -resume."
            )
        notes.warn(f"{against}. That is taken for chance, since the sheet fills in `reverse`.")


def _runs(chrom: np.ndarray, pos: np.ndarray) -> np.ndarray:
    """Number the runs of variants that could be in LD with their neighbours."""
    return np.cumsum(np.r_[False, (chrom[1:] != chrom[:-1]) | (np.diff(pos) > INDEPENDENT_BP)])


def _polygenic(own: np.ndarray, other: np.ndarray, chrom: np.ndarray, pos: np.ndarray) -> float:
    """A t test on the blocks' sums of products, which holds whatever the LD within them."""
    if len(own) < LEAST_BLOCKS:
        return 0.0
    size = max(LEAST_BLOCK_VARIANTS, len(own) // MOST_BLOCKS)
    starts = np.flatnonzero(np.diff(_runs(chrom, pos) + np.arange(len(own)) // size, prepend=-1))
    sums = np.add.reduceat(np.prod(np.clip([own, other], -LARGEST_Z, LARGEST_Z), axis=0), starts)
    if len(sums) < LEAST_BLOCKS or sums.std() == 0:
        return 0.0
    t = sums.mean() / sums.std(ddof=1) * np.sqrt(len(sums))
    return float(-np.sign(t) * ndtri_exp(np.log(max(stdtr(len(sums) - 1, -abs(t)), 1e-300))))


def _at_leads(own: np.ndarray, other: np.ndarray, chrom: np.ndarray, pos: np.ndarray) -> float:
    """The cohort's z at the other study's best variant of each significant locus."""
    hits = np.flatnonzero(np.abs(other) > LEAD_Z)
    if not len(hits):
        return 0.0
    loci = np.split(hits, np.flatnonzero(np.diff(_runs(chrom[hits], pos[hits]))) + 1)
    leads = [locus[np.abs(other[locus]).argmax()] for locus in loci]
    inflation = max(1.0, float(np.mean(own**2)) if len(own) > 10 * len(leads) else 1.0)
    return float(own[leads] @ other[leads] / np.linalg.norm(other[leads]) / np.sqrt(inflation))
