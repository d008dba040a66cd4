"""Newton's method with steps of limited length, for small regressions with a log link."""

from collections.abc import Callable

import numpy as np


def solve_by_newton(
    full_step: Callable[[np.ndarray], np.ndarray | None],
    terms: int,
    most_steps: int,
    tolerance: float = 0.0,
    design: np.ndarray | None = None,
) -> tuple[np.ndarray, bool]:
    """Start from 0 and take Newton's steps, each cut to a length of at most 1.

    Under a log link, a full step from far away overshoots.

    Parameters
    ----------
    full_step : returns the (terms,) step from some coefficients, or None if there is none.
    terms : the number of coefficients.
    most_steps : how many steps to take at most.
    tolerance : a shorter step than this is the last.
    design : (people, terms). With it, a step's length is the largest change in anybody's linear
        predictor. Without it, it is the largest change in a coefficient.

    Returns
    -------
    The (terms,) coefficients, and whether a step was shorter than `tolerance`.
    """
    coefficients = np.zeros(terms)
    for _ in range(most_steps):
        step = full_step(coefficients)
        if step is None:
            break
        length = np.abs(step if design is None else design @ step).max()
        coefficients += step / max(1, length)
        if length < tolerance:
            return coefficients, True
    return coefficients, False
