"""Searches a saved panel for relatives, and joins the pairs with those that the user knows."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.kin.pairs import POSSIBLE, pair_table
from crosspgs.errors import InputError
from crosspgs.population.kinship import KinshipSearch, find_pairs, plan_search
from crosspgs.population.panel_files import PILOT, Panel
from crosspgs.population.planes import person_planes

# On fewer chromosomes, half-siblings and cousins often share as much as full siblings do.
FEWEST_CHROMOSOMES = 10


def passed_people(call_rates: Path) -> np.ndarray:
    """Return a mask of the people with enough calls, from the file of `call_rates`."""
    return pd.read_parquet(call_rates)["passed"].to_numpy()


def calibrated_search(calls: Panel, passed: np.ndarray, people: int) -> KinshipSearch:
    """Plan a search among so many `people`. `passed` masks the cohort's with enough calls."""
    if calls.variants["usable"].sum() < 2:
        raise InputError(
            "Too few autosomal variants pass the filters to find relatives or ancestry. Give "
            "--relatives a table (or `ignore`), and give PCs in --covar (or --pcs none)."
        )
    pilot_passed = passed[calls.groups[PILOT]]
    return plan_search(calls.rows(PILOT), pilot_passed, calls.variants, people, calls.thinned)


def pairs_among(
    calls: Panel, groups: list[str], search: KinshipSearch, passed: np.ndarray
) -> pd.DataFrame:
    """Return the related pairs within one of the panel's `groups`, or between two.

    The pairs are of rows of the cohort, and only of the people whom the mask `passed` marks.
    """
    planes = []
    for group in groups:
        members = calls.groups[group]
        planes.append(person_planes(calls.rows(group), search.variants, len(members)))
        planes[-1][~passed[members]] = 0  # with no calls, they are related to nobody
    pairs = find_pairs(search, *planes)
    people = np.concatenate([calls.groups[group] for group in groups])
    kinship, siblings = pairs[["kinship", "siblings"]].to_numpy().T
    if calls.variants["chrom"].nunique() < FEWEST_CHROMOSOMES:
        siblings = np.full(len(pairs), np.nan)
    return pair_table(people[pairs["one"]], people[pairs["other"]], kinship, siblings)


def gather_pairs(
    searched: list[pd.DataFrame], known: pd.DataFrame, passed: np.ndarray
) -> pd.DataFrame:
    """Return each pair of people who `passed` once, with its surest `source`.

    `searched` has the pairs from each task of the search, and `known` those from the user's files.
    """
    from_genotypes = []
    for table in searched:
        is_certain = table["kinship"] > table.attrs["certain"]
        from_genotypes.append(table.assign(source=np.where(is_certain, "genotypes", POSSIBLE)))
    pairs = pd.concat([*from_genotypes, known])
    pairs = pairs[passed[pairs["one"]] & passed[pairs["other"]]]
    pairs = pairs.sort_values("source", key=lambda source: source == POSSIBLE, kind="stable")
    # A pair that may be alike by chance is not taken for siblings.
    pairs = pairs.assign(siblings=pairs["siblings"].mask(pairs["source"] == POSSIBLE))
    return pairs.groupby(["one", "other"], as_index=False).first()
