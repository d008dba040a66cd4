"""The search for relatives, against KING's definition and simulated pedigrees."""

import numpy as np
import pandas as pd
import pytest

from crosspgs.cohort.kin import pairs as pairs_module
from crosspgs.cohort.kin.families import find_families, pedigree_pairs, unrelated_people
from crosspgs.cohort.kin.pairs import RELATED, join_pairs, pair_table
from crosspgs.errors import InputError
from crosspgs.kernels.layout import row_words
from crosspgs.notes import Notes
from crosspgs.population import kinship as kinship_module
from crosspgs.population.folds import deal_halves
from crosspgs.population.kinship import find_pairs, plan_search
from crosspgs.population.planes import person_planes
from crosspgs.population.screen import screened_pairs
from crosspgs.population.section import Kin, note_relatives
from crosspgs.simulation.cohort import Design, simulate_cohort
from packing import pack


def packed(dosages):
    padding = 32 * row_words(dosages.shape[1]) - dosages.shape[1]
    return pack(np.pad(dosages, ((0, 0), (0, padding)))).view(np.uint64)


def search_in(dosages, spacing=180_000):
    known = np.where(dosages < 0, np.nan, dosages).astype(np.float32)
    panel = pd.DataFrame(
        {
            "usable": np.nanstd(known, axis=1) > 0,
            "frequency": np.nanmean(known, axis=1) / 2,
            "heterozygosity": (dosages == 1).sum(axis=1) / (dosages >= 0).sum(axis=1),
            "chrom": "1",
            "pos": np.arange(len(dosages)) * spacing,
        }
    )
    pilot, people = dosages[:, :200], dosages.shape[1]
    search = plan_search(packed(pilot), np.ones(pilot.shape[1], bool), panel, people, thinned=False)
    search = search.only_certain()
    return search, person_planes(packed(dosages), search.variants, people)


def naive_king(one, other):
    both = (one >= 0) & (other >= 0)
    one, other = one[both], other[both]
    return 0.5 - ((one - other) ** 2).sum() / (4 * min((one == 1).sum(), (other == 1).sum()))


def as_set(pairs):
    return set(map(tuple, np.sort(np.asarray(pairs)[:, :2].astype(int)).tolist()))


@pytest.fixture(scope="module")
def pedigree():
    counts = {"sibling_pairs": 100, "half_sibling_pairs": 100, "cousin_pairs": 300}
    genome = {"variants": 16_000, "chromosomes": 22, "spacing": 180_000}
    structure = {"minority": 0.2, "admixed": 0.05, "fst": 0.02}
    cohort, dosages = simulate_cohort(Design(people=3100, **genome, **counts, **structure))
    dosages[::4, cohort.relatives[::7, 0]] = -1  # poor calls must not hide a relative
    search, planes = search_in(dosages)
    return cohort, dosages, search, planes, find_pairs(search, planes)


def test_simulated_relatives_have_their_degree(pedigree):
    cohort = pedigree[0]
    means = pd.Series(cohort.kinship).groupby(cohort.degree).mean()
    np.testing.assert_allclose(means, [0.25, 0.125, 0.0625], atol=0.006)


def test_the_screen_keeps_relatives_and_few_others(pedigree):
    cohort, dosages, search, _, pairs = pedigree
    assert search.certain < 1.2 * RELATED
    assert np.isfinite(search.screen_limit)
    detected = as_set(pairs)
    assert as_set(cohort.relatives[cohort.degree < 3]) <= detected
    cousins = cohort.relatives[cohort.degree == 3]
    above = as_set([pair for pair in cousins if naive_king(*dosages[:, pair].T) > search.cutoff])
    assert len(above) > 200
    assert len(above & detected) > 0.97 * len(above)
    assert len(detected - as_set(cohort.relatives)) < 0.01 * len(cohort.people)


@pytest.mark.slow
@pytest.mark.parametrize("within", [True, False])
def test_the_screen_counts_opposite_homozygotes_exactly(within):
    rng = np.random.default_rng(1)
    dosages = rng.integers(-1, 3, (3072, 1100), dtype=np.int8)
    dosages[:, :3] = [0, 2, -1]  # the largest count, and nobody
    scales = rng.uniform(0.8, 1.2, 1100)
    scales[:3] = 3072 / 350, 1, 0
    screen = person_planes(packed(dosages), np.arange(3072), 1100)
    counts = (dosages == 0).T.astype(np.float32) @ (dosages == 2).astype(np.float32)
    expected = counts + counts.T < 350 * scales[:, None] * scales
    expected = np.tril(expected, -1) if within else expected
    detected = np.concatenate(list(screened_pairs(screen, 350 * scales, screen, scales, within)))
    assert len(detected) == expected.sum()
    assert as_set(detected) == as_set(np.argwhere(expected))


