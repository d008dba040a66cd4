"""Stops a run if the sites that a VCF lacks, or has no call for, depend on the person's genotype.

A gap is filled with its mean, or under --absent reference with the reference allele. Either is
wrong if the file's gaps are of the other kind. The form of a file shows that even for a short
score without frequencies. The `Balance` of its alleles shows it whatever made the file.
"""

from collections.abc import Iterator

import numpy as np

from crosspgs.errors import InputError
from crosspgs.genomes.balance import CHANCE_SDS, Balance, lacks_usual_alleles
from crosspgs.genomes.found import Found
from crosspgs.genomes.genome import NO_ALLELE, Genome
from crosspgs.genomes.loci import Regions
from crosspgs.genomes.wanted import Wanted, variant_loci
from crosspgs.genotypes.formats import FEW_PEOPLE
from crosspgs.notes import Notes
from crosspgs.weights.calls import (
    SAY_WHAT_IS_ABSENT,
    lack_reference_calls,
    lacks_uncarried_sites,
)

# No ancestry has under half of another's alleles that differ from the reference.
LEAST_CARRIED = 0.5
MERGE_PROPERLY = (
    "Give each person's own gVCF, or merge them with `bcftools merge --gvcf` and the FASTA."
)


def why_only_variants(genome: Genome, finds: list[Found]) -> str | None:
    """Say what shows, if anything does, that a VCF leaves out the sites without a variant."""
    if lists_only_variants(genome) and any((found.copies < 0).any() for found in finds):
        return f"{genome.name} lists variant sites only: those that differ from the reference."
    # A caller that was asked for every site writes some without an ALT.
    is_of_variants = genome.has_reads and (genome.rows["alt"] != NO_ALLELE).all()
    lacking = max(found.unrecorded for found in finds)
    if is_of_variants and lacking and len(genome.people) < FEW_PEOPLE:
        return (
            f"{genome.name} was called from reads, and has no record of {lacking:,} variants of "
            "the score. Such a file lists variant sites only, even if it has 0/0 where a relative "
            "varies, unless it was called at a fixed list of sites: then add --absent missing."
        )
    return None


def lists_only_variants(genome: Genome) -> bool:
    """Whether the homozygous reference calls that a list of all sites would have are lacking."""
    rows = genome.rows
    plain = ~rows["record"].duplicated(keep=False) & ~rows["candidate"] & ~rows["failed"]
    calls = genome.copies[plain.to_numpy()].round()
    reference, heterozygous, alternative = ((calls == count).sum(axis=0) for count in range(3))
    if reference.sum() == 0 or lack_reference_calls(reference, heterozygous, alternative).any():
        return True
    carried = calls.clip(0).sum(axis=1)
    by_site = np.array([(carried == count).sum() for count in range(3)])
    return len(genome.people) < FEW_PEOPLE and lacks_uncarried_sites(by_site)


def refuse_unsplit_blocks(genome: Genome) -> None:
    """Stop at gVCFs that were merged line by line, so that each has ./. at the others' variants.

    Blocks that start together have then been given one end, so they cannot fill those gaps.
    """
    rows = genome.rows
    first, last = genome.spans
    is_block = (rows["alt"] == NO_ALLELE).to_numpy()
    is_snp = ~is_block & (first == last)
    for name, copies in zip(genome.people, genome.copies.T, strict=True):
        own = is_block & (copies >= 0)
        uncalled = first[is_snp & (copies < 0)]
        if not (own.any() and len(uncalled)):
            continue
        hidden = Regions.covering(first[own], last[own]).hold(uncalled, uncalled)
        if 2 * hidden.sum() > len(uncalled):
            raise InputError(
                f"{genome.name}: {name} has no call (./.) at {hidden.sum():,} variants that lie in "
                "their own blocks of 0/0, as after a plain merge of gVCFs. Those gaps are not "
                f"random, so they would bias the scores. {MERGE_PROPERLY}"
            )


def require_random_gaps(genome: Genome, wanted: Wanted, found: Found) -> None:
    """Stop if the calls have as many more ALT alleles as if the gaps had none."""
    remedy = MERGE_PROPERLY if genome.has_blocks else SAY_WHAT_IS_ABSENT
    for name, frequency, copies, _ in _alt_alleles(genome, wanted, found):
        called = copies >= 0
        if called.all():
            continue
        balance = Balance.of(frequency[called], copies[called])
        if balance.gaps_are_reference(frequency[~called]):
            raise InputError(
                f"{genome.name}: the {(~called).sum():,} variants of {wanted.name} at which {name} "
                "has no call seem to be those that are as in the reference genome, since the calls "
                "have too many other alleles for any ancestry. The file lists variant sites only, "
                f"as a family's VCF does. {remedy}"
            )


def require_whole(genome: Genome, wanted: Wanted, found: Found, notes: Notes) -> None:
    """Stop if --absent reference has left far fewer ALT alleles than the frequencies promise."""
    for name, frequency, copies, chromosome in _alt_alleles(genome, wanted, found):
        called = copies >= 0
        frequency = frequency[called]
        copies = copies[called]
        chromosome = chromosome[called]
        # A file that was cut short may lack much of one chromosome, and little of the whole.
        seen = np.r_[copies.sum(), np.bincount(chromosome, copies)]
        expected = 2 * np.r_[frequency.sum(), np.bincount(chromosome, frequency)]
        few = seen < LEAST_CARRIED * expected - CHANCE_SDS * np.sqrt(expected)
        if few.any() or lacks_usual_alleles(frequency, copies):
            part = few.argmax()
            places = ["in all", *("on chromosome " + wanted.variants["chrom"].drop_duplicates())]
            raise InputError(
                f"{genome.name}: {places[part]}, {name} has "
                f"{seen[part]:,.0f} alleles that differ from the reference, where the frequencies "
                f"of {wanted.name} promise {expected[part]:,.0f}. The file has lost records or is "
                "not of a whole genome, so --absent reference is wrong for it. Use its gVCF."
            )
        if Balance.of(frequency, copies).falls_short():
            notes.warn(
                "Some genomes have clearly fewer alleles that differ from the reference than the "
                f"frequencies of {wanted.name} promise. Either these are of a distant ancestry, or "
                "the VCFs have lost records, as by a strict filter, and --absent reference has "
                "then made their scores wrong. Their gVCFs would tell.",
                first=True,
            )


def _alt_alleles(
    genome: Genome, wanted: Wanted, found: Found
) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each person's name, and each variant's ALT frequency, ALT copies and chromosome number.

    The variants are those with a frequency, in the order of the genome. A gap has negative copies.
    """
    usable = np.flatnonzero((wanted.frequency >= 0) & (wanted.frequency <= 1))
    loci = variant_loci(wanted.variants)
    usable = usable[np.argsort(loci[usable], kind="stable")]
    on_ref = found.on_ref[usable]
    frequency = np.where(on_ref, 1 - wanted.frequency[usable], wanted.frequency[usable])
    chromosome = wanted.variants["chrom"].factorize(use_na_sentinel=False)[0][usable]
    for name, of_effect in zip(genome.people, found.copies.T, strict=True):
        copies = of_effect[usable]
        yield name, frequency, np.where(on_ref & (copies >= 0), 2 - copies, copies), chromosome
