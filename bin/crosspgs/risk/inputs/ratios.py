"""Reads a score's published ratios per SD, as papers print them: by sex, by age, with intervals."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

from crosspgs.risk import ALL, SCORE
from crosspgs.risk.inputs.rates import BAND
from crosspgs.risk.models.factors import RatioGroup
from crosspgs.stats.inference import Z_95
from crosspgs.tables.spellings import MALE

MOST_PER_SD = 10  # a ratio beyond this, either way, is a percentage or a logarithm
MOST_OFF_CENTRE = 0.25  # of half an interval; those from a likelihood or bootstrap lean a little
NUMBER = r"(\d+(?:\.\d+)?)"
# 1.57 (1.45-1.70), or 1.57 [95% CI: 1.45 to 1.70]
WITH_INTERVAL = re.compile(
    rf"{NUMBER}\s*[(\[]\s*(?:95\s*%\s*ci\W*)?{NUMBER}\s*(?:-|\N{{EN DASH}}|to|,|;)\s*{NUMBER}[)\]]"
)
FROM_AGE = re.compile(r"(?:>=|\N{GREATER-THAN OR EQUAL TO})\s*(\d+)")

Refuse = Callable[[str], NoReturn]


class Ratios(NamedTuple):
    """The log ratios and any standard errors by term, and the groups if there are several."""

    log_rr: dict[str, float]
    se: dict[str, float]
    groups: tuple[RatioGroup, ...]


def read_ratios(key: str, written: Any, written_se: Any, refuse: Refuse) -> Ratios:
    """Read what a model has under `key`, such as `hr_per_sd`, and under `se`, which may be None."""
    cells = _by_group(key, written, refuse)
    log_rr = {}
    se = {}
    for group, cell in cells.items():
        log_rr[group.term], error = _ratio(key, cell, refuse)
        if error is not None:
            se[group.term] = error
    if written_se is not None:
        if se:
            refuse(f"{key} has intervals, so leave out se.")
        for group, cell in _by_group("se", written_se, refuse).items():
            se[group.term] = _number(cell)
            if not 0 <= se[group.term] < math.log(MOST_PER_SD):
                refuse("se is the standard error of the ratio's logarithm, such as 0.03.")
    if se and se.keys() != log_rr.keys():
        refuse(f"give an interval or an se for each ratio of {key}, or for none.")
    return Ratios(log_rr, se, () if list(log_rr) == [SCORE] else tuple(cells))


def _ratio(key: str, cell: Any, refuse: Refuse) -> tuple[float, float | None]:
    """Return a ratio's logarithm, and the standard error that any 95% interval implies."""
    with_interval = WITH_INTERVAL.fullmatch(str(cell).strip().lower())
    ratio = _number(with_interval[1] if with_interval else cell)
    if math.isnan(ratio):
        refuse(f"{key} must be a number, or a number with its interval, as in 1.6 (1.5-1.7).")
    if not 1 / MOST_PER_SD < ratio < MOST_PER_SD:
        refuse(f"{key} is a ratio such as 1.6, not a percentage or a logarithm.")
    if not with_interval:
        return math.log(ratio), None
    low, high = float(with_interval[2]), float(with_interval[3])
    if not 0 < low <= ratio <= high:
        refuse(f"in {key}, {ratio:g} lies outside its interval of {low:g} to {high:g}.")
    # A ratio lies in the middle of its interval on the log scale, but for rounding.
    rounding = max(
        10.0 ** -len(text.partition(".")[2]) / float(text) for text in with_interval.groups()
    )
    middle = math.sqrt(low * high)
    if abs(math.log(ratio / middle)) > rounding + MOST_OFF_CENTRE * math.log(high / middle):
        refuse(
            f"in {key}, {ratio:g} is far from {middle:.3g}, the middle of its interval of {low:g} "
            f"to {high:g}. Check them for a typing error. If they are right, give se instead."
        )
    return math.log(ratio), math.log(high / low) / (2 * Z_95)


def _number(cell: Any) -> float:
    try:
        return math.nan if isinstance(cell, bool) else float(cell)
    except (TypeError, ValueError):
        return math.nan


def _by_group(key: str, written: Any, refuse: Refuse) -> dict[RatioGroup, Any]:
    """Return each group's cell. The youngest and the oldest group of a sex extend to all ages."""
    cells = list(_cells(key, written, RatioGroup(), refuse))
    sexes = {group.sex for group, _ in cells}
    if not cells or (ALL in sexes and len(sexes) > 1):
        refuse(
            f"write {key} by sex, by age, or by sex and then age: {{male: {{<60: 1.8, 60+: 1.5}}}}."
        )
    extended = {}
    for sex in sorted(sexes):
        of_sex = [(group, cell) for group, cell in cells if group.sex == sex]
        of_sex.sort(key=lambda pair: pair[0].age_from)
        for (younger, _), (older, _) in pairwise(of_sex):
            if younger.age_below != older.age_from:
                refuse(
                    f"the groups of {key} overlap or leave a gap before age {older.age_from:g}. "
                    "Write ages in whole years, as in <50, 50-59 and 60+."
                )
        for place, (group, cell) in enumerate(of_sex):
            age_from = group.age_from if place else 0
            age_below = group.age_below if place < len(of_sex) - 1 else None
            extended[RatioGroup(sex, age_from, age_below)] = cell
    return extended


def _cells(
    key: str, written: Any, group: RatioGroup, refuse: Refuse
) -> Iterator[tuple[RatioGroup, Any]]:
    """Yield what stands at the ends of nested mappings, each key of which narrows the `group`."""
    if not isinstance(written, dict):
        yield group, written
        return
    for label, inner in written.items():
        text = FROM_AGE.sub(r"\1+", str(label).strip().lower())
        band = re.match(BAND, text)
        has_ages = group.age_from or group.age_below
        if text in MALE and group.sex == ALL:
            narrower = replace(group, sex="male" if MALE[text] else "female")
        elif band and not has_ages:
            under, first, last, is_open = band.groups()
            age_below = None if is_open else float(first if under else int(last or first) + 1)
            narrower = replace(group, age_from=0 if under else float(first), age_below=age_below)
        else:
            refuse(
                f"in {key}, '{label}' is no sex, and no span of ages such as <50, 50-59 or 60+. "
                "Within braces, put quotes around an interval that has a comma."
            )
        yield from _cells(key, inner, narrower, refuse)
