"""Adds each of many scores to one logistic regression, all in the same few matrix products."""

import numpy as np

from crosspgs.parallel import chunks
from crosspgs.stats.logistic import LogisticFit, last_effect

MOST_ROUNDS = 20
SETTLED = 1e-5  # a fit ends with a step whose squared length, in standard errors, is below this
LARGEST_STEP = 1.0  # in the log odds ratio per SD; after a longer one, the null model misleads
VALUES_IN_CACHE = 40_000  # scores x people whose intermediate results stay in the CPU's cache


def added_effects(
    design: np.ndarray, case: np.ndarray, null: LogisticFit, terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log odds ratio and the SE of each of `terms` x people, given the covariates.

    `null` is the fit of `case` on the `design` (people x covariates). The estimates are those of
    maximum likelihood. But the covariates' information is never computed anew, as it is in every
    step of Newton's method: the null model's serves to find the steps, which then only converge
    more slowly. The few terms for which they do not converge are fitted by that method.
    """
    x = design.T.astype(np.float32, order="C")
    people = x, case.astype(np.float32), null.log_odds.astype(np.float32), terms.astype(np.float32)
    estimates = np.zeros(len(terms))
    errors = np.full(len(terms), np.nan)
    shifts = np.zeros((len(terms), len(x)))  # of the covariates' effects, from the null model's
    # What the covariates explain of a term, at the model's weights, says nothing of its effect.
    explained = np.zeros_like(shifts)
    rows = np.arange(len(terms))
    for _ in range(MOST_ROUNDS):
        sums = _sums(*people, rows, estimates[rows], shifts[rows], explained[rows])
        squares, overlap, slope, gradient = sums
        more_explained = overlap @ null.covariance
        squares_explained = np.vecdot(overlap, more_explained)
        information = (squares - squares_explained).clip(1e-30)
        steps = (slope - np.vecdot(more_explained, gradient)) / information
        moves = gradient @ null.covariance
        estimates[rows] += steps
        explained[rows] += more_explained
        shifts[rows] += moves - steps[:, None] * explained[rows]

        distance = steps**2 * information + np.vecdot(gradient, moves)
        is_settled = (distance < SETTLED) & (squares_explained < SETTLED * information)
        errors[rows[is_settled]] = information[is_settled] ** -0.5
        rows = rows[~is_settled & (np.abs(steps) < LARGEST_STEP)]
        if not len(rows):
            break

    for row in np.flatnonzero(np.isnan(errors)):
        estimates[row], errors[row], _ = last_effect(np.column_stack([design, terms[row]]), case)
    return estimates, errors


def _sums(
    x: np.ndarray,
    case: np.ndarray,
    null_log_odds: np.ndarray,
    terms: np.ndarray,
    rows: np.ndarray,
    estimates: np.ndarray,
    shifts: np.ndarray,
    explained: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Make one pass over the people, for the models of these `rows` of the terms.

    With t for a term less what is `explained`, w for the weights and e for the status less the
    risk, it returns the sums of w t t, w t x, e t and e x. `x` is covariates x people.
    """
    effects = estimates.astype(np.float32)[:, None]
    shifts = shifts.astype(np.float32)
    explained = explained.astype(np.float32)
    squares, slope = np.zeros((2, len(rows)))
    overlap, gradient = np.zeros((2, *shifts.shape))
    for part in chunks(len(case), max(256, VALUES_IN_CACHE // len(rows))):
        covariates = x[:, part]
        term = terms[rows, part]
        log_odds = null_log_odds[part] + shifts @ covariates + effects * term
        risk = 1 / (1 + np.exp(np.minimum(-log_odds, 60)))
        term -= explained @ covariates
        weighted = risk * (1 - risk) * term
        surprise = case[part] - risk
        squares += np.vecdot(weighted, term)
        overlap += weighted @ covariates.T
        slope += np.vecdot(surprise, term)
        gradient += surprise @ covariates.T
    return squares, overlap, slope, gradient
