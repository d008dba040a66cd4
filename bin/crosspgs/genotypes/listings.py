"""Which variants each person's own file has, where a batch was joined from different arrays.

A variant that a person's file lacks is then absent for them, just as if they were scored alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Listings:
    """People and variants are numbered as in the joined file."""

    masks: np.ndarray  # for each distinct list of variants, its mask as `np.packbits` gives it
    of_person: np.ndarray  # the number of each person's list

    def groups(
        self, places: np.ndarray, rows: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the people who have the same list, and the mask of its variants.

        Both are numbered as in the cohort, which has these `places` and `rows` of the file.
        """
        numbers = self.of_person[places]
        for number in np.unique(numbers):
            yield np.flatnonzero(numbers == number), np.unpackbits(self.masks[number])[rows] == 1
