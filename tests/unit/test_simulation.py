"""The simulated cohort has the properties that other tests and the benchmarks rely on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed

from crosspgs.errors import InputError
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort


def frequencies(dosages):
    return np.ma.masked_less(dosages, 0).mean(axis=1).data / 2


@pytest.mark.parametrize("people", [1, 101, 104])
def test_files_hold_the_cohort(tmp_path, people):
    design = Design(people=people, variants=45, missing=0.1, split_by_chromosome=True)
    cohort, dosages = simulate_cohort(design)
    write_cohort(design, tmp_path / "c")
    beds = [open_bed(tmp_path / f"c.chr{chromosome}.bed") for chromosome in (1, 2)]
    read = np.hstack([bed.read() for bed in beds])
    np.testing.assert_array_equal(np.nan_to_num(read.T, nan=-1), dosages)
    assert [*beds[0].allele_1, *beds[1].allele_1] == list(cohort.variants["a1"])
    written = pd.read_csv(tmp_path / "c.pheno.tsv", sep="\t")
    assert list(written["IID"]) == list(beds[1].iid)
    np.testing.assert_allclose(written["Q1"], cohort.phenotypes["Q1"], rtol=1e-6)


def test_traits_follow_the_design():
    design = Design(people=8000, variants=1000, null_traits=1, binary_traits=1, chromosomes=10)
    cohort, dosages = simulate_cohort(replace(design, least_unmeasured=0.02, most_unmeasured=0.3))
    assert cohort.genetic["Q1"].var() == pytest.approx(0.5, rel=0.25)
    assert (cohort.phenotypes["Q1"] - cohort.genetic["Q1"]).var() == pytest.approx(0.6, rel=0.05)
    assert not cohort.genetic["N1"].any()
    assert cohort.phenotypes["B1"].mean() - 1 == pytest.approx(0.1, abs=0.025)
    np.testing.assert_allclose(cohort.phenotypes.isna().mean(), [0.02, 0.16, 0.3], atol=0.015)
    assert (dosages < 0).mean() == pytest.approx(0.015, rel=0.15)


def test_another_seed_draws_other_people_with_the_same_ld():
    design = Design(people=3000, variants=400, chromosomes=1, missing=0)
    one, other = (simulate_cohort(replace(design, seed=seed))[1] for seed in (1, 2))
    assert abs(np.corrcoef(one[0], other[0])[0, 1]) < 0.06
    r_one, r_other = np.corrcoef(one), np.corrcoef(other)
    assert np.corrcoef(np.diag(r_one, 2), np.diag(r_other, 2))[0, 1] > 0.97
    assert np.mean(np.diag(r_one, 1) ** 2) > 20 * np.mean(np.diag(r_one, 300) ** 2)


def test_siblings_share_half():
    cohort, dosages = simulate_cohort(Design(people=400, sibling_pairs=100, missing=0))
    frequency = frequencies(dosages)[:, None]
    one, other = (dosages[:, side] - 2 * frequency for side in cohort.siblings.T)
    assert np.sum(one * other) / np.sum(one * one) == pytest.approx(0.5, abs=0.04)
    assert cohort.kinship.mean() == pytest.approx(0.25, abs=0.02)


def test_the_minority_has_drifted():
    cohort, dosages = simulate_cohort(Design(minority=0.3, fst=0.05, chromosomes=10))
    minority = cohort.people["minority"].to_numpy()
    p, q = frequencies(dosages[:, minority]), frequencies(dosages[:, ~minority])
    hudson = np.sum((p - q) ** 2) / np.sum(p * (1 - q) + q * (1 - p))
    assert hudson == pytest.approx(0.05, rel=0.3)
    assert np.corrcoef(cohort.covariates["PC1"], minority)[0, 1] > 0.98


@pytest.mark.parametrize("bad", [{"people": 0}, {"h2": 1.5}, {"chromosomes": 23}, {"traits": -1}])
def test_an_impossible_design_is_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Design(**bad)
