import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosspgs.genotypes.matching import Reason, VariantIndex

COMPLEMENT = str.maketrans("ACGT", "TGCA")
ROW = ["chrom", "pos", "id", "effect_allele", "other_allele"]
VARIANTS = pd.DataFrame(
    [
        ("1", 100, "rs1", "A", "G"),
        ("1", 200, "rs2", "A", "T"),
        ("1", 300, "rs3", "C", "A"),
        ("1", 300, "rs3", "G", "A"),
        ("1", 400, ".", "AT", "A"),
        ("2", 100, "ins", "CAG", "C"),
        ("2", 100, "del", "C", "CAG"),
        ("X", 100, "rs8", "d", "D"),
    ],
    columns=["chrom", "pos", "id", "a1", "a2"],
)


def match(*rows, columns=ROW, **options):
    return VariantIndex(VARIANTS).match(pd.DataFrame(rows, columns=columns), **options)


def fates(matches):
    reasons = {row: why for why, mask in matches.unmatched.items() for row in np.flatnonzero(mask)}
    pairs = zip(matches.variant, matches.sign, strict=True)
    return [reasons.get(row, pair) for row, pair in enumerate(pairs)]


@pytest.mark.parametrize(
    ("row", "fate"),
    [
        (("1", 100, None, "A", "G"), (0, 1)),
        (("1", 100, "other", "g", "a"), (0, -1)),
        (("1", 100, None, "T", "C"), (0, 1)),
        (("1", 100, None, "c", "t"), (0, -1)),
        (("1", 100, None, "G", None), (0, -1)),
        (("1", 100, None, "A", "C"), Reason.ALLELES),
        (("1", 400, "rs77", "A", None), Reason.ALLELES),
        (("1", 100, None, None, "G"), Reason.ALLELES),
        (("1", 101, "RS1", "A", "G"), (0, 1)),
        ((None, None, "rs9,rs1", "G", "A"), (0, -1)),
        (("2", 101, "rs1", "A", "G"), Reason.ABSENT),
        ((None, None, ".", "AT", "A"), Reason.ABSENT),
        (("1", 200, "rs2", "A", "T"), Reason.AMBIGUOUS),
        (("1", 300, "rs3", "A", "G"), (3, -1)),
        ((None, None, "rs3", "C", "A"), (2, 1)),
        (("1", 300, None, "C", None), (2, 1)),
        (("1", 300, None, "A", None), Reason.SEVERAL),
        (("1", 400, None, "a", "at"), (4, -1)),
        (("1", 400, None, "d", "i"), (4, -1)),
        (("1", 400, None, "TA", "T"), Reason.ALLELES),
        (("1", 100, None, "I", "D"), Reason.ALLELES),
        (("2", 100, None, "C", "CAG"), Reason.SEVERAL),
        (("2", 100, "del", "C", "CAG"), (6, 1)),
        (("X", 100, None, "D", "d"), (7, -1)),
        (("XY", 100, None, "d", None), (7, 1)),
    ],
)
def test_one_row(row, fate):
    assert fates(match(row)) == [fate]


def test_ambiguous_variants_can_be_taken_as_on_the_same_strand():
    assert fates(match(("1", 200, None, "T", "A"), keep_ambiguous=True)) == [(1, -1)]


def test_a_repeat_counts_once_and_a_conflict_not_at_all():
    same, other = ("1", 100, None, "A", "G", 0.1), ("1", 400, None, "A", "AT")
    matches = match(same, same, (*other, 0.1), (*other, 0.2), columns=[*ROW, "beta"])
    assert fates(matches) == [(0, 1), Reason.REPEATED, Reason.CONFLICT, Reason.CONFLICT]


def test_no_rows():
    assert match().counts()["matched"] == 0


@pytest.fixture
def panel():
    rng = np.random.default_rng(1)
    alleles = rng.choice(["AG", "GA", "CT", "TC", "AC", "TG"], 500)
    variants = pd.DataFrame({"chrom": "1", "pos": 10 * np.arange(1, 501)})
    variants["id"] = "rs" + variants.pos.astype(str)
    variants[["a1", "a2"]] = [list(pair) for pair in alleles]
    return variants, variants.rename(columns={"a1": "effect_allele", "a2": "other_allele"})


def test_swaps_flips_case_and_order_are_undone_and_counted(panel):
    variants, rows = panel
    swap, flip, lower = np.random.default_rng(2).random((3, len(rows))) < 0.4
    rows.loc[swap, ROW[3:]] = rows.loc[swap, ROW[:2:-1]].to_numpy()
    for column in ROW[3:]:
        rows.loc[flip, column] = rows[column].str.translate(COMPLEMENT)
        rows.loc[lower, column] = rows[column].str.lower()
    rows = rows.sample(frac=1, random_state=3)
    matches = VariantIndex(variants).match(rows)
    assert (matches.variant == rows.index).all()
    assert (matches.sign == np.where(swap, -1, 1)[rows.index]).all()
    assert list(matches.counts().values())[:5] == [500, swap.sum(), flip.sum(), lower.sum(), 0]


def test_another_build_is_matched_by_id_and_never_by_chance(panel):
    variants, rows = panel
    index, moved = VariantIndex(variants), rows.assign(pos=rows.pos + 10)
    matches = index.match(moved)
    assert matches.other_build and matches.by_id.all() and (matches.variant == rows.index).all()
    nameless = index.match(moved.drop(columns="id"))
    assert nameless.other_build and not nameless.matched.any()


