"""Finds a score's variants in a file that lists every measured site, as an array's does."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy import sparse

from crosspgs.genomes.edits import edit_table
from crosspgs.genomes.fasta import Fasta
from crosspgs.genomes.found import UNKNOWN_REFERENCE, Found
from crosspgs.genomes.genome import MISSING, NO_ALLELE, Genome
from crosspgs.genomes.wanted import Wanted, variant_loci
from crosspgs.genotypes.matching import Matches, Reason
from crosspgs.model.matching import ALLELE_ROLES, match_exact_first
from crosspgs.weights.placing import is_ambiguous, same_strand

INDEL_CODES = ["I", "D"]


def find_in_array(genome: Genome, wanted: Wanted, ambiguous: str, fasta: Fasta | None) -> Found:
    """Match by the rules for a cohort, on whichever of the score's builds finds the most."""
    counts: Counter[tuple[str, str]] = Counter()
    counts["variants", "left out: its FILTER is not PASS"] = genome.rows["failed"].sum()
    recorded = genome.rows["first"].to_numpy()
    genome = genome.take(~genome.rows["failed"].to_numpy())
    if not len(genome.rows):
        nothing = np.zeros(len(wanted.variants), bool)
        copies = np.full((len(nothing), len(genome.people)), MISSING, np.int8)
        return Found(nothing, nothing, nothing, copies, wanted.variants, counts)
    attempts = [(_match(genome, table, fasta), table) for table in wanted.builds.values()]
    matches, table = max(attempts, key=lambda one: (one[0].matched.sum(), one[0].by_position))

    rows = genome.rows.iloc[matches.variant].reset_index(drop=True)
    listed = matches.matched
    if same_strand(matches, table["other_allele"].isna().to_numpy()):
        # One base that fits only as its complement is then a third allele.
        listed &= ~(matches.flipped & (rows["alt"] == NO_ALLELE).to_numpy())
    elif ambiguous == "auto":
        unknown = listed & is_ambiguous(table["effect_allele"], table["other_allele"])
        unknown |= listed & is_ambiguous(rows["ref"], rows["alt"])
        counts["variants", f"left out: {Reason.AMBIGUOUS.value}"] = unknown.sum()
        listed &= ~unknown
    unclear = listed & _unclear_indels(genome, rows, table, listed)
    counts["variants", UNKNOWN_REFERENCE] = unclear.sum()
    listed &= ~unclear
    counts["variants", "found by ID alone"] = (listed & matches.by_id).sum()

    copies = genome.copies[matches.variant]
    on_ref = matches.sign < 0
    other_than_ref = _copies_by_record(genome)[matches.variant[on_ref]]
    copies[on_ref] = np.where(copies[on_ref] < 0, MISSING, (2 - other_than_ref).clip(0))
    copies[~listed] = MISSING
    other = rows["alt"].where(on_ref, rows["ref"]).mask(matches.flipped).replace(NO_ALLELE, None)
    described = rows[["chrom", "pos"]].assign(other_allele=other)
    unmatched = table[~matches.matched]
    unmatched = unmatched[unmatched["chrom"].isin(genome.chromosomes) | unmatched["chrom"].isna()]
    unrecorded = np.count_nonzero(~np.isin(variant_loci(unmatched), recorded))
    return Found(listed, matches.flipped, on_ref, copies, described, counts, int(unrecorded))


def _unclear_indels(
    genome: Genome, rows: pd.DataFrame, variants: pd.DataFrame, listed: np.ndarray
) -> np.ndarray:
    """Mask the indels that cannot be called, given the row that each has matched.

    One base without a variant is the anchor of either allele. A VCF that has such records has
    proper ones only for carriers, so all its indels go.
    """
    is_indel = (variants["effect_allele"].str.len() - variants["other_allele"].str.len()).abs() > 0
    is_anchor = (rows["alt"] == NO_ALLELE) & rows["ref"].isin(list("ACGT")) & is_indel
    if not genome.has_reference:
        return is_anchor.to_numpy()
    return is_indel.to_numpy() & (listed & is_anchor & (rows["id"] == ".")).any()


