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

from crosspgs.cohort.kin.pairs import (
    DEGREES,
    RELATED,
    is_first_degree,
    join_pairs,
    pair_table,
    siblings_by_calls,
)
from crosspgs.genotypes.blocks import Sample
from crosspgs.kernels.kinship import HIGH, HOMOZYGOUS, STAGE, STAGE_WORDS, estimate_kinship
from crosspgs.parallel import chunks
from crosspgs.population.pca import StandardisedVariants
from crosspgs.population.planes import person_planes
from crosspgs.population.pruning import in_long_range_ld, prune
from crosspgs.population.quality import inbreeding
from crosspgs.population.screen import screened_pairs

# How many pairs a person noise alone may put among the related, and among the possibly related.
# The latter cost only freedom in dealing folds, but more would chain most people into one family.
FALSE_PAIRS_A_PERSON = 0.01
POSSIBLE_PAIRS_A_PERSON = 0.5
FEWEST_FOR_QUANTILE = 3  # a quantile of the pilot is trusted if this many pairs lie above it
# A pair is given up if it is this many standard errors below the cut-off, in the screen or later.
SCREEN_MARGIN = 1.5
STAGE_MARGIN = 3.0
LEAST_PEOPLE_TO_SCREEN = 3000  # among fewer, it is quick enough to estimate every pair
# Above this inbreeding coefficient, heterozygotes no longer measure diversity. One person's
# coefficient is noisier than a cohort's, and so has a higher limit.
INBRED_COHORT = 0.4
INBRED_PERSON = 0.6
IDENTICAL = 0.49  # duplicates count as related, unless the variants cannot tell people apart
GENOME_PARTS = 16  # the genome is cut into these, and alternate parts give independent estimates
LEAST_MEGABASES = 20  # in fewer, LD joins the parts, so all spread among pairs counts as noise
CHANCE_RANGE = 0.03  # how far chance takes a person's homozygosity from that of their ancestry
ALIKE_PAIRS = 0.25  # this share of the pilot's pairs, the most alike, is taken as of one ancestry
SCREEN_CANDIDATES = 3 * STAGE  # the best variants, which are pruned for LD to give the screen's
BATCHES_A_TABLE = 32  # batches of pairs are joined first, since a table takes 1 ms to make
PAIRS_IN_CACHE = 256  # the calls of this many pairs are copied at a time


@dataclass(frozen=True)
class Diversity:
    """The heterozygosity that random mating would give."""

    in_screen: float  # at the screen's variants
    overall: float  # at all the variants of the search
    inbred: bool  # whether the typical person is inbred

    def floors(self, planes: np.ndarray) -> np.ndarray:
        """Return the least that each person's heterozygosity counts as in KING's estimate.

        That is the variance of their genotypes if they are inbred, and otherwise 0. `planes` is
        people x planes x words.
        """
        homozygous, called = _tally(_screen(planes))
        heterozygosity = (called - homozygous) / np.maximum(called, 1)
        person_f = 1 - heterozygosity / max(self.in_screen, 1e-9)
        inbred = (called > 0) & (self.inbred | (person_f > INBRED_PERSON))
        return np.where(inbred, self.overall * (1 + person_f), 0)


@dataclass(frozen=True)
class Homozygosity:
    """The share of a person's calls in the screen that their ancestry should make homozygous.

    It is predicted by a straight line from their share at the next variants, where chance acts
    independently.
    """

    intercept: float
    slope: float

    @classmethod
    def fit(cls, planes: np.ndarray) -> "Homozygosity":
        """Fit the line to people x planes x words. Some of the people may have no call."""
        shares = np.array([_homozygous_share(_screen(planes)), _homozygous_share(_next(planes))])
        in_screen, beyond = shares[:, ~np.isnan(shares).any(axis=0)]
        if len(beyond) < 2 or np.ptp(beyond) == 0:
            return cls(_median(shares[0]), 0)
        slope, intercept = np.polyfit(beyond, in_screen, 1)
        return cls(intercept, slope)

    def scales(self, planes: np.ndarray) -> np.ndarray:
        """Return a scale for each person, such that a pair's product predicts opposite homozygotes.

        Unrelated people of one ancestry have half as many opposite homozygotes as shared
        heterozygotes. Within an ancestry, the person with more homozygotes has more of them.
        """
        homozygous, called = _tally(_screen(planes))
        share = homozygous / np.maximum(called, 1)
        beyond = _homozygous_share(_next(planes))
        expected = self.intercept + self.slope * np.where(np.isnan(beyond), share, beyond)
        chance = np.clip(share / expected.clip(1e-9), 1 - CHANCE_RANGE, 1 + CHANCE_RANGE)
        return (1 - expected).clip(0) * chance * called / STAGE


