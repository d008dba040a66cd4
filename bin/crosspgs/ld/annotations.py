"""Functional annotations of the variants, in the form that the methods take them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Annotations:
    """Each annotation of each variant, rounded to one of 256 levels to save memory."""

    names: list[str]
    levels: np.ndarray  # annotations x variants, a byte each
    units: np.ndarray  # each annotation's level, in units that span no to yes, or else two SDs

    def of(self, variants: np.ndarray) -> Self:
        """Return the annotations of these `variants` only."""
        return replace(self, levels=self.levels.take(variants, axis=1))
