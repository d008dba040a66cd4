import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_ndtr

from crosspgs.errors import InputError
from crosspgs.external import reader
from crosspgs.external.formats import find_format

# The first row of each file, read by eye: chromosome, position, effect and other allele, z.
PUBLIC = {
    "bolt_lmm.stats": ("17", 2748, "T", "A", 0.485396 / 0.386711),
    "crc_checksumstats.txt": ("11", 61588924, "t", "g", 0.0108 / 0.1016),
    "daner.txt": ("22", 48622864, "A", "G", np.log(0.9548) / 0.5702),
    "fastgwa_ukb_height.fastGWA": ("22", 16871137, "A", "G", -0.0027253 / 0.00337976),
    "finngen_R9.tsv": ("1", 13668, "A", "G", -0.379548 / 1.78372),
    "giant_bmi_twosamplemr.txt": (None, None, "A", "T", 0.19 / 0.0306122),
    "gwascat_GCST010043_zonly.txt": ("1", 100004463, "T", "TA", 0.374),
    "gwascat_GCST90038616_bolt_renamed.tsv": ("1", 18849, "C", "G", -0.00142163 / 0.0027708),
    "gwascat_GCST90077745_regenie_or_ci.tsv": ("1", 930165, "A", "G", np.log(1.96373) / 0.933693),
    "gwascat_old_harmonised_GCST006090.h.tsv": ("10", 49413, "A", "G", -0.06619 / 0.04952),
    "gwasvcf_ieu.vcf": ("1", 721290, "C", "G", -0.0067 / 0.0145),
    "metal_stderr.txt": ("1", 71002191, "a", "g", 0.0201 / 0.0396),
    "plink19_logistic_tabbed.txt": ("1", 78730865, "T", None, 0.5075),
    "plink2.glm.linear": ("2", 51, "D", "d", 0.0332206),
    "plink2.glm.logistic": ("2", 51, "D", "d", 1.43194),
    "regenie_firth.regenie": ("1", 1, "1", "2", 0.0775674 / 0.230001),
    "saige_v1.txt": ("1", 4, "C", "A", -0.0665671 / 0.792437),
    "ssf_GCST90018795.tsv": ("1", 100000012, "T", "G", 0.0055 / 0.0077),
    "ssf_GCST90271641_quoted.tsv": ("1", 100004463, "T", "TA", -0.0116678 / 0.00818282),
    "ssf_harmonised_GCST90293086.h.tsv": ("1", 1026830, "G", "A", 0.0337379 / 0.00989031),
    "../genotypes/lassosum/summarystats.txt": ("21", 24809320, "A", "T", 0.439913),
}
PLACE = "chromosome base_pair_location effect_allele other_allele"


def read_file(path, **column_map):
    return reader.read_rows(find_format(path, column_map), lambda rows: np.ones(len(rows), bool))


@pytest.fixture
def read(tmp_path):
    def read_lines(*lines, **column_map):
        path = tmp_path / "gwas.txt"
        path.write_text("".join(line.replace(" ", "\t") + "\n" for line in lines))
        return read_file(path, **column_map).kept

    return read_lines


def test_every_public_file_is_listed(public_data):
    assert {path.name for path in (public_data / "sumstats").iterdir()} <= set(PUBLIC)


@pytest.mark.parametrize("name", PUBLIC)
def test_public_file(public_data, name):
    rows = read_file(public_data / "sumstats" / name).kept
    first = rows.reindex(columns=["chrom", "pos", "effect_allele", "other_allele", "z"]).iloc[0]
    assert [None if pd.isna(cell) else cell for cell in first[:4]] == list(PUBLIC[name][:4])
    assert first.z == pytest.approx(PUBLIC[name][4], rel=1e-4)
    assert rows.z.notna().mean() > 0.95


def test_sizes_in_column_names_and_vcf_rows_with_fewer_keys(public_data):
    daner = read_file(public_data / "sumstats/daner.txt")
    assert daner.log_odds and set(daner.kept.n_cases) == {5621}
    assert daner.kept.n_controls[0] == 13589 and daner.kept.frequency[1] == pytest.approx(0.327)
    vcf = read_file(public_data / "sumstats/gwasvcf_ieu.vcf").kept
    assert vcf.frequency.isna().sum() == 5 and vcf.n.min() > 1000


