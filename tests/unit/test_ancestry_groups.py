"""Sorting people by ancestry."""

import numpy as np
import pandas as pd
import pytest

from bands import sample_of
from crosspgs.ld.ancestry import plain_names
from crosspgs.ld.band import build_band, share_outside
from crosspgs.ld.groups import find_groups, place_people

SIZES = {"north": 1500, "south": 700, "far": 400, "few": 40}
LABELS = pd.Series(np.repeat(list(SIZES), list(SIZES.values())))
EVERYONE = np.arange(len(LABELS))


@pytest.fixture(scope="module")
def world():
    """North and south are of one ancestry, and the few are near to the far."""
    rng = np.random.default_rng(1)

    def drifted(p, fst):
        return rng.beta(p * (1 / fst - 1), (1 - p) * (1 / fst - 1)).clip(0.001, 0.999)

    north = rng.uniform(0.1, 0.9, 600)
    far = drifted(north, 0.2)
    frequencies = np.array([north, drifted(north, 0.002), far, drifted(far, 0.08)])
    calls = rng.binomial(2, frequencies.repeat(list(SIZES.values()), axis=0)).T
    statistics = pd.DataFrame({"mean": calls.mean(axis=1), "sd": calls.std(axis=1), "usable": True})
    pcs = pd.get_dummies(LABELS).to_numpy()[:, 1:] + rng.normal(0, 0.01, (len(LABELS), 3))

    def places(predictors=pcs):
        return place_people(
            predictors, sample_of(calls.astype(np.int8)).samples, EVERYONE, statistics
        )

    return places, frequencies


def test_squared_distances_are_hudsons_fst(world):
    places, (p, _, q, _) = world
    centres = pd.DataFrame(places()).groupby(LABELS).mean()
    fst = ((p - q) ** 2).sum() / (p * (1 - q) + q * (1 - p)).sum()
    assert ((centres.loc["north"] - centres.loc["far"]) ** 2).sum() == pytest.approx(fst, rel=0.1)


@pytest.mark.parametrize(
    ("labels", "names"), [(LABELS, [["north", "south"], ["far"]]), (None, [["group1"], ["group2"]])]
)
def test_near_groups_merge_and_rare_ones_join_the_nearest(world, labels, names):
    groups = find_groups(world[0](), labels, EVERYONE)
    assert [group.labels for group in groups] == names
    assert [group.core.tolist() for group in groups] == [[*range(2200)], [*range(2200, 2600)]]
    assert groups[1].people.tolist() == [*range(2200, 2640)]


def test_noise_or_trainers_of_one_ancestry_make_no_groups(world):
    noise = np.random.default_rng(2).standard_normal((len(LABELS), 20))
    assert not find_groups(world[0](noise), None, EVERYONE)
    assert not find_groups(world[0](noise[:, :0]), None, EVERYONE)
    assert not find_groups(world[0](), None, EVERYONE[:2300])
    assert not find_groups(world[0](), LABELS.where(LABELS == "nobody"), EVERYONE)


def test_one_wide_cloud_is_not_cut_and_many_small_clusters_are_families():
    rng, everyone = np.random.default_rng(1), np.arange(3000)
    cloud = rng.standard_normal((3000, 2)) * [0.2, 0.05]
    assert not find_groups(cloud, None, everyone)
    assert len(find_groups(cloud + [0, 0.4] * (everyone < 500)[:, None], None, everyone)) == 2
    family = np.repeat(np.arange(12), [500, 500] + [200] * 10)
    assert not find_groups(np.eye(12)[family] * 0.3, None, everyone)


def test_variants_of_a_minority_alone_are_not_taken_for_distant_ld():
    rng, minority = np.random.default_rng(1), np.arange(1000) < 100
    calls = rng.binomial(2, np.where(minority | (np.arange(1500)[:, None] % 3 == 0), 0.4, 0))
    sample = sample_of(calls.astype(np.int8), minority[:, None])
    band = build_band(sample, np.split(np.arange(1500), 30))
    assert share_outside(band, sample) < 0.05


def test_names_are_plain_and_distinct():
    names = plain_names(["White / British", "white.british", "汉", "../$(x)", "3"])
    assert names == ["White-British", "white-british-2", "3", "x", "3-5"]
