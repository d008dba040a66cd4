"""A cohort like a biobank has the LD, ancestries, families and traits that it claims."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed

from crosspgs import Biobank, InputError, simulate_biobank, write_biobank
from crosspgs.cli import main
from crosspgs.kernels.haplotypes import add_effects
from crosspgs.simulation.biobank import founders
from crosspgs.simulation.biobank.inheritance import cohort_haplotypes, draw_generations
from crosspgs.simulation.biobank.traits import draw_allele_effects

AOU = Biobank("aou", people=6000, variants=6000, chromosomes=2, traits=6)


@pytest.fixture(scope="module")
def aou():
    return simulate_biobank(AOU)


def group_calls(simulated, group):
    """Variants x the group's people, with the mean for a missing call."""
    cohort, dosages = simulated
    calls = np.ma.masked_less(dosages[:, cohort.people["group"] == group], 0).astype(np.float32)
    return np.where(calls.mask, calls.mean(axis=1, keepdims=True).data, calls.data)


def mean_r2(calls, distance):
    """Between common variants that are so many places apart."""
    common = np.abs(calls.mean(axis=1) - 1) < 0.9
    z = (calls - calls.mean(axis=1, keepdims=True)) / calls.std(axis=1, keepdims=True).clip(1e-6)
    r = (z[distance:] * z[:-distance]).mean(axis=1)
    return np.mean(r[common[distance:] & common[:-distance]] ** 2)


def hudson_fst(one, other):
    p, q = one.mean(axis=1) / 2, other.mean(axis=1) / 2
    return np.sum((p - q) ** 2) / np.sum(p * (1 - q) + q * (1 - p))


def naive_alleles(words):
    """Variants x haplotypes."""
    return np.array([row >> bit & 1 for row in words for bit in range(16)])


def test_ld_decays_and_is_shorter_in_africa(aou):
    european, african = (group_calls(aou, group)[3000:] for group in ("european", "african"))
    at_4_kb, at_100_kb, at_2_mb = (mean_r2(european, distance) for distance in (1, 25, 500))
    assert 0.2 < at_4_kb < 0.6
    assert at_4_kb > 2 * at_100_kb > 40 * at_2_mb
    assert mean_r2(african, 1) < 0.8 * at_4_kb


def test_ld_in_the_mhc_reaches_megabases(aou):
    european = group_calls(aou, "european")
    assert mean_r2(european[900:1800], 500) > 30 * mean_r2(european[3000:], 500)


def test_groups_have_drifted_as_the_demography_implies(aou):
    """Hudson's Fst is the mean of two populations' drift, 1 - exp(-sum of 1 / 2N).

    Since leaving Africa that is 0.46 in Europe and 0.11 in Africa, for an Fst of 0.29, or about
    0.2 with a fifth of admixture. Since Europe and Asia parted it is 0.11 and 0.16.
    """
    european, african, latino, asian = (group_calls(aou, name) for name in AOU.history.groups)
    assert hudson_fst(european, african) == pytest.approx(0.2, abs=0.05)
    assert hudson_fst(european, asian) == pytest.approx(0.135, abs=0.05)
    assert hudson_fst(european, latino) < 0.4 * hudson_fst(european, asian)


def test_admixed_peoples_genotypes_follow_their_shares(aou):
    european, african = (group_calls(aou, name) for name in ("european", "african"))
    likeness = (african.mean(axis=1) - european.mean(axis=1)) @ african
    shares = aou[0].people.query("group == 'african'")["african_share"]
    assert shares.mean() == pytest.approx(0.8, abs=0.03)
    assert np.corrcoef(likeness, shares)[0, 1] > 0.1


def test_a_founder_effect_makes_distant_ld(aou):
    finns = simulate_biobank(replace(AOU, like="finngen", people=3120, traits=1))
    isolated, outbred = (group_calls(cohort, "european")[3000:] for cohort in (finns, aou))
    assert mean_r2(isolated, 400) > 3 * mean_r2(outbred, 400)


def test_siblings_have_a_kinship_of_a_quarter_and_one_half_fold(aou):
    cohort, dosages = aou
    families = cohort.people.groupby("family")
    pairs = np.array([rows for rows in families.indices.values() if len(rows) == 2])
    assert 2 * len(pairs) / AOU.people == pytest.approx(0.12, abs=0.01)
    one, other = dosages[:, pairs[:, 0]], dosages[:, pairs[:, 1]]
    called = (one >= 0) & (other >= 0)
    one, other = one[called], other[called]
    king = 0.5 - 0.5 * np.sum((one - other) ** 2) / (np.sum(one == 1) + np.sum(other == 1))
    assert king == pytest.approx(0.25, abs=0.025)
    assert (families[["fold", "half", "group"]].nunique() == 1).all(axis=None)


def test_spouses_genetic_values_for_height_correlate():
    design = Biobank("finngen", people=8000, variants=3000, chromosomes=5)
    genome = founders.draw_genome(design)
    effects = draw_allele_effects(design, genome)["height"]
    pedigree = draw_generations(design, genome, effects)
    up_to_parents = replace(pedigree, parents=pedigree.parents[:-1])
    values = np.zeros(2 * design.people, np.float32)
    for number, words in enumerate(cohort_haplotypes(design, genome, up_to_parents)):
        add_effects(words, effects[number], values)
    spouses = values.reshape(2, -1).sum(axis=0)[pedigree.parents[-1]]
    assert np.corrcoef(spouses)[0, 1] == pytest.approx(0.15, abs=0.04)


