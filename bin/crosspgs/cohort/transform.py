"""--transform: cleans quantitative phenotypes, each half-fold from its own people alone.

A rule that looked at everybody would let a phenotype reach its own score through other people's.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from crosspgs.cells import show_share
from crosspgs.cohort.cohort import Cohort, compact
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.stats.outliers import (
    FEWEST_SHARING,
    REACH,
    TYPO_SHARE,
    Bulk,
    beyond_a_long_tail,
    comparable,
)

# The largest share of a half-fold that can be typos. Chance may gather the cohort's typos in one.
MOST_LONE = 0.05
# The shares beyond the bulk's reach in log-normal traits whose logarithms have SD 0.7 and 1.1.
LONG_TAIL = 0.01
VERY_LONG_TAIL = 0.04
# People added to a share's denominator, so that one far value in a small half-fold is no long tail.
CAUTION = 100

# From people's values and covariates x people, both without NaN, to new values, perhaps NaN.
Transform = Callable[[np.ndarray, np.ndarray], np.ndarray]


def robust(values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """Drop lone wild values, and draw in a long tail by a logarithm, which keeps its order.

    Each value is judged among comparable people: a man's testosterone, for one, among men's.
    """
    cleaned = values.copy()
    for people, adjusted in comparable(values, covariates):
        cleaned[people] += _drawn_in(adjusted) - adjusted
    return cleaned


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The rank-based inverse normal transformation."""
    from scipy.special import ndtri

    return ndtri((pd.Series(values).rank().to_numpy() - 0.5) / len(values))


TRANSFORMS: dict[str, Transform] = {
    "robust": robust,
    "rank": lambda values, _: normal_scores(values),
    "log": lambda values, covariates: robust(np.log(values), covariates),
    "none": lambda values, _: values,
}


def _bulk(values: np.ndarray) -> Bulk:
    """The bulk of a trait.

    A negative value that many share is the liability of those with no affected relative. They
    hardly differ, which says nothing of how far the cases may lie: a liability's SD is 1.
    """
    bulk = Bulk.of(values)
    if bulk.heap < 0 and bulk.sd < 1:
        return replace(bulk, sd=1.0, reach=max(bulk.reach, REACH))
    return bulk


def _wild(values: np.ndarray, bulk: Bulk) -> np.ndarray:
    """Mask the values that are detached from the bulk, and are not the end of its long tail."""
    wild = bulk.detached(values)
    high = wild & (values > bulk.centre)
    if high.any():
        wild[high] = beyond_a_long_tail(values[high], values[~wild])
    return wild


def _drawn_in(values: np.ndarray) -> np.ndarray:
    """The values with each tail shortened by a logarithm, and NaN for the lone wild ones."""
    bulk = _bulk(values)
    offsets = bulk.offsets(values)
    if (abs(offsets) <= bulk.reach).all():
        return values
    lone = _wild(values, bulk)
    if lone.sum() > max(2, MOST_LONE * len(values)):
        lone[:] = False
    cleaned = values.copy()
    for side in (1, -1):
        distance = side * offsets
        # The more people are out of reach, the more skewed the trait: its tail starts sooner.
        share = ((distance > bulk.reach) & ~lone).sum() / (len(values) + CAUTION)
        start = np.interp(share, [0, LONG_TAIL, VERY_LONG_TAIL], [bulk.reach, bulk.sd, 0])
        bend = np.interp(share, [LONG_TAIL, VERY_LONG_TAIL], [bulk.sd, bulk.sd / 2])
        tail = distance > start
        shortened = start + bend * np.log1p((distance[tail] - start) / bend)
        cleaned[tail] = bulk.centre + side * shortened
        # In a very long tail wide gaps are natural, so no value is dropped.
        if share < VERY_LONG_TAIL:
            cleaned[lone & tail] = np.nan
    return cleaned


def with_reference_levels(names: list[str], covariates: np.ndarray) -> np.ndarray:
    """Add to covariates x people a row for the level of each factor that has no indicator."""
    indicators = defaultdict(list)
    for name, row in zip(names, covariates, strict=True):
        if "=" in name:
            indicators[name.partition("=")[0]].append(row == row.max())
    references = [~np.any(rows, axis=0) for rows in indicators.values() if len(rows) > 1]
    return np.column_stack([covariates.T, *references]).T if references else covariates