def test_a_lone_complement_without_the_other_allele_is_a_third_allele(panel):
    variants, rows = panel
    rows = rows.drop(columns="other_allele")
    flipped = rows.assign(effect_allele=rows.effect_allele.str.translate(COMPLEMENT))
    index = VariantIndex(variants)
    assert (index.match(flipped).sign == 1).all()
    assert fates(index.match(pd.concat([flipped[:1], rows[1:]])))[0] == Reason.ALLELES


def test_near_keeps_what_a_position_or_an_id_could_match():
    rows = [("1", 100, "x", "A", "C"), ("1", 5, "rs2", "A", "T"), ("3", 100, ".", "A", "G")]
    assert list(VariantIndex(VARIANTS).near(pd.DataFrame(rows, columns=ROW))) == [1, 1, 0]


@pytest.mark.parametrize(
    ("effect", "other", "fate"),
    [
        ("A", "G", (0, 1)),
        ("G", "A", (0, -1)),
        ("C", "T", (0, -1)),
        ("GA", "G", (0, 1)),
        ("A", None, (0, 1)),
        ("G", None, (0, -1)),
        ("C", "G", Reason.AMBIGUOUS),
        ("A", "T", Reason.ALLELES),
    ],
)
@pytest.mark.parametrize("unseen", "0.")
def test_an_allele_that_nobody_has_is_the_rows(unseen, effect, other, fate):
    index = VariantIndex(VARIANTS[:1].assign(a1=unseen))
    assert fates(index.match(pd.DataFrame([("1", 100, None, effect, other)], columns=ROW))) == [
        fate
    ]


QUICK = settings(max_examples=40, deadline=None, derandomize=True, database=None)
SNPS = [one + two for one in "ACGT" for two in "ACGT" if one != two]


def crowded(alleles):
    """Few places and IDs, so that they often collide."""
    row = st.tuples(st.sampled_from("12"), st.integers(1, 3), st.sampled_from("abc."), alleles)
    return st.lists(row.map(lambda row: (*row[:3], *row[3])), min_size=1, max_size=12)


@QUICK
@given(st.lists(st.tuples(st.sampled_from(SNPS), *[st.booleans()] * 4), min_size=1, max_size=25))
def test_any_spelling_of_a_variant_counts_the_same_allele(spellings):
    variants, rows, expected = [], [], []
    for number, (pair, swap, flip, lower, unseen) in enumerate(spellings):
        variants.append(("1", number + 1, ".", "0" if unseen else pair[0], pair[1]))
        written = pair[:: -1 if swap else 1].translate(COMPLEMENT if flip else {})
        rows.append(("1", number + 1, None, *(written.lower() if lower else written)))
        if pair[0] == pair[1].translate(COMPLEMENT):
            expected.append(Reason.AMBIGUOUS)
        else:
            expected.append((number, -1 if swap else 1))
    index = VariantIndex(pd.DataFrame(variants, columns=VARIANTS.columns))
    assert fates(index.match(pd.DataFrame(rows, columns=ROW))) == expected


@QUICK
@given(
    crowded(st.sampled_from([*SNPS[:5], ("AT", "A"), "0A"])),
    crowded(st.sampled_from([*SNPS[:6], ("A", "AT"), ("A", None), "ID"])),
)
def test_each_row_has_one_fate_and_order_decides_nothing(variants, rows):
    index = VariantIndex(pd.DataFrame(variants, columns=VARIANTS.columns))
    table = pd.DataFrame(rows, columns=ROW).drop_duplicates()
    matches = index.match(table)
    assert (matches.matched + np.sum(list(matches.unmatched.values()), axis=0) == 1).all()
    assert len(set(matches.variant[matches.matched])) == matches.matched.sum()
    assert not matches.matched[~index.near(table)].any()
    assert fates(index.match(table[::-1])) == fates(matches)[::-1]


@pytest.mark.parametrize(
    ("row", "fate"),
    [
        (("1", 400, None, "ATT", "AT"), (4, 1)),
        (("1", 400, None, "ATC", "ATTC"), (4, -1)),
        (("1", 399, None, "CAT", "CA"), (4, 1)),
        (("1", 98, None, "CCGT", "CCAT"), (0, -1)),
        (("1", 199, None, "GA", "GT"), Reason.AMBIGUOUS),
        (("1", 400, None, "ATTT", "AT"), Reason.ALLELES),
        (("1", 400, None, "CAT", "CA"), Reason.ALLELES),
        ((None, None, "rs1:100:G:A", "A", "G"), (0, 1)),
    ],
)
def test_other_spellings_of_a_variant(row, fate):
    assert fates(match(row)) == [fate]
    assert VariantIndex(VARIANTS).near(pd.DataFrame([row], columns=ROW)).all()


def test_other_spellings_in_the_genotypes_yield_to_the_same_one():
    variants = [("1", 5, "rs5;rs6", "CAGAG", "CAG"), ("1", 5, ".", "C", "CAG")]
    variants += [("1", 9, "rs9:9:GAC:GTTAC", "GTTAC", "GAC"), ("1", 20, ".", "TAC", "TGC")]
    index = VariantIndex(pd.DataFrame(variants, columns=VARIANTS.columns))
    rows = [("1", 5, None, "CAG", "CAGAG"), ("1", 5, None, "C", "CAG")]
    rows += [(None, None, "rs9", "G", "GTT"), ("1", 21, None, "A", "G")]
    matches = index.match(pd.DataFrame(rows, columns=ROW))
    assert fates(matches) == [(0, -1), (1, 1), (2, -1), (3, 1)]
    assert matches.respelt.tolist() == [False, False, True, True]
