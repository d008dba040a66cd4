"""A model's risks by age at percentiles of the score, for a person who is typical in all else."""

import numpy as np
import pandas as pd
from numpy.polynomial.polynomial import polyvander
from scipy.special import ndtri

from crosspgs.risk import ALL, SCORE
from crosspgs.risk.models.distribution import Margin
from crosspgs.risk.models.factors import MOST_CODES
from crosspgs.risk.models.model import RiskModel
from crosspgs.risk.sampling import quantiles, sampling_weights

PERCENTILES = (1, 10, 50, 90, 99)
AGE_DEGREE = 3
YOUNGEST, OLDEST = 20, 90


def risk_by_age(model: RiskModel, people: pd.DataFrame, horizon: float) -> pd.DataFrame:
    people = people.dropna(subset=["age", *model.terms])
    by_sex = "sex" in people and (model.baseline.by_sex or "sex" in model.terms)
    youngest, oldest = people["age"].quantile([0.005, 0.995])
    axes = {"percentile": PERCENTILES, "age": np.arange(int(youngest), int(oldest) + 1)}
    grid = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    grid[SCORE] = quantiles(
        people[SCORE].to_numpy(), grid["percentile"] / 100, sampling_weights(people)
    )
    curves = []
    for sex, own in people.groupby("sex") if by_sex else [(ALL, people)]:
        persons = _typical_persons(model, own, grid.assign(sex=sex))
        described = persons if by_sex else persons.drop(columns="sex")
        curves.append(persons.assign(risk=model.project(described, horizon)[0, 0]))
    return pd.concat(curves)[["sex", "percentile", "age", "risk"]].dropna()


def population_curves(model: RiskModel, horizon: float) -> pd.DataFrame:
    """The same from the model alone, with the other factors averaged over their distribution."""
    factor = model.factors[model.terms.index(SCORE)]
    score = model.margin(SCORE) or Margin.normal(SCORE, factor.mean or 0.0, factor.sd or 1.0)
    values = np.interp(ndtri(np.divide(PERCENTILES, 100)), score.scores, np.array(score.values))
    ancestry = min({own for _, own in model.baseline.strata}, key=lambda own: (own != ALL, own))
    curves = []
    for (sex, own), hazards in model.baseline.strata.items():
        if own == ancestry:
            ages = np.arange(max(hazards.edges[0], YOUNGEST), min(hazards.edges[-1], OLDEST))
            grid = pd.DataFrame({"percentile": np.repeat(PERCENTILES, len(ages))})
            grid = grid.assign(**dict.fromkeys(model.terms, np.nan))
            grid = grid.assign(age=np.tile(ages, len(values)), score=values.repeat(len(ages)))
            if model.baseline.ancestry:
                grid[model.baseline.ancestry] = own
            grid = grid.assign(sex=np.nan if sex == ALL else sex)
            curves.append(grid.assign(risk=model.project(grid, horizon)[0, 0], sex=sex))
    return pd.concat(curves)[["sex", "percentile", "age", "risk"]].dropna()


def _typical_persons(model: RiskModel, people: pd.DataFrame, grid: pd.DataFrame) -> pd.DataFrame:
    """The `grid` of ages and scores, with the other columns filled in.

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
    persons = grid.assign(**typical)

    def predictors(table: pd.DataFrame) -> np.ndarray:
        columns = [np.ones(len(table)), table[SCORE] - people[SCORE].mean()]
        columns += [table[column] != value for column, value in typical.items()]
        powers = polyvander((table["age"] - people["age"].mean()) / 10, AGE_DEGREE)
        return np.hstack([np.asarray(column, float)[:, None] * powers for column in columns])

    known = predictors(people) if continuous else np.empty(0)
    for column in continuous:
        slopes = np.linalg.lstsq(known, people[column])[0]
        persons[column] = predictors(persons) @ slopes + np.median(people[column] - known @ slopes)
    return persons


def _typical(values: pd.Series) -> object:
    if pd.api.types.is_numeric_dtype(values):
        return values.quantile(0.5, interpolation="lower")
    return values.mode().iloc[0]
