"""The average person of an age and sex, with whom a person's risk is compared."""

import numpy as np
import pandas as pd

from crosspgs.risk import ALL
from crosspgs.risk.models.baseline import population_rates
from crosspgs.risk.models.model import RiskModel


def knows_average(model: RiskModel) -> bool:
    """Whether a model has its population's rates, or the distribution of its risk factors."""
    return population_model(model) is not None or all(map(model.margin, model.terms))


def average_risk(model: RiskModel, people: pd.DataFrame, *spans: float | np.ndarray) -> np.ndarray:
    """Return spans x people: the risk of the average healthy person of each one's age and sex.

    It is that of the population's rates if the model was anchored to any, and otherwise the model's
    mean over its risk factors. All ancestries count together if the rates have rows for that.
    """
    if any(ancestry == ALL for _, ancestry in model.baseline.strata) and model.baseline.ancestry:
        people = people.assign(**{model.baseline.ancestry: ALL})
    return project_average(population_model(model) or model, people, *spans)[:, 0]


def project_average(
    model: RiskModel, people: pd.DataFrame, *spans: float | np.ndarray
) -> np.ndarray:
    """As `RiskModel.project`, but knowing only what chooses each person's baseline hazards.

    A risk factor whose distribution the model lacks takes its typical value.
    """
    known = [name for name in {"age", "sex", *model.baseline.columns} if name in people]
    unknown = {
        factor.column: np.nan if model.margin(factor.column) else factor.typical
        for factor in model.factors
        if factor.column not in known
    }
    years = {f"span {k}": np.broadcast_to(span, len(people)) for k, span in enumerate(spans)}
    table = people[known].assign(**years)
    # Averaging is slow, so it is done once for each kind of person.
    kind = table.groupby(list(table), dropna=False, sort=False).ngroup().to_numpy()
    kinds = table.iloc[np.unique(kind, return_index=True)[1]].assign(**unknown)
    return model.project(kinds, *(kinds[name].to_numpy() for name in years))[:, :, kind]


def population_model(model: RiskModel) -> RiskModel | None:
    """The population's rates as a model without risk factors, if they can tell the sexes apart."""
    rates = None if "sex" in model.terms else population_rates(model)
    return RiskModel((), {}, rates) if rates else None
