"""Numbers as a layperson reads them: few digits, and counts of people in place of chances."""

import math

from crosspgs.family.term import FAMILY
from crosspgs.risk.models.factors import Factor
from crosspgs.risk.predictions import Horizon

FEWEST_IN_A_CROWD = 5  # a crowd of 100 shows a risk only if at least so many of it fall ill


def percent(risk: float) -> str:
    """A risk with two digits, which never reads as impossible or as certain."""
    if risk < 0.0001:
        return "under 0.01%"
    if risk > 0.99:
        return "over 99%"
    rounded = float(f"{100 * risk:.2g}")
    return f"{rounded:.{max(0, 1 - math.floor(math.log10(rounded)))}f}%"


def crowd_size(*risks: float) -> int:
    """100 or 1,000: the smaller crowd in which all of these risks show."""
    lowest = min(risk for risk in risks if not math.isnan(risk))
    return 100 if 100 * lowest >= FEWEST_IN_A_CROWD else 1000


def how_many(risk: float, crowd: int) -> str:
    """How many of a `crowd` fall ill."""
    count = round(risk * crowd)
    return f"{count:,}" if count else "fewer than 1"


def in_a_hundred(percentile: float) -> int:
    """A percentile as a whole number from 1 to 99."""
    return min(max(round(percentile), 1), 99)


def ordinal(percentile: float) -> str:
    """A percentile such as 1st or 82nd."""
    number = in_a_hundred(percentile)
    endings = {} if number // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def period(horizon: Horizon) -> str:
    """A horizon as the end of a sentence about being diagnosed."""
    if isinstance(horizon, str):
        return f"by the age of {horizon.removeprefix('to ')}"
    return "in the next year" if horizon == 1 else f"in the next {horizon:g} years"


def name(column: str) -> str:
    """What a risk factor is called."""
    return "which of your relatives fell ill" if column == FAMILY else column.replace("_", " ")


def fact(own: object, factor: Factor) -> str:
    """A risk factor with a person's `own` value, unless that would mean nothing to them."""
    if factor.column == FAMILY:
        return name(FAMILY)
    if factor.codes == (0, 1):
        own = "yes" if own else "no"
    return f"{name(factor.column)}: {format(own, 'g' if isinstance(own, float) else '')}"