@pytest.mark.parametrize(
    ("columns", "cells", "z"),
    [
        ("beta standard_error p_value", "-0.6 0.01 0", -60),
        ("beta neg_log_10_p_value", "0.2 1.30103", 1.959964),
        ("odds_ratio ci_lower ci_upper", "2 1 4", 1.959964),
        ("odds_ratio ci_lower ci_upper p_value", "2 1 4 0", 1.959964),
        ("beta ci_lower ci_upper", "-1 -2 0", -1.959964),
        ("hazard_ratio p_value", "0.5 0.05", -1.959964),
        ("beta odds_ratio standard_error", "NA 2.7182818 0.5", 2),
        ("beta p_value", "0.2 <0.05", 1.959964),
        ("Z N", "-2.5 1000", -2.5),
        ("beta standard_error", "0.2 0", np.nan),
        ("odds_ratio standard_error", "Inf 0.1", np.nan),
    ],
)
def test_each_way_of_stating_an_effect(read, columns, cells, z):
    rows = read(f"{PLACE} {columns}", f"chr01 9.9e+7 A G {cells}")
    assert rows.z[0] == pytest.approx(z, rel=1e-5, nan_ok=True)
    assert (rows.chrom[0], rows.pos[0]) == ("1", 99_000_000)


def test_p_values_too_small_for_a_float_keep_their_order(read):
    rows = read(f"{PLACE} beta p_value", *(f"1 1 A G -1 {p}" for p in ("1e-400", "2.5E-500", "0")))
    expected = [-400 * np.log(10), np.log(2.5) - 500 * np.log(10)]
    assert log_ndtr(rows.z.to_numpy(float)[:2]) + np.log(2) == pytest.approx(expected, rel=1e-6)
    assert rows.z[2] < rows.z[1]


def test_allele1_depends_on_the_whole_header(read):
    assert read("MarkerName Allele1 Allele2 Effect StdErr", "rs1 a g 1 1").effect_allele[0] == "a"
    assert (
        read("SNPID Allele1 Allele2 AF_Allele2 BETA SE", "rs1 A G .1 1 1").effect_allele[0] == "G"
    )
    unknown = ("SNPID Allele1 Allele2 BETA SE", "rs1 A G 1 1")
    with pytest.raises(InputError, match=r"effect_allele\. Its columns are SNPID.*`columns`"):
        read(*unknown)
    rows = read(*unknown, effect_allele="allele2", other_allele="Allele1")
    assert (rows.effect_allele[0], rows.other_allele[0], rows.id[0]) == ("G", "A", "rs1")


def test_the_map_need_name_only_what_is_unknown(read):
    rows = read("SNP counted other_allele BETA SE", "rs1 A G 1 1", effect_allele="counted")
    assert (rows.effect_allele[0], rows.other_allele[0]) == ("A", "G")


def test_the_map_overrules_a_known_format(read):
    lines = ("SNP A1 A2 freq BETA SE Z2 N", "rs1 A G 0.1 1 1 3 50")
    row = read(*lines, effect_allele="A2", z="Z2", n="").iloc[0]
    assert (row.effect_allele, row.other_allele, row.z) == ("G", "A", 3)
    assert np.isnan([row.frequency, row.n]).all()
    with pytest.raises(InputError, match='no column "BETTA"'):
        read(*lines, beta="BETTA")


def test_plink_rows_for_covariates_are_left_out_and_a1_may_be_ref(read):
    rows = read(
        "#CHROM POS ID REF ALT A1 TEST BETA SE",
        "23 5 rs1 A G A ADD 1 1",
        "23 5 rs1 A G A PC1 9 1",
        "23 6 rs2 A C,T T ADD 2 1",
    )
    assert rows[["chrom", "other_allele", "z"]].values.tolist() == [["X", "G", 1], ["X", "A", 2]]


def test_names_give_positions_where_no_column_does(read):
    names = ("chr2:123:A:G", "X_45_A_G", "rs7")
    rows = read("MarkerName EA NEA Z", *(f"{name} A G 1" for name in names))
    assert rows.chrom[:2].tolist() == ["2", "X"] and rows.pos.fillna(0).tolist() == [123, 45, 0]