@dataclass(frozen=True)
class KinshipSearch:
    """The variants and cut-offs of a search for relatives, as calibrated on the pilot."""

    variants: np.ndarray  # rows of the panel, the most informative first
    cutoff: float  # pairs with a higher kinship are listed
    certain: float  # pairs with a higher kinship are too alike for chance
    bounds: np.ndarray  # for each stage, the estimate that a pair needs to go on
    diversity: Diversity
    homozygosity: Homozygosity
    screen_limit: float  # of opposite homozygotes, to be multiplied by both people's scales

    def only_certain(self) -> "KinshipSearch":
        """Return the same search, without the pairs that may be alike by chance."""
        return replace(self, cutoff=self.certain, bounds=self.bounds + self.certain - self.cutoff)


class _Pilot:
    """All pairs of the pilot's people who have enough calls, and their kinship."""

    def __init__(
        self, rows: np.ndarray, passed: np.ndarray, variants: np.ndarray, diversity: Diversity
    ) -> None:
        self.rows = rows
        self.passed = passed
        self.pairs = np.argwhere(np.tri(passed.sum(), k=-1)).astype(np.int32, order="C")
        self.planes = self.planes_of(variants)
        self.floors = diversity.floors(self.planes)
        stages = range(1, _stages(self.planes) + 1)
        self.by_stage = np.array([self.estimate(self.planes, count) for count in stages])
        self.kinship = self.by_stage[-1]
        self.typical = _median(self.kinship)
        self.upper_half = self.kinship >= self.typical
        # In a mixed cohort most pairs are of different ancestry. Their kinship lies far below 0,
        # and says nothing of the pairs that could pass for relatives.
        self.alike = self.kinship >= _quantile(self.kinship, 1 - ALIKE_PAIRS)

    def planes_of(self, variants: np.ndarray) -> np.ndarray:
        """People x planes x words, at these rows of the panel."""
        return person_planes(self.rows, variants, len(self.passed))[self.passed]

    def estimate(self, planes: np.ndarray, stages: int) -> np.ndarray:
        """Each pair's kinship from so many `stages` of the `planes`."""
        no_bounds = np.full(stages, -np.inf)
        return _kinship(planes, planes, self.pairs, no_bounds, self.floors, self.floors)

    def noise(self, used: np.ndarray, megabases: int) -> float:
        """The standard error of a pair's kinship, from two halves of the `used` variants."""
        halves = map(self.planes_of, _halves(used))
        one, other = (self.estimate(half, _stages(half)) for half in halves)
        noise = _spread((one - other)[self.alike]) / 2
        if megabases < LEAST_MEGABASES:
            above_typical = self.kinship[self.upper_half] - self.typical
            noise = max(noise, np.sqrt(np.nanmean(above_typical**2)))
        return noise

    def drift(self) -> np.ndarray:
        """For each stage, the SD of the estimate so far around the final one.

        The stages differ in their variants' frequencies, and so lean differently in each ancestry.
        """
        errors = self.by_stage - self.kinship
        return np.array([_spread(error[self.upper_half]) for error in errors])

    def screen_limit(
        self, screened: np.ndarray, homozygosity: Homozygosity, cutoff: float, bias: float
    ) -> float:
        """The most opposite homozygotes, over both people's scales, of a pair at the `cutoff`."""
        scale = homozygosity.scales(self.planes)[self.pairs].prod(axis=1)
        scale[self.floors[self.pairs].any(axis=1) | (scale == 0)] = np.nan
        halves = map(self.planes_of, _halves(screened))
        one, other = (_opposite(*half[self.pairs.T]) / scale for half in halves)
        at_cutoff = _unshared(max(cutoff, RELATED) - bias) / _unshared(self.kinship - bias)
        expected = _median(((one + other) * at_cutoff)[self.alike])
        return expected + SCREEN_MARGIN * _spread((one - other)[self.alike])


