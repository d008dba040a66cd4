"""--transform: cleans quantitative phenotypes, each half-fold from its own values alone.

A rule that looked at everybody would let a phenotype reach its own score through other people's.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.notes import SMALLEST_SHOWN_COUNT, Notes
from crosspgs.stats.outliers import Bulk, lone_outliers

MOST_LONE = 0.05  # of a half-fold, in which chance may gather the cohort's typos
LONG_TAIL, VERY_LONG_TAIL = 0.01, 0.04  # shares out of reach: log-normal with SD 0.7 and 1.1
CAUTION = 100  # people, so that one far value in a small half-fold is no long tail
NOTABLE_SHARE = 0.01
EXPLAINED = 0.7  # a correlation with a covariate

Rule = Callable[[np.ndarray], np.ndarray]  # from values without NaN to as many, perhaps NaN


def robust(values: np.ndarray) -> np.ndarray:
    """Drop lone wild values, and draw in a long tail by a logarithm, which keeps its order."""
    bulk, cleaned = Bulk.of(values), values.copy()
    offset = bulk.offsets(values)
    if (abs(offset) <= bulk.reach).all():
        return cleaned
    lone = lone_outliers(values, MOST_LONE)
    for side in (1, -1):
        distance = np.where(lone, 0, side * offset)
        # The more people are out of reach, the more skewed the trait: its tail starts sooner.
        share = (distance > bulk.reach).sum() / (len(values) + CAUTION)
        start = np.interp(share, [0, LONG_TAIL, VERY_LONG_TAIL], [bulk.reach, bulk.sd, 0])
        bend = np.interp(share, [LONG_TAIL, VERY_LONG_TAIL], [bulk.sd, bulk.sd / 2])
        tail = distance > start
        drawn_in = start + bend * np.log1p((distance[tail] - start) / bend)
        cleaned[tail] = bulk.centre + side * drawn_in
    cleaned[lone] = np.nan
    return cleaned


def normal_scores(values: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri((pd.Series(values).rank().to_numpy() - 0.5) / len(values))


def logarithm(values: np.ndarray) -> np.ndarray:
    return robust(np.log(values))


RULES: dict[str, Rule] = {
    "robust": robust,
    "rank": normal_scores,
    "log": logarithm,
    "none": np.copy,
}


def check_scale(place: str, values: np.ndarray, covariates: np.ndarray, transform: str) -> None:
    """Refuse what `transform` cannot mend. As it can only stop a run, it looks at everybody."""
    known = ~np.isnan(values)
    values = values[known]
    if transform == "log" and (values <= 0).any():
        raise InputError(
            f"{place}: --transform log needs values above 0, and {(values <= 0).sum():,} are not. "
            "Use --transform rank, or leave the option out."
        )
    if transform == "robust" and len(values):
        bulk = Bulk.of(values)
        detached = bulk.detached(values)
        apart = values[detached]
        many = len(apart) >= max(SMALLEST_SHOWN_COUNT, NOTABLE_SHARE * len(values))
        if many and not any(_explains(row[known], detached) for row in covariates):
            raise InputError(
                f"{place}: {len(apart):,} values, near {np.median(apart):.3g}, lie far from the "
                f"rest, near {bulk.centre:.3g}. If they are in another unit, convert them. If they "
                "are right, use --transform rank or none."
            )


def _explains(covariate: np.ndarray, group: np.ndarray) -> bool:
    """Whether a covariate marks the group, as sex does for a hormone."""
    return bool(np.ptp(covariate) and abs(np.corrcoef(covariate, group)[0, 1]) > EXPLAINED)


def transform_phenotypes(
    cohort: Cohort, halves: np.ndarray, transform: str, notes: Notes
) -> np.ndarray:
    """The cleaned traits and then outcomes x people. `halves` numbers each person's half-fold."""
    layout, trains = cohort.layout, cohort.people["trains"].to_numpy()
    members = [np.flatnonzero(halves == half) for half in range(halves.max() + 1)]
    # Trainers are cleaned anew among themselves, since nobody else may shape a score.
    groups = members if trains.all() else [*members, *(own[trains[own]] for own in members)]
    names = [*layout.traits, *layout.outcomes]
    cleaned = np.empty((len(names), len(halves)))
    for row, name in enumerate(names):
        cleaned[row] = given = cohort.measured([name])[:, 0]
        kind = cohort.kind(name)
        rule = RULES[transform if kind.measured else "none"]
        # An outcome shapes no score, so its rule may see everybody.
        for group in groups if name in layout.traits else [np.arange(len(halves))]:
            if len(known := group[~np.isnan(given[group])]):
                cleaned[row, known] = rule(kind.derive(given[known], cohort.histories.iloc[known]))
        if kind.measured and name not in names[:row]:
            _count(name, transform, given, cleaned[row], notes)
    return cleaned


def _count(name: str, transform: str, given: np.ndarray, cleaned: np.ndarray, notes: Notes) -> None:
    kept = ~np.isnan(cleaned)
    dropped = (~np.isnan(given) & ~kept).sum()
    notes.count(name, "values", "taken as missing: alone and far from the rest", dropped)
    changed = (given != cleaned)[kept].sum()
    notes.count(name, "values", f"changed by --transform {transform}", changed)
    if transform == "robust" and changed > NOTABLE_SHARE * kept.sum():
        notes.warn(
            f"{name} has a long tail: {changed / kept.sum():.0%} of its values were drawn in. "
            "--transform log or rank may suit it better."
        )