def test_siblings_are_not_given_up_on_a_stage_of_rare_variants():
    """The variants beyond the screen are counted first, and here many people carry none."""
    rng = np.random.default_rng(0)
    frequency = np.r_[np.full(3072, 0.4), np.full(200, 0.005)]
    mothers, fathers = rng.binomial(2, frequency[:, None], (2, len(frequency), 200))
    children = [rng.binomial(1, mothers / 2) + rng.binomial(1, fathers / 2) for _ in range(2)]
    search, planes = search_in(np.hstack(children).astype(np.int8))
    siblings = {(first, first + 200) for first in range(200)}
    assert siblings <= as_set(find_pairs(search, planes))


@pytest.mark.parametrize(("kinship", "warnings"), [(0.17, 0), (0.19, 1)])
def test_parting_a_possible_pair_as_alike_as_siblings_is_warned_of(kinship, warnings):
    pairs = pd.DataFrame({"kinship": [0.24, kinship], "source": "possible", "apart": [False, True]})
    notes = Notes()
    note_relatives(Kin(pairs, {"cutoff": 0.165, "variants": 3000}, folds_given=False), notes)
    assert len(notes.warnings) == warnings


def test_kinship_is_kings(pedigree):
    _, dosages, *_, pairs = pedigree
    expected = [naive_king(dosages[:, a], dosages[:, b]) for a, b in pairs[["one", "other"]].values]
    np.testing.assert_allclose(pairs["kinship"], expected, atol=1e-6)


def test_blocks_of_people_give_the_same_pairs(pedigree):
    *_, search, planes, pairs = pedigree
    first, second = planes[:1031], planes[1031:]
    later = find_pairs(search, second)
    later[["one", "other"]] += len(first)
    parts = [find_pairs(search, first), later, find_pairs(search, first, second)]
    pd.testing.assert_frame_equal(join_pairs(parts), pairs)


def test_with_few_variants_only_the_closest_pairs_are_certain():
    _, dosages = simulate_cohort(Design(people=600, variants=1000))
    dosages[:, 1] = dosages[:, 0]
    search, planes = search_in(dosages, spacing=4000)
    detected = as_set(find_pairs(search, planes))
    assert search.certain > 3 * RELATED
    assert (0, 1) in detected
    assert len(detected) < 20


def test_a_region_of_long_range_ld_makes_nobody_related():
    """An eighth of the variants lie on six haplotypes, of which many people have the same two."""
    rng = np.random.default_rng(1)
    dosages = rng.binomial(2, rng.uniform(0.2, 0.8, (8000, 1)), (8000, 1000)).astype(np.int8)
    haplotypes = rng.integers(2, size=(1000, 6))
    dosages[3000:4000] = haplotypes[:, rng.integers(6, size=(2, 1000))].sum(axis=1)
    search, planes = search_in(dosages)
    assert search.certain == RELATED
    assert find_pairs(search, planes).empty


@pytest.mark.slow
def test_the_screen_passes_few_pairs_of_a_mixed_cohort(monkeypatch):
    rng, passed = np.random.default_rng(1), []
    ancestral = rng.uniform(0.1, 0.9, (12_000, 1))
    drift = 1 / np.array([0.05, 0.1, 0.25]) - 1
    frequency = rng.beta(ancestral * drift, (1 - ancestral) * drift).astype(np.float32)
    frequency = frequency[:, rng.choice(3, 3000, p=[0.45, 0.3, 0.25])]
    dosages = sum((rng.random(frequency.shape, np.float32) < frequency).view(np.int8) for _ in "ab")

    def counted(*arguments):
        for pairs in screened_pairs(*arguments):
            passed.append(len(pairs))
            yield pairs

    monkeypatch.setattr(kinship_module, "screened_pairs", counted)
    find_pairs(*search_in(dosages))
    assert 0 < sum(passed) < 0.02 * 3000**2 / 2


def test_inbred_siblings_are_found():
    rng = np.random.default_rng(1)
    parents = 2 * rng.integers(2, size=(6000, 100, 2), dtype=np.int8)
    lines = np.take_along_axis(parents, rng.integers(2, size=(6000, 100, 2)), axis=2)
    search, planes = search_in(lines.reshape(6000, 200))
    pairs = find_pairs(search, planes)
    assert as_set(pairs) == {(line, line + 1) for line in range(0, 200, 2)}
    assert pairs["kinship"].mean() == pytest.approx(0.25, abs=0.01)


def test_pedigree_pairs():
    # 0 and 1 have the children 2 and 3; 4 is 0's alone; 5 and 6 share the absent parents 8 and 9.
    father, mother = np.array([[-1, -1, 0, 0, 0, 8, 8, -1], [-1, -1, 1, 1, -1, 9, 9, -1]])
    pairs = pedigree_pairs(np.arange(8), father, mother).set_index(["one", "other"])["kinship"]
    first = dict.fromkeys([(0, 2), (0, 3), (0, 4), (1, 2), (1, 3), (2, 3), (5, 6)], 0.25)
    assert pairs.to_dict() == first | {(2, 4): 0.125, (3, 4): 0.125}


