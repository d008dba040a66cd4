"""Scores from the VCF and BCF that plink2 writes, against `plink2 --score` on their source."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from genotype_files import write_pgen
from in_process import run_weights
from preparing import write_table


@pytest.mark.parametrize(
    ("export", "suffix", "imputed"),
    [
        ("vcf bgz", "vcf.gz", False),
        ("bcf", "bcf", False),
        ("vcf vcf-dosage=DS", "vcf", True),
        ("bcf vcf-dosage=DS-force", "bcf", True),
        ("vcf bgz vcf-dosage=GP", "vcf.gz", True),
    ],
)
def test_sums_with_missing_calls_and_males_on_x(oracle, tmp_path, export, suffix, imputed):
    rng = np.random.default_rng(0)
    values = (
        rng.integers(33, size=(40, 50)) / 16 if imputed else rng.integers(3, size=(40, 50)) * 1.0
    )
    if not imputed:
        values[30:, ::2] = 2 * (values[30:, ::2] > 0)
    values[:30][rng.random((30, 50)) < 0.1] = np.nan
    people = [f"0 p{n} {1 + n % 2}" for n in range(50)]
    variants = [f"{'1X'[n >= 30]} rs{n} {5_000_000 + n} A G" for n in range(40)]
    pgen = write_pgen(tmp_path / "g.pgen", people, variants, values)
    terms = {"rsID": [f"rs{n}" for n in range(40)], "effect_allele": rng.choice(["A", "G"], 40)}
    weights = write_table(tmp_path / "s.txt", **terms, effect_weight=rng.normal(0, 0.1, 40))
    command = (
        f"--pfile g --export {export} --score s.txt header cols=+scoresums --out v --threads 1"
    )
    subprocess.run(
        [oracle("plink2"), *command.split()], cwd=tmp_path, check=True, capture_output=True
    )

    found = run_weights(tmp_path, [tmp_path / f"v.{suffix}"], [weights])[0].s
    np.testing.assert_allclose(found, run_weights(tmp_path, [pgen], [weights])[0].s, atol=1e-4)
    expected = pd.read_csv(tmp_path / "v.sscore", sep="\t").SCORE1_SUM
    np.testing.assert_allclose(found, expected, atol=1e-4)