def _match(genome: Genome, variants: pd.DataFrame, fasta: Fasta | None) -> Matches:
    rows = genome.rows if genome.has_reference else _with_alleles_named(genome.rows, variants)
    if fasta and genome.has_reference:
        rows = _with_indels_respelt(rows, variants, fasta)
    genotyped = rows[["chrom", "pos", "id"]].assign(a1=rows["alt"], a2=rows["ref"])
    wanted = variants.rename(columns={role: name for name, role in ALLELE_ROLES.items()})
    wanted = wanted.assign(chrom=wanted["chrom"].replace("XY", "X"))
    wanted["pos"] = wanted["pos"].fillna(0).clip(0, 2**31).astype(np.int64)
    return match_exact_first(wanted, genotyped, rows["record"].to_numpy())


def _with_indels_respelt(rows: pd.DataFrame, variants: pd.DataFrame, fasta: Fasta) -> pd.DataFrame:
    """Spell each indel as the score does, if the two are the same change to the reference."""
    indels = variants[variants["effect_allele"].str.len() != variants["other_allele"].str.len()]
    indels = indels.dropna(subset=["chrom", "pos", "other_allele"])
    # Either allele may be the reference's.
    spellings = pd.concat(
        indels.rename(columns=dict(zip(ALLELE_ROLES.values(), order, strict=True)))
        for order in (("alt", "ref"), ("ref", "alt"))
    )
    ours = edit_table(variant_loci(spellings), spellings["ref"], spellings["alt"], fasta, False)
    theirs = edit_table(rows["first"].to_numpy(), rows["ref"], rows["alt"], fasta, False)
    pairs = theirs.merge(ours, on=["start", "change"], suffixes=("", "_wanted"))
    pairs = pairs.drop_duplicates("row")
    respelt = spellings.iloc[pairs["row_wanted"]].set_axis(pairs["row"]).astype({"pos": np.int64})
    rows = rows.copy()
    rows.update(respelt[["pos", "ref", "alt"]])
    return rows


def _with_alleles_named(rows: pd.DataFrame, variants: pd.DataFrame) -> pd.DataFrame:
    """Give a consumer file's I, D and no-calls the alleles of the variant with that ID or place."""
    rows = rows.copy()
    coded = rows[rows["ref"].isin([*INDEL_CODES, NO_ALLELE])]
    paired = variants.assign(locus=variant_loci(variants)).dropna(subset="other_allele")
    by_id = _place_among(coded["id"].str.lower(), paired["id"].str.lower())
    by_locus = _place_among(coded["first"], paired["locus"])
    place = np.where(by_id >= 0, by_id, by_locus)
    coded = coded[place >= 0]
    alleles = paired.iloc[place[place >= 0]].set_axis(coded.index)
    effect = alleles["effect_allele"]
    other = alleles["other_allele"]
    excess = effect.str.len() - other.str.len()
    longer = effect.where(excess > 0, other)
    shorter = other.where(excess > 0, effect)
    named = coded.index[(excess != 0) | (coded["ref"] == NO_ALLELE)]
    rows.loc[named, "ref"] = longer.where(coded["ref"] == "I", shorter)
    rows.loc[named, "alt"] = shorter.where(coded["ref"] == "I", longer)
    return rows


def _place_among(keys: pd.Series, among: pd.Series) -> np.ndarray:
    """Where each key first stands in `among`, or -1."""
    firsts = np.flatnonzero(~among.duplicated())
    return np.r_[firsts, -1][pd.Index(among.iloc[firsts]).get_indexer(keys)]


def _copies_by_record(genome: Genome) -> np.ndarray:
    """Rows x people: the copies of all the ALT alleles of the row's record together."""
    record = pd.factorize(genome.rows["record"])[0]
    ones = np.ones(len(record), genome.copies.dtype)
    in_record = sparse.csr_array((ones, (record, np.arange(len(record)))))
    return (in_record @ genome.copies.clip(0))[record]
