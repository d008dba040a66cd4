"""Refuses genotypes whose calls, or gaps, do not mean what scoring takes them to mean.

A gap is given its expected value, which is right only if it says nothing of the genotype. The
tests here rest on one fact. Among variants of any frequencies, in Hardy-Weinberg proportions, the
homozygotes of one kind number at least heterozygotes^2 / (4 x the homozygotes of the other kind).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.genotypes.blocks import Genotypes, held_by
from crosspgs.genotypes.formats import FEW_PEOPLE
from crosspgs.kernels.layout import MISSING
from crosspgs.notes import Notes
from crosspgs.scoring.sparse import Terms
from crosspgs.weights.sums import CALL_OF_COPIES, Observed, sum_terms

SAMPLED_VARIANTS = 1000  # enough to show a missing genotype in one person, and quick to count
SAMPLED_OF_FEW = 20_000  # in a few people together, only the rarest variants show it
SHORTFALL = 10  # a genotype is lacking if 10 are expected, and under a tenth of those are seen
SAY_WHAT_IS_ABSENT = (
    "Its gaps are not random, so filling them in would bias the scores. For VCFs of whole "
    "sequenced genomes, add --absent reference. Better still, give the gVCFs, which show what "
    "was covered."
)


@dataclass(frozen=True)
class CallSample:
    """The calls at a sample of the variants. Samples of different files add up."""

    by_person: np.ndarray  # 4 x people: calls with 0, 1 and 2 copies of a1, and missing calls
    by_site: np.ndarray  # the variants with 0, 1 and 2 copies of a1 in the whole cohort

    @classmethod
    def of(cls, cohort: Cohort, sources: Sequence[Genotypes], chrom: str | None = None) -> Self:
        """Sample what `sources` hold of an even grid over all variants, or over `chrom`."""
        sites = cohort.variants(["chrom", "pos"])
        # A carrier of one ALT allele has no copy of the others, so split sites would mislead.
        usable = (sites["pos"].diff() != 0) & (sites["pos"].diff(-1) != 0)
        if chrom:
            usable &= sites["chrom"] == chrom
        grid = np.flatnonzero(usable)
        sampled = SAMPLED_OF_FEW if len(cohort.people) < FEW_PEOPLE else SAMPLED_VARIANTS
        grid = grid[:: len(grid) // sampled + 1]

        people = np.arange(len(cohort.people))
        by_person = np.zeros((4, len(people)))
        by_site = np.zeros(3)
        is_call = np.eye(4, dtype=np.float32)[[*CALL_OF_COPIES, MISSING]]
        for source in sources:
            held = grid[held_by(source, grid)]
            if len(held) == 0:
                continue
            column = np.arange(4, dtype=np.int16).repeat(len(held))
            terms = Terms(4, column, np.tile(held, 4), is_call[column])
            by_person += sum_terms([source], [terms], people)[0]
            observed = Observed.at(source, held)
            copies = (observed.counts @ np.arange(3)).round()[observed.called > 0]
            by_site += [(copies == count).sum() for count in range(3)]
        return cls(by_person, by_site)


def refuse_variant_sites(sample: CallSample, lacks_variants: bool) -> None:
    """Stop if the genotypes leave out the calls that are homozygous for the reference allele, a2.

    `lacks_variants` says whether any variant of a score is not in the genotypes at all.
    """
    reference, heterozygous, alternative, missing = sample.by_person
    hidden = lack_reference_calls(reference, heterozygous, alternative)
    hidden &= missing >= _fewest_expected(heterozygous, alternative)
    if hidden.any():
        raise InputError(
            f"--genotypes: {hidden.sum():,} of the {len(hidden):,} people have missing calls (./.) "
            "in place of homozygous reference calls (0/0), as in a merge of VCFs that list variant "
            f"sites only. {SAY_WHAT_IS_ABSENT}"
        )
    if lacks_uncarried_sites(sample.by_site) and lacks_variants and len(hidden) < FEW_PEOPLE:
        raise InputError(
            "--genotypes lists variant sites only: those where somebody differs from the "
            f"reference genome. {SAY_WHAT_IS_ABSENT}"
        )


def lacks_uncarried_sites(by_site: np.ndarray) -> bool:
    """Whether too few sites have 0 copies of ALT in everybody together, for those with 1 and 2.

    The bound for one person's homozygotes holds for these too (Chao 1984).
    """
    uncarried, singletons, doubletons = by_site
    return bool(_lacking(uncarried, _fewest_expected(singletons, doubletons)))


def lack_reference_calls(
    reference: np.ndarray, heterozygous: np.ndarray, alternative: np.ndarray
) -> np.ndarray:
    """Mask the people with too few homozygous `reference` calls for their calls of other kinds."""
    return _lacking(reference, _fewest_expected(heterozygous, alternative))


def refuse_single_copies(cohort: Cohort, sources: Sequence[Genotypes]) -> None:
    """Stop if anybody's calls on X count a single chromosome as 0 or 1 copies, not as 0 or 2."""
    none, one, two, _ = CallSample.of(cohort, sources, "X").by_person
    # Either allele may be the one that was counted.
    lacks_two = _lacking(two, _fewest_expected(one, none))
    lacks_none = _lacking(none, _fewest_expected(one, two))
    halved = lacks_two | lacks_none
    # Known men are pooled. They should have next to no heterozygous calls, so a few are enough.
    men = cohort.people["male"].to_numpy()
    fewer, more = sorted([none[men].sum(), two[men].sum()])
    single = one[men].sum()
    only_one_homozygote = single >= SHORTFALL and fewer < 1
    men_halved = only_one_homozygote or _lacking(fewer, _fewest_expected(single, more))
    # Among few variants, one of very many women may look so by chance. The fault hits every man.
    if halved.mean() > 1 / SHORTFALL or men_halved:
        raise InputError(
            "--genotypes: on X, men have 0 or 1 copies of an allele, but scores count a man's one "
            "X as 0 or 2. Double their dosages or write their calls as haploid (0 and 1, not 0/0 "
            "and 0/1), or leave out the variants on X with --exclude."
        )


def _fewest_expected(heterozygous: np.ndarray, homozygous: np.ndarray) -> np.ndarray:
    """The fewest homozygotes of the other kind that are expected."""
    return heterozygous**2 / (4 * (homozygous + 1))


def _lacking(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return (expected >= SHORTFALL) & (seen < expected / SHORTFALL)


def note_unscored(score: str, scored: np.ndarray, notes: Notes) -> None:
    """Count the people outside the mask `scored`, and warn of them once for all the scores."""
    notes.count(score, "people", "not scored: too few calls", (~scored).sum())
    if not scored.all():
        notes.warn(
            "Some people have too few calls to be scored, and get NA in scores.tsv. counts.tsv "
            "says how many for each score. Use imputed genotypes, or lower --min_match."
        )
