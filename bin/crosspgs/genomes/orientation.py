"""Decides which allele of each wanted variant is the reference's, and whether the build is right.

A sequenced genome says only that most sites are "as in the reference". On the wrong build it says
so of every wanted position, which would give a whole and wrong score. So the build must be proved.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from crosspgs.genomes.fasta import UNKNOWN, Fasta, first_letters
from crosspgs.genomes.genome import UNKNOWN_ALLELE, Genome
from crosspgs.genomes.loci import NOWHERE
from crosspgs.genomes.wanted import variant_loci
from crosspgs.genotypes.matching import LEAST_ALLELE_AGREEMENT, LEAST_EVIDENCE

COMPLEMENT = np.zeros(256, np.uint8)
COMPLEMENT[list(b"ACGT")] = list(b"TGCA")
LETTERS = pd.array([None, *map(chr, range(1, 128))], dtype="str")  # by byte; UNKNOWN is missing
CHANCE = 1e-3  # of the wrong build passing for the right one
# A person carries a fifth or more of a score's SNPs. On the wrong build they still seem to carry a
# few, since about 1% of the genome has the same positions in GRCh37 and GRCh38.
LEAST_CARRIED_SHARE = 0.1
UNMOVED_SHARE = 0.01


@dataclass(frozen=True)
class Sites:
    """The wanted variants on one build, and what is known of the reference there.

    Each letter is a byte. It is UNKNOWN unless the variant is a SNP.
    """

    variants: pd.DataFrame
    locus: np.ndarray
    effect: np.ndarray
    other: np.ndarray  # also UNKNOWN where the score gives none
    reference: np.ndarray  # from the FASTA or else from the genome's own REF, where either has it
    records: int  # the SNPs at whose place the genome has a SNP
    fitting_records: int  # those of them at which it has the same alleles, on either strand

    @classmethod
    def of(
        cls, variants: pd.DataFrame, genome: Genome, edits: pd.DataFrame, fasta: Fasta | None
    ) -> Self:
        """Compare the `variants` with the genome, whose `edit_table` is `edits`."""
        locus = variant_loci(variants)
        effect = first_letters(variants["effect_allele"])
        other = first_letters(variants["other_allele"])
        is_snp = (variants["effect_allele"].str.len() == 1).to_numpy() & (effect != UNKNOWN)
        has_other = (variants["other_allele"].str.len() == 1).to_numpy() & (other != UNKNOWN)
        is_snp &= has_other | variants["other_allele"].isna().to_numpy()
        is_snp &= locus != NOWHERE
        effect[~is_snp] = other[~is_snp] = UNKNOWN

        reference = fasta.bases(locus) if fasta else _stated_bases(genome, locus)
        reference[~is_snp] = UNKNOWN
        snps = pd.DataFrame({"start": locus, "site": np.arange(len(locus))})[reference != UNKNOWN]
        pairs = snps.merge(edits.loc[edits["change"] > 0, ["start", "change"]])
        site = pairs["site"].to_numpy()
        alleles = (reference[site], pairs["change"].to_numpy())
        fits = _among(effect[site], other[site], *alleles)
        fits |= _among(COMPLEMENT[effect[site]], COMPLEMENT[other[site]], *alleles) & (
            other[site] != UNKNOWN
        )
        records, fitting = (np.count_nonzero(np.bincount(one)) for one in (site, site[fits]))
        return cls(variants, locus, effect, other, reference, int(records), int(fitting))

    @property
    def compared(self) -> np.ndarray:
        """Mask the SNPs with two alleles and a known reference."""
        return (self.reference != UNKNOWN) & (self.other != UNKNOWN)

    @property
    def as_written(self) -> np.ndarray:
        """Mask those of them that have the reference's base, as half do by chance."""
        return self.compared & ((self.effect == self.reference) | (self.other == self.reference))

    @property
    def flipped(self) -> np.ndarray:
        """Mask those that have it only on the other strand."""
        opposite = COMPLEMENT[self.reference]
        has_opposite = (self.effect == opposite) | (self.other == opposite)
        return self.compared & has_opposite & ~self.as_written

    def is_right_build(self, covered: int, stated_otherwise: bool) -> bool:
        """Whether the alleles fit better than they could on another build.

        The genome speaks for `covered` of the SNPs. The files may have `stated_otherwise`.
        """
        compared = self.compared.sum()
        fitting = self.as_written.sum()
        # Without a FASTA, the few bases that are known may be just those that have not moved.
        if compared and fitting >= LEAST_ALLELE_AGREEMENT * max(compared, covered):
            beyond_chance = bdtrc(fitting - 1, compared, 0.5) < CHANCE
            if beyond_chance or (fitting == compared and not stated_otherwise):
                return True
        # The person's own variants can vouch for the build too.
        least = max(LEAST_ALLELE_AGREEMENT * self.records, LEAST_CARRIED_SHARE * covered, 1)
        if stated_otherwise or self.fitting_records < least:
            return False
        return bdtrc(self.fitting_records - 1, covered, UNMOVED_SHARE) < CHANCE

    def oriented(self, fasta: Fasta | None) -> pd.DataFrame:
        """Return each variant's `ref` and `alt`, and whether its effect allele is `on_ref`.

        `ref` is missing if it cannot be told, and `assumed` if only the other variants tell it.
        """
        effect = np.where(self.flipped, COMPLEMENT[self.effect], self.effect)
        other = np.where(self.flipped, COMPLEMENT[self.other], self.other)
        is_lone = (self.reference != UNKNOWN) & (self.other == UNKNOWN)
        known = self.as_written | self.flipped | is_lone
        on_ref = known & (effect == self.reference)
        ref = pd.Series(LETTERS.take(np.where(known, self.reference, UNKNOWN)))
        alt = pd.Series(LETTERS.take(np.where(on_ref, other, effect)))

        # The rest are the SNPs without a known reference, and the indels.
        rest = np.flatnonzero((self.reference == UNKNOWN) & (self.locus != NOWHERE))
        first = self.variants["effect_allele"].iloc[rest]
        second = self.variants["other_allele"].iloc[rest]
        first_fits = second_fits = np.ones(len(rest), bool)
        if fasta:
            first_fits = _fits(fasta, self.locus[rest], first)
            second_fits = _fits(fasta, self.locus[rest], second)
        # A score that was made from a VCF has REF in the same column throughout.
        has_habit = known.sum() >= LEAST_EVIDENCE and np.ptp(on_ref[known].view(np.int8)) == 0
        by_habit = first_fits & second_fits
        on_ref[rest] = np.where(by_habit, on_ref.any(), first_fits)
        told = np.where(by_habit, has_habit, first_fits | second_fits)
        second = second.mask(second.isna() & (self.effect[rest] != UNKNOWN), UNKNOWN_ALLELE)
        told &= second.notna().to_numpy()
        ref = _replaced(ref, rest, first.where(on_ref[rest], second).where(told))
        alt = _replaced(alt, rest, second.where(on_ref[rest], first))
        assumed = np.zeros(len(ref), bool)
        assumed[rest] = by_habit & told
        return pd.DataFrame({"ref": ref, "alt": alt, "on_ref": on_ref, "assumed": assumed})


