"""Refuses, before any heavy work, a cohort that cross-prediction could not handle."""

import numpy as np
import pandas as pd

from crosspgs.cells import show_people
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.covariates import Covariates
from crosspgs.cohort.options import TraitOptions
from crosspgs.cohort.phenotypes import Phenotypes
from crosspgs.cohort.transform import check_scale, with_reference_levels
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import column_key, listing
from crosspgs.traits import KINDS, TraitKind

FEWEST_FOLDS = 2
LEAST_PEOPLE_PER_HALF = 10
LEAST_CASES_PER_HALF = 5
SPARE_PEOPLE = 5  # a regression needs a person for each covariate, and this many more
UNEVEN = 4  # families and chance may leave one half-fold with only a quarter of what it needs
# The shares of people lacking a covariate above which a run stops, and above which it warns.
MOST_WITHOUT_COVARIATES = 1 / 3
MANY_WITHOUT_COVARIATES = 0.1
COPY_SAMPLE = 2000  # people enough to see that the covariates determine a phenotype


def half_folds(people: pd.DataFrame, file: str) -> np.ndarray:
    """Return each person's half-fold from their `fold` and `half`, numbered from 0.

    An empty half-fold is refused, with a message that starts with `file`.
    """
    halves = (2 * (people.fold - 1) + people.half - 1).to_numpy()
    sizes = np.bincount(halves, minlength=2 * max(people.fold.max(), FEWEST_FOLDS))
    if sizes.min() == 0:
        raise InputError(
            f"{file}: nobody in the cohort is in {_half_name(int(sizes.argmin()))}. There must be "
            "at least two folds, numbered from 1 without gaps, each with halves 1 and 2."
        )
    return halves


def check_losses(
    file: str, lacking: dict[str, np.ndarray], people: np.ndarray, who: str, notes: Notes
) -> None:
    """Refuse covariates that too many of `people` (a mask) lack, and name the worst.

    `lacking` masks, for each column, those who have no value. `who` describes the people.
    """
    lost = (np.any(list(lacking.values()), axis=0) & people).sum()
    if lost <= MANY_WITHOUT_COVARIATES * people.sum():
        return
    losses = (
        f"{file}: {show_people(lost)} of the {show_people(people.sum())} people {who} lack a "
        f"covariate, and so cannot train. Missing most: {_most_lacked(lacking, people)}."
    )
    if lost > MOST_WITHOUT_COVARIATES * people.sum():
        raise InputError(
            f"{losses} Leave such columns out with --covar_cols, or fill them in. If only those "
            "with every covariate should train, list them in --train_keep."
        )
    notes.warn(losses)


def check_variation_kept(
    file: str, lacking: dict[str, np.ndarray], complete: np.ndarray, phenotypes: Phenotypes
) -> None:
    """Refuse covariates whose gaps leave a phenotype one value, as when only the cases lack one.

    `lacking` masks, for each column, those who have no value, and `complete` those who have all.
    """
    if complete.all():
        return
    for name, values in phenotypes.items():
        known = ~np.isnan(values)
        kept = values[known & complete]
        if len(kept) == 0 or np.ptp(kept) > 0:
            continue
        different = known & (values != kept[0])
        if different.any():
            raise InputError(
                f"{file}: everybody who has all the covariates has the same {name}. The "
                f"{different.sum():,} people with another value lack "
                f"{_most_lacked(lacking, different)}. Leave such columns out with --covar_cols, or "
                "fill them in."
            )


def _most_lacked(lacking: dict[str, np.ndarray], people: np.ndarray) -> str:
    """List the columns that most of the `people` (a mask) lack, each with its count."""
    counts = {column: (lacks & people).sum() for column, lacks in lacking.items()}
    worst = sorted(
        (column for column in counts if counts[column]), key=lambda column: -counts[column]
    )
    return listing((f"{column} ({show_people(counts[column])})" for column in worst), 5)


