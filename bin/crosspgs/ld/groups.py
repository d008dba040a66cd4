"""Sorts the cohort's people by ancestry, from their labels or their PCs. It sees no phenotype.

People are placed by the allele frequencies that their PCs predict, on a scale on which the squared
distance between two groups is their Fst. PCs that are noise, or the structure within a country,
then count for as little as they matter.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import Sample
from crosspgs.ld import FEWEST_OF_AN_ANCESTRY, MOST_ANCESTRIES
from crosspgs.ld.sample import centred_dosages
from crosspgs.stats.adjust import orthonormal_directions, sums_of_squares

SCATTERED = 600  # variants that stand for the genome
LABELS_APART, CLUSTERS_APART = 0.003, 0.02  # Fst: within a country, and within a continent
# Between two clusters, in SDs within them. The halves of one normal cloud are 2.7 apart.
LEAST_GAP = 4.0
LEAST_CLUSTERED = 0.7  # of the people: if most are in small clusters, those are families
CLUSTERS, ROUNDS, MOST_CLUSTERED = 12, 8, 20_000


@dataclass(frozen=True)
class Group:
    labels: list[str]  # the first names it; the others are of the same ancestry
    core: np.ndarray  # the people who have these labels
    people: np.ndarray  # those, and the unlabelled or rare who are nearest to them


def place_people(
    predictors: np.ndarray, samples: list[Sample], sampled: np.ndarray, statistics: pd.DataFrame
) -> np.ndarray:
    """People x coordinates. `samples` hold the genotypes of the `sampled` rows of `predictors`."""
    usable = np.flatnonzero(statistics["usable"] & (statistics["sd"] > 0))
    variants, mean = usable[:: max(1, len(usable) // SCATTERED)], statistics["mean"].to_numpy()
    if not (predictors.shape[1] and len(variants)):
        return np.zeros((len(predictors), 1))
    centred = predictors - predictors[sampled].mean(axis=0)
    basis = centred @ orthonormal_directions(centred[sampled])
    calls = centred_dosages(samples, variants, mean)
    slopes = calls @ basis[sampled].astype(np.float32)
    by_chance = sums_of_squares(calls).sum() / len(sampled) * np.eye(slopes.shape[1])
    sizes, directions = np.linalg.eigh(slopes.T @ slopes - by_chance)
    diversity = 2 * mean[variants] @ (2 - mean[variants])  # Hudson's denominator, in dosages
    return basis @ (directions * np.sqrt(sizes.clip(0) / diversity))


def find_groups(places: np.ndarray, labels: pd.Series | None, trainers: np.ndarray) -> list[Group]:
    """The ancestries of the people who train, from the largest on; none if there is but one."""
    places = places[trainers]
    if labels is None:
        codes, apart = _clusters(places), CLUSTERS_APART
    else:
        (codes, names), apart = pd.factorize(labels.iloc[trainers], sort=True), LABELS_APART
    merged = _merge(places, codes, apart, LEAST_GAP if labels is None else 0)
    cores = [np.isin(codes, own) for own in merged[:MOST_ANCESTRIES]]
    cores = [core for core in cores if core.sum() >= FEWEST_OF_AN_ANCESTRY]
    if len(cores) < 2 or (labels is None and np.sum(cores) < LEAST_CLUSTERED * len(places)):
        return []
    nearest = _nearest(places, np.array([places[core].mean(axis=0) for core in cores]))
    nearest = np.select(cores, list(range(len(cores))), nearest)
    return [
        Group(
            [f"group{number + 1}"] if labels is None else list(names[merged[number]]),
            trainers[core],
            trainers[nearest == number],
        )
        for number, core in enumerate(cores)
    ]


def _clusters(places: np.ndarray) -> np.ndarray:
    """k-means, seeded at points far from each other so that a small group gets its own."""
    some = places[:: -(-len(places) // MOST_CLUSTERED)]
    centres, distance = some.mean(axis=0, keepdims=True), np.inf
    while len(centres) < CLUSTERS:
        distance = np.minimum(distance, sums_of_squares(some - centres[-1]))
        if np.max(distance) < CLUSTERS_APART / 4:
            break
        centres = np.vstack([centres, some[np.argmax(distance)]])
    for _ in range(ROUNDS):
        nearest = _nearest(some, centres)
        centres = np.array([some[nearest == own].mean(axis=0) for own in np.unique(nearest)])
    return _nearest(places, centres)


def _nearest(places: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.argmin(sums_of_squares(centres) - 2 * places @ centres.T, axis=1)


def _merge(places: np.ndarray, codes: np.ndarray, apart: float, gap: float) -> list[list[int]]:
    """Join groups, nearest first, until all are `apart` and have a `gap`. The larger come first."""
    sizes = np.bincount(codes[codes >= 0])
    groups = [[int(code)] for code in np.argsort(-sizes, kind="stable") if sizes[code]]
    augmented = np.column_stack([np.ones(len(places)), places])
    moments = {code: (own := augmented[codes == code]).T @ own for (code,) in groups}
    while len(groups) > 1:
        sums = np.array([sum(moments[code] for code in own) for own in groups])
        people, centres = sums[:, 0, 0], sums[:, 0, 1:] / sums[:, 0, :1]
        scatter = sums[:, 1:, 1:] - sums[:, 1:, :1] * centres[:, None]
        lines = centres[:, None] - centres
        distances = sums_of_squares(lines)
        along = np.einsum("abi,aij,abj->ab", lines, scatter, lines, optimize=True)
        within = (along + along.T) / (people[:, None] + people)  # times the squared distance
        joins = np.triu((distances < apart) | (distances**2 < gap**2 * within), 1)
        if not joins.any():
            break
        first, second = divmod(int(np.where(joins, distances, np.inf).argmin()), len(groups))
        groups[first] += groups.pop(second)
    return sorted(groups, key=lambda own: -sizes[own].sum())
