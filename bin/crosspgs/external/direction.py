"""Whether an external GWAS's effects run with the cohort's or against them."""

import numpy as np
import pandas as pd
from scipy.special import ndtri_exp, stdtr

from crosspgs.errors import InputError
from crosspgs.external.meta import ExternalGwas
from crosspgs.notes import Notes

# Below this agreement a study is reversed. With 300 traits that have no signal at all, chance
# then stops about one run in 50.
REVERSED_Z = -4.0
SUSPECT_Z = -2.5  # one such trait in 160 falls below this, so the sheet may overrule it
# The test for many small effects cuts the genome into about this many blocks, none of them very
# small. It needs a few, to estimate how much they vary.
USUAL_BLOCKS = 200
LEAST_BLOCK_VARIANTS = 50
FEWEST_T_TEST_BLOCKS = 5
INDEPENDENT_BP = 1_000_000  # variants farther apart than this are taken not to be in LD
LARGEST_Z = 4  # z is clipped here, so that one huge locus does not swamp the spread between blocks
LEAD_Z = 5.45  # p < 5e-8


def genome_order(variants: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return each variant's chromosome as a number, and its position, as `agreement` takes them."""
    return pd.factorize(variants.chrom)[0], variants.pos.to_numpy()


def agreement(z: np.ndarray, other_z: np.ndarray, chrom: np.ndarray, pos: np.ndarray) -> float:
    """Return a normal deviate that is positive if two studies' effects run the same way.

    All arrays are over the variants in genome order, and a z is NaN where its study has none.
    The result is the stronger of two tests: one for many small effects, one for a few large ones.
    """
    in_both = np.isfinite(z + other_z)
    z, other_z, chrom, pos = (values[in_both] for values in (z, other_z, chrom, pos))
    return max(_polygenic(z, other_z, chrom, pos), _at_leads(z, other_z, chrom, pos), key=abs)


def judge_direction(label: str, direction: float, study: ExternalGwas, notes: Notes) -> None:
    """Stop if a study may be reversed. `direction` is its `agreement` with the cohort's GWAS."""
    if study.mirrored_frequencies:
        if direction < -SUSPECT_Z:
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
    if direction < REVERSED_Z:
        raise InputError(
            f"{against}: its alleles or its trait are reversed. {advice}, then add -resume."
        )
    if direction < SUSPECT_Z:
        if not study.direction_stated:
            raise InputError(
                f"{against}, by chance or because it is reversed. {advice}. If its paper shows "
                "that neither is so, put no there. Then add -resume."
            )
        notes.warn(f"{against}. That is taken for chance, since the sheet fills in `reverse`.")


def _runs(chrom: np.ndarray, pos: np.ndarray) -> np.ndarray:
    """Number the runs of variants that could be in LD with their neighbours."""
    return np.cumsum(np.r_[False, (chrom[1:] != chrom[:-1]) | (np.diff(pos) > INDEPENDENT_BP)])


def _polygenic(z: np.ndarray, other_z: np.ndarray, chrom: np.ndarray, pos: np.ndarray) -> float:
    """A t test on the blocks' sums of products, which holds whatever the LD within them."""
    if len(z) < FEWEST_T_TEST_BLOCKS:
        return 0.0
    block_size = max(LEAST_BLOCK_VARIANTS, len(z) // USUAL_BLOCKS)
    block = _runs(chrom, pos) + np.arange(len(z)) // block_size
    block_starts = np.flatnonzero(np.diff(block, prepend=-1))
    products = np.prod(np.clip([z, other_z], -LARGEST_Z, LARGEST_Z), axis=0)
    sums = np.add.reduceat(products, block_starts)
    if len(sums) < FEWEST_T_TEST_BLOCKS or sums.std() == 0:
        return 0.0
    t = sums.mean() / sums.std(ddof=1) * np.sqrt(len(sums))
    tail = max(stdtr(len(sums) - 1, -abs(t)), 1e-300)
    return float(-np.sign(t) * ndtri_exp(np.log(tail)))


def _at_leads(z: np.ndarray, other_z: np.ndarray, chrom: np.ndarray, pos: np.ndarray) -> float:
    """Combine one study's z at the lead variant of each of the other's significant loci."""
    hits = np.flatnonzero(np.abs(other_z) > LEAD_Z)
    if not len(hits):
        return 0.0
    locus_of_hit = _runs(chrom[hits], pos[hits])
    loci = np.split(hits, np.flatnonzero(np.diff(locus_of_hit)) + 1)
    leads = [locus[np.abs(other_z[locus]).argmax()] for locus in loci]
    # The mean chi-square measures inflation only if most variants are not leads.
    inflation = max(1.0, float(np.mean(z**2))) if len(z) > 10 * len(leads) else 1.0
    weights = other_z[leads]
    return float(z[leads] @ weights / np.linalg.norm(weights) / np.sqrt(inflation))
