"""From founders to the cohort: a first generation of mosaics, and five of assortative mating.

Only one stretch of everybody's haplotypes is held at a time. So the genome is made twice from
the same random numbers: once to choose the couples, and once for their descendants' genotypes.
Founders change between words; ancestry and a parent's strand change between stretches.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from crosspgs.kernels.haplotypes import add_effects, copy_word, switch_founders
from crosspgs.simulation.biobank.design import FOUNDERS, Biobank
from crosspgs.simulation.biobank.founders import Stretch

ADMIXTURE_GENERATIONS = 8  # since the populations mixed, which sets the length of ancestry tracts
SECOND_CHILDREN = (0, 0, 0, 0, 0.06)  # their share of each generation; the last is the cohort
MATING_NOISE = 2.4  # in SDs of height's genetic value, so that spouses' correlate at 0.15


@dataclass(frozen=True)
class Generations:
    """Generations of equal size, in each of which the person at one place is of the same group."""

    group: np.ndarray  # each person's place among the history's groups
    first_ancestry: np.ndarray  # people x populations: the first generation's shares
    parents: list[np.ndarray]  # for each later generation, 2 x people: places in the one before

    @property
    def ancestry(self) -> np.ndarray:
        """People x populations: the cohort's expected shares."""
        shares = self.first_ancestry
        for parents in self.parents:
            shares = shares[parents].mean(axis=0)
        return shares

    @property
    def family(self) -> np.ndarray:
        """A number from 0 that the cohort's full siblings share."""
        return np.unique(self.parents[-1][0], return_inverse=True)[1]


def draw_generations(
    design: Biobank, genome: list[Stretch], effects: list[np.ndarray]
) -> Generations:
    """Marry people who are alike in the trait that has these `effects`, an array a stretch."""
    rng = np.random.default_rng([design.seed, 0])
    groups = design.history.groups.values()
    group_ends = np.cumsum([group.share for group in groups])
    group = np.searchsorted(group_ends, (rng.permutation(design.people) + 0.5) / design.people)
    ancestry = rng.gamma(np.array([group.ancestry for group in groups])[group])
    ancestry /= ancestry.sum(axis=1, keepdims=True)

    # Each haplotype's genetic value in each stretch. This is most of the simulator's memory.
    values = np.empty((len(genome), 2 * design.people), np.float16)
    unchanged = repeat(np.arange(2 * design.people), len(genome))
    for number, words in enumerate(_mosaics(design, genome, ancestry, unchanged)):
        stretch_values = np.zeros(2 * design.people, np.float32)
        add_effects(words, effects[number], stretch_values)
        values[number] = stretch_values

    parents = []
    for generation, second_children in enumerate(SECOND_CHILDREN):
        genetic = values.sum(axis=0, dtype=np.float32).reshape(2, -1).sum(axis=0)
        noise = rng.normal(0, MATING_NOISE * genetic[group == 0].std(), design.people)
        parents.append(_draw_parents(group, genetic + noise, second_children, rng))
        for number, sources in enumerate(_meioses(design, genome, parents[-1], generation)):
            values[number] = values[number].take(sources)
    return Generations(group, ancestry, parents)


def cohort_haplotypes(
    design: Biobank, genome: list[Stretch], generations: Generations
) -> Iterator[np.ndarray]:
    """Yield words x haplotypes for each stretch."""
    meioses = [
        _meioses(design, genome, parents, generation)
        for generation, parents in enumerate(generations.parents)
    ]
    ancestors = map(_trace_back, zip(*meioses, strict=True))
    return _mosaics(design, genome, generations.first_ancestry, ancestors)


def _mosaics(
    design: Biobank, genome: list[Stretch], ancestry: np.ndarray, ancestors: Iterable[np.ndarray]
) -> Iterator[np.ndarray]:
    """Yield, for each stretch, the words of those first-generation haplotypes in `ancestors`."""
    rng = np.random.default_rng([design.seed, 1])
    history = design.history
    haplotypes = 2 * design.people
    population_ends = np.tile(ancestry.cumsum(axis=1)[:, :-1], (2, 1))
    copied = np.zeros(haplotypes, np.uint16)
    for stretch, wanted in zip(genome, ancestors, strict=True):
        if stretch.starts_chromosome:
            copied[:] = rng.integers(history.founders_in_use, size=haplotypes)
        switching = _pick(rng, haplotypes, stretch.switch_chance(ADMIXTURE_GENERATIONS))
        population = (rng.random((len(switching), 1)) > population_ends[switching]).sum(axis=1)
        copied[switching] = population * FOUNDERS + copied[switching] % FOUNDERS

        words = np.empty((len(stretch.words), haplotypes), np.uint16)
        for founder_words, out in zip(stretch.words, words, strict=True):
            switches = rng.poisson(haplotypes * history.generations * stretch.word_morgans)
            random_bits = rng.bit_generator.random_raw(switches)
            switch_founders(copied, random_bits, FOUNDERS, history.founders_in_use)
            copy_word(founder_words, copied, wanted, out)
        yield words


def _draw_parents(
    group: np.ndarray, appeal: np.ndarray, second_children: float, rng: np.random.Generator
) -> np.ndarray:
    """Return 2 x people: each child's parents, who are of its group and next in `appeal`.

    Most people have a child with both their neighbours, so half-siblings are common.
    """
    parents = np.empty((2, len(group)), np.int64)
    for number in np.unique(group):
        members = np.flatnonzero(group == number)
        ranked = members[np.argsort(appeal[members])]
        possible = len(members) - 1
        couples = rng.permutation(possible)[: int(possible * (1 - second_children))]
        couple_of_child = np.resize(couples, len(members))
        parents[:, members] = ranked[couple_of_child], ranked[couple_of_child + 1]
    return parents


def _meioses(
    design: Biobank, genome: list[Stretch], parents: np.ndarray, generation: int
) -> Iterator[np.ndarray]:
    """Yield, for each stretch, the parent's haplotype from which each child's comes."""
    rng = np.random.default_rng([design.seed, 2, generation])
    parent = parents.ravel()
    sources = parent.copy()
    for stretch in genome:
        # Half of these draws keep the strand, hence twice the rate of one meiosis.
        drawn = _pick(rng, len(parent), stretch.switch_chance(2))
        sources[drawn] = parent[drawn] + design.people * rng.integers(2, size=len(drawn))
        yield sources


def _trace_back(sources_by_generation: tuple[np.ndarray, ...]) -> np.ndarray:
    """Return the first generation's haplotype from which each of the last one's descends."""
    ancestors = sources_by_generation[-1]
    for sources in reversed(sources_by_generation[:-1]):
        ancestors = sources.take(ancestors)
    return ancestors


def _pick(rng: np.random.Generator, count: int, chance: float) -> np.ndarray:
    """Return each number below `count` with this chance. Some come twice."""
    if chance == 1:
        return np.arange(count)
    return rng.integers(count, size=rng.poisson(-count * np.log1p(-chance)))