def test_calls_and_genetic_values_are_those_of_the_haplotypes():
    design = Biobank("ukb", people=203, variants=1001, chromosomes=2, traits=3)
    cohort, dosages = simulate_biobank(design)
    genome = founders.draw_genome(design)
    effects = draw_allele_effects(design, genome)
    pedigree = draw_generations(design, genome, effects["height"])
    genotypes = [
        naive_alleles(words).reshape(-1, 2, design.people).sum(axis=1)
        for words in cohort_haplotypes(design, genome, pedigree)
    ]
    typed = np.vstack([rows[part.typed] for rows, part in zip(genotypes, genome, strict=True)])
    np.testing.assert_array_equal(dosages[dosages >= 0], typed[dosages >= 0])
    for name, per_allele in effects.items():
        genetic = np.concatenate(per_allele) @ np.vstack(genotypes)
        assert np.corrcoef(genetic, cohort.genetic[name])[0, 1] > 0.99999


def test_traits_have_the_heritability_in_the_table(aou):
    cohort, dosages = aou
    heritability = cohort.heritability.set_index("trait")["h2"]
    covariates = cohort.covariates.assign(intercept=1).to_numpy()
    european = cohort.people["group"] == "european"
    intended = {"height": 0.6, "bmi": 0.3, "immune": 0.4, "ldl": 0.25, "blood_pressure": 0.15}
    for name, h2 in intended.items():
        both = np.column_stack([cohort.genetic[name], cohort.phenotypes[name]])
        residuals = both - covariates @ np.linalg.lstsq(covariates, both)[0]
        assert np.corrcoef(residuals.T)[0, 1] ** 2 == pytest.approx(heritability[name], abs=0.03)
        assert np.corrcoef(residuals[european].T)[0, 1] ** 2 == pytest.approx(h2, abs=0.04)
    cases = cohort.phenotypes["disease"] == 1
    assert cases.mean() == pytest.approx(0.03, abs=0.001)
    assert cohort.people[cases].value_counts(["fold", "half"]).between(16, 20).sum() == 10
    assert cohort.genetic["disease"][cases].mean() > cohort.genetic["disease"].mean() + 0.8
    assert (dosages < 0).mean() == pytest.approx(0.005, rel=0.05)


@pytest.mark.parametrize(("people", "split"), [(101, True), (104, False)])
def test_files_hold_the_cohort(tmp_path, people, split):
    design = Biobank("aou", people, variants=701, chromosomes=2, split_by_chromosome=split)
    cohort, dosages = simulate_biobank(design)
    write_biobank(design, tmp_path / "c")
    beds = [open_bed(path) for path in sorted(tmp_path.glob("*.bed"))]
    assert len(beds) == 1 + split
    read = np.hstack([bed.read() for bed in beds])
    np.testing.assert_array_equal(np.nan_to_num(read.T, nan=-1), dosages)
    assert [name for bed in beds for name in bed.sid] == list(cohort.variants["id"])
    truth = pd.read_csv(tmp_path / "c.truth.tsv", sep="\t")
    assert list(truth["IID"]) == list(beds[-1].iid)
    np.testing.assert_allclose(truth["height"], cohort.genetic["height"], rtol=1e-6)


def test_another_seed_draws_other_people_of_the_same_populations(aou):
    other = simulate_biobank(replace(AOU, people=1000, traits=1, seed=2))
    assert hudson_fst(group_calls(aou, "european"), group_calls(other, "european")) < 0.005
    assert not set(other[0].people["IID"]) & set(aou[0].people["IID"])


def simulate(monkeypatch, prefix, options):
    words = ["crosspgs", "simulate", "--out", str(prefix), "--like", "ukb", *options.split()]
    monkeypatch.setattr(sys, "argv", words)
    main()


def test_the_command_leaves_out_the_pcs(tmp_path, monkeypatch):
    simulate(monkeypatch, tmp_path / "c", "--people 100 --variants 600 --pcs 0")
    assert list(pd.read_csv(tmp_path / "c.covar.tsv", sep="\t")) == ["FID", "IID", "sex"]
    traits = pd.read_csv(tmp_path / "c.h2.tsv", sep="\t")["trait"]
    assert list(traits) == ["height", "bmi", "immune", "disease"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--h2 0.5", "--h2 does not go with --like"),
        ("--people 1", "people must be from 100"),
        ("--traits 7", "traits must be from 1 to 6"),
    ],
)
def test_the_command_refuses_what_it_cannot_make(tmp_path, monkeypatch, options, message):
    with pytest.raises(SystemExit, match=message):
        simulate(monkeypatch, tmp_path / "c", options)
    assert not list(tmp_path.iterdir())


def test_a_missing_msprime_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "msprime", None)
    with pytest.raises(InputError, match="pip install msprime"):
        founders._coalescent_region.__wrapped__(1)