def _of_people(covariates: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Some columns of covariates x people. A person's lie together in memory, so this is quick."""
    return covariates.T.take(people, axis=0).T


def check_scale(place: str, values: np.ndarray, covariates: np.ndarray, transform: str) -> None:
    """Refuse what `transform` cannot mend. As it can only stop a run, it looks at everybody.

    `values` has NaN where it is missing, and `covariates` is covariates x people.
    """
    known = np.flatnonzero(~np.isnan(values))
    values = values[known]
    if transform == "log" and (values <= 0).any():
        raise InputError(
            f"{place}: --transform log needs values above 0, and {(values <= 0).sum():,} are not. "
            "Use --transform rank, or leave the option out."
        )
    if transform != "robust" or not _has_far_values(values):
        return
    for people, adjusted in comparable(values, _of_people(covariates, known)):
        bulk = _bulk(adjusted)
        wild = _wild(adjusted, bulk)
        if wild.sum() < FEWEST_SHARING:
            continue
        unadjusted = values[people]
        centre = np.median(unadjusted)
        wild_centre = np.median(unadjusted[wild])
        # In a liability that allows for age, controls lie just below 0 and cases a few units above.
        may_be_cases = centre < 0 < wild_centre < REACH
        if may_be_cases or wild.sum() >= TYPO_SHARE * len(people):
            raise InputError(
                f"{place}: {wild.sum():,} values, near {wild_centre:.3g}, lie far from the rest, "
                f"near {centre:.3g}, and no covariate explains it. If they are in another unit, "
                "convert them. If they are right, add what sets those people apart to --covar, "
                "or use --transform none or rank."
            )


def _has_far_values(values: np.ndarray) -> bool:
    """A quick look, which spares most traits a copy of the covariates."""
    bulk = Bulk.of(values)
    return bool((abs(bulk.offsets(values)) > bulk.reach).any())


def transform_phenotypes(
    cohort: Cohort, halves: np.ndarray, transform: str, notes: Notes
) -> list[np.ndarray]:
    """Return the cleaned phenotypes: the traits and then the outcomes.

    `halves` has each person's half-fold, numbered from 0.
    """
    layout = cohort.layout
    trains = cohort.people["trains"].to_numpy()
    half_folds = [np.flatnonzero(halves == half) for half in range(halves.max() + 1)]
    if not trains.all():
        # Trainers are cleaned anew among themselves, since nobody else may shape a score.
        half_folds += [members[trains[members]] for members in half_folds]
    everybody = [np.arange(len(halves))]
    covariates = with_reference_levels(layout.covariates, cohort.covariates.T)

    names = [*layout.traits, *layout.outcomes]
    rows = []
    for row, name in enumerate(names):
        original = cohort.measured([name])[:, 0]
        kind = cohort.kind(name)
        if kind.case_control and name not in layout.traits:
            rows.append(compact(original))
            continue
        cleaned = original.copy()
        # An outcome shapes no score, so its rule may see everybody.
        for members in half_folds if name in layout.traits else everybody:
            known = members[~np.isnan(original[members])]
            if not len(known):
                continue
            values = kind.derive(original[known], cohort.histories.iloc[known])
            if kind.measured:
                values = TRANSFORMS[transform](values, _of_people(covariates, known))
            cleaned[known] = values
        if kind.measured and name not in names[:row]:
            _count(name, transform, original, cleaned, notes)
        rows.append(cleaned)
    return rows


def _count(
    name: str, transform: str, original: np.ndarray, cleaned: np.ndarray, notes: Notes
) -> None:
    kept = ~np.isnan(cleaned)
    dropped = (~np.isnan(original) & ~kept).sum()
    notes.count(name, "values", "taken as missing: alone and far from the rest", dropped)
    changed = (original != cleaned)[kept].sum()
    notes.count(name, "values", f"changed by --transform {transform}", changed)
    if transform == "robust" and changed > TYPO_SHARE * kept.sum():
        notes.warn(
            f"{name} has a long tail: {show_share(changed, kept.sum())} of its values were drawn "
            "in, so effects on it are smaller than in its own units. --transform none keeps those, "
            "and log or rank may suit it better."
        )