def _replaced(texts: pd.Series, places: np.ndarray, new: pd.Series) -> pd.Series:
    source = np.arange(len(texts))
    source[places] = len(texts) + np.arange(len(places))
    return pd.concat([texts, new]).take(source).reset_index(drop=True)


def _among(effect: np.ndarray, other: np.ndarray, ref: np.ndarray, alt: np.ndarray) -> np.ndarray:
    """Mask the SNPs whose alleles, as far as they are given, are `ref` and `alt`."""
    has_other = (other == UNKNOWN) | (other == ref) | (other == alt)
    return has_other & ((effect == ref) | (effect == alt))


def _stated_bases(genome: Genome, loci: np.ndarray) -> np.ndarray:
    """The genome's own REF at each locus that lies in the REF of a record."""
    rows = genome.rows
    starts = rows["first"].to_numpy()
    letters = first_letters(rows["ref"])
    is_long = (rows["ref"].str.len() > 1).to_numpy()
    long_refs = rows["ref"][is_long]
    lengths = long_refs.str.len().to_numpy()
    within = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
    starts = np.r_[starts, np.repeat(starts[is_long], lengths) + within]
    letters = np.r_[letters, first_letters(pd.Series(list("".join(long_refs)), dtype="str"))]
    order = np.argsort(starts, kind="stable")
    place = order[np.searchsorted(starts[order], loci).clip(max=len(order) - 1)]
    return np.where(starts[place] == loci, letters[place], UNKNOWN).astype(np.uint8)


def _fits(fasta: Fasta, loci: np.ndarray, alleles: pd.Series) -> np.ndarray:
    """Mask the alleles that the reference has at their loci."""
    pairs = zip(loci.tolist(), alleles.fillna("?").tolist(), strict=True)
    return np.array([fasta.sequence(at, at + len(bases)) == bases for at, bases in pairs], bool)
