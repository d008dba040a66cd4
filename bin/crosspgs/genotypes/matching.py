"""Finds the cohort's variant, and which of its alleles is meant, for each row of a user's file.

A table of rows has the columns `chrom` (normalised), `pos`, `id`, `effect_allele` and
`other_allele`. Only `effect_allele` is required, and any cell may be missing.
"""

from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.genotypes.alleles import BASES, UNSEEN_ALLELES, complements, name_unseen
from crosspgs.genotypes.spellings import without_shared_bases

NO_IDS = ["", ".", "na"]
LEADING_RSID = r"^(?P<rsid>rs\d+)[:;_]"  # as in rs123:4293:A:G
LEAST_EVIDENCE = 20  # nothing is concluded about a whole file from fewer rows than this
POSITION_BITS = 40  # a site is one number, with its position in these bits and its chromosome above
# By chance about half of the variants at a shared position have the same alleles.
LEAST_ALLELE_AGREEMENT = 0.7
# Where no other allele is given, a complement is a third allele unless many rows need it.
LEAST_FLIPPED_SHARE = 0.05


class Reason(Enum):
    """Why a row has no variant."""

    ABSENT = "not in the genotypes"
    ALLELES = "other alleles than the genotypes'"
    AMBIGUOUS = "A/T or C/G, so the strand is unknown"
    SEVERAL = "fits several variants of the genotypes"
    REPEATED = "an exact repeat of another row"
    CONFLICT = "another row gives the same variant other values"


@dataclass(frozen=True)
class Matches:
    """Arrays over the rows. No variant is matched twice, and row order decides nothing."""

    variant: np.ndarray  # its place in the cohort's variants, or -1
    sign: np.ndarray  # 1 if the effect allele is a1, -1 if a2, 0 if unmatched
    flipped: np.ndarray  # given on the other strand
    by_id: np.ndarray  # found by its ID alone
    lower_case: np.ndarray
    respelt: np.ndarray  # the alleles agree once their shared bases are dropped
    unmatched: dict[Reason, np.ndarray]  # masks; each unmatched row is in exactly one
    other_build: bool  # the positions are not the cohort's, so only IDs were used

    @property
    def matched(self) -> np.ndarray:
        """Mask the rows that have a variant."""
        return self.variant >= 0

    @property
    def by_position(self) -> int:
        """How many rows were matched at their own position."""
        return int((self.matched & ~self.by_id).sum())

    def counts(self) -> dict[str, int]:
        """How many rows met each fate, in words for `Notes.count`."""
        masks = {
            "matched": self.matched,
            "matched with the alleles swapped": self.sign < 0,
            "matched on the other strand": self.flipped,
            "matched with lower-case alleles": self.lower_case,
            "matched without the bases that both alleles share": self.respelt,
            "matched by ID alone": self.by_id,
        } | {f"left out: {reason.value}": mask for reason, mask in self.unmatched.items()}
        return {what: int(mask.sum()) for what, mask in masks.items()}


