"""Finds relatives without comparing everyone at every variant.

Relatives seldom have opposite homozygotes, which are quick to count. A screen of 3,072 variants
rules out over 99% of pairs. The rest get KING-robust estimates, in stages, for as long as they
might still reach the cut-off. A pilot sample of people shows how noisy each of these steps is.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import NormalDist

import numpy as np
import pandas as pd

from crosspgs.cohort.kin.pairs import DEGREES, RELATED, join_pairs, pair_table
from crosspgs.genotypes.blocks import Sample
from crosspgs.kernels.kinship import HIGH, HOMOZYGOUS, STAGE, STAGE_WORDS, estimate_kinship
from crosspgs.population.pca import Standardised
from crosspgs.population.planes import bit_planes
from crosspgs.population.pruning import in_long_range_ld, prune
from crosspgs.population.quality import inbreeding
from crosspgs.population.screen import screened_pairs

# What noise alone may put among the related pairs, and among the possibly related. The latter cost
# only freedom in dealing folds; any more of them would chain most people into one family.
FALSE_PAIRS_A_PERSON, POSSIBLE_PAIRS_A_PERSON = 0.01, 0.5
FEWEST_FOR_QUANTILE = 3  # pairs of the pilot
SCREEN_MARGIN, STAGE_MARGIN = 1.5, 3.0  # in standard errors below the cut-off
LEAST_PEOPLE_TO_SCREEN = 3000
# Above this inbreeding, heterozygotes no longer measure diversity. A person's varies more.
INBRED_COHORT, INBRED_PERSON = 0.4, 0.6
IDENTICAL = 0.49  # duplicates count as related, unless the variants cannot tell people apart
GENOME_PARTS = 16  # alternate parts give two independent estimates
LEAST_MEGABASES = 20  # in fewer, LD joins the parts, so all spread among pairs counts as noise
CHANCE_RANGE = 0.03  # how far chance takes a person's homozygosity from that of their ancestry
ALIKE_PAIRS = 0.25  # of the pilot's, which are taken to be of one ancestry
SCREEN_CANDIDATES = 3 * STAGE
BATCHES_A_TABLE = 32  # since a table takes a millisecond to make


@dataclass(frozen=True)
class Diversity:
    """The heterozygosity that random mating would give."""

    in_screen: float
    overall: float
    inbred: bool  # whether the typical person is

    def floors(self, planes: np.ndarray) -> np.ndarray:
        """For inbred people the variance of their genotypes, which KING needs; 0 for others."""
        homozygous, called = _tally(_screen(planes))
        person_f = 1 - (called - homozygous) / np.maximum(called, 1) / max(self.in_screen, 1e-9)
        inbred = (called > 0) & (self.inbred | (person_f > INBRED_PERSON))
        return np.where(inbred, self.overall * (1 + person_f), 0)


@dataclass(frozen=True)
class Homozygosity:
    """The share of a person's calls in the screen that their ancestry should make homozygous.

    It is a line in that share at the next variants, which chance moves independently.
    """

    intercept: float
    slope: float

    @classmethod
    def fit(cls, planes: np.ndarray) -> "Homozygosity":
        """From people x planes x words, of whom some may have no call."""
        shares = np.array([_homozygous_share(_screen(planes)), _homozygous_share(_next(planes))])
        in_screen, beyond = shares[:, ~np.isnan(shares).any(axis=0)]
        if len(beyond) < 2 or np.ptp(beyond) == 0:
            return cls(_median(shares[0]), 0)
        slope, intercept = np.polyfit(beyond, in_screen, 1)
        return cls(intercept, slope)

    def scales(self, planes: np.ndarray) -> np.ndarray:
        """A number for each person. A pair's opposite homozygotes go with the product of theirs.

        Unrelated people of one ancestry have half as many of those as shared heterozygotes. Within
        an ancestry, it is the person with more homozygotes who has more.
        """
        homozygous, called = _tally(_screen(planes))
        share = homozygous / np.maximum(called, 1)
        beyond = _homozygous_share(_next(planes))
        expected = self.intercept + self.slope * np.where(np.isnan(beyond), share, beyond)
        chance = np.clip(share / expected.clip(1e-9), 1 - CHANCE_RANGE, 1 + CHANCE_RANGE)
        return (1 - expected).clip(0) * chance * called / STAGE


@dataclass(frozen=True)
class Search:
    variants: np.ndarray  # rows of the panel, the most informative first
    cutoff: float  # pairs above it are listed
    certain: float  # and above this, are too alike for chance
    crowded: float  # below this, the pairs that are alike by chance outgrow the folds
    bounds: np.ndarray  # the estimate that a pair must keep up, by stage
    diversity: Diversity
    homozygosity: Homozygosity
    screen_limit: float  # of opposite homozygotes, to be multiplied by both people's scales

    def only_certain(self) -> "Search":
        """The same search, without the pairs that may be alike by chance."""
        return replace(self, cutoff=self.certain, bounds=self.bounds + self.certain - self.cutoff)


def plan_search(
    pilot: np.ndarray, passed: np.ndarray, panel: pd.DataFrame, people: int, thinned: bool
) -> Search:
    """Calibrate a search among `people` on the pilot's packed rows of the `panel` variants.

    `passed` masks those of the pilot who have enough calls. If the panel is `thinned`, the
    cut-off gives way by one standard error, so as to keep the pairs that all variants would show.
    """
    variants = _ranked_variants(Sample(pilot, range(len(panel)), len(passed)), panel)
    used, screened = np.sort(variants), np.sort(variants[:STAGE])
    inbred = bool(np.nanmedian(inbreeding(panel.iloc[used])) > INBRED_COHORT)
    expected = 2 * panel["frequency"] * (1 - panel["frequency"])
    diversity = Diversity(expected.iloc[screened].mean(), expected.iloc[used].mean(), inbred)

    pairs = np.argwhere(np.tri(passed.sum(), k=-1)).astype(np.int32, order="C")

    def planes_of(chosen: np.ndarray) -> np.ndarray:
        return bit_planes(pilot, chosen, len(passed))[passed]

    def kinship(planes: np.ndarray, stages: int) -> np.ndarray:
        return _kinship(planes, planes, pairs, np.full(stages, -np.inf), floors, floors)

    planes = planes_of(variants)
    floors = diversity.floors(planes)
    by_stage = np.array([kinship(planes, stage + 1) for stage in range(_stages(planes))])
    whole = by_stage[-1]
    typical = _median(whole)
    upper_half = whole >= typical
    # In a mixed cohort most pairs are of different ancestry. Their kinship lies far below 0, and
    # says nothing of the pairs that could pass for relatives.
    alike = whole >= _quantile(whole, 1 - ALIKE_PAIRS)
    one, other = (kinship(half, _stages(half)) for half in map(planes_of, _halves(used)))
    noise = _spread((one - other)[alike]) / 2
    if np.count_nonzero((panel["pos"] // 1_000_000).diff()) < LEAST_MEGABASES:
        noise = max(noise, np.sqrt(np.nanmean((whole[upper_half] - typical) ** 2)))

    bias = max(0, typical)  # rounded dosages, for one, have too many heterozygotes
    twins_a_person = np.mean(whole > IDENTICAL) * people
    highest = IDENTICAL if twins_a_person < 4 else 0.5
    usual = RELATED - noise * thinned
    certain = max(usual, min(bias + _deviate(FALSE_PAIRS_A_PERSON, people) * noise, highest))
    crowded = min(_crowded(whole, _median(whole[alike]), noise, people), certain)
    cutoff = max(usual, min(crowded, DEGREES["first"]))
    # The stages differ in their variants' frequencies, and so lean differently in each ancestry.
    drift = np.array([_spread((estimate - whole)[upper_half]) for estimate in by_stage])
    bounds = cutoff - STAGE_MARGIN * drift

    homozygosity = Homozygosity.fit(planes)
    limit = np.inf
    if people >= LEAST_PEOPLE_TO_SCREEN and not inbred and len(used) > STAGE // 2:
        scale = homozygosity.scales(planes)[pairs].prod(axis=1)
        scale[floors[pairs].any(axis=1) | (scale == 0)] = np.nan
        one, other = (_opposite(planes_of(half), pairs) / scale for half in _halves(screened))
        at_cutoff = _unshared(max(cutoff, RELATED) - bias) / _unshared(whole - bias)
        limit = _median(((one + other) * at_cutoff)[alike])
        limit += SCREEN_MARGIN * _spread((one - other)[alike])
    return Search(variants, cutoff, certain, crowded, bounds, diversity, homozygosity, limit)


def _ranked_variants(pilot: Sample, panel: pd.DataFrame) -> np.ndarray:
    """Rows of the panel, by heterozygosity, but with no LD among the first as far as they last.

    Long-range LD is left out: unrelated people who share its haplotypes would pass for cousins.
    """
    usable = np.flatnonzero(panel["usable"])
    usable = usable[~in_long_range_ld(pilot, usable)]
    ranked = usable[np.argsort(-panel["heterozygosity"].to_numpy()[usable], kind="stable")]
    best = np.sort(ranked[:SCREEN_CANDIDATES])
    sites = panel.iloc[best]
    genotypes = Standardised.of(best, sites["frequency"].to_numpy(), np.zeros(1))
    independent = best[prune(genotypes, sites, pilot)]
    return ranked[np.argsort(~np.isin(ranked, independent), kind="stable")]


def _unshared(kinship: np.ndarray | float) -> np.ndarray:
    """The share of the genome in which relatives can have opposite homozygotes."""
    return np.maximum(1 - 4 * kinship, 0.25)


def _deviate(pairs_a_person: float, people: int) -> float:
    return -NormalDist().inv_cdf(2 * pairs_a_person / people)


def _crowded(pilot: np.ndarray, median_alike: float, noise: float, people: int) -> float:
    """The kinship that POSSIBLE_PAIRS_A_PERSON reach by chance.

    With few variants the upper tail is shorter than a normal one, which the pilot may show.
    """
    further = _deviate(POSSIBLE_PAIRS_A_PERSON, people) + NormalDist().inv_cdf(ALIKE_PAIRS / 2)
    normal = median_alike + further * noise
    known = np.sort(pilot[~np.isnan(pilot)])
    above = int(len(known) * 2 * POSSIBLE_PAIRS_A_PERSON / people)
    return float(min(normal, known[-above]) if above >= FEWEST_FOR_QUANTILE else normal)


def find_pairs(
    search: Search, people: np.ndarray, others: np.ndarray | None = None
) -> pd.DataFrame:
    """The related pairs within `people`, or between them and `others`, who are numbered on.

    Both are people x planes x words, of the search's variants.
    """
    return join_pairs(_tables_of_pairs(search, people, others))


def _tables_of_pairs(
    search: Search, people: np.ndarray, others: np.ndarray | None
) -> Iterator[pd.DataFrame]:
    within = others is None
    others = people if others is None else others
    floors = search.diversity.floors(people)
    other_floors = search.diversity.floors(others)
    # Inbred people have too many opposite homozygotes to be screened.
    scales = np.where(floors > 0, np.inf, search.homozygosity.scales(people))
    other_scales = np.where(other_floors > 0, np.inf, search.homozygosity.scales(others))
    limits = search.screen_limit * scales.clip(1e-9)

    def related(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kinship = _kinship(people, others, pairs, search.bounds, floors, other_floors)
        return pairs[kinship > search.cutoff], kinship[kinship > search.cutoff]

    candidates = screened_pairs(_screen(people), limits, _screen(others), other_scales, within)
    batches = map(related, candidates)
    while several := list(islice(batches, BATCHES_A_TABLE)):
        pairs, kinship = map(np.concatenate, zip(*several, strict=True))
        yield pair_table(pairs[:, 0], pairs[:, 1] + (0 if within else len(people)), kinship)


def _screen(planes: np.ndarray) -> np.ndarray:
    return planes[:, :, :STAGE_WORDS]


def _next(planes: np.ndarray) -> np.ndarray:
    """The two stages after the screen, or what there is of them."""
    return planes[:, :, STAGE_WORDS : 3 * STAGE_WORDS]


def _stages(planes: np.ndarray) -> int:
    return planes.shape[2] // STAGE_WORDS


def _kinship(
    people: np.ndarray,
    others: np.ndarray,
    pairs: np.ndarray,
    bounds: np.ndarray,
    floors: np.ndarray,
    other_floors: np.ndarray,
) -> np.ndarray:
    kinship = np.full(len(pairs), np.nan)
    estimate_kinship(people, others, pairs, bounds, floors, other_floors, kinship)
    return np.where(np.isfinite(kinship), kinship, np.nan)


def _halves(variants: np.ndarray) -> list[np.ndarray]:
    parts = np.array_split(variants, GENOME_PARTS)
    return [np.concatenate(parts[start::2]) for start in (0, 1)]


def _bits(words: np.ndarray) -> np.ndarray:
    return np.bitwise_count(words).sum(axis=1)


def _tally(screen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's homozygous calls, and all their calls."""
    return _bits(screen[:, HOMOZYGOUS]), _bits(screen[:, HOMOZYGOUS] | screen[:, HIGH])


def _homozygous_share(planes: np.ndarray) -> np.ndarray:
    homozygous, called = _tally(planes)
    return homozygous / np.where(called > 0, called, np.nan)


def _opposite(screen: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    one, other = screen[pairs.T]
    return _bits(one[:, HOMOZYGOUS] & other[:, HOMOZYGOUS] & (one[:, HIGH] ^ other[:, HIGH]))


def _median(values: np.ndarray) -> float:
    return _quantile(values, 0.5)


def _quantile(values: np.ndarray, share: float) -> float:
    known = values[~np.isnan(values)]
    return float(np.quantile(known, share)) if len(known) else np.nan


def _spread(differences: np.ndarray) -> float:
    """Their SD; with too few variants to give any, enough to put every cut-off out of reach."""
    known = differences[~np.isnan(differences)]
    return float(known.std()) if len(known) > 1 else 1.0
