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
from crosspgs.kernels.kinship import HIGH, HOMOZYGOUS, STAGE, STAGE_WORDS, estimate_kinship
from crosspgs.population.planes import bit_planes
from crosspgs.population.quality import inbreeding
from crosspgs.population.screen import screened_pairs

# What noise alone may put among the related pairs, and among the possibly related. The latter cost
# only freedom in dealing folds; any more of them would chain most people into one family.
FALSE_PAIRS_A_PERSON, POSSIBLE_PAIRS_A_PERSON = 0.01, 0.5
FEWEST_FOR_QUANTILE = 3  # pairs of the pilot
SCREEN_MARGIN, STAGE_MARGIN = 1.2, 3.0  # in standard errors below the cut-off
LEAST_PEOPLE_TO_SCREEN = 3000
# Above this inbreeding, heterozygotes no longer measure diversity. A person's varies more.
INBRED_COHORT, INBRED_PERSON = 0.4, 0.6
IDENTICAL = 0.49  # duplicates count as related, unless the variants cannot tell people apart
GENOME_PARTS = 16  # alternate parts give two independent estimates
LEAST_MEGABASES = 20  # in fewer, LD joins the parts, so all spread among pairs counts as noise
HOMOZYGOSITY_RANGE = 0.03  # beyond this, a person differs by ancestry and not by chance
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
        own = 1 - (called - homozygous) / np.maximum(called, 1) / max(self.in_screen, 1e-9)
        inbred = (called > 0) & (self.inbred | (own > INBRED_PERSON))
        return np.where(inbred, self.overall * (1 + own), 0)


@dataclass(frozen=True)
class Search:
    variants: np.ndarray  # rows of the panel, the most informative first
    cutoff: float  # pairs above it are listed
    certain: float  # and above this, are too alike for chance
    crowded: float  # below this, the pairs that are alike by chance outgrow the folds
    bounds: np.ndarray  # the estimate that a pair must keep up, by stage
    diversity: Diversity
    homozygosity: float  # of a typical person, in the screen
    screen_limit: float  # of opposite homozygotes, between typical people with every call

    def only_certain(self) -> "Search":
        return replace(self, cutoff=self.certain, bounds=self.bounds + self.certain - self.cutoff)


def plan_search(
    pilot: np.ndarray, passed: np.ndarray, panel: pd.DataFrame, people: int, thinned: bool
) -> Search:
    """Calibrate a search among `people` on the pilot's packed rows of the `panel` variants.

    `passed` masks those of the pilot who have enough calls. If the panel is `thinned`, the
    cut-off gives way by one standard error, so as to keep the pairs that all variants would show.
    """
    usable = np.flatnonzero(panel["usable"])
    heterozygosity = panel["heterozygosity"].to_numpy()[usable]
    ranked = np.argsort(-heterozygosity, kind="stable")
    variants, best = usable[ranked], np.sort(ranked[:STAGE])
    inbred = bool(np.nanmedian(inbreeding(panel.iloc[usable])) > INBRED_COHORT)
    expected = (2 * panel["frequency"] * (1 - panel["frequency"])).iloc[usable]
    diversity = Diversity(expected.iloc[best].mean(), expected.mean(), inbred)

    pairs = np.argwhere(np.tri(passed.sum(), k=-1)).astype(np.int32, order="C")

    def planes_of(chosen: np.ndarray) -> np.ndarray:
        return bit_planes(pilot, chosen, len(passed))[passed]

    def kinship(planes: np.ndarray, stages: int) -> np.ndarray:
        return _kinship(planes, planes, pairs, np.full(stages, -np.inf), floors, floors)

    planes = planes_of(variants)
    floors = diversity.floors(planes)
    by_stage = np.array([kinship(planes, stage + 1) for stage in range(_stages(planes))])
    typical = _median(by_stage[-1])
    alike = by_stage[-1] >= typical  # leaves out pairs of different ancestry
    bias = max(0, typical)  # rounded dosages, for one, have too many heterozygotes
    one, other = (kinship(half, _stages(half)) for half in map(planes_of, _halves(usable)))
    noise = _spread((one - other)[alike]) / 2
    if np.count_nonzero(panel["megabase"].diff()) < LEAST_MEGABASES:
        noise = max(noise, np.sqrt(np.nanmean((by_stage[-1][alike] - typical) ** 2)))
    twins_a_person = np.mean(by_stage[-1] > IDENTICAL) * people
    highest = IDENTICAL if twins_a_person < 4 else 0.5
    usual = RELATED - noise * thinned
    certain = max(usual, min(bias + _deviate(FALSE_PAIRS_A_PERSON, people) * noise, highest))
    crowded = min(_crowded(by_stage[-1], typical, noise, people), certain)
    cutoff = max(usual, min(crowded, DEGREES["first"]))
    drift = np.array([_spread((estimate - by_stage[-1])[alike]) for estimate in by_stage])

    homozygous, called = _tally(_screen(planes))
    homozygosity = _median(homozygous / np.maximum(called, 1))
    limit = np.inf
    if people >= LEAST_PEOPLE_TO_SCREEN and not inbred and len(usable) > STAGE // 2:
        scale = _scales(_screen(planes), homozygosity)[pairs].prod(axis=1).clip(1e-9)
        scale[floors[pairs].any(axis=1)] = np.nan
        one, other = (_opposite(planes_of(half), pairs) / scale for half in _halves(usable[best]))
        # Kinship k spares a share 4k of the genome from opposite homozygotes.
        limit = _median(one + other) * max(1 - 4 * (max(cutoff, RELATED) - bias), 0.25)
        limit += SCREEN_MARGIN * _spread((one - other)[alike]) + 1
    bounds = cutoff - STAGE_MARGIN * drift
    return Search(variants, cutoff, certain, crowded, bounds, diversity, homozygosity, limit)


