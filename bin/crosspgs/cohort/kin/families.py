"""Groups related people into families that fit a half-fold, and picks unrelated people."""

from collections import defaultdict

import numpy as np
import pandas as pd

from crosspgs.cohort.kin.pairs import POSSIBLE, join_pairs, pair_table

# Where a parent has more children than this, as a bull may, each is paired with only so many.
MOST_SIBLINGS_PAIRED = 50
MOST_JOINED_BY_CHANCE = 12  # larger groups would make the folds uneven, and genetically unlike


def pedigree_pairs(person: np.ndarray, father: np.ndarray, mother: np.ndarray) -> pd.DataFrame:
    """Return the pairs of parents and children, of siblings and of half-siblings.

    The three arrays have a number for each person's name and their parents' names, with -1 for
    an unknown parent. A parent need not be one of the people.
    """
    # One spare place at the end, so that the number -1 leads to no row.
    row_of = np.full(max(person.max(), father.max(), mother.max()) + 2, -1)
    row_of[person] = np.arange(len(person))
    tables = []
    for parent, other_parent in ((father, mother), (mother, father)):
        children = np.flatnonzero(row_of[parent] >= 0)
        tables.append(pair_table(children, row_of[parent[children]], 0.25, siblings=0))

        # Sorted by parent, siblings stand together, after those whose parent is unknown.
        by_parent = np.lexsort([other_parent, parent])[np.count_nonzero(parent < 0) :]
        for step in range(1, MOST_SIBLINGS_PAIRED + 1):
            share_parent = parent[by_parent[step:]] == parent[by_parent[:-step]]
            one = by_parent[step:][share_parent]
            other = by_parent[:-step][share_parent]
            both_known = (other_parent[one] >= 0) & (other_parent[other] >= 0)
            share_both = both_known & (other_parent[one] == other_parent[other])
            kinship = np.where(share_both, 0.25, 0.125)
            tables.append(pair_table(one, other, kinship, np.where(both_known, share_both, np.nan)))
    return join_pairs(tables)


def find_families(pairs: pd.DataFrame, tie_breaker: np.ndarray, most: int) -> np.ndarray:
    """Return each person's family, as the index of one of its members.

    A family of more than `most` people is cut where kinship is weakest, into pieces of at most
    half that size, so that they pack evenly. Possibly related pairs then join the small families,
    the closest first. `pairs` has `one other kinship source`, and `tie_breaker` a random number
    for each person.
    """
    people = len(tie_breaker)
    links = pairs[["one", "other"]].to_numpy()
    closest_first = np.lexsort([*np.sort(tie_breaker[links]).T, -pairs["kinship"]])
    links = links[closest_first]
    only_possible = (pairs["source"] == POSSIBLE).to_numpy()[closest_first]
    related = links[~only_possible]

    alone = np.arange(people)
    whole = _join(alone, related, people)
    too_large = np.bincount(whole)[whole] > most
    pieces = _join(alone, related[too_large[related[:, 0]]], most // 2)
    families = np.where(too_large, pieces, whole)
    return _join(families, links[only_possible], min(MOST_JOINED_BY_CHANCE, most // 2))


def _join(groups: np.ndarray, links: np.ndarray, most: int) -> np.ndarray:
    """Merge `groups`, each labelled by a member, link by link, but never beyond `most` people."""
    # This is the union-find algorithm: following `leader` from a person ends at their group's head.
    leader = groups.tolist()
    size = np.bincount(groups).tolist()

    def head(person: int) -> int:
        while leader[person] != person:
            leader[person] = leader[leader[person]]
            person = leader[person]
        return person

    for link in links:
        one, other = map(head, link.tolist())
        if one != other and size[one] + size[other] <= most:
            leader[other] = one
            size[one] += size[other]
    return np.array([head(person) for person in range(len(groups))])


def find_sibships(pairs: pd.DataFrame, people: int) -> np.ndarray:
    """Return each person's sibship, as the index of one of its members.

    All pairs within a sibship are full siblings. So one wrong pair cannot join two families, and
    only one of two identical twins is in it.
    """
    of_siblings = pairs[pairs["siblings"] == 1].sort_values("kinship", ascending=False)
    links = of_siblings[["one", "other"]].to_numpy().tolist()
    siblings_of = defaultdict(set)
    for one, other in links:
        siblings_of[one].add(other)
        siblings_of[other].add(one)

    sibship = np.arange(people)
    members = {person: {person} for person in siblings_of}
    for one, other in links:
        first, second = members[sibship[one]], members[sibship[other]]
        if all(second <= siblings_of[person] for person in first):
            first |= second
            sibship[list(second)] = sibship[one]
    return sibship


def unrelated_people(pairs: pd.DataFrame, tie_breaker: np.ndarray) -> np.ndarray:
    """Mask a set with no related pair, taking those with the fewest relatives first.

    `tie_breaker` has a random number for each person.
    """
    # Each pair is listed from both sides, and sorted so that a person's relatives stand together.
    persons = np.r_[pairs["one"].to_numpy(), pairs["other"].to_numpy()]
    relatives = np.r_[pairs["other"].to_numpy(), pairs["one"].to_numpy()][np.argsort(persons)]
    counts = np.bincount(persons, minlength=len(tie_breaker))
    ends = np.cumsum(counts)

    kept = np.ones(len(tie_breaker), bool)
    fewest_first = np.lexsort([tie_breaker, counts])
    for person in fewest_first[np.count_nonzero(counts == 0) :]:
        if kept[person]:
            kept[relatives[ends[person] - counts[person] : ends[person]]] = False
    return kept
