"""PCs count only if both halves of the genome show them, against simulations with known truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosspgs.genotypes.blocks import Sample
from crosspgs.kernels.layout import row_words
from crosspgs.population.pca import StandardisedMatrix, StandardisedVariants, fit_components
from crosspgs.population.pruning import in_long_range_ld
from crosspgs.population.repetition import genome_halves, share_fine_structure, shared_directions
from packing import pack

PEOPLE, VARIANTS = 1000, 2000


def packed(dosages):
    padding = 32 * row_words(dosages.shape[1]) - dosages.shape[1]
    return pack(np.pad(dosages, ((0, 0), (0, padding)))).view(np.uint64)


def populations(rng, shares, fst):
    """Variants x people, and people x indicators of their population."""
    ancestral = rng.uniform(0.2, 0.8, (VARIANTS, 1))
    drift = np.full(len(shares), 1 / fst - 1)
    frequency = rng.beta(ancestral * drift, (1 - ancestral) * drift)
    member = rng.choice(len(shares), PEOPLE, p=shares)
    return rng.binomial(2, frequency[:, member]).astype(np.int8), np.eye(len(shares))[member]


def on_few_haplotypes(rng, variants):
    haplotypes = rng.integers(2, size=(variants, 5))
    return haplotypes[:, rng.integers(5, size=(2, PEOPLE))].sum(axis=1)


def fit(dosages, chromosomes=10, known=None, least=0):
    """The components, and people x their scores."""
    genotypes = StandardisedVariants.of(np.arange(VARIANTS), dosages.mean(axis=1) / 2, np.zeros(1))
    genotypes = genotypes.take(genotypes.sd > 0)
    chrom = pd.Series(genotypes.variants * chromosomes // VARIANTS + 1).astype(str)
    known = np.empty((PEOPLE, 0)) if known is None else known
    components = fit_components(genotypes, chrom, packed(dosages), known, 20, least)
    standard = (dosages[genotypes.variants].T - genotypes.mean) / genotypes.sd
    return components, standard @ components.loadings.T


def explained(columns, by):
    design = np.column_stack([np.ones(PEOPLE), by])
    left = columns - design @ np.linalg.lstsq(design, columns)[0]
    return 1 - left.var(axis=0) / columns.var(axis=0)


@pytest.mark.parametrize("chromosomes", [1, 2, 10])
def test_repeated_pcs_are_those_of_a_plain_svd(chromosomes):
    dosages, _ = populations(np.random.default_rng(1), [0.5, 0.3, 0.15, 0.05], 0.05)
    components, scores = fit(dosages, chromosomes)
    frequency = dosages.mean(axis=1) / 2
    standard = (dosages.T - 2 * frequency) / np.sqrt(2 * frequency * (1 - frequency))
    plain = np.linalg.svd(standard, full_matrices=False)[0][:, :3]
    assert components.repeated == scores.shape[1] == 3
    assert np.abs(np.corrcoef(plain.T, scores.T).diagonal(3)).min() > 0.99


def test_a_region_of_ld_is_no_pc_even_if_it_outweighs_ancestry():
    rng = np.random.default_rng(2)
    dosages, member = populations(rng, [0.5, 0.5], 0.01)
    dosages[20:180] = on_few_haplotypes(rng, 160)
    components, scores = fit(dosages, least=2)
    assert (components.repeated, scores.shape[1]) == (1, 2)
    assert explained(member[:, 0], scores[:, 0]) > 0.85
    assert explained(scores[:, 0], dosages[20:180:8].T) < 0.1


def test_only_what_given_pcs_miss_is_added():
    rng = np.random.default_rng(3)
    dosages, member = populations(rng, [0.5, 0.3, 0.2], 0.05)
    _, pcs = fit(dosages)
    assert fit(dosages, known=pcs)[0].repeated == 0
    assert fit(dosages, known=member[:, 1:] + rng.normal(0, 0.01, (PEOPLE, 2)))[0].repeated == 0
    components, added = fit(dosages, known=pcs[:, :1])
    assert components.repeated == 1
    assert explained(member, np.column_stack([pcs[:, 0], added])).min() > 0.95


@pytest.mark.parametrize("uneven", [False, True], ids=["alike", "some people vary more"])
def test_noise_is_seldom_repeated(uneven):
    rng = np.random.default_rng(4)
    spread = np.where(uneven & (np.arange(400) < 40), 10, 1)
    halves = rng.normal(size=(300, 2, 6, 400)) * spread
    halves -= halves.mean(axis=-1, keepdims=True)
    assert np.mean([shared_directions(*pair, known=1)[1] > 0 for pair in halves]) <= 0.01
    assert np.mean([share_fine_structure(*pair, pair[0, :0], known=1) for pair in halves]) <= 0.01


@pytest.mark.parametrize(("groups", "fst", "fine"), [(3, 0.05, False), (50, 0.015, True)])
def test_structure_that_no_pc_holds_is_noticed(groups, fst, fine):
    dosages, _ = populations(np.random.default_rng(7), np.full(groups, 1 / groups), fst)
    assert fit(dosages)[0].fine_structure == fine


def test_long_range_ld_is_found_and_ancestry_is_not_taken_for_it():
    rng = np.random.default_rng(5)
    dosages, _ = populations(rng, [0.5, 0.3, 0.2], 0.1)
    dosages[700:800] = on_few_haplotypes(rng, 100)
    masked = in_long_range_ld(Sample(packed(dosages), range(VARIANTS), PEOPLE), np.arange(VARIANTS))
    assert masked[700:800][dosages[700:800].std(axis=1) > 0].all()
    assert np.delete(masked, np.s_[700:800]).mean() < 0.01


@given(st.lists(st.integers(1, 300), min_size=1, max_size=8).filter(lambda sizes: sum(sizes) >= 50))
@settings(derandomize=True, deadline=None)
def test_the_genomes_halves_are_apart_and_large(sizes):
    one, other = genome_halves(pd.Series(np.arange(len(sizes)).repeat(sizes)).astype(str))
    assert not (one & other).any()
    assert min(one.mean(), other.mean()) >= 0.25


def test_packed_products_are_those_of_the_decoded_genotypes():
    rng = np.random.default_rng(6)
    dosages = rng.integers(-1, 3, (300, 70), dtype=np.int8)
    genotypes = StandardisedVariants.of(
        np.arange(0, 300, 2), rng.uniform(0.3, 0.7, 150), np.zeros(1)
    )
    standard = np.where(dosages[::2] < 0, 0, ((dosages[::2].T - genotypes.mean) / genotypes.sd).T)
    matrix = StandardisedMatrix(genotypes, packed(dosages), 70)
    loadings, scores = rng.normal(size=(3, 150)), rng.normal(size=(3, 70))
    np.testing.assert_allclose(matrix.scores(loadings), loadings @ standard, atol=0.5)
    np.testing.assert_allclose(matrix.loadings(scores), scores @ standard.T, atol=0.5)
