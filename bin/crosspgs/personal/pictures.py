"""Where the marks of a page's pictures go. The template draws them as SVG, which prints sharply.

Matplotlib would take a quarter of a second for each of thousands of pages.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from crosspgs.personal.person import Rank, Risk

# The plotting area of the curve by age, and the size of the bell curve, in the units of their SVG.
LEFT, RIGHT, TOP, BOTTOM = 46, 320, 12, 190
BELL_WIDTH, BELL_HEIGHT = 320, 70
BELL_SDS = 3.0  # to each side
CROWD_WIDTH = 300


def _points(x: Iterable[float], y: Iterable[float]) -> str:
    return " ".join(f"{across:.1f},{down:.1f}" for across, down in zip(x, y, strict=True))


@dataclass(frozen=True)
class AgeCurve:
    """A person's risk up to each age, with its band, and the average person's."""

    own: str
    band: str  # empty where there is no interval, and so for `average`
    average: str
    age_ticks: dict[str, float]  # the position of each label
    risk_ticks: dict[str, float]

    @classmethod
    def of(cls, curve: dict[float, Risk]) -> Self:
        """Lay out a `Person.curve`."""
        ages = np.array(list(curve))
        risk, low, high, average = values = np.array(list(curve.values())).T
        highest = max(np.nanmax(values), 1e-4)
        steps = np.outer(10.0 ** np.arange(-5, 0), [1, 2, 5]).ravel()
        step = steps[np.argmax(5 * steps >= highest)]
        ticks = step * np.arange(np.ceil(highest / step) + 1)

        def across(age: np.ndarray) -> np.ndarray:
            return np.interp(age, ages[[0, -1]], [LEFT, RIGHT])

        def down(chance: np.ndarray) -> np.ndarray:
            return np.interp(chance, [0, ticks[-1]], [BOTTOM, TOP])

        def line(at: np.ndarray, chance: np.ndarray) -> str:
            return "" if np.isnan(chance).any() else _points(across(at), down(chance))

        apart = 1 if np.ptp(ages) < 10 else 5 if np.ptp(ages) < 45 else 10
        labelled = ages[ages % apart == 0]
        return cls(
            line(ages, risk),
            line(np.append(ages, ages[::-1]), np.append(high, low[::-1])),
            line(ages, average),
            {f"{age:g}": round(x, 1) for age, x in zip(labelled, across(labelled), strict=True)},
            {f"{100 * tick:g}%": round(y, 1) for tick, y in zip(ticks, down(ticks), strict=True)},
        )


@dataclass(frozen=True)
class Bell:
    """The population's scores, shaded up to the person's."""

    outline: str
    below: str
    mark: float
    low: float  # the ends of the range in which the whole score may lie
    high: float

    @classmethod
    def of(cls, rank: Rank) -> Self:
        """Lay out a person's rank."""

        def across(z: np.ndarray) -> np.ndarray:
            return (z / BELL_SDS + 1) * BELL_WIDTH / 2

        def area(until: float) -> str:
            z = np.linspace(-BELL_SDS, until, 60)
            heights = np.r_[0, np.exp(-(z**2) / 2), 0]
            return _points(across(np.r_[-BELL_SDS, z, until]), BELL_HEIGHT * (1 - heights))

        places = ndtri(np.array(rank[:3]) / 100).clip(-BELL_SDS, BELL_SDS)
        return cls(area(BELL_SDS), area(places[0]), *across(places).round(1).tolist())


@dataclass(frozen=True)
class Crowd:
    """A dot for each of 100 or 1,000 people. Those who fall ill come first."""

    ill: str  # a path of lines without length, whose round ends are the dots
    well: str
    spacing: float
    height: float

    @classmethod
    def of(cls, risk: float, size: int) -> Self:
        """Lay out a crowd of `size` people who have this `risk`."""
        columns = 20 if size == 100 else 50
        spacing = CROWD_WIDTH / columns
        row, column = np.divmod(np.arange(size), columns)
        centres = zip(
            ((column + 0.5) * spacing).tolist(), ((row + 0.5) * spacing).tolist(), strict=True
        )
        dots = [f"M{x:g} {y:g}h0" for x, y in centres]
        ill = round(risk * size)
        return cls("".join(dots[:ill]), "".join(dots[ill:]), spacing, size / columns * spacing)
