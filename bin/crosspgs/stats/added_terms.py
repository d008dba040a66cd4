"""Adds each of many scores to one logistic regression, all in the same few matrix products."""

import numpy as np

from crosspgs.stats.logistic import LogisticFit, last_effect

MOST_ROUNDS = 20
SETTLED = 1e-5  # a fit ends with a step whose squared length, in standard errors, is below this
LARGEST_STEP = 1.0  # in the log odds ratio per SD; after a longer one, the null model misleads


def added_effects(
    design: np.ndarray, case: np.ndarray, null: LogisticFit, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log odds ratio and the SE of each of `scores` x people, given the covariates.

    `null` is the fit of `case` on the `design` (people x covariates). The estimates are those of
    maximum likelihood. But the covariates' information is never computed anew, as it is in every
    step of Newton's method: the null model's serves to find the steps, which then only converge
    more slowly. The few scores for which they do not converge are fitted by that method.
    """
    estimates = np.zeros(len(scores))
    errors = np.full(len(scores), np.nan)
    x = design.astype(np.float32)
    status = case.astype(np.float32)
    inverse = null.covariance.astype(np.float32)
    active = np.arange(len(scores))
    terms = scores.astype(np.float32)
    log_odds = null.log_odds.astype(np.float32)[None]  # at first, one row serves all scores
    for _ in range(MOST_ROUNDS):
        risk = 1 / (1 + np.exp(-log_odds.clip(-60, 60)))
        weight = risk * (1 - risk)
        surprise = status - risk
        # What the covariates explain of a score, at these weights, says nothing about its effect.
        weighted = weight * terms
        overlap = weighted @ x
        slopes = overlap @ inverse
        information = np.vecdot(weighted, terms) - np.vecdot(overlap, slopes)
        terms -= slopes @ x.T
        gradient = surprise @ x
        moves = gradient @ inverse
        steps = np.vecdot(surprise, terms) / information
        estimates[active] += steps

        distance = steps**2 * information + np.vecdot(gradient, moves)
        is_settled = (distance < SETTLED) & (np.vecdot(overlap, slopes) < SETTLED * information)
        errors[active[is_settled]] = information[is_settled] ** -0.5
        goes_on = ~is_settled & (information > 0) & (np.abs(steps) < LARGEST_STEP)
        if not goes_on.any():
            break
        log_odds = log_odds + moves @ x.T + steps[:, None] * terms
        if not goes_on.all():
            active, terms, log_odds = active[goes_on], terms[goes_on], log_odds[goes_on]

    for row in np.flatnonzero(np.isnan(errors)):
        estimates[row], errors[row], _ = last_effect(np.column_stack([design, scores[row]]), case)
    return estimates, errors
