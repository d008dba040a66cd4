"""Notices weights that are applied to the people who trained them.

A file holds no IDs, but it has its cohort's allele frequencies. Those of separate samples
differ by at least their sampling error, and each shared person takes a known part of that away.
"""

import numpy as np
from scipy.special import chdtr

from crosspgs.errors import InputError
from crosspgs.notes import Notes

# A share of 2 x people in both / (people in one + people in the other). Relatives count for a part.
REFUSED_SHARE, DOUBTFUL_SHARE = 0.15, 0.03
LEVEL = 1e-4
BLOCKS = 40


def squared_differences(frequency: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """For the variants that have both, over the variance of the frequency in one person."""
    known = ~np.isnan(frequency) & (trained > 0) & (trained < 1)
    return (frequency - trained)[known] ** 2 / (trained * (1 - trained) / 2)[known]


def check_strangers(
    file: str, squares: np.ndarray, people: int, trained_on: int, notes: Notes
) -> None:
    """Refuse, or warn, if the frequencies are closer than those of separate samples can be."""
    if len(squares) == 0:
        return
    ratios = squares / (1 / people + 1 / trained_on)
    unshared, freedom = ratios.mean(), _freedom(ratios)
    if chdtr(freedom, freedom * unshared / (1 - DOUBTFUL_SHARE)) >= LEVEL:
        return
    shared = min((1 - unshared) * (people + trained_on) / 2, people, trained_on)
    finding = (
        f"{file}: its allele frequencies are so close to those of these {people:,} people that "
        f"about {shared:,.0f} of them must be in the cohort that trained it, or closely related to "
        "it. Their scores overfit. Take theirs from the scores.tsv of that run, and give its "
        "folds.tsv to --remove to score the others."
    )
    if unshared < 1 - REFUSED_SHARE:
        raise InputError(finding)
    notes.warn(finding)


def _freedom(ratios: np.ndarray) -> float:
    """Variants in LD vary together, so the spread between blocks says how many count.

    That estimate is noisy, so it is halved.
    """
    means = np.array([block.mean() for block in np.array_split(ratios, min(BLOCKS, len(ratios)))])
    spread = means.var() / len(means)
    return min(len(ratios), means.mean() ** 2 / spread) if spread > 0 else len(ratios)
