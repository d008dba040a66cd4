"""With one chromosome there is no score, and with no relatives the test is that of plink2."""

import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from association_experiments import read_ssf
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from genotype_files import lists_of_bed
from in_process import cross_predict, files_of
from preparing import write_genotypes

SHAPE = {"traits": 2, "binary_traits": 1, "prevalence": 0.3, "h2": 0.2, "most_unmeasured": 0.2}
DESIGN = Design(people=4000, variants=300, chromosomes=1, pcs=3, missing=0, **SHAPE)


@pytest.mark.parametrize("chrom", ["1", "X"])
def test_it_equals_plink2(tmp_path, oracle, chrom):
    cohort, prefix = write_cohort(DESIGN, tmp_path / "c"), tmp_path / "c"
    calls = simulate_cohort(DESIGN)[1]
    if chrom == "X":
        people, variants = lists_of_bed(tmp_path / "c.bed")
        calls = np.where(cohort.covariates["sex"] == 1, 2 * (calls > 0), calls)
        write_genotypes(tmp_path / "c.bed", people, [f"X{v[1:]}" for v in variants], calls)
    options = {"methods": "ct", "relatives": "ignore", "pc_count": 0, "transform": "none"}
    options |= {"covar_cols": "PC1-PC3", "folds": 2, "save_model": False}
    run = cross_predict(tmp_path, **files_of(prefix), **options, association=True)
    command = "--bfile c --pheno c.pheno.tsv --covar c.covar.tsv --covar-name PC1-PC3 --threads 1 "
    command += "--glm hide-covar omit-ref cols=+beta --out c"
    subprocess.run(
        [oracle("plink2"), *command.split()], cwd=tmp_path, check=True, capture_output=True
    )

    def both(trait, suffix):
        ours = read_ssf(run.folder, trait)
        theirs = pd.read_csv(f"{prefix}.{trait}.glm.{suffix}", sep="\t", index_col="ID")
        theirs = theirs.loc[ours.index]
        assert len(ours) > 260 and (ours["chromosome"] == {"1": 1, "X": 23}[chrom]).all()
        assert (ours["effect_allele"] == theirs["A1"]).all() and (
            ours["n"] == theirs["OBS_CT"]
        ).all()
        return ours, theirs

    ours, theirs = both("Q1", "linear")  # which everybody has
    assert np.allclose(ours["beta"], theirs["BETA"], rtol=1e-4, atol=1e-6)
    assert np.allclose(ours["standard_error"], theirs["SE"], rtol=1e-4)
    common = ours["effect_allele_frequency"].between(0.05, 0.95)  # rarer ones may be corrected
    assert np.allclose(ours["p_value"][common], theirs["P"][common], rtol=2e-3, atol=0)
    ours, theirs = both("Q2", "linear")
    assert np.allclose(ours["beta"], theirs["BETA"], rtol=0.02, atol=1e-6)
    assert np.allclose(ours["standard_error"], theirs["SE"], rtol=0.01)
    ours, theirs = both("B1", "logistic.hybrid")  # where plink2 has Wald's test
    common = ours["effect_allele_frequency"].between(0.05, 0.95)
    assert np.allclose(ours["beta"][common], theirs["BETA"][common], rtol=0.02, atol=0.01)
    modest = common & (theirs["Z_STAT"].abs() < 2)
    z = ours["beta"] / ours["standard_error"]
    assert np.allclose(z[modest], theirs["Z_STAT"][modest], rtol=0.025, atol=1e-3)

    # Further out, Wald's test falls behind the likelihood ratio, which the saddlepoint follows.
    status = cohort.phenotypes["B1"].to_numpy() - 1
    design = sm.add_constant(
        cohort.covariates.filter(regex="PC|sex" if chrom == "X" else "PC").to_numpy()
    )
    without = sm.Logit(status, design, missing="drop").fit(disp=0).llf
    for name in z.index[common & ~modest]:
        dosages = calls[cohort.variants["id"] == name][0]
        fit = sm.Logit(status, np.column_stack([design, dosages]), missing="drop").fit(disp=0)
        assert abs(z[name]) == pytest.approx(np.sqrt(2 * (fit.llf - without)), rel=0.02)