def _deviate(pairs_a_person: float, people: int) -> float:
    return -NormalDist().inv_cdf(2 * pairs_a_person / people)


def _crowded(pilot: np.ndarray, typical: float, noise: float, people: int) -> float:
    """The kinship that POSSIBLE_PAIRS_A_PERSON reach by chance.

    With few variants the upper tail is shorter than a normal one, which the pilot may show.
    """
    normal = typical + _deviate(POSSIBLE_PAIRS_A_PERSON, people) * noise
    known = np.sort(pilot[~np.isnan(pilot)])
    above = int(len(known) * 2 * POSSIBLE_PAIRS_A_PERSON / people)
    return float(min(normal, known[-above]) if above >= FEWEST_FOR_QUANTILE else normal)


def find_pairs(
    search: Search, people: np.ndarray, others: np.ndarray | None = None
) -> pd.DataFrame:
    """The related pairs within `people`, or between them and `others`, who are numbered on."""
    return join_pairs(_tables_of_pairs(search, people, others))


def _tables_of_pairs(
    search: Search, people: np.ndarray, others: np.ndarray | None
) -> Iterator[pd.DataFrame]:
    within = others is None
    others = people if others is None else others
    floors = search.diversity.floors(people), search.diversity.floors(others)
    own_scales, scales = (  # inbred people have too many opposite homozygotes to be screened
        np.where(floor > 0, np.inf, _scales(_screen(planes), search.homozygosity))
        for floor, planes in zip(floors, (people, others), strict=True)
    )
    limits = search.screen_limit * own_scales.clip(1e-9)

    def related(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kinship = _kinship(people, others, pairs, search.bounds, *floors)
        return pairs[kinship > search.cutoff], kinship[kinship > search.cutoff]

    batches = map(related, screened_pairs(_screen(people), limits, _screen(others), scales, within))
    while several := list(islice(batches, BATCHES_A_TABLE)):
        pairs, kinship = map(np.concatenate, zip(*several, strict=True))
        yield pair_table(pairs[:, 0], pairs[:, 1] + (0 if within else len(people)), kinship)


def _screen(planes: np.ndarray) -> np.ndarray:
    return planes[:, :, :STAGE_WORDS]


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


def _scales(screen: np.ndarray, homozygosity: float) -> np.ndarray:
    """How many opposite homozygotes to expect of each person, against a typical one."""
    homozygous, called = _tally(screen)
    least, most = called * (1 - HOMOZYGOSITY_RANGE), called * (1 + HOMOZYGOSITY_RANGE)
    return np.clip(homozygous / max(homozygosity, 1e-9), least, most) / STAGE


def _opposite(screen: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    one, other = screen[pairs.T]
    return _bits(one[:, HOMOZYGOUS] & other[:, HOMOZYGOUS] & (one[:, HIGH] ^ other[:, HIGH]))


def _median(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan


def _spread(differences: np.ndarray) -> float:
    """Their SD; with too few variants to give any, enough to put every cut-off out of reach."""
    known = differences[~np.isnan(differences)]
    return float(known.std()) if len(known) > 1 else 1.0
