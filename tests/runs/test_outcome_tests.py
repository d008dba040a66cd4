"""A score's test against an outcome holds its level, whatever the outcome shares with the trait."""

import numpy as np
import pytest
from scipy.stats import norm

from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import write_gwas
from crosspgs.stats.tuning import Tuning
from crosspgs.traits.plots import CasesByQuantile, MeanByQuantile
from in_process import cross_predict, files_of
from outcome_experiments import null_scores, shared_variance, z_values
from preparing import write_table

SHAPE = {"people": 1000, "variants": 200, "chromosomes": 10, "pcs": 1}


@pytest.fixture(scope="module")
def nulls(tmp_path_factory):
    return null_scores(tmp_path_factory.mktemp("nulls"), 60, **SHAPE)


@pytest.mark.parametrize(("rho", "binary"), [(0, False), (0.3, False), (0.6, False), (0.3, True)])
def test_null_outcomes_are_significant_at_the_tests_level(nulls, rho, binary):
    z = z_values(nulls, "cohort", rho, binary, outcomes=20)
    assert np.mean(np.abs(z) > 1.96) == pytest.approx(0.05, abs=0.02)


def test_only_people_with_both_values_share_noise():
    rng, place = np.random.default_rng(1), np.arange(40_000)
    trait, noise, sex = rng.normal(size=(3, len(place)))
    outcome = 0.8 * trait + 0.6 * noise + 3 * sex

    def shared(measured, trained):
        return shared_variance(
            Tuning.on(measured, outcome, sex), Tuning.on(trained, trait + 3 * sex, sex)
        )

    assert shared(place >= 0, place >= 0) == pytest.approx(0.64, abs=0.01)
    assert shared(place < 20_000, place >= 10_000) == pytest.approx(0.64 / 6, abs=0.01)
    assert shared(place < 20_000, place >= 20_000) == 0


def test_metrics_are_widened_by_source_and_correlation(tmp_path):
    design = Design(**SHAPE, causal=20)
    cohort = write_cohort(design, tmp_path / "c")
    study, dosages = simulate_cohort(Design(**vars(design) | {"seed": 2}))
    write_gwas(tmp_path / "gwas.tsv", study.variants, dosages, study.phenotypes["Q1"])
    sheet = write_table(tmp_path / "sheet.tsv", trait=["Q1"], file="gwas.tsv", overlap="none")
    trait, noise = cohort.phenotypes["Q1"], np.random.default_rng(1).normal(size=design.people)
    pheno = write_table(
        tmp_path / "p.tsv", IID=cohort.people["IID"], Q1=trait, near=trait + noise, far=noise
    )
    options = {"methods": "ct", "relatives": "ignore", "outcomes": "near,far", "sumstats": sheet}
    run = cross_predict(tmp_path, **files_of(tmp_path / "c") | {"pheno": pheno}, **options)
    rows = run.table("metrics.tsv").set_index(["score", "trait"])
    error = (np.arctanh(rows["r_high"]) - np.arctanh(rows["r"])) / norm.ppf(0.975)
    factors = error**2 * (design.people - 5)
    for score, own in {"Q1": 2.5, "Q1.cohort.ct": 2.5, "Q1.external.ct": 1.25}.items():
        expected = {"Q1": own, "near": (1 + own) / 2, "far": 1}
        assert dict(factors[score]) == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("binary", [False, True])
def test_the_quantiles_intervals_cover_a_null_trait(binary):
    rng, covered = np.random.default_rng(7), []
    for _ in range(40):
        score, trait = rng.standard_normal((2, 2000))
        trait = (trait > norm.isf(0.2)).astype(float) if binary else trait
        everybody = Tuning.on(np.ones(2000, bool), trait, np.empty((2000, 0)))
        table = (CasesByQuantile if binary else MeanByQuantile)(score, everybody).table
        covered += list((table["low"] < 0.2 * binary) & (table["high"] > 0.2 * binary))
    assert 0.94 < np.mean(covered) < 0.99
