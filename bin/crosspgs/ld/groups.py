"""Sorts the cohort's people by ancestry, from their labels or their PCs. It sees no phenotype.

People are placed by the allele frequencies that their PCs predict, on a scale on which the squared
distance between two groups is their Fst. PCs that are noise, or the structure within a country,
then count for as little as they matter.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import Sample
from crosspgs.ld import FEWEST_OF_AN_ANCESTRY, MOST_ANCESTRIES
from crosspgs.ld.sample import centred_dosages
from crosspgs.stats.adjust import orthonormal_directions, sums_of_squares
from crosspgs.stats.clusters import cluster_centres, nearest_centres

SCATTERED_VARIANTS = 600  # spread over the genome; enough to measure an Fst roughly
FST_OF_LABELS = 0.003  # labels that are nearer are one ancestry, as the regions of a country are
FST_OF_CLUSTERS = 0.02  # likewise for clusters; the peoples of one continent are nearer
# The least distance between two clusters, in SDs within them. It must exceed 2.7, which is that
# between the two halves of one normal distribution.
LEAST_GAP = 4.0
LEAST_CLUSTERED = 0.7  # of the people: if most are in small clusters, those are families
MOST_CLUSTERS = 12  # that k-means starts from, before those that are near are merged
MOST_CLUSTERED_PEOPLE = 20_000  # k-means sees an even sample of so many, which bounds its time


@dataclass(frozen=True)
class AncestryGroup:
    """The people of one ancestry, as rows of the cohort."""

    labels: list[str]  # the first names it; the others are of the same ancestry
    core: np.ndarray  # the people who have these labels
    people: np.ndarray  # those, and the unlabelled or rare who are nearest to them


def place_people(
    predictors: np.ndarray, samples: list[Sample], sampled: np.ndarray, statistics: pd.DataFrame
) -> np.ndarray:
    """Return people x coordinates, in which the squared distance between two groups is their Fst.

    `predictors` (people x columns) are PCs or indicators of labels. `samples` hold the genotypes
    of its `sampled` rows, and `statistics` has a row for each variant.
    """
    usable = np.flatnonzero(statistics["usable"] & (statistics["sd"] > 0))
    variants = usable[:: max(1, len(usable) // SCATTERED_VARIANTS)]
    if not (predictors.shape[1] and len(variants)):
        return np.zeros((len(predictors), 1))
    centred = predictors - predictors[sampled].mean(axis=0)
    basis = centred @ orthonormal_directions(centred[sampled])
    mean = statistics["mean"].to_numpy()
    calls = centred_dosages(samples, variants, mean)
    # The slopes of the dosages on the predictors, less chance, give the differences in frequency.
    slopes = calls @ basis[sampled].astype(np.float32)
    by_chance = sums_of_squares(calls).sum() / len(sampled) * np.eye(slopes.shape[1])
    variances, directions = np.linalg.eigh(slopes.T @ slopes - by_chance)
    diversity = 2 * mean[variants] @ (2 - mean[variants])  # Hudson's denominator, in dosages
    return basis @ (directions * np.sqrt(variances.clip(0) / diversity))


def find_groups(
    coordinates: np.ndarray, labels: pd.Series | None, trainers: np.ndarray
) -> list[AncestryGroup]:
    """Return the ancestries of the `trainers`, from the largest on, or none if there is but one.

    `coordinates` are from `place_people`. Without `labels`, the ancestries are clusters of those.
    """
    coordinates = coordinates[trainers]
    if labels is None:
        sampled = coordinates[:: ceil(len(coordinates) / MOST_CLUSTERED_PEOPLE)]
        centres = cluster_centres(sampled, MOST_CLUSTERS, resolution=FST_OF_CLUSTERS / 4)
        codes = nearest_centres(coordinates, centres)
        merged = _merge(coordinates, codes, FST_OF_CLUSTERS, LEAST_GAP)
        names = [[f"group{number + 1}"] for number in range(len(merged))]
    else:
        codes, label_of_code = pd.factorize(labels.iloc[trainers], sort=True)
        merged = _merge(coordinates, codes, FST_OF_LABELS, least_gap=0)
        names = [list(label_of_code[group]) for group in merged]

    cores = [np.isin(codes, group) for group in merged[:MOST_ANCESTRIES]]
    cores = [core for core in cores if core.sum() >= FEWEST_OF_AN_ANCESTRY]
    are_families = labels is None and np.sum(cores) < LEAST_CLUSTERED * len(coordinates)
    if len(cores) < 2 or are_families:
        return []
    core_centres = np.array([coordinates[core].mean(axis=0) for core in cores])
    nearest = nearest_centres(coordinates, core_centres)
    ancestry = np.select(cores, list(range(len(cores))), nearest)
    return [
        AncestryGroup(names[number], trainers[core], trainers[ancestry == number])
        for number, core in enumerate(cores)
    ]


def _merge(
    coordinates: np.ndarray, codes: np.ndarray, least_fst: float, least_gap: float
) -> list[list[int]]:
    """Join groups, nearest first, until all lie apart. Return each one's codes, largest first."""
    sizes = np.bincount(codes[codes >= 0])
    groups = [[int(code)] for code in np.argsort(-sizes, kind="stable") if sizes[code]]
    # One matrix holds a code's count, sums and products, and those of joined codes add up.
    with_ones = np.column_stack([np.ones(len(coordinates)), coordinates])
    moments = {code: with_ones[codes == code].T @ with_ones[codes == code] for (code,) in groups}
    while len(groups) > 1:
        sums = np.array([sum(moments[code] for code in group) for group in groups])
        people = sums[:, 0, 0]
        centres = sums[:, 0, 1:] / people[:, None]
        scatter = sums[:, 1:, 1:] - sums[:, 1:, :1] * centres[:, None]
        lines = centres[:, None] - centres
        fst = sums_of_squares(lines)
        along = np.einsum("abi,aij,abj->ab", lines, scatter, lines, optimize=True)
        # The lines are not of length 1, so this is the variance along each times its Fst.
        within = (along + along.T) / (people[:, None] + people)
        too_near = np.triu((fst < least_fst) | (fst**2 < least_gap**2 * within), 1)
        if not too_near.any():
            break
        first, second = divmod(int(np.where(too_near, fst, np.inf).argmin()), len(groups))
        groups[first] += groups.pop(second)
    return sorted(groups, key=lambda group: -sizes[group].sum())
