"""The rows of table1.tsv: who is in the cohort, overall, by ancestry and by each disease."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.evaluation.tested import Tested

COLUMNS = ["group", "among", "characteristic", "level", "n", "missing"]
COLUMNS += ["mean", "sd", "count", "percent"]
EVERYBODY = "everybody"
PEOPLE = "people"  # the characteristic that only counts them
MOST_STRATIFIED = 10  # diseases by whose cases and controls the cohort is described
DIGITS = 6  # a covariate is stored standardised, so undoing that leaves a rounding error

# A characteristic's name, its level if it is a category, and its values. A level's are 1 and 0.
Characteristic = tuple[str, str | None, np.ndarray]


def table_one(tested: Tested) -> pd.DataFrame:
    """Describe the covariates other than PCs, and the traits, in those who have a score."""
    cohort = tested.cohort
    has_a_score = np.any([mask for _, mask in tested.alike(tested.scores)], axis=0)
    strata = {EVERYBODY: cohort.people["passed"].to_numpy() & has_a_score}
    diseases = [name for name in cohort.layout.traits if cohort.kind(name).case_control]
    for disease in diseases[:MOST_STRATIFIED]:
        for who, members in cohort.kind(disease).groups(tested.units(disease)).items():
            strata[f"{who} of {disease}"] = members & strata[EVERYBODY]
    people_of = {
        (label, among): np.flatnonzero(in_group & in_stratum)
        for label, in_group in tested.groups()
        for among, in_stratum in strata.items()
    }

    rows = {key: [{"characteristic": PEOPLE, "n": len(who)}] for key, who in people_of.items()}
    for name, level, values in (*_covariates(tested), *_traits(tested)):
        for key, people in people_of.items():
            summary = _summary(values[people], is_level=level is not None)
            rows[key].append({"characteristic": name, "level": level} | summary)
    table = pd.DataFrame(
        {"group": label, "among": among} | row
        for (label, among), of_stratum in rows.items()
        for row in of_stratum
    )
    return table.reindex(columns=COLUMNS).astype({"missing": "Int64", "count": "Int64"})


def _summary(values: np.ndarray, is_level: bool) -> dict[str, Any]:
    known = values[~np.isnan(values)]
    counts: dict[str, Any] = {"n": len(known), "missing": len(values) - len(known)}
    if not len(known):
        return counts
    if is_level:
        return counts | {"count": int(known.sum()), "percent": 100 * known.mean()}
    return counts | {"mean": known.mean(), "sd": known.std(ddof=1) if len(known) > 1 else np.nan}


def _covariates(tested: Tested) -> Iterator[Characteristic]:
    cohort = tested.cohort
    layout = cohort.layout
    scales = cohort.part("covariate_scales", dict)
    commonest = cohort.part("covariate_levels", dict)
    for column, lacking in cohort.part("lacking", dict).items():
        rows = {}
        for place, name in enumerate(layout.covariates):
            is_of_column = name.startswith(f"{column}=") if column in commonest else name == column
            if is_of_column and name not in layout.pcs:
                mean, sd = scales[name]
                values = (mean + sd * cohort.covariates[:, place]).round(DIGITS)
                rows[name.removeprefix(f"{column}=")] = np.where(lacking, np.nan, values)
        if rows and column in commonest:
            rows[commonest[column]] = 1 - np.sum(list(rows.values()), axis=0)
            yield from ((column, level, rows[level].round()) for level in sorted(rows))
        elif rows:
            yield from _numbers_or_codes(column, rows[column])


def _numbers_or_codes(name: str, values: np.ndarray) -> Iterator[Characteristic]:
    """A column of two numbers, such as a sex of 1 and 2, holds codes, which have no mean."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) != 2:
        yield name, None, values
        return
    for code in distinct:
        yield name, f"{code + 0:g}", np.where(np.isnan(values), np.nan, values == code)


def _traits(tested: Tested) -> Iterator[Characteristic]:
    for name in tested.cohort.layout.traits:
        values = tested.units(name)
        groups = tested.cohort.kind(name).groups(values)
        if groups:
            who, members = next(iter(groups.items()))
            yield name, who, np.where(np.isnan(values), np.nan, members)
        else:
            yield name, None, values
