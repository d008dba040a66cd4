"""Groups related people into families that fit a half-fold, and picks unrelated people."""

import numpy as np
import pandas as pd

from crosspgs.cohort.kin.pairs import POSSIBLE, join_pairs, pair_table

MOST_SIBLINGS_PAIRED = 50  # in a larger brood, each is paired with only the next so many
MOST_JOINED_BY_CHANCE = 12  # larger groups would make the folds uneven, and genetically unlike


def pedigree_pairs(own: np.ndarray, father: np.ndarray, mother: np.ndarray) -> pd.DataFrame:
    """Parents and children, siblings and half-siblings. Arguments are numbers; -1 is unknown."""
    person = np.full(max(own.max(), father.max(), mother.max()) + 2, -1)
    person[own] = np.arange(len(own))
    tables = []
    for parent, other_parent in ((father, mother), (mother, father)):
        children = np.flatnonzero(person[parent] >= 0)
        tables.append(pair_table(children, person[parent[children]], 0.25))
        brood = np.lexsort([other_parent, parent])[np.count_nonzero(parent < 0) :]
        for step in range(1, MOST_SIBLINGS_PAIRED + 1):
            same = parent[brood[step:]] == parent[brood[:-step]]
            one, other = brood[step:][same], brood[:-step][same]
            full = (other_parent[one] == other_parent[other]) & (other_parent[one] >= 0)
            tables.append(pair_table(one, other, np.where(full, 0.25, 0.125)))
    return join_pairs(tables)


def find_families(pairs: pd.DataFrame, lot: np.ndarray, most: int) -> np.ndarray:
    """Label each person's family. One of more than `most` people is cut where kinship is weakest.

    The pieces are at most half that size, so that they pack evenly. Possibly related pairs then
    join the small families, the closest first. `lot` settles ties.
    """
    links, alone = pairs[["one", "other"]].to_numpy(), np.arange(len(lot))
    order = np.lexsort([*np.sort(lot[links]).T, -pairs["kinship"]])
    links, possible = links[order], (pairs["source"] == POSSIBLE).to_numpy()[order]
    related = links[~possible]
    whole = _join(alone, related, len(lot))
    too_large = np.bincount(whole)[whole] > most
    pieces = _join(alone, related[too_large[related[:, 0]]], most // 2)
    families = np.where(too_large, pieces, whole)
    return _join(families, links[possible], min(MOST_JOINED_BY_CHANCE, most // 2))


def _join(groups: np.ndarray, links: np.ndarray, most: int) -> np.ndarray:
    """Merge `groups`, each labelled by a member, link by link, but never beyond `most` people."""
    leader, size = groups.tolist(), np.bincount(groups).tolist()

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


def unrelated_people(pairs: pd.DataFrame, lot: np.ndarray) -> np.ndarray:
    """Mask a set with no related pair, taking those with the fewest relatives first."""
    one, other = pairs["one"].to_numpy(), pairs["other"].to_numpy()
    relatives = np.bincount(np.r_[one, other], minlength=len(lot))
    partners = np.r_[other, one][np.argsort(np.r_[one, other])]
    ends, kept = np.cumsum(relatives), np.ones(len(lot), bool)
    for person in np.lexsort([lot, relatives])[np.count_nonzero(relatives == 0) :]:
        if kept[person]:
            kept[partners[ends[person] - relatives[person] : ends[person]]] = False
    return kept