def test_a_vcf_of_several_studies_needs_a_choice(read):
    lines = ("#CHROM POS ID REF ALT INFO FORMAT one two", "1 5 . A G . ES:SE 1:1 -4:2")
    with pytest.raises(InputError, match="study=NAME"):
        read(*lines)
    assert read(*lines, study="two").z[0] == -2


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("odds_ratio standard_error", "-0.1 0.1", "line 2.*beta=odds_ratio"),
        ("beta p_value", "0.1 7.3", "line 2.*neg_log_10_p_value=p_value"),
        ("beta standard_error p_value", "1.02 0.01 0.05", "do not give its p-values"),
        ("beta standard_error", "1.02 0.01", "odds ratios called beta"),
        ("beta standard_error", "(0.02) 0.01", "line 2.*not a number"),
        ("beta", "0.1", "standard_error, p_value or an interval"),
    ],
)
def test_mislabelled_columns_are_refused(read, columns, cells, message):
    with pytest.raises(InputError, match=message):
        read(f"{PLACE} {columns}", *[f"1 1 A G {cells}"] * 30)


LINES = ["#CHR\tBP\tEA\tNEA\tBETA\tSE", *(f"1\t{pos}\tA\tG\t{pos / 8}\t2" for pos in range(1, 400))]
TEXT = "\n".join(LINES) + "\n"
SAVED = {
    "a.gz": gzip.compress(TEXT.encode()),
    "a.bgz": b"".join(gzip.compress(part.encode()) for part in (TEXT[:999], TEXT[999:], "")),
    "windows.txt": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "padded.txt": ("  " + TEXT.replace("\t", "   ").replace("\n", " \n  ")).encode(),
    "european.csv": TEXT.replace("\t", ";").replace(".", ",").encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_saved(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    assert read_file(tmp_path / name).kept.z.tolist() == [pos / 16 for pos in range(1, 400)]


@pytest.mark.parametrize(("name", "data"), [("a.gz", SAVED["a.gz"]), ("a.txt", TEXT.encode())])
def test_a_truncated_file_is_refused(tmp_path, name, data):
    (tmp_path / name).write_bytes(data[:-12])
    with pytest.raises(InputError, match="truncated"):
        read_file(tmp_path / name)


def test_batches_are_filtered_and_joined(tmp_path, monkeypatch):
    monkeypatch.setattr("crosspgs.tables.text.BLOCK_CHARACTERS", 500)
    monkeypatch.setattr(reader, "BATCH_ROWS", 100)
    (tmp_path / "a.txt").write_text(TEXT)
    rows = reader.read_rows(find_format(tmp_path / "a.txt", {}), lambda r: r.pos.values % 50 == 0)
    assert rows.read == 399 and rows.kept.z.tolist() == [pos / 16 for pos in range(50, 400, 50)]


def test_p_refines_a_coarsely_rounded_effect(read):
    header = f"{PLACE} odds_ratio standard_error p_value"
    rows = read(header, "1 1 A G 1.01 0.006 0.0214482", "1 2 A G 1.01 0.006 1e-9")
    beyond_rounding = np.log(1.01) / 0.006
    assert rows.z.tolist() == pytest.approx([2.3, beyond_rounding], abs=1e-3)


@pytest.mark.parametrize(
    ("columns", "cells", "question", "answer", "z"),
    [
        ("beta Effect SE", "1 3 1", "beta could be beta or Effect", {"beta": "Effect"}, 3),
        ("Z joint_beta joint_z", "1 2 3", "beta could be Z or joint_beta", {"z": "joint_z"}, 3),
        ("b se bJ", "1 1 3", "beta could be b or bJ", {"beta": "bJ"}, 3),
        ("beta P pval", "1 .5 .05", "p_value could be P or pval", {"p_value": "pval"}, 1.959964),
        (
            "beta se beta_male se_male",
            "1 1 6 2",
            "as in beta=beta_male,standard_error=se_male",
            {"beta": "beta_male", "standard_error": "se_male"},
            3,
        ),
    ],
)
def test_two_candidates_for_a_role_are_a_question(read, columns, cells, question, answer, z):
    lines = f"SNP A1 A2 {columns}", f"rs1 A G {cells}"
    with pytest.raises(InputError, match=question):
        read(*lines)
    assert read(*lines, **answer).z[0] == pytest.approx(z)


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("SNP A1 A2 beta Effect SE", "rs1 A G 2 2 1"),
        ("SNP A1 A2 beta Effect SE", "rs1 A G NA 2 1"),
        ("SNP rsid A1 A2 beta SE beta_lower effect_type", "1:5 rs1 A G 2 1 0 missense"),
        ("SNP A1 A2 beta OR OR_95L OR_se SE", "rs1 A G 2 7.39 1 NA 1"),
        (f"{PLACE} beta standard_error effect_allele_frequency beta_male", "1 5 A G 2 1 .5 9"),
    ],
)
def test_copies_blanks_and_what_the_format_settles_are_no_question(read, columns, cells):
    assert read(columns, cells).z[0] == 2