def test_only_a_family_too_large_is_cut_and_at_its_weakest_links():
    chain = np.arange(11)
    kinship = np.where(chain % 3 == 2, 0.05, 0.25)
    pairs = join_pairs(
        [pair_table(chain, chain + 1, kinship), pair_table(chain[:5] + 12, chain[:5] + 13, 0.05)]
    )
    family = find_families(pairs.assign(source="table"), np.arange(20), most=6)
    assert list(pd.factorize(family)[0]) == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, *[4] * 6, 5, 6]


def test_possible_pairs_join_small_families_closest_first_and_cut_none():
    chain = np.arange(29)
    related = pair_table(chain, chain + 1, 0.1).assign(source="pedigree")
    star = pair_table(np.full(20, 30), np.arange(31, 51), np.linspace(0.2, 0.15, 20))
    possible = pd.concat([star, pair_table(np.array([0]), np.array([51]), 0.22)])
    family = find_families(
        pd.concat([related, possible.assign(source="possible")]), np.arange(52), 30
    )
    assert list(pd.factorize(family)[0]) == [*[0] * 30, *[1] * 12, *range(2, 12)]


def test_the_unrelated_set_drops_the_hub():
    pairs = pair_table(np.array([0, 0, 0, 4]), np.array([1, 2, 3, 5]), 0.25)
    assert list(np.flatnonzero(unrelated_people(pairs, np.arange(7)))) == [1, 2, 3, 4, 6]


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(pairs_module, "MAX_PAIRS", 3)
    with pytest.raises(InputError, match="--fold_file"):
        join_pairs([pair_table(np.arange(4), np.arange(1, 5), 0.25)])


@pytest.mark.parametrize("seed", range(5))
def test_families_stay_whole_and_cases_even(seed):
    rng = np.random.default_rng(seed)
    people, halves = 1003, 2 * (seed + 2)
    family = rng.integers(people if seed else 250, size=people)
    cases = rng.random((people, 2))[family] < [0.3, 0.05]  # wholly familial
    lot = rng.permutation(people)
    dealt = deal_halves(lot, family, cases, halves)
    assert pd.Series(dealt).groupby(family).nunique().max() == 1
    assert np.ptp(np.bincount(dealt)) <= 6
    assert np.ptp(np.bincount(dealt, cases[:, 1])) <= 4
    order = rng.permutation(people)
    assert (deal_halves(lot[order], family[order], cases[order], halves) == dealt[order]).all()


@pytest.mark.slow
@pytest.mark.parametrize("lines", [300, 2800], ids=["few lines", "mostly lines"])
def test_inbred_lines_among_outbred_people(lines):
    rng, half = np.random.default_rng(0), lines // 2
    frequency = rng.uniform(0.1, 0.9, (6000, 1))
    dosages = rng.binomial(2, frequency, (6000, 3100)).astype(np.int8)
    parents = 2 * (rng.random((2, 6000, half)) < frequency)
    for first in (0, half):
        from_one = np.repeat(rng.random((120, half)) < 0.5, 50, axis=0)
        dosages[:, first : first + half] = np.where(from_one, *parents)
    order = rng.permutation(3100)
    detected = as_set(find_pairs(*search_in(dosages[:, order])))
    siblings = as_set(np.argsort(order)[np.arange(lines).reshape(2, -1).T])
    assert siblings <= detected and len(detected - siblings) < 100


def test_duplicates_are_found_however_high_the_cutoff():
    _, dosages = simulate_cohort(Design(people=600, variants=150, chromosomes=1, missing=0))
    dosages[:, 300:] = dosages[:, :300]
    search, planes = search_in(dosages, spacing=4000)
    assert search.certain > 0.45
    detected = as_set(find_pairs(search, planes))
    assert as_set(np.arange(600).reshape(2, -1).T) <= detected


@pytest.mark.parametrize("rarest", [0.01, 0.3])
def test_the_search_tells_siblings_from_parents_despite_wrong_calls(rarest):
    rng = np.random.default_rng(1)
    frequency = rng.uniform(rarest, 0.5, (4000, 1, 1, 1))
    parents = rng.random((4000, 60, 2, 2)) < frequency  # variants x families x parents x alleles
    passed_on = rng.random((2, 4000, 60, 2)) < 0.5
    children = np.where(passed_on, parents[..., 0], parents[..., 1]).sum(axis=-1)
    dosages = np.hstack([parents[:, :, 0].sum(axis=-1), *children]).astype(np.int8)
    wrong = rng.random(dosages.shape) < 0.002
    dosages[wrong] = rng.integers(-1, 3, wrong.sum())
    pairs = find_pairs(*search_in(dosages))
    assert (pairs["kinship"] > 0.18).sum() == 180
    assert as_set(pairs[pairs["siblings"] == 1]) == {(k, k + 60) for k in range(60, 120)}
