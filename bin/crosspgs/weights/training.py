"""Notices weights that are applied to the people who trained them.

A file holds no IDs, but it has its cohort's allele frequencies. Those of separate samples
differ by at least their sampling error, and each shared person takes a known part of that away.
"""

import numpy as np
from scipy.special import chdtr

from crosspgs.cells import show_people
from crosspgs.errors import InputError
from crosspgs.notes import Notes

SLACK = 0.01  # of the sampling error, for what the model of it leaves out
FALSE_ALARM_RATE = 1e-4  # of a test that stops a run, which must be rare for sound input
SPREAD_BLOCKS = 40  # few enough to be longer than LD, and enough to show their variance
MOST_FST = 0.2  # more excess variance than this is taken to be inbreeding, not ancestry
LEAST_COHORT = 100  # people; fewer are scored as individuals, and not to be studied
REMEDY = "Take theirs from the scores.tsv of that run, and give its folds.tsv to --remove."
OVERRIDE = "If you know that nobody here trained it, add --weights_overlap none."


@np.errstate(invalid="ignore", divide="ignore")
def squared_differences(mean: np.ndarray, variance: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """Compare each variant's `mean` dosage with twice its frequency in the `trained` cohort.

    Returns the squared differences over one person's variance, for the variants that have both.
    `variance` is that of the dosages.
    """
    known = ~np.isnan(mean) & (trained > 0) & (trained < 1)
    expected = (2 * trained * (1 - trained))[known]
    # Imputed dosages vary less than Hardy-Weinberg says, and inbred lines more.
    inflation = (variance[known] / expected).sum() / known.sum()
    # Ancestry adds Fst to that. But two samples may have the same mix of ancestries, and then
    # differ only by the variance within them, which is Fst less.
    inflation -= 2 * np.clip(inflation - 1, 0, MOST_FST)
    squares = (mean - 2 * trained)[known] ** 2 / (expected * inflation)
    return squares[np.isfinite(squares)]


def check_overlap(
    file: str,
    squares: np.ndarray,
    people: int,
    trained_on: int,
    notes: Notes,
    declared: bool = False,
) -> None:
    """Refuse frequencies closer than those of separate samples can be.

    `squares` are the `squared_differences`. A cohort for which they cannot tell is refused too,
    unless the user has `declared` that none of its people trained the weights.
    """
    if len(squares) == 0:
        return
    ratios = squares / (1 / people + 1 / trained_on)
    freedom = _effective_variants(ratios)
    most_shared = min(people, trained_on)
    drop_per_person = 2 / (people + trained_on)  # in the mean ratio, which is 1 if none is shared

    def too_close(ratio: float) -> bool:
        return chdtr(freedom, freedom * ratio / (1 - SLACK)) < FALSE_ALARM_RATE

    if too_close(ratios.mean()):
        shared = min((1 - ratios.mean()) / drop_per_person, most_shared)
        finding = (
            f"{file}: its allele frequencies are so close to those of these "
            f"{show_people(people)} people that about {show_people(shared)} of them must be in the "
            f"cohort that trained it, or closely related to it. Their scores overfit. {REMEDY}"
        )
        if not declared:
            raise InputError(f"{finding} {OVERRIDE}")
        notes.warn(finding)
    elif not (declared or too_close(1 - drop_per_person * most_shared)):
        doubt = (
            f"{file}: its variants cannot tell whether these {show_people(people)} people are "
            f"among the {show_people(trained_on)} who trained it. If they are, their scores "
            f"overfit. {REMEDY}"
        )
        if people >= LEAST_COHORT:
            raise InputError(f"{doubt} {OVERRIDE}")
        notes.warn(doubt)


def _effective_variants(ratios: np.ndarray) -> float:
    """Return how many independent variants the `ratios` amount to.

    Variants in LD vary together, which shows in the variance between blocks. That estimate is
    noisy, so it is halved.
    """
    blocks = np.array_split(ratios, min(SPREAD_BLOCKS, len(ratios)))
    means = np.array([block.mean() for block in blocks])
    spread = means.var() / len(means)
    return min(len(ratios), means.mean() ** 2 / spread) if spread > 0 else len(ratios)
