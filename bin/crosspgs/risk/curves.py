"""A model's risks by age at percentiles of the score, for a person who is typical in all else."""

import numpy as np
import pandas as pd
from numpy.polynomial.polynomial import polyvander

from crosspgs.risk import ALL, SCORE
from crosspgs.risk.models.factors import MOST_CODES
from crosspgs.risk.models.model import RiskModel, linear_predictor

PERCENTILES = (1, 10, 50, 90, 99)
AGE_DEGREE = 3


def risk_by_age(model: RiskModel, people: pd.DataFrame, horizon: float) -> pd.DataFrame:
    by_sex = model.baseline.by_sex or "sex" in model.terms
    youngest, oldest = people["age"].quantile([0.005, 0.995])
    axes = {"percentile": PERCENTILES, "age": np.arange(int(youngest), int(oldest) + 1)}
    grid = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    grid[SCORE] = np.percentile(people[SCORE], grid["percentile"])
    curves = []
    for sex, own in people.groupby("sex") if by_sex else [(ALL, people)]:
        persons, offset = _typical_persons(model, own, grid.assign(sex=sex))
        curves.append(persons.assign(risk=model.project(persons, horizon, offset=offset)[0, 0]))
    return pd.concat(curves)[["sex", "percentile", "age", "risk"]].dropna()


def _typical_persons(
    model: RiskModel, people: pd.DataFrame, grid: pd.DataFrame
) -> tuple[pd.DataFrame, np.ndarray]:
    """Persons whose continuous factors are 0, and what those add to their linear predictors.

    A continuous factor may be a product with age, the score or a category, so its overall median
    may be impossible for such a person. It is regressed on those instead.
    """
    others = [c for c in dict.fromkeys([*model.terms, *model.baseline.columns]) if c not in grid]
    numeric = people[others].select_dtypes("number")
    continuous = [column for column in numeric if numeric[column].nunique() > MOST_CODES]
    typical = {c: _typical(people[c]) for c in others if c not in continuous}
    for column, value in typical.items():  # nobody of 70 has `over_60` 0
        ages = people.loc[people[column] == value, "age"]
        grid = grid[grid["age"].between(ages.min() - 1, ages.max() + 1)]
    persons = grid.assign(**typical, **dict.fromkeys(continuous, 0.0))
    if not continuous:
        return persons, np.zeros(len(persons))

    def predictors(table: pd.DataFrame) -> np.ndarray:
        columns = [np.ones(len(table)), table[SCORE] - people[SCORE].mean()]
        columns += [table[column] != value for column, value in typical.items()]
        powers = polyvander((table["age"] - people["age"].mean()) / 10, AGE_DEGREE)
        return np.hstack([np.asarray(column, float)[:, None] * powers for column in columns])

    factors = tuple(factor for factor in model.factors if factor.column in continuous)
    linear, known = linear_predictor(factors, model.log_rr, people), predictors(people)
    slopes = np.linalg.lstsq(known, linear)[0]
    return persons, predictors(persons) @ slopes + np.median(linear - known @ slopes)


def _typical(values: pd.Series) -> object:
    if pd.api.types.is_numeric_dtype(values):
        return values.quantile(0.5, interpolation="lower")
    return values.mode().iloc[0]