def plan_search(
    rows: np.ndarray, passed: np.ndarray, panel: pd.DataFrame, people: int, thinned: bool
) -> KinshipSearch:
    """Calibrate the search for relatives on a pilot sample of people.

    Parameters
    ----------
    rows, passed
        The pilot's packed calls (variants x words), and a mask of its people with enough calls.
    panel
        The variants of those rows, with their positions and statistics.
    people
        The size of the cohort that will be searched.
    thinned
        Whether the cohort has more variants than the panel. The cut-off is then lowered by one
        standard error, so as to keep the pairs that all variants would show.
    """
    variants = _ranked_variants(Sample(rows, range(len(panel)), len(passed)), panel)
    used = np.sort(variants)
    screened = np.sort(variants[:STAGE])
    inbred = bool(np.nanmedian(inbreeding(panel.iloc[used])) > INBRED_COHORT)
    expected = 2 * panel["frequency"] * (1 - panel["frequency"])
    diversity = Diversity(expected.iloc[screened].mean(), expected.iloc[used].mean(), inbred)

    pilot = _Pilot(rows, passed, variants, diversity)
    megabases = int(np.count_nonzero((panel["pos"] // 1_000_000).diff()))
    noise = pilot.noise(used, megabases)
    bias = max(0, pilot.typical)  # rounded dosages, for one, have too many heterozygotes

    usual = RELATED - noise * thinned
    beyond_chance = bias + _deviate(FALSE_PAIRS_A_PERSON, people) * noise
    twins_a_person = np.mean(pilot.kinship > IDENTICAL) * people
    highest = IDENTICAL if twins_a_person < 4 else 0.5
    certain = max(usual, min(beyond_chance, highest))
    median_alike = _median(pilot.kinship[pilot.alike])
    # Below this, more pairs are alike by chance than the folds can keep together.
    crowded = min(_crowded(pilot.kinship, median_alike, noise, people), certain)
    cutoff = max(usual, min(crowded, DEGREES["first"]))
    bounds = cutoff - STAGE_MARGIN * pilot.drift()

    homozygosity = Homozygosity.fit(pilot.planes)
    limit = np.inf
    if people >= LEAST_PEOPLE_TO_SCREEN and not inbred and len(used) > STAGE // 2:
        limit = pilot.screen_limit(screened, homozygosity, cutoff, bias)
    return KinshipSearch(variants, cutoff, certain, bounds, diversity, homozygosity, limit)


def _ranked_variants(pilot: Sample, panel: pd.DataFrame) -> np.ndarray:
    """Rows of the panel, by heterozygosity, but with no LD among the first as far as they last.

    Long-range LD is left out: unrelated people who share its haplotypes would pass for cousins.
    """
    usable = np.flatnonzero(panel["usable"])
    usable = usable[~in_long_range_ld(pilot, usable)]
    ranked = usable[np.argsort(-panel["heterozygosity"].to_numpy()[usable], kind="stable")]
    best = np.sort(ranked[:SCREEN_CANDIDATES])
    sites = panel.iloc[best]
    genotypes = StandardisedVariants.of(best, sites["frequency"].to_numpy(), np.zeros(1))
    independent = best[prune(genotypes, sites, pilot)]
    return ranked[np.argsort(~np.isin(ranked, independent), kind="stable")]


def _unshared(kinship: np.ndarray | float) -> np.ndarray:
    """The share of the genome in which relatives can have opposite homozygotes."""
    return np.maximum(1 - 4 * kinship, 0.25)


def _deviate(pairs_a_person: float, people: int) -> float:
    """The normal deviate that chance exceeds in so many pairs for each of the `people`."""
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
    search: KinshipSearch, people: np.ndarray, others: np.ndarray | None = None
) -> pd.DataFrame:
    """Return the related pairs within `people`, or between them and `others`.

    Both are people x planes x words, of the search's variants. The result has the columns of
    `pair_table`, in which the `others` are numbered after the `people`.
    """
    return join_pairs(_tables_of_pairs(search, people, others))


def _tables_of_pairs(
    search: KinshipSearch, people: np.ndarray, others: np.ndarray | None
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
        siblings = _siblings(people, others, pairs, kinship)
        one, other = pairs.T
        yield pair_table(one, other + (0 if within else len(people)), kinship, siblings)


def _siblings(
    people: np.ndarray, others: np.ndarray, pairs: np.ndarray, kinship: np.ndarray
) -> np.ndarray:
    """Tell full siblings from parents and children, at the variants of the screen."""
    siblings = np.zeros(len(pairs))
    first_degree = np.flatnonzero(is_first_degree(kinship))
    for part in chunks(len(first_degree), PAIRS_IN_CACHE):
        rows = first_degree[part]
        one, other = _screen(people)[pairs[rows, 0]], _screen(others)[pairs[rows, 1]]
        both_heterozygous = _bits(_heterozygous(one) & _heterozygous(other))
        siblings[rows] = siblings_by_calls(_opposite(one, other), both_heterozygous)
    return siblings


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


def _heterozygous(planes: np.ndarray) -> np.ndarray:
    return planes[:, HIGH] & ~planes[:, HOMOZYGOUS]


def _opposite(one: np.ndarray, other: np.ndarray) -> np.ndarray:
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
