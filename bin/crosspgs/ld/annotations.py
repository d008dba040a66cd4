"""Functional annotations of the variants, in the form that the methods take them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Annotations:
    names: list[str]
    levels: np.ndarray  # annotations x variants, a byte each
    units: np.ndarray  # of a level. One unit is from no to yes, or else two SDs

    def of(self, variants: np.ndarray) -> Self:
        return replace(self, levels=self.levels.take(variants, axis=1))
