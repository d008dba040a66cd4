import numpy as np
import pytest

from logistic_examples import example, plink_gwas, run_gwas, write_for_plink

COHORTS = {
    "common disease": {"people": 4000, "prevalence": 0.2},
    "rare disease": {"people": 5000, "prevalence": 0.01, "causal": 10},
    "common health": {"people": 3000, "prevalence": 0.97, "causal": 10},
    "two ancestries": {"people": 4000, "minority": 0.2, "missing": 0.05},
    "no covariate but sex": {"people": 3000, "pcs": 0, "folds": 2},
    "small effects": {"people": 60_000, "prevalence": 0.4, "pcs": 4, "variants": 96, "h2": 0.02},
}
SMALL_P_Z = 3.8906  # p = 1e-4


def add_awkward_variants(dosages, trait):
    cases, controls = np.flatnonzero(trait == 1), np.flatnonzero(trait == 0)
    dosages[:7] = 0
    dosages[1] = 1
    dosages[2, cases[:12]] = 1
    dosages[3, controls[:40]] = 1
    dosages[4, [*cases[:3], *controls[:5]]] = 1
    dosages[5] = 2 - dosages[2]
    dosages[6, controls[0]] = 1


@pytest.mark.parametrize("name", COHORTS)
def test_logistic_gwas_matches_plink2(name, oracle, tmp_path):
    design = {"variants": 320, "binary_traits": 2, "most_unmeasured": 0.15} | COHORTS[name]
    dosages, traits, covariates, fold = example(**design)
    add_awkward_variants(dosages, traits[:, 1])
    gwas = run_gwas(dosages, traits, covariates, fold)
    write_for_plink(tmp_path, dosages, covariates)
    for left_out in (1, fold.max() + 1):
        trait = np.where(fold == left_out, np.nan, traits[:, 1])
        plink, ours = plink_gwas(oracle("plink2"), tmp_path, trait), gwas[left_out, 1]
        beta, se, z, firth = (plink[column].to_numpy() for column in ("beta", "se", "z", "firth"))
        tested, small_p = np.isfinite(z), abs(z) > SMALL_P_Z
        assert np.array_equal(ours.n, plink["n"])
        assert np.array_equal(np.isfinite(ours.z), tested)
        assert np.array_equal(ours.firth[tested], firth[tested])
        assert firth[[2, 3, 5]].all() and small_p.any()
        assert np.corrcoef(ours.z[tested], z[tested])[0, 1] > 0.9998
        assert ours.z[tested] == pytest.approx(z[tested], abs=0.15)
        # plink2's Firth fit stops short of the maximum, which test_logistic.py checks directly.
        assert (abs(ours.beta - beta) < np.where(firth, 0.002, 0.001))[small_p].all()
        assert ours.se[small_p] == pytest.approx(se[small_p], rel=0.005)
