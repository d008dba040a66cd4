"""Whether people's values mean what a model's do."""

import numpy as np
import pandas as pd

from crosspgs.cells import min_cell
from crosspgs.errors import InputError
from crosspgs.family.term import FAMILY
from crosspgs.notes import Notes
from crosspgs.risk import SCORE
from crosspgs.risk.models.factors import REFERENCE_AGE, Factor, design
from crosspgs.risk.models.model import RiskModel

MOST_RELATIVE_RISK = 1000  # against the model's typical person
# How far a cohort's mean may lie from the model's, in SDs, and by what factor its SD may differ.
MOST_MEAN_SHIFT = 3.0
MOST_STRETCH = 5.0

# With published effects, the average person's risk may be this many times above or below the
# population's. Further off, a measurement lacks its reference value.
MOST_OFF_CENTRE = 5


def check_each_person(
    name: str, model: RiskModel, people: pd.DataFrame, table: str, by_range: bool = False
) -> None:
    """Refuse any value that the model cannot take. Each is judged without the other rows.

    `table` names the people's table in messages. With `by_range`, a measurement must also lie
    within the limits of the model's population.
    """
    start = f"Model '{name}': in the {table} table,"
    for factor in model.factors:
        values = people[factor.column].dropna()
        if known := factor.levels or factor.codes:
            unknown = values[~values.isin(known)]
            if len(unknown):
                raise InputError(
                    f"{start} '{factor.column}' has the value {unknown.iloc[0]}, but the model "
                    f"knows only {', '.join(map(str, known))}. Code it as the model does (cap a "
                    "count at the highest of these), or leave it empty."
                )
        elif len(values) and not pd.api.types.is_numeric_dtype(values):
            raise InputError(f"{start} '{factor.column}' holds text, but the model takes a number.")
        elif by_range and factor.column not in ("age", SCORE, FAMILY):
            margin = model.margin(factor.column)
            low, high = margin.limits if margin else (-np.inf, np.inf)
            outside = values[~values.between(low, high)]
            if len(outside):
                raise InputError(
                    f"{start} {people['IID'][outside.index[0]]} has {factor.column} "
                    f"{outside.iloc[0]:g}, but the model takes {low:.3g} to {high:.3g}. That is "
                    "another scale, or a code. Use the model's units, name the value in "
                    "--missing_codes, or cap the column."
                )
    _check_relative_risks(start, model, people)


def _check_relative_risks(start: str, model: RiskModel, people: pd.DataFrame) -> None:
    """Refuse an absurd relative risk, which would make up all of the expected cases."""
    typical: dict[str, object] = {"age": REFERENCE_AGE, "sex": None}
    typical |= {factor.column: factor.typical for factor in model.factors}
    typical_terms = design(model.factors, pd.DataFrame([typical])).iloc[0]
    differences = design(model.factors, people) - typical_terms
    effects = differences * pd.Series(model.log_rr, dtype=float)
    linear = effects.sum(axis=1)
    # A published effect of a measurement has no mean. It runs from 0, which nobody may have.
    from_zero = any(not (f.levels or f.codes) and f.mean is None for f in model.factors)
    if from_zero and model.one_minus_par:
        linear += min(np.log(model.one_minus_par[0].one_minus_par), 0)
    if linear.max() > np.log(MOST_RELATIVE_RISK):
        row = linear.idxmax()
        columns = {
            term: factor.column for factor in model.factors for term in factor.terms(people[:1])
        }
        column = columns[str(effects.loc[row].idxmax())]
        raise InputError(
            f"{start} {people['IID'][row]} has {column} {people[column][row]}, and over "
            f"{MOST_RELATIVE_RISK:,} times the usual relative risk. Use the model's units, name "
            "the value in --missing_codes, or cap the column."
        )


def check_unit(name: str, factor: Factor, people: pd.DataFrame, table: str, notes: Notes) -> None:
    """Compare a measurement's mean and SD with the model's, which shows another unit.

    A cohort must be like the model's population. --people may be anybody, so are never refused.
    """
    values = people[factor.column].dropna()
    if len(values) < min_cell() or factor.column in (SCORE, FAMILY) or not factor.sd:
        return
    is_shifted = abs(values.mean() - factor.mean) > MOST_MEAN_SHIFT * factor.sd
    stretch = values.std() / factor.sd
    is_stretched = values.nunique() > 2 and not 1 / MOST_STRETCH < stretch < MOST_STRETCH
    if not (is_shifted or is_stretched):
        return
    problem = (
        f"Model '{name}': in the {table} table, '{factor.column}' has mean {values.mean():.3g} and "
        f"SD {values.std():.3g}, but the model was made for mean {factor.mean:.3g} and SD "
        f"{factor.sd:.3g}."
    )
    if table != "--people":
        raise InputError(
            f"{problem} That is another scale: use the same units in both. If the people were "
            f"chosen for their values, add --selected_on {factor.column}."
        )
    notes.warn(f"{problem} Unless the people were chosen for it, check its unit.")


def check_centred(
    name: str, log_rr: dict[str, float], one_minus_par: float, people: pd.DataFrame
) -> None:
    """Refuse measurements that do not start from the published effects' reference value.

    An effect of BMI, say, may be measured from 25, and 1 - PAR with it.
    """
    numbers = people.select_dtypes("number")
    measured = [
        term
        for term in log_rr
        if term in numbers and term != SCORE and numbers[term].abs().max() > 1
    ]
    shift = sum(log_rr[column] * numbers[column].mean() for column in measured)
    if min(abs(shift), abs(shift + np.log(one_minus_par))) > np.log(MOST_OFF_CENTRE):
        raise InputError(
            f"Model '{name}': with its one_minus_par, the values of {', '.join(measured)} put the "
            f"average person's risk more than {MOST_OFF_CENTRE}-fold from the population's. Give "
            "them in the model's units, less its reference value (such as BMI - 25). If the "
            f"people were chosen for their values, add --selected_on {','.join(measured)}."
        )
