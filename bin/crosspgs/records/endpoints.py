"""Diseases as lists of the codes that the records hold."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from crosspgs.records.codes import Code, CodeRange


@dataclass(frozen=True)
class Endpoint:
    """A disease. `codes` and `exclusions` are numbers of lists of codes."""

    name: str
    codes: int
    exclusions: tuple[int, ...]  # nobody with a code of these lists is a control
    min_dates: int
    sex: str | None = None  # "male" or "female", if it is a disease of one sex
    description: str = ""
    category: str = ""


@dataclass
class Definitions:
    """The endpoints of a file, and the lists to which they refer."""

    is_map: bool
    endpoints: dict[str, Endpoint] = field(default_factory=dict)
    lists: list[np.ndarray] = field(default_factory=list)  # each has numbers of codes

    def add_list(self, codes: np.ndarray) -> int:
        """Keep a list of codes, and return its number."""
        self.lists.append(np.unique(codes).astype(np.int32))
        return len(self.lists) - 1


class CodeIndex:
    """Finds the records' codes that lie in a range."""

    def __init__(self, codes: list[Code]) -> None:
        self._codes = codes
        self._places: dict[str, list[str]] = defaultdict(list)
        self._numbers: dict[str, list[int]] = defaultdict(list)
        ordered = sorted((code.system, code.place, number) for number, code in enumerate(codes))
        for system, place, number in ordered:
            self._places[system].append(place)
            self._numbers[system].append(number)

    def within(self, *ranges: CodeRange) -> np.ndarray:
        """The numbers of the codes in any of the ranges."""
        found: list[int] = []
        for wanted in ranges:
            for system in filter(wanted.serves, self._places):
                places = self._places[system]
                start, stop = bisect_left(places, wanted.low), bisect_right(places, wanted.high)
                found += self._numbers[system][start:stop]
        return np.array(found, np.int32)

    @property
    def examples(self) -> str:
        """A code of each system, for messages."""
        middles = (self._codes[numbers[len(numbers) // 2]] for numbers in self._numbers.values())
        return ", ".join(str(code)[:40] for code in list(middles)[:8])
