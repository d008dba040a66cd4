"""Finds the rows of a table that would show a small count of people, directly or by subtraction."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspgs.cells import is_small


def has_few(people: Any, cases: Any = np.nan) -> Any:
    """Whether a group, or each of many, has too few people, cases or controls to be shown.

    `cases` is NaN where the trait has none.
    """
    return is_small(people) | is_small(cases) | is_small(people - cases)


def hidden_parts(*columns: ArrayLike) -> np.ndarray:
    """Mask the rows to hide, where each of the `columns` of counts adds up to a known total.

    Those are the rows with a small count. What they hide in all follows by subtraction, so the next
    smallest rows join them until that is not small either.
    """
    counts = np.nan_to_num(np.column_stack(columns).astype(float))
    hidden = is_small(counts).any(axis=1)
    while (revealed := is_small(counts[hidden].sum(axis=0))).any():
        column = counts[:, revealed.argmax()]
        candidates = np.flatnonzero(~hidden & (column > 0))
        if not len(candidates):  # the total is itself small
            break
        hidden[candidates[column[candidates].argmin()]] = True
    return hidden
