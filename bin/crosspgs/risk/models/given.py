"""Published effects: how their columns are coded, and what is known of their distribution."""

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import SCORE
from crosspgs.risk.models.distribution import Distribution, Margin
from crosspgs.risk.models.factors import Factor
from crosspgs.risk.models.model import Given

MOST_OFF_CENTRE = 5


def given_factor(
    name: str, given: Given, values: pd.Series, selected: bool, notes: Notes
) -> Factor:
    """How a column of `values` meets its published effects. People may be `selected` on it."""
    column = str(values.name)
    if column == SCORE:
        return Factor(column, mean=given.score_mean, sd=given.score_sd)
    named = [term.partition("=")[2] for term in given.log_rr if term.startswith(f"{column}=")]
    distinct = set(values.dropna().unique())
    if not named:
        if distinct == {1, 2} and not selected:
            raise InputError(
                f"Model '{name}': '{column}' is coded 1 and 2, but a given log relative risk is "
                f"measured from 0. Code it 0 and 1 or, if these are counts, add "
                f"--selected_on {column}."
            )
        return Factor(column, codes=(0.0, 1.0) if column in given.frequencies else ())
    others = sorted(map(str, distinct.difference(named)))
    if len(others) > 1:
        raise InputError(
            f"Model '{name}': log_rr must name every category of '{column}' but the reference; "
            f"it lacks {', '.join(others[:10])}."
        )
    if others:
        reference = f"in the reference category, {column}={others[0]}"
        notes.count(name, "people", reference, (values == others[0]).sum())
    return Factor(column, levels=(*(others or [""]), *named))


def stated_distribution(given: Given, factors: tuple[Factor, ...]) -> Distribution | None:
    """A normal score and the `frequencies`, independent of each other."""
    parts: list[tuple[Margin, list[float]]] = []
    for factor in factors:
        names = [f"{factor.column}={level}" for level in factor.levels[1:]] or [factor.column]
        if factor.mean is not None and factor.sd:
            parts.append((Margin.normal(factor.column, factor.mean, factor.sd), []))
        elif names[0] in given.frequencies:
            shares = [given.frequencies[name] for name in names]
            parts.append((Margin(factor.column, factor.levels or factor.codes), shares))
    return Distribution.independent(parts) if parts else None


def check_centred(
    name: str, log_rr: dict[str, float], one_minus_par: float, people: pd.DataFrame
) -> None:
    """A published effect of BMI, say, may be measured from 25, and 1 - PAR with it."""
    numbers = people.select_dtypes("number")
    measured = [c for c in log_rr if c in numbers and c != SCORE and numbers[c].abs().max() > 1]
    shift = sum(log_rr[column] * numbers[column].mean() for column in measured)
    if min(abs(shift), abs(shift + np.log(one_minus_par))) > np.log(MOST_OFF_CENTRE):
        raise InputError(
            f"Model '{name}': with its one_minus_par, the values of {', '.join(measured)} put the "
            f"average person's risk more than {MOST_OFF_CENTRE}-fold from the population's. Give "
            "them in the model's units, less its reference value (such as BMI - 25). If the "
            f"people were chosen for their values, add --selected_on {','.join(measured)}."
        )
