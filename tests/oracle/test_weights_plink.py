"""--weights against `plink2 --score`."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from in_process import run_weights
from preparing import counts, write_genotypes, write_table
from vcf_files import write_vcf


@pytest.fixture
def plink_sums(oracle, tmp_path):
    def run(bed, weights, *modifiers, options=()):
        weights[["rsID", "effect_allele", "effect_weight"]].to_csv(
            tmp_path / "plink.txt", sep="\t", index=False
        )
        command = [oracle("plink2"), "--bfile", bed.with_suffix(""), "--out", tmp_path / "plink"]
        command += ["--score", tmp_path / "plink.txt", "header", "cols=+scoresums", *modifiers]
        subprocess.run([*command, *options, "--threads", "1"], check=True, capture_output=True)
        return pd.read_csv(tmp_path / "plink.sscore", sep="\t").SCORE1_SUM

    return run


def simulate(tmp_path, missing):
    rng = np.random.default_rng(2)
    calls = rng.binomial(2, rng.uniform(0.05, 0.95, (700, 1)), (700, 601))
    calls[rng.random(calls.shape) < missing] = -1
    variants = [f"{1 + n % 3} rs{n} {n + 1} A G" for n in sorted(range(700), key=lambda n: n % 3)]
    bed = write_genotypes(tmp_path / "g.bed", [f"0 p{n}" for n in range(601)], variants, calls)
    weights = {"rsID": [f"rs{n}" for n in range(700)], "effect_allele": rng.choice(["A", "G"], 700)}
    return bed, pd.DataFrame(weights | {"effect_weight": rng.normal(0, 0.1, 700)})


def test_sums_with_missing_calls_in_part_of_a_file(tmp_path, plink_sums):
    bed, weights = simulate(tmp_path, missing=0.1)
    keep = write_table(tmp_path / "keep.txt", FID=0, IID=[f"p{n}" for n in range(0, 601, 2)])
    scores, _, _ = run_weights(
        tmp_path, [bed], [write_table(tmp_path / "s.txt", **weights)], keep=keep
    )
    assert_allclose(scores.s, plink_sums(bed, weights, options=["--keep", keep]), atol=2e-5)


@pytest.mark.parametrize("model", ["dominant", "recessive"])
def test_dominant_and_recessive_sums(tmp_path, plink_sums, model):
    bed, weights = simulate(tmp_path, missing=0)
    path = write_table(tmp_path / "s.txt", **weights, **{f"is_{model}": True})
    scores, _, _ = run_weights(tmp_path, [bed], [path])
    assert_allclose(scores.s, plink_sums(bed, weights, model), atol=2e-5)


def test_a_published_score(tmp_path, plink_sums, public_data):
    bed = public_data / "genotypes" / "cineca" / "cineca_synthetic_subset.bed"
    path = public_data / "pgs_catalog" / "PGS001229_22.txt"
    scores, notes, _ = run_weights(tmp_path, [bed], [path])
    bim = pd.read_csv(bed.with_suffix(".bim"), sep="\t", header=None, usecols=[1, 3])
    weights = pd.read_csv(path, sep="\t", comment="#").drop(columns="rsID")
    weights = weights.merge(bim.set_axis(["rsID", "chr_position"], axis=1))
    assert counts(notes, "PGS001229_22")["used"] == len(weights)
    assert_allclose(scores.PGS001229_22, plink_sums(bed, weights), atol=2e-5)


@pytest.mark.parametrize("other_allele", [{"other_allele": list("GCA")}, {}])
@pytest.mark.parametrize("form", ["vcf", "pgen"])
def test_a_ref_effect_allele_at_a_site_with_several_alt_alleles(
    tmp_path, oracle, form, other_allele
):
    calls = "0/0 0/2 2/2 1/2 0/1 1/1"
    records = [f"chr1 {n}00 rs{n} A G,C . PASS . GT {calls}" for n in (1, 2, 3)]
    # Another record at the same position is another site.
    records.append("chr1 300 rs4 A AT . PASS . GT 1/1 0/1 0/0 0/0 0/1 0/0")
    vcf = write_vcf(tmp_path / "g.vcf", list("abcdef"), records)
    weights = {"rsID": ["rs1", "rs2", "rs3"], "effect_allele": list("AAC")}
    path = write_table(tmp_path / "s.txt", **weights, effect_weight=[1, 10, 100], **other_allele)
    command = [oracle("plink2"), "--vcf", vcf, "--make-pgen", "--out", tmp_path / "g", "--score"]
    command += [path, "header", "no-mean-imputation", "cols=+scoresums", "--threads", "1"]
    subprocess.run(command, check=True, capture_output=True)
    scores, _, _ = run_weights(tmp_path, [tmp_path / f"g.{form}"], [path])
    assert_allclose(scores.s, pd.read_csv(tmp_path / "g.sscore", sep="\t").SCORE1_SUM, atol=1e-4)
