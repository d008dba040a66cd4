"""The search for relatives in a saved panel, for the steps that make folds and PCs."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.kin.pairs import pair_table
from crosspgs.errors import InputError
from crosspgs.population.kinship import Search, find_pairs, plan_search
from crosspgs.population.panel_files import PILOT, Panel
from crosspgs.population.planes import bit_planes


def passed_people(call_rates: Path) -> np.ndarray:
    """Return a mask of the people with enough calls, from the file of `call_rates`."""
    return pd.read_parquet(call_rates)["passed"].to_numpy()


def calibrated_search(calls: Panel, passed: np.ndarray, people: int) -> Search:
    """Plan a search among so many `people`. `passed` masks the cohort's with enough calls."""
    if calls.variants["usable"].sum() < 2:
        raise InputError(
            "Too few autosomal variants pass the filters to find relatives or ancestry. Give "
            "--relatives a table (or `ignore`), and give PCs in --covar (or --pcs none)."
        )
    pilot_passed = passed[calls.groups[PILOT]]
    return plan_search(calls.rows(PILOT), pilot_passed, calls.variants, people, calls.thinned)


def pairs_among(
    calls: Panel, groups: list[str], search: Search, passed: np.ndarray
) -> pd.DataFrame:
    """Return the related pairs within one of the panel's `groups`, or between two.

    The pairs are of rows of the cohort, and only of the people whom the mask `passed` marks.
    """
    planes = []
    for group in groups:
        members = calls.groups[group]
        planes.append(bit_planes(calls.rows(group), search.variants, len(members)))
        planes[-1][~passed[members]] = 0  # with no calls, they are related to nobody
    pairs = find_pairs(search, *planes)
    people = np.concatenate([calls.groups[group] for group in groups])
    return pair_table(people[pairs["one"]], people[pairs["other"]], pairs["kinship"].to_numpy())