class VariantIndex:
    """The cohort's variants (`chrom pos id a1 a2`), ready for look-up.

    `site_numbers` are equal for the ALT alleles of one site. If they are given, a row that names
    only the site's REF allele matches the first of those variants, and not `SEVERAL`.
    """

    def __init__(self, variants: pd.DataFrame, site_numbers: np.ndarray | None = None) -> None:
        self.site_numbers = site_numbers
        self.chromosomes = pc.unique(_chromosomes(variants))
        self.chrom = _places(_chromosomes(variants), self.chromosomes)
        self.a1, self.a2 = _capitals(_text(variants, "a1"), _text(variants, "a2"))
        sites = self._sites(variants)
        self.by_site = _Lookup(sites)
        self.short = _Short(sites, self.a1, self.a2)
        self.by_short_site = _Lookup(self.short.sites) if self.short.moved else self.by_site

        # A variant goes by its whole ID, and also by the rsID with which that starts.
        ids = pc.ascii_lower(_text(variants, "id"))
        rsids = _leading_rsids(ids)
        self.variant_of_id = np.r_[: len(ids), np.flatnonzero(_true(rsids.is_valid()))]
        ids = pa.concat_arrays([ids, rsids.drop_null()])
        self.ids = pc.unique(ids.filter(~_true(pc.is_in(ids, pa.array(NO_IDS))))).drop_null()
        self.by_id = _Lookup(_places(ids, self.ids))

    def near(self, rows: pd.DataFrame) -> np.ndarray:
        """Mask the rows that share a position or an ID with a variant; the rest are `ABSENT`.

        Filter each batch of a large file with this, and give `match` all that remain at once.
        """
        mask = np.zeros(len(rows), bool)
        sites = self._sites(rows)
        mask[self.by_site.pairs(sites)[0]] = True
        short = _Short(sites, *_capitals(_text(rows, "effect_allele"), _text(rows, "other_allele")))
        if short.moved or self.short.moved:
            mask[self.by_short_site.pairs(short.sites)[0]] = True
        mask[self._id_pairs(rows)[0]] = True
        return mask

    def match(self, rows: pd.DataFrame, keep_ambiguous: bool = False) -> Matches:
        """Match by position and alleles, else by ID and alleles.

        `keep_ambiguous` takes A/T and C/G variants to be on the cohort's strand. Further
        columns of `rows` only tell exact repeats, of which one is kept, from conflicts.
        """
        sites = self._sites(rows)
        pairs = self._pairs(rows, sites)
        other_build = _on_other_build(pairs, sites >= 0)
        if other_build:
            pairs = pairs[pairs.same_id].assign(same_site=False)
        pairs, unmatched = self._narrow(pairs, rows, keep_ambiguous)

        def by_row(values: pd.Series) -> np.ndarray:
            spread = np.zeros(len(rows), values.dtype)
            spread[pairs.row] = values
            return spread

        variant = np.full(len(rows), -1)
        variant[pairs.row] = pairs.variant
        return Matches(
            variant=variant,
            sign=by_row(pairs.sign),
            flipped=by_row(pairs.flipped),
            by_id=by_row(~pairs.same_site),
            lower_case=by_row(pairs.lower_case),
            respelt=by_row(pairs.respelt),
            unmatched=unmatched,
            other_build=other_build,
        )

    def _narrow(
        self, pairs: pd.DataFrame, rows: pd.DataFrame, keep_ambiguous: bool
    ) -> tuple[pd.DataFrame, dict[Reason, np.ndarray]]:
        """Drop pairs until each row and variant has at most one, and say why rows have none."""
        had_a_pair = np.ones(len(rows), bool)
        unmatched = {}

        def keep(kept: pd.DataFrame, reason: Reason) -> pd.DataFrame:
            """Give `reason` to the rows that lose their last pair here."""
            has_a_pair = np.zeros(len(rows), bool)
            has_a_pair[kept.row] = True
            unmatched[reason] = had_a_pair & ~has_a_pair
            had_a_pair[~has_a_pair] = False
            return kept

        pairs = keep(pairs, Reason.ABSENT)
        pairs = keep(pairs[pairs.sign != 0], Reason.ALLELES)
        pairs = _best(pairs, "row")
        if self.site_numbers is not None:
            choices = pairs[["row", "sign"]].assign(site=self.site_numbers[pairs.variant])
            pairs = pairs[~(choices.duplicated() & (pairs.sign < 0))]
        pairs = keep(pairs[~pairs.row.duplicated(keep=False)], Reason.SEVERAL)
        pairs = keep(pairs[~pairs.ambiguous | keep_ambiguous], Reason.AMBIGUOUS)

        rivals = pairs.row[pairs.variant.duplicated(keep=False)].to_numpy()
        repeats = rivals[rows.iloc[rivals].duplicated().to_numpy()]
        pairs = keep(pairs[~pairs.row.isin(repeats)], Reason.REPEATED)
        pairs = _best(pairs, "variant")
        pairs = keep(pairs[~pairs.variant.duplicated(keep=False)], Reason.CONFLICT)
        return pairs, unmatched

    def _sites(self, rows: pd.DataFrame) -> np.ndarray:
        """Chromosome and position as one number; -1 for none, or none of our chromosomes."""
        if "pos" not in rows:
            return np.full(len(rows), -1)
        chrom = _places(_chromosomes(rows), self.chromosomes)
        pos = rows["pos"].to_numpy(float, na_value=np.nan)
        known = (chrom >= 0) & (pos > 0) & (pos < 2**POSITION_BITS)
        return np.where(
            known, chrom << POSITION_BITS | np.where(known, pos, 0).astype(np.int64), -1
        )

    def _id_pairs(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The rows and variants that share an ID, unless their chromosomes differ."""
        id_lists = pc.split_pattern(pc.ascii_lower(_text(rows, "id")), ",")  # FinnGen lists rsIDs
        ids = pc.list_flatten(id_lists)
        id_numbers = _places(ids, self.ids)
        rsids = _leading_rsids(ids)
        if rsids.null_count < len(rsids):
            id_numbers = np.where(id_numbers < 0, _places(rsids, self.ids), id_numbers)
        row_id, variant_id = self.by_id.pairs(id_numbers)
        row = pc.list_parent_indices(id_lists).to_numpy()[row_id]
        variant = self.variant_of_id[variant_id]
        chrom = _chromosomes(rows).take(row)
        agrees = _true(chrom.is_null()) | (_places(chrom, self.chromosomes) == self.chrom[variant])
        return row[agrees], variant[agrees]

    def _candidates(
        self, rows: pd.DataFrame, sites: np.ndarray, short: "_Short"
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each pair's row and variant, and 3 x pairs masks of what the two share.

        Those are the site, the ID, and the site once either is in its shortest spelling.
        """
        row, variant = self.by_short_site.pairs(short.sites)
        shortened = short.changed[row] | self.short.changed[variant]
        routes = [
            self.by_site.pairs(sites),
            self._id_pairs(rows),
            (row[shortened], variant[shortened]),
        ]

        # A pair is written as one number, so that one that several routes find is kept once.
        variants = len(self.chrom)
        keys = [row * variants + variant for row, variant in routes]
        distinct_keys, pair = np.unique(np.concatenate(keys), return_inverse=True)
        route = np.repeat(range(len(routes)), list(map(len, keys)))
        shared = np.zeros((len(routes), len(distinct_keys)), bool)
        shared[route, pair] = True
        row, variant = np.divmod(distinct_keys, variants)
        return row, variant, shared

    def _pairs(self, rows: pd.DataFrame, sites: np.ndarray) -> pd.DataFrame:
        """Each row with each variant that has its position or ID, and how their alleles fit."""
        written = _text(rows, "effect_allele")
        effect, other = _capitals(written, _text(rows, "other_allele"))
        short = _Short(sites, effect, other)
        row, variant, shared = self._candidates(rows, sites, short)
        same_site, same_id, same_short_site = shared

        written, effect, other = (alleles.take(row) for alleles in (written, effect, other))
        a1 = self.a1.take(variant)
        a2 = self.a2.take(variant)
        unseen = _true(pc.or_(pc.is_in(a1, UNSEEN_ALLELES), pc.is_in(a2, UNSEEN_ALLELES)))
        a1, a2 = name_unseen(a1, a2, effect, other), name_unseen(a2, a1, effect, other)
        sign, flipped, ambiguous = _align(effect, other, a1, a2)
        # A lone base may be a SNP's allele, and only by chance an indel's anchor.
        lone = _true(other.is_null()) & (_places(effect, BASES) >= 0)
        is_indel = _true(pc.not_equal(pc.binary_length(a1), pc.binary_length(a2)))
        sign[lone & is_indel & ~same_id] = 0
        sign[~same_site & ~same_id] = 0

        # Alleles that differ as written get a second chance in their shortest spelling.
        respelt = (sign == 0) & (same_short_site | same_id) & _true(other.is_valid())
        respelt &= short.changed[row] | self.short.changed[variant]
        sign[respelt], flipped[respelt], ambiguous[respelt] = _align(
            *short.alleles(row[respelt]), *self.short.alleles(variant[respelt])
        )
        return pd.DataFrame(
            {
                "row": row,
                "variant": variant,
                "same_site": same_site | same_short_site,
                "respelt": respelt,
                "same_id": same_id,
                "sign": sign,
                "flipped": flipped,
                "ambiguous": ambiguous,
                "unseen": unseen,
                "lower_case": _true(pc.not_equal(written, effect)),
            }
        )


class _Short:
    """Variants in their shortest spelling."""

    def __init__(self, sites: np.ndarray, first: pa.Array, second: pa.Array) -> None:
        self.first, self.second, self.changed, shift = without_shared_bases(first, second)
        self.moved = bool(shift.any())
        self.sites = np.where(sites < 0, -1, sites + shift) if self.moved else sites

    def alleles(self, rows: np.ndarray) -> tuple[pa.Array, pa.Array]:
        return self.first.take(rows), self.second.take(rows)


class _Lookup:
    """Finds every variant with a given whole-number key. Negative keys find nothing."""

    def __init__(self, keys: np.ndarray) -> None:
        self.order = np.argsort(keys, kind="stable")
        distinct, self.first, self.count = np.unique(
            keys[self.order], return_index=True, return_counts=True
        )
        self.keys = pd.Index(distinct)

    def pairs(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return places in `keys` and, for each, a variant with that key."""
        group = self.keys.get_indexer(keys)
        known = np.flatnonzero((group >= 0) & (keys >= 0))
        first = self.first[group[known]]
        count = self.count[group[known]]
        within_group = np.arange(count.sum()) - np.repeat(count.cumsum() - count, count)
        return np.repeat(known, count), self.order[np.repeat(first, count) + within_group]


def _align(
    effect: pa.Array, other: pa.Array, a1: pa.Array, a2: pa.Array
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sign (0 if the alleles differ), whether flipped, and whether A/T or C/G."""
    alone = _true(other.is_null())

    def direction(first: pa.Array | str, second: pa.Array | str) -> np.ndarray:
        """1 where the row's alleles are these two, and -1 where they are these two swapped."""
        in_order = _true(pc.equal(effect, first)) & (_true(pc.equal(other, second)) | alone)
        swapped = _true(pc.equal(effect, second)) & (_true(pc.equal(other, first)) | alone)
        return in_order.astype(np.int8) - swapped

    sign = direction(a1, a2)

    # Some studies write an indel's alleles as I and D: the longer one and the shorter.
    length_difference = pc.subtract(pc.binary_length(a1), pc.binary_length(a2))
    a1_is_longer = np.sign(length_difference.fill_null(0).to_numpy())
    sign = np.where(sign != 0, sign, direction("I", "D") * a1_is_longer)

    # Only single bases are flipped: an indel's anchor base changes with the strand.
    complement1 = complements(a1)
    complement2 = complements(a2)
    is_snp = _true(complement1.is_valid()) & _true(complement2.is_valid())
    sign_on_other_strand = is_snp * direction(complement1, complement2)
    flipped = (sign == 0) & (sign_on_other_strand != 0)
    if (flipped & alone).sum() < LEAST_FLIPPED_SHARE * alone.sum():
        flipped &= ~alone
    ambiguous = _true(pc.equal(complement1, a2))
    return np.where(flipped, sign_on_other_strand, sign).astype(np.int8), flipped, ambiguous


def _on_other_build(pairs: pd.DataFrame, placed: np.ndarray) -> bool:
    """Whether rows that hit a variant's position do so by chance."""
    named = pairs[pairs.same_id & (pairs.sign != 0) & placed[pairs.row]]
    if len(named) and named.same_site.mean() < 0.5:
        return len(named) >= LEAST_EVIDENCE or len(named) >= pairs.same_site.sum()
    hits = pairs[pairs.same_site & ~pairs.unseen]  # one allele alone fits almost any row
    # Either side may list further alleles at a site, so the side that fits better counts.
    fits = [(hits.sign != 0).groupby(hits[side]).any() for side in ("row", "variant")]
    return all(len(fit) >= LEAST_EVIDENCE and fit.mean() < LEAST_ALLELE_AGREEMENT for fit in fits)


def _best(pairs: pd.DataFrame, within: str) -> pd.DataFrame:
    """Keep the pairs with the strongest evidence for each row, or for each variant."""
    # Each kind of evidence outweighs all those after it together.
    evidence = 16 * pairs.same_site + 8 * ~pairs.flipped + 4 * ~pairs.respelt
    evidence += 2 * pairs.same_id + ~pairs.unseen
    return pairs[evidence == evidence.groupby(pairs[within]).transform("max")]


def _capitals(first: pa.Array, second: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Put alleles in capitals, except where case tells them apart, as in PLINK's D and d."""
    upper_first = pc.ascii_upper(first)
    upper_second = pc.ascii_upper(second)
    # Without a second allele, case may matter in any letter that is not a base.
    is_no_base = pc.invert(pc.is_in(upper_first, BASES))
    case_matters = pc.coalesce(pc.equal(upper_first, upper_second), is_no_base)
    case_matters = pc.and_(case_matters, pc.equal(pc.binary_length(first), 1))
    return pc.if_else(case_matters, first, upper_first), pc.if_else(
        case_matters, second, upper_second
    )


def _leading_rsids(ids: pa.Array) -> pa.Array:
    return pc.struct_field(pc.extract_regex(ids, LEADING_RSID), "rsid")


def _chromosomes(rows: pd.DataFrame) -> pa.Array:
    """Only PLINK keeps the pseudo-autosomal region apart from X."""
    return pc.replace_substring(_text(rows, "chrom"), "XY", "X")


def _text(rows: pd.DataFrame, column: str) -> pa.Array:
    """A column as one Arrow array, all null if the rows lack it."""
    if column not in rows or rows[column].isna().all():
        return pa.nulls(len(rows), pa.large_string())
    return pa.chunked_array(pa.table(rows[[column]])[0]).cast(pa.large_string()).combine_chunks()


def _places(values: pa.Array, among: pa.Array) -> np.ndarray:
    """The index of each value in `among`, or -1."""
    return pc.index_in(values, among, skip_nulls=True).fill_null(-1).to_numpy().astype(np.int64)


def _true(mask: pa.Array) -> np.ndarray:
    """An Arrow mask as NumPy's, in which null is false."""
    return mask.fill_null(False).to_numpy(zero_copy_only=False)
