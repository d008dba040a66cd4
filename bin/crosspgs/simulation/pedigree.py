"""Who is related to whom, and which population they come from."""

from dataclasses import dataclass

import numpy as np

from crosspgs.simulation.design import Design


@dataclass(frozen=True)
class Births:
    """Pairs of children and their parents, as members of the pedigree.

    The first axis of `parents` has one parent or both. A parent who is not given is unrelated to
    everybody. The last axis has length 1 if the two children share that parent, and else 2.
    """

    children: np.ndarray  # pairs x 2
    parents: np.ndarray  # (1 or 2) x pairs x (1 or 2)


@dataclass(frozen=True)
class Pedigree:
    """Its members are the cohort's people, and then their ancestors."""

    pairs: np.ndarray  # x 2 people
    degree: np.ndarray  # of each pair: 1 for siblings, 2 for half-siblings, 3 for cousins
    births: list[Births]  # parents come before their children
    population: np.ndarray  # of each member; 0 is the majority
    admixture: np.ndarray  # the share of population 1 in each member of the majority


def draw_pedigree(design: Design, rng: np.random.Generator) -> Pedigree:
    """Place the related pairs at random, and give everybody a population. Relatives share it."""
    counts = [design.sibling_pairs, design.half_sibling_pairs, design.cousin_pairs]
    pairs = rng.permutation(design.people)[: 2 * sum(counts)].reshape(-1, 2)
    siblings, half_siblings, cousins = np.split(pairs, np.cumsum(counts)[:2])
    ancestry_from = np.arange(design.people)  # the person whose ancestry each member has
    ancestry_from[pairs[:, 1]] = pairs[:, 0]

    def add_ancestors(descendants: np.ndarray, each: int) -> np.ndarray:
        """Add some members for each pair of descendants, and return them as pairs x `each`."""
        nonlocal ancestry_from
        added = len(ancestry_from) + np.arange(len(descendants) * each).reshape(-1, each)
        ancestry_from = np.r_[ancestry_from, descendants[:, 0].repeat(each)]
        return added

    cousins_parents = add_ancestors(cousins, 2)  # who are siblings of each other
    births = [
        Births(siblings, add_ancestors(siblings, 2).T[:, :, None]),
        Births(half_siblings, add_ancestors(half_siblings, 1).T[:, :, None]),
        Births(cousins_parents, add_ancestors(cousins, 2).T[:, :, None]),
        Births(cousins, cousins_parents[None]),
    ]

    # The lowest draws are the minority, and the highest are admixed.
    draw = rng.random(design.people)
    minority = draw < design.minority
    population = np.zeros(design.people, int)
    population[minority] = 1 + draw[minority] / design.minority * (design.populations - 1)
    admixed = (1 - draw) < design.admixed * (1 - design.minority)
    admixture = np.zeros(design.people)
    admixture[admixed] = rng.random(admixed.sum())
    degree = np.repeat([1, 2, 3], counts)
    return Pedigree(pairs, degree, births, population[ancestry_from], admixture[ancestry_from])