def test_the_neale_labs_effect_allele_is_the_last_of_the_variant(read):
    lines = ("variant minor_allele minor_AF n_complete_samples beta se", "X:5:AT:G AT .1 500 2 1")
    row = read(*lines).iloc[0]
    assert list(row[["chrom", "pos", "effect_allele", "other_allele"]]) == ["X", 5, "G", "AT"]
    assert (row.z, row.n) == (2, 500)
    with pytest.raises(InputError, match="effect allele is the last in the column variant"):
        read(*lines, effect_allele="minor_allele")


# Each says that G, against A at 1:4293 and with frequency 0.2, has z = -2 in 7,931 people.
DIALECTS = {
    "GEMMA": (
        "chr rs ps n_miss n_obs allele1 allele0 af beta se l_remle p_wald p_lrt",
        "1 rs1 4293 69 7931 G A 0.2 -0.25 0.125 1.2 0.0455 0.0456",
    ),
    "names without separators": (
        "Chrom Pos rsids effectAllele otherAllele EffectAlleleFreq Beta minus_log10_pval SE N",
        "chr1 4293 rs1 G A 0.2 -0.25 1.342 0.125 7931",
    ),
    "early PGC": ("hg19chrc bp a1 a2 FREQ_A1 EFFECT_A1 se N", "chr1 4293 G A .2 -.25 .125 7931"),
    "MVP": (
        "SNP_ID chrom pos ref alt ea af num_samples beta sebeta pval r2",
        "rs1 1 4293 G A G 0.2 7931 -0.25 0.125 0.0455 0.99",
    ),
    "MVP, disease": (
        "SNP_ID chrom pos ref alt ea af num_samples case_af num_cases or ci pval",
        "rs1 1 4293 A G G 0.2 7931 0.3 900 0.7788 0.61,0.99 0.0455",
    ),
    "rvtests": (
        "CHROM POS REF ALT N_INFORMATIVE AF U V STAT DIRECTION EFFECT SE PVALUE",
        "1 4293 A G 7931 0.2 -16 64 4 - -0.25 0.125 0.0455",
    ),
    "rvtests, for meta-analysis": (
        "CHROM POS REF ALT N_INFORMATIVE AF U_STAT SQRT_V_STAT ALT_EFFSIZE PVALUE",
        "1 4293 A G 7931 0.2 -16 8 -0.25 0.0455",
    ),
    "GWAS-VCF": (
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT study",
        "1 4293 . A G . . AF=0.5;RSID=rs1 NS:ES:SE:AF 7931:-0.25:0.125:0.2",
    ),
    "all in the ID": ("SNP EA EAF BETA SE N", "chr1_4293_A_G_b38 G 0.2 -0.25 0.125 7931"),
}


@pytest.mark.parametrize("name", DIALECTS)
def test_dialects(read, name):
    row = read(*DIALECTS[name]).iloc[0]
    assert row[["chrom", "pos", "effect_allele", "other_allele"]].tolist() == ["1", 4293, "G", "A"]
    assert [row.z, row.frequency, row.n] == pytest.approx([-2, 0.2, 7931], rel=1e-4)
    assert "rs1" not in DIALECTS[name][1] or row.id == "rs1"


def test_mtag_gives_its_own_statistics_and_not_those_that_went_in(read):
    header = "SNP CHR BP A1 A2 Z N FRQ mtag_beta mtag_se mtag_z mtag_pval"
    row = read(header, "rs1 1 9 G A 1.5 5000 0.2 -0.25 0.125 -2 0.0455").iloc[0]
    assert row.z == pytest.approx(-2, rel=1e-4) and np.isnan(row.n)


def test_the_number_without_a_call_is_no_sample_size(read):
    assert read("SNP EA BETA SE n_miss", "rs1 A 1 1 69").n.isna().all()


def test_snptest_gives_the_effect_of_allele_b(read):
    header = "rsid alleleA alleleB all_total all_OR frequentist_add_beta_1 frequentist_add_se_1"
    row = read(header, "rs1 A G 7931 0.8 -0.25 0.125").iloc[0]
    assert row[["effect_allele", "other_allele", "z", "n"]].tolist() == ["G", "A", -2, 7931]
