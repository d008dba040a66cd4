"""GWAS as particular programs and consortia write them, and what a column map may ask for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosspgs.errors import InputError
from crosspgs.external.formats import find_format
from crosspgs.external.reader import read_rows
from crosspgs.external.size import stated_size

VCF_COLUMNS = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT"


def read(folder, *lines, **column_map):
    path = folder / "gwas.txt"
    path.write_text("".join(line.replace(" ", "\t") + "\n" for line in lines))
    return read_rows(find_format(path, column_map), lambda rows: np.ones(len(rows), bool))


@pytest.mark.parametrize(
    "lines",
    [
        (
            "#CHR POS REF ALT rsid all_meta_AF inv_var_meta_beta inv_var_meta_sebeta "
            "inv_var_meta_p inv_var_het_p direction N_case N_ctrl n_dataset n_bbk",
            "1 5 A G rs1 0.25 -0.2 0.1 0.0455 0.9 +- 100 900 2 2",
        ),
        (
            "#CHR POS REF ALT SNP FINNGEN_beta all_meta_N all_inv_var_meta_beta "
            "all_inv_var_meta_sebeta all_inv_var_meta_p all_meta_sample_N all_meta_AF rsid",
            "1 5 A G 1:5:A:G 0.7 2 -0.2 0.1 0.0455 1000 0.25 rs1",
        ),
        (
            "variant.id chr pos ref alt n.obs freq MAC Score Score.SE Score.Stat Score.pval Est "
            "Est.SE PVE",
            "7 1 5 A G 1000 0.25 500 -20 10 -2 0.0455 -0.2 0.1 0.004",
        ),
        (
            "variant.id chr pos n.obs freq SPA.pval Est Est.SE other.allele effect.allele",
            "7 1 5 1000 0.25 0.0455 -0.2 0.1 A G",
        ),
        (
            "##ProgramName=Rvtests",
            "CHROM POS REF ALT N_INFORMATIVE AF N_REF U_STAT SQRT_V_STAT ALT_EFFSIZE PVALUE",
            "1 5 A G 1000 0.25:0.2:0.26 560:60:500 -20 10 -0.2 0.0455",
        ),
        (
            "CHROM POS REF ALT N_INFORMATIVE Test Beta SE Pvalue",
            "1 5 A G 1000 1:5 -0.2 0.1 0.0455",
            "1 5 A G 1000 age 0.3 0.1 0.0027",
        ),
    ],
    ids=["GBMI", "HGI", "GENESIS", "GENESIS with SPA", "rvtests disease", "rvtests Wald"],
)
def test_each_layout_gives_the_same_row(tmp_path, lines):
    (row,) = read(tmp_path, *lines).kept.to_dict("records")
    assert (row["chrom"], row["pos"], row["effect_allele"]) == ("1", 5, "G")
    assert row["other_allele"] == "A" and row.get("id", "rs1") == "rs1"
    assert row["z"] == pytest.approx(-2, abs=1e-3)
    assert row["n"] == 1000 or (row["n_cases"], row["n_controls"]) == (100, 900)
    assert row["frequency"] == 0.25 or "Test" in lines[0]


STUDY = st.tuples(st.integers(0, 3).map(lambda k: 500 * k), st.integers(2000, 900_000))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(STUDY, min_size=1, max_size=3), st.integers(-5, 5), st.data())
def test_a_gwas_vcfs_size_is_its_own_studys(tmp_path_factory, studies, excess, data):
    """One variant has an `excess` of people over the header's."""
    chosen = data.draw(st.integers(0, len(studies) - 1))
    header = [
        f"##SAMPLE=<ID=s{number},TotalControls={controls}.0"
        + (f",TotalCases={cases}.0,StudyType=CaseControl>" if cases else ",StudyType=Continuous>")
        for number, (cases, controls) in enumerate(studies)
    ]
    header.append(" ".join([VCF_COLUMNS, *(f"s{number}" for number in range(len(studies)))]))
    records = [
        f"1 {position} . A G . PASS . ES:SE:SS "
        + " ".join(f"0.1:0.1:{sum(study) + excess * (position == 1)}" for study in studies)
        for position in range(1, 6)
    ]
    rows = read(tmp_path_factory.mktemp("vcf"), *header, *records, study=f"s{chosen}").kept
    size, _ = stated_size("gwas.txt", rows, {}, errors=True)
    cases, controls = studies[chosen]
    assert size.n == pytest.approx(4 / (1 / cases + 1 / controls) if cases else controls)


def test_a_gwas_vcf_of_version_1_1_and_its_filter(tmp_path):
    rows = read(
        tmp_path,
        '##trait=<ID=t,Description="a,TotalCases=7",TotalSamples=1e+05,TotalCases=2000>',
        f"{VCF_COLUMNS} t",
        "1 5 . A G . PASS . ES:SE 1:1",
        "1 6 . A G . REF_MISMATCH . ES:SE 1:1",
    )
    assert rows.kept[["pos", "n", "n_cases"]].to_numpy().tolist() == [[5, 100_000, 2000]]
    assert rows.set_aside == {"its FILTER is not PASS": 1}


@pytest.mark.parametrize(
    ("column_map", "message"),
    [
        ({"study": "other"}, "it is no GWAS-VCF"),
        ({"base_pair_location": "other"}, "no use without chromosome"),
        ({"ci_upper": "other"}, "no use without ci_lower"),
    ],
)
def test_a_mapped_column_that_would_not_be_read_is_refused(tmp_path, column_map, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "rsid EA NEA beta se other", "rs1 A G 1 1 5", **column_map)
