"""Scoring files and proxies, against sums worked out from the dosages."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from crosspgs.errors import InputError
from in_process import run_weights, section
from preparing import counts, write_genotypes, write_table

PEOPLE = [f"0 p{number}" for number in range(37)]
# rs0 to rs29 are A/G at 100, 200, ... on chromosomes 1 and 2; rs30 is A/T; rs31 has no calls.
VARIANTS = [f"{1 + n // 15} rs{n} {100 * (n + 1)} A {'GT'[n == 30]}" for n in range(32)]
CALLS = np.random.default_rng(0).choice([0, 1, 2, -1], (32, 37), p=[0.4, 0.3, 0.2, 0.1])
CALLS[31] = -1
WEIGHT = np.random.default_rng(1).standard_normal(31).round(3)


def term(variant, by_copies=(0, 1, 2)):
    """What a term adds, by the copies of A; a missing call adds the mean."""
    values, called = np.array(by_copies, float)[CALLS[variant]], CALLS[variant] >= 0
    return np.where(called, values, values[called].mean())


def total(variants):
    return sum(WEIGHT[variant] * term(variant) for variant in variants)


def rows(count=30, **changes):
    chrom, ids, pos, a1, a2 = zip(*(variant.split() for variant in VARIANTS[:count]), strict=True)
    columns = {"rsID": ids, "chr_name": chrom, "chr_position": pos, "effect_allele": a1}
    columns |= {"other_allele": a2, "effect_weight": WEIGHT[:count]}
    return {name: values for name, values in (columns | changes).items() if values is not None}


@pytest.fixture
def apply(tmp_path):
    bed = write_genotypes(tmp_path / "g.bed", PEOPLE, VARIANTS, CALLS)

    def run(columns, banner="", proxies=None, **settings):
        path = write_table(tmp_path / "pgs.v1.txt", **columns)
        path.write_text(banner + path.read_text())
        if proxies:
            (tmp_path / "proxies.txt").write_text(proxies)
            settings["proxies"] = tmp_path / "proxies.txt"
        scores, notes, _ = run_weights(tmp_path, [bed], [path], **settings)
        return scores.pgs.to_numpy(), notes

    return run


def close(actual, expected):
    assert_allclose(actual, expected, atol=1e-5)


RIGHT, SHIFTED = rows()["chr_position"], np.arange(30) * 100 + 7


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"rsID": None},
        {"chr_position": None},
        {"other_allele": None},
        {"chr_position": SHIFTED},
        {"effect_allele": "t", "other_allele": "c"},
        {"rsID": None, "chr_position": SHIFTED, "hm_chr": rows()["chr_name"], "hm_pos": RIGHT},
        {"rsID": None, "hm_chr": rows()["chr_name"], "hm_pos": SHIFTED},
        {"rsID": "rs999", "chr_position": None, "hm_rsID": rows()["rsID"]},
        {"effect_weight": None, "OR": np.exp(WEIGHT[:30])},
    ],
    ids=lambda changes: "+".join(changes),
)
def test_every_way_to_write_a_score_gives_its_sum(apply, changes):
    close(apply(rows(**changes))[0], total(range(30)))


def test_swapped_alleles_count_the_other_one(apply):
    score, notes = apply(rows(effect_allele="G", other_allele="A"))
    close(score, 2 * WEIGHT[:30].sum() - total(range(30)))
    assert counts(notes, "pgs")["matched with the alleles swapped"] == 30


def test_ratios_are_logged_but_logarithms_that_are_called_ratios_are_not(apply):
    banner = "#weight_type=OR\n"
    close(apply(rows(effect_weight=np.exp(WEIGHT[:30])), banner)[0], total(range(30)))
    close(apply(rows(), banner)[0], total(range(30)))


def test_weights_that_look_like_ratios_are_a_question(apply):
    columns = rows(effect_weight=np.exp(WEIGHT[:30] / 10))
    with pytest.raises(InputError, match="centre on 1"):
        apply(columns)
    close(apply(columns, weights_columns="odds_ratio=effect_weight")[0], total(range(30)) / 10)
    as_given = apply(columns, weights_columns="effect_weight=effect_weight")[0]
    close(as_given, columns["effect_weight"] @ np.array([term(n) for n in range(30)]))


def test_dominant_recessive_and_dosage_terms(apply):
    columns = {
        "rsID": ["rs0", "rs1", "rs2", "rs3", "rs3"],
        "effect_allele": list("AGGAA"),
        "effect_weight": [1, 2, None, 3, 4],
        "is_dominant": ["True", "False", "", "TRUE", ""],
        "is_recessive": ["False", "True", "", "", "TRUE"],
    } | {f"dosage_{n}_weight": [None, None, w, None, None] for n, w in enumerate([0.5, 7, 5])}
    expected = term(0, (0, 1, 1)) + term(1, (2, 0, 0)) + term(2, (5, 7, 0.5)) + term(3, (0, 3, 7))
    close(apply(columns)[0], expected)


def test_ambiguous_variants_count_only_where_the_others_show_the_strand(apply):
    close(apply(rows(31))[0], total(range(31)))
    close(apply(rows(31), ambiguous="drop")[0], total(range(30)))
    mixed = rows(31, effect_allele=list("T" + "A" * 30), other_allele=list("C" + "G" * 29 + "T"))
    score, notes = apply(mixed)
    close(score, total(range(30)))
    assert counts(notes, "pgs")["left out: A/T or C/G, so the strand is unknown"] == 1
    close(apply(mixed, ambiguous="keep")[0], total(range(31)))
    alone = rows(31, effect_allele=list("T" + "A" * 30), other_allele=None)
    close(apply(alone)[0], total(range(1, 30)))
    few = pd.DataFrame(rows(31)).tail(5).to_dict("list")
    close(apply(few, min_match=0)[0], total(range(26, 30)))


def test_every_unused_row_is_counted_once(apply):
    columns = {
        "rsID": ["rs0", "rs0", "rs1", "rs1", "rs2", "rs99", "rs31", "rs3"],
        "effect_allele": list("AAAAAAAA"),
        "other_allele": list("GGGGCGGG"),
        "effect_weight": [1, 1, 1, 2, 1, 1, 1, 1],
    }
    score, notes = apply(columns, "#variants_number=8\n", min_match=0.2)
    close(score, term(0) + term(3))
    left_out = [n for what, n in counts(notes, "pgs").items() if what.startswith("left out")]
    assert (sorted(left_out), counts(notes, "pgs")["used"]) == ([1, 1, 1, 1, 2], 2)


def test_a_file_shorter_than_its_header_says_is_refused(apply):
    with pytest.raises(InputError, match="says 31 variants, but it has 30, so it is truncated"):
        apply(rows(), "#variants_number=31\n")


@pytest.mark.parametrize(("chrom", "stated"), [(1, 1000), (22, 100)])
def test_only_a_small_part_on_the_cohorts_one_chromosome_is_an_excerpt(tmp_path, chrom, stated):
    def run(chrom, stated):
        variants = [f"{chrom} {variant.partition(' ')[2]}" for variant in VARIANTS]
        bed = write_genotypes(tmp_path / "g.bed", PEOPLE, variants, CALLS)
        path = write_table(tmp_path / "pgs.txt", **rows(chr_name=chrom))
        path.write_text(f"#variants_number={stated}\n" + path.read_text())
        return run_weights(tmp_path, [bed], [path])[0].pgs

    close(run(22, 1000), total(range(30)))
    with pytest.raises(InputError, match="truncated"):
        run(chrom, stated)


@pytest.mark.parametrize(
    ("lost", "message"), [("rs999", r"Line 31 \(rs999\) alone has 78%"), ("rs31", "has a call")]
)
def test_losing_one_large_variant_stops_the_run(apply, lost, message):
    columns = {"rsID": [*rows(29)["rsID"], lost], "effect_allele": "A"}
    columns["effect_weight"] = [1] * 29 + [10]
    with pytest.raises(InputError, match=rf"29 of its 30 .* carry 22\.5% .*{message}"):
        apply(columns)
    rare = columns | {"allelefrequency_effect": [0.3] * 29 + [0.001]}
    close(apply(rare)[0], np.where(CALLS < 0, 0.6, CALLS)[:29].sum(axis=0) + 10 * 0.002)


def test_two_columns_of_weights_are_a_question(apply, tmp_path):
    columns = rows(effect_weight=None, beta=1, beta_se=2, beta_auto=WEIGHT[:30])
    with pytest.raises(InputError, match=r"beta or beta_auto.*--weights_columns"):
        apply(columns)
    close(apply(columns, weights_columns="effect_weight=beta_auto")[0], total(range(30)))
    (saved,) = tmp_path.glob("*/weights.section")
    assert "effect_weight=beta_auto" in section(saved.parent, "weights")
    close(apply(rows(beta=1, OR=2))[0], total(range(30)))
    with pytest.raises(InputError, match=r"--weights_columns: .* is not a list"):
        apply(columns, weights_columns="beta_auto")


def test_an_allele_that_nobody_in_the_batch_has_is_still_scored(tmp_path):
    variants = [variant.replace(" A G", " 0 G") for variant in VARIANTS[:20]] + VARIANTS[20:]
    calls = np.vstack([np.zeros_like(CALLS[:20]), CALLS[20:]])
    bed = write_genotypes(tmp_path / "g.bed", PEOPLE, variants, calls)
    alleles = {
        "effect_allele": list("AG" * 10 + "A" * 10),
        "other_allele": list("GA" * 10 + "G" * 10),
    }
    scores = run_weights(tmp_path, [bed], [write_table(tmp_path / "s.txt", **rows(**alleles))])[0]
    close(scores.s, 2 * WEIGHT[1:20:2].sum() + total(range(20, 30)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rsID": None, "chr_position": SHIFTED}, "only 0 of its 30 .* genome build"),
        ({"other_allele": list("G" * 22 + "C" * 8)}, r"22 of its 30 .*73\.3%.* 8 other alleles"),
        ({"rsID": None, "chr_name": 5}, "chromosomes that --genotypes does not hold"),
        ({"rsID": None, "chr_position": None}, "needs a column rsID"),
        ({"is_haplotype": [False] * 29 + [True]}, "line 31, column is_haplotype"),
        ({"is_interaction": True}, "cannot be scored"),
        ({"is_dominant": True, "is_recessive": True}, "contradicts"),
        ({"effect_weight": [None, *WEIGHT[1:30]]}, "line 2, column effect_weight"),
        ({"effect_weight": [1e20, *WEIGHT[1:30]]}, "too large for a weight"),
        ({"effect_weight": None}, 'no column "effect_weight"'),
    ],
)
def test_refusals(apply, changes, message):
    with pytest.raises(InputError, match=message):
        apply(rows(**changes))


ABSENT = {
    "rsID": ["rs0", "rs100", "rs101", "rs102"],
    "chr_name": 1,
    "chr_position": [100, 11, 12, 13],
    "effect_allele": list("ACCC"),
    "other_allele": list("GTTT"),
    "effect_weight": [1, 2, 3, 4],
}
# The best proxy that is genotyped wins, one may serve twice, and a genotyped variant needs none.
PROXIES = [
    "variant proxy allele proxy_allele r2\nrs0 rs9 A A 1\nrs100 rs1 C A .8\nrs100 rs999 C A 1\n"
    "rs100 rs2 T A .9\n1:12 rs2 C G .9\nrs102 1:400 C A .9\n",
    "SNP_A SNP_B PHASE R2\nrs100 rs1 CA/TG .8\nrs100 rs2 TA/CG .9\nrs101 rs2 CG/TA 1\n"
    "rs102 rs3 CA/TG 1\nrs102 rs4 CAT/TA 1\n",
    "query_snp\tRS_Number\tCorrelated_Alleles\nrs100\trs2\tC=G,T=A\nrs101\trs2\tT=A,C=G\n"
    "rs102\trs30\tC=A,T=T\nrs102\trs3\tC=T,T=C\n",
]


@pytest.mark.parametrize("proxies", PROXIES, ids=["ours", "PLINK", "LDlink"])
def test_proxies(apply, proxies):
    score, notes = apply(ABSENT, proxies=proxies)
    close(score, term(0) + 5 * term(2, (2, 1, 0)) + 4 * term(3))
    assert counts(notes, "pgs")["used through a proxy"] == 3


def test_a_weak_proxy_is_used_and_counts_by_its_r2(apply):
    table = "variant proxy allele proxy_allele r2\nrs100 rs1 C A .4\n"
    columns = {name: np.broadcast_to(values, 4)[:2] for name, values in ABSENT.items()}
    close(apply(columns | {"effect_weight": [3, 1]}, proxies=table)[0], 3 * term(0) + term(1))
    with pytest.raises(InputError, match=r"carry 46\.0% .* proxies count by their r2"):
        apply(columns | {"effect_weight": [1, 3]}, proxies=table)


def test_proxies_need_alleles_that_pair(apply):
    with pytest.raises(InputError, match="which allele of a proxy"):
        apply(ABSENT, proxies="variant proxy\nrs100 rs1\n")
    table = "variant proxy allele proxy_allele\nrs100 rs1 G A\nrs101 rs999 C A\n"
    score, notes = apply(ABSENT, proxies=table, min_match=0)
    close(score, term(0))
    assert counts(notes, "pgs")["left out: --proxies pairs other alleles than the score's"] == 1
    assert counts(notes, "pgs")["left out: no proxy of it matches the genotypes"] == 1
    close(apply(rows(), proxies=table)[0], total(range(30)))


def test_several_scores_over_split_files_with_people_in_other_orders(tmp_path):
    beds = [
        write_genotypes(tmp_path / "1.bed", PEOPLE, VARIANTS[:15], CALLS[:15]),
        write_genotypes(tmp_path / "y.bed", PEOPLE, ["Y y 1 A G"]),
        write_genotypes(tmp_path / "2.bed", PEOPLE[::-1], VARIANTS[15:], CALLS[15:, ::-1]),
    ]
    files = [write_table(tmp_path / f"<{n}>.txt", **rows(n)) for n in (10, 30)]
    scores, _, work = run_weights(tmp_path, beds, files, threads=2)
    close(scores[["<10>", "<30>"]].T, [total(range(10)), total(range(30))])
    assert "&lt;10&gt;" in section(work, "weights")
    with pytest.raises(InputError, match="share a name"):
        run_weights(tmp_path, beds, [files[0], write_table(tmp_path / "<10>.tsv", **rows())])


def test_a_harmonised_file_with_dominant_and_recessive_terms(tmp_path, public_data):
    path = public_data / "pgs_catalog" / "PGS000802_hmPOS_GRCh37.txt"
    file = pd.read_csv(path, sep="\t", comment="#")
    variants = [
        f"{r.hm_chr} . {r.hm_pos} {r.other_allele} {r.effect_allele}" for r in file.itertuples()
    ]
    copies = np.abs(CALLS[: len(file)])
    bed = write_genotypes(tmp_path / "g.bed", PEOPLE, variants, 2 - copies)
    coded = np.select(
        [file[["is_dominant"]], file[["is_recessive"]]], [copies > 0, copies == 2], copies
    )
    scores, _, _ = run_weights(tmp_path, [bed], [path])
    close(scores.PGS000802_hmPOS_GRCh37, file.effect_weight.to_numpy() @ coded)


def test_exported_weights_too_few_to_show_their_own_cohort_are_scored_with_a_warning(apply):
    banner = "#crosspgs_weights_version=1\n#training_cohort_size=100000\n"
    columns = rows(allelefrequency_effect=0.4)
    score, notes = apply(columns, banner)
    close(score, WEIGHT[:30] @ np.where(CALLS < 0, 0.8, CALLS)[:30])
    assert "cannot tell" in " ".join(notes.warnings)
    (warning,) = apply(columns, banner, weights_overlap="none")[1].warnings
    assert "too few calls" in warning  # of the few variants, some people lack too many
