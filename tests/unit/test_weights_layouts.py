"""Weights as their tools write them, against sums worked out from the calls."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crosspgs.errors import InputError
from in_process import run_weights
from preparing import write_genotypes

RNG = np.random.default_rng(0)
CALLS, WEIGHT = RNG.integers(3, size=(25, 12)), RNG.standard_normal(25).round(3)
SUM = WEIGHT @ CALLS
LDPRED = "chrom pos sid nt1 nt2 raw_beta ldpred_beta"


@pytest.fixture
def score(tmp_path):
    variants = [f"1 rs{n} {100 + n} A G" for n in range(25)]
    bed = write_genotypes(tmp_path / "g.bed", [f"0 p{n}" for n in range(12)], variants, CALLS)

    def run(header, row, **options):
        cells = ({"n": n, "pos": 100 + n, "w": w, "minus": -w} for n, w in enumerate(WEIGHT))
        lines = [row.format(**cell, first=cell["w"] * (cell["n"] < 5)) for cell in cells]
        (tmp_path / "s.txt").write_text("\n".join([header, *lines]).strip())
        return run_weights(tmp_path, [bed], [tmp_path / "s.txt"], **options)[0].iloc[:, 2:]

    return run


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "1\trs{n}\t{pos}\tA\tG\t{w:.6e}"),
        ("", "1.0,rs{n},{pos}.0,A,G,{w},"),
        ("Id Name Chrom Position A1 A2 A1Frq A1Effect SE PIP", "{n} rs{n} 1 7 A G .3 {w} .1 .1"),
        ("SNP A1 BETA SE PIP BETAlast", "rs{n} A {w} .1 .1 {minus}"),
        (LDPRED, "chrom_1 {pos} x A G {w}1 {w}"),
        ("Predictor A1 A2 Centre Model1", "1:{pos} A G 0.6 {w}"),
        ("SNP CHR BP GENPOS ALLELE1 ALLELE0 BETA", "x 1 {pos} 0.01 A G {w}"),
        ("SNP A1 BETA", "chr1:{pos}:G:A A {w}"),
    ],
    ids=[
        "PRS-CS",
        "PRS-CS from a spreadsheet",
        "GCTB",
        "SBayesRC",
        "LDpred",
        "LDAK",
        "BOLT-LMM",
        "places in IDs",
    ],
)
def test_each_tools_file(score, header, row):
    assert_allclose(score(header, row).s, SUM, atol=1e-5)


def test_an_id_names_the_other_allele_and_so_can_rule_a_variant_out(score):
    with pytest.raises(InputError, match="only 0 of its 25"):
        score("SNP A1 BETA", "1:{pos}:C:A A {w}")


def test_ldpred_weights_that_run_against_their_gwas_are_a_question(score):
    row = "chrom_1 {pos} rs{n} A G {w} {minus}"
    with pytest.raises(InputError, match="effect_allele=nt2,other_allele=nt1"):
        score(LDPRED, row)
    scores = score(LDPRED, row, weights_columns="effect_allele=nt2,other_allele=nt1")
    assert_allclose(scores.s, SUM - 2 * WEIGHT.sum(), atol=1e-5)


@pytest.mark.parametrize(
    "header",
    [
        "rsID effect_allele other_allele n effect_weight_a effect_weight_b",
        "Predictor A1 A2 Centre a b",
    ],
)
def test_several_scores_in_one_file(score, header):
    row = "rs{n} A G 1 {w} {first}"
    scores = score(header, row)
    assert list(scores) == ["s.a", "s.b"]
    assert_allclose(scores.T, [SUM, WEIGHT[:5] @ CALLS[:5]], atol=1e-5)
    chosen = score(header, row, weights_columns=f"effect_weight={header.split()[-2]}")
    assert_allclose(chosen.T, [SUM], atol=1e-5)


def test_any_other_file_without_a_header_needs_its_columns_by_number(score):
    with pytest.raises(InputError, match="--weights_columns"):
        score("", "rs{n} A {w}")
    scores = score("", "rs{n} A {w}", weights_columns="rsid=1,effect_allele=2,effect_weight=3")
    assert_allclose(scores.s, SUM, atol=1e-5)