def check_phenotypes(
    phenotypes: Phenotypes,
    covariates: Covariates,
    trains: np.ndarray,
    options: TraitOptions,
    halves: np.ndarray | None,
) -> None:
    """Refuse a phenotype that is empty, constant, a covariate, or known for too few people.

    `trains` masks the people who may train. `halves` comes from `half_folds`; without it, the
    folds are taken to be even.
    """
    if len(trains) < LEAST_PEOPLE_PER_HALF and not options.trains:
        raise InputError(
            f"Too few people to test a score: the cohort has {len(trains)}. To score them without "
            "testing, leave out --pheno."
        )
    covariate_keys = set(map(column_key, covariates.columns))
    least_people = max(LEAST_PEOPLE_PER_HALF, len(covariates.names) + SPARE_PEOPLE)
    explanatory = with_reference_levels(covariates.names, covariates.values)
    for name, values in phenotypes.items():
        place = phenotypes.place(name)
        known = ~np.isnan(values)
        kind = KINDS[phenotypes.kinds[name]]
        remedy = "Leave it out of --traits and --outcomes."
        if not known.any():
            who = "a value and all the covariates" if covariates.names else "a value"
            raise InputError(f"{place}: it is empty: nobody in the cohort has {who}. {remedy}")
        if np.ptp(values[known]) == 0:
            raise InputError(f"{place}: it is constant in the cohort. {remedy}")
        if kind.measured:
            check_scale(place, values, explanatory, options.transform)
        if options.trains and name in phenotypes.traits:
            among = "" if trains.all() else " in --train_keep"
            for what, counted, least in _needs(values, kind, least_people):
                if shortfall := _shortfall(counted & trains, least, options.folds, halves):
                    folds = options.folds if halves is None else (halves.max() + 1) // 2
                    advice = _advice((counted & trains).sum(), least, folds)
                    raise InputError(
                        f"{place}: too few {what}{among}. Each half of a fold needs {least}, and "
                        f"{shortfall}. {advice}{kind.or_leave_out}."
                    )
        if column_key(name) in covariate_keys or _determined(values, covariates.values):
            raise InputError(
                f"{place}: it is also a covariate, or follows from them, so adjusting would leave "
                "nothing to predict. Choose the columns with --traits and --covar_cols."
            )


def check_split(cohort: Cohort, halves: np.ndarray) -> None:
    """Check again, now that some people have failed, PCs are added and families are placed."""
    layout = cohort.layout
    least_people = max(LEAST_PEOPLE_PER_HALF, len(layout.covariates) + SPARE_PEOPLE)
    for name in layout.traits:
        values = cohort.phenotypes([name])[:, 0]
        for what, who, least in _needs(values, cohort.kind(name), least_people):
            counts = np.bincount(halves[who], minlength=halves.max() + 1)
            if counts.mean() < least or counts.min() < least // UNEVEN:
                advice = _advice(counts.sum(), least, len(counts) // 2)
                if least > LEAST_PEOPLE_PER_HALF:  # the covariates have raised the need
                    advice += ", or lower --pc_count"
                raise InputError(
                    f"{name}: too few {what} after quality control. With "
                    f"{len(layout.covariates)} covariates, each half of a fold needs {least}, and "
                    f"{_half_name(int(counts.argmin()))} has {counts.min()}. {advice}"
                    f"{cohort.kind(name).or_leave_out}."
                )


def _needs(values: np.ndarray, kind: TraitKind, people: int) -> list[tuple[str, np.ndarray, int]]:
    """What each half-fold needs for a trait: a description, a mask of people, and how many."""
    needs = [(what, who, LEAST_CASES_PER_HALF) for what, who in kind.groups(values).items()]
    return [("people with a value", ~np.isnan(values), people), *needs]


def _shortfall(who: np.ndarray, least: int, folds: int, halves: np.ndarray | None) -> str:
    """Words on how the half-folds lack `least` of the people in `who`, or "" if they do not."""
    if halves is None:
        return f"it has {who.sum():,} for {folds} folds" if who.sum() < 2 * folds * least else ""
    counts = np.bincount(halves[who], minlength=halves.max() + 1)
    return f"{_half_name(int(counts.argmin()))} has {counts.min()}" if counts.min() < least else ""


def _advice(count: int, least: int, folds: int) -> str:
    """What to do if `count` people have not given `least` to each half of so many `folds`."""
    needed = 2 * FEWEST_FOLDS * least
    if count < needed:
        return f"Even {FEWEST_FOLDS} folds need {needed}. Use a cohort with more"
    if folds > FEWEST_FOLDS:
        return "Use fewer folds"
    return "Use a --fold_file that spreads them evenly"


def _half_name(half: int) -> str:
    return f"half {half % 2 + 1} of fold {half // 2 + 1}"


def _determined(values: np.ndarray, covariates: np.ndarray) -> bool:
    """Whether a phenotype is a linear function of covariates x people."""
    known = np.flatnonzero(~np.isnan(values))
    if len(known) < len(covariates) + SPARE_PEOPLE:
        return False
    # A sample settles it quickly for nearly every phenotype; only a suspect needs everybody.
    for people in (known[:: len(known) // COPY_SAMPLE + 1], known):
        y = values[people] - values[people].mean()
        x = covariates[:, people]
        x -= x.mean(axis=1, keepdims=True)
        residual = y - np.linalg.lstsq(x @ x.T, x @ y)[0] @ x
        if residual @ residual > 1e-8 * (y @ y):
            return False
    return True
