"""Who is related to whom, and which population they come from."""

from dataclasses import dataclass

import numpy as np

from crosspgs.simulation.design import Design


@dataclass(frozen=True)
class Births:
    children: np.ndarray  # pairs x 2
    parents: np.ndarray  # (1 or 2) x pairs x (1 if shared, else 2); any other parent is a stranger


@dataclass(frozen=True)
class Pedigree:
    """Its members are the cohort's people, and then their ancestors."""

    pairs: np.ndarray  # x 2 people
    degree: np.ndarray  # of each pair: 1 for siblings, 2 for half-siblings, 3 for cousins
    births: list[Births]  # parents come before their children
    population: np.ndarray  # of each member; 0 is the majority
    admixture: np.ndarray  # each member's share of population 1, besides


def draw_pedigree(design: Design, rng: np.random.Generator) -> Pedigree:
    counts = [design.sibling_pairs, design.half_sibling_pairs, design.cousin_pairs]
    pairs = rng.permutation(design.people)[: 2 * sum(counts)].reshape(-1, 2)
    siblings, half_siblings, cousins = np.split(pairs, np.cumsum(counts)[:2])
    like = np.arange(design.people)  # the person whose ancestry each member has
    like[pairs[:, 1]] = pairs[:, 0]

    def ancestors(of: np.ndarray, each: int) -> np.ndarray:
        nonlocal like
        added = len(like) + np.arange(len(of) * each).reshape(-1, each)
        like = np.r_[like, of[:, 0].repeat(each)]
        return added

    uncles = ancestors(cousins, 2)
    births = [
        Births(siblings, ancestors(siblings, 2).T[:, :, None]),
        Births(half_siblings, ancestors(half_siblings, 1).T[:, :, None]),
        Births(uncles, ancestors(cousins, 2).T[:, :, None]),
        Births(cousins, uncles[None]),
    ]
    place = rng.random(design.people)
    minority = place < design.minority
    population = np.zeros(design.people, int)
    population[minority] = 1 + place[minority] / design.minority * (design.populations - 1)
    admixed = (1 - place) < design.admixed * (1 - design.minority)
    admixture = np.zeros(design.people)
    admixture[admixed] = rng.random(admixed.sum())
    degree = np.repeat([1, 2, 3], counts)
    return Pedigree(pairs, degree, births, population[like], admixture[like])
