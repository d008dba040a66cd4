"""Genomes as they come, against plink2's sums of what bcftools and PLINK make of the same files."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crosspgs
from genome_files import Species

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SPECIES = Species(seed=5)
NAMES = ["a", "b", "c"]
CALLS = SPECIES.draw(3, 0)


@pytest.fixture
def shell(oracle, tmp_path):
    for program in ("bcftools", "plink2", "plink1.9"):
        oracle(program)
    SPECIES.fasta(tmp_path / "genome.fa")
    command = ["bash", "-euo", "pipefail", "-c"]
    return lambda text: subprocess.run([*command, text], cwd=tmp_path, check=True)


def ours(tmp_path, name, weights, **options):
    reference = tmp_path / "genome.fa"
    return crosspgs.score(
        genotypes=tmp_path / name, weights=weights, reference=reference, progress=False, **options
    ).scores["weights"]


def plink_sums(tmp_path, shell, source, weights, keys):
    """The sums of the variants that `source` has, under the IDs `keys`. A missing call adds 0."""
    weights.assign(rsID=keys)[["rsID", "effect_allele", "effect_weight"]].to_csv(
        tmp_path / "weights.tsv", sep="\t", index=False, header=False
    )
    shell(f"plink2 {source} --score weights.tsv no-mean-imputation cols=scoresums --out sums")
    return pd.read_csv(tmp_path / "sums.sscore", sep="\t")["SCORE1_SUM"]


def test_variant_sites_alone_and_merged(tmp_path, shell):
    for name, calls in zip(NAMES, CALLS.T, strict=True):
        SPECIES.variant_sites(tmp_path / f"{name}.vcf", name, calls, shifted=True)
        shell(f"bcftools view {name}.vcf -Oz -o {name}.vcf.gz; bcftools index {name}.vcf.gz")
    shell("bcftools merge ?.vcf.gz -Ob -o merged.bcf")
    shell("bcftools merge --missing-to-ref ?.vcf.gz | bcftools norm -f genome.fa > normal.vcf")
    v = SPECIES.variants
    keys = v.chrom + ":" + v.pos.astype(str) + ":" + v.ref + ":" + v.alt
    source = "--vcf normal.vcf --set-all-var-ids '@:#:$r:$a'"
    expected = plink_sums(tmp_path, shell, source, SPECIES.weights(), keys)
    assert_allclose(expected, SPECIES.weight @ CALLS, atol=1e-6)
    for name in ("?.vcf.gz", "merged.bcf", "normal.vcf"):
        found = ours(tmp_path, name, SPECIES.weights(), absent="reference")
        assert_allclose(found, expected, atol=1e-6)


def test_gvcfs_alone_and_merged(tmp_path, shell):
    on_ref = np.arange(300) % 2 == 0
    weights = SPECIES.weights(on_ref)[SPECIES.is_snp]
    keys = weights["chr_name"] + ":" + weights["chr_position"].astype(str)
    shell("sed '/>/!y/acgt/ACGT/' genome.fa > capitals.fa")  # plink2 tells a from A
    expected = []
    for name, calls in zip(NAMES, CALLS.T, strict=True):
        SPECIES.gvcf(tmp_path / f"{name}.vcf", name, calls, "<*>")
        shell(f"bcftools view {name}.vcf -Oz -o {name}.vcf.gz; bcftools index {name}.vcf.gz")
        shell(f"bcftools convert --gvcf2vcf -f capitals.fa {name}.vcf > every_base.vcf")
        source = "--vcf every_base.vcf --set-all-var-ids '@:#'"
        expected += [plink_sums(tmp_path, shell, source, weights, keys)[0]]
    assert_allclose(ours(tmp_path, "?.vcf.gz", weights), expected, atol=1e-6)
    shell("bcftools merge --gvcf capitals.fa ?.vcf.gz > merged.vcf")
    assert_allclose(ours(tmp_path, "merged.vcf", weights), expected, atol=1e-6)


def test_consumer_text(tmp_path, shell):
    weights = SPECIES.weights(np.arange(300) % 2 == 0)[SPECIES.is_snp]
    SPECIES.consumer(tmp_path / "a.txt", CALLS[:, 0], rows=SPECIES.is_snp)
    shell("plink1.9 --23file a.txt --make-bed --out converted")
    expected = plink_sums(tmp_path, shell, "--bfile converted", weights, weights["rsID"])
    assert_allclose(ours(tmp_path, "a.txt", weights), expected, atol=1e-6)
