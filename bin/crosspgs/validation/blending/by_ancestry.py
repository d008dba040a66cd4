"""A blend for each of a mixed cohort's ancestries, tuned in the people who are mostly of it."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from crosspgs.methods.candidates import ScoreName
from crosspgs.stats.tuning import Tuning, other_halves
from crosspgs.validation.blending.ensemble import blend
from crosspgs.validation.validated import Halves

LEAST_FREEDOM = 30
ALIKE = 0.95  # the correlation above which the joint fit has found no difference to speak of
LEAST_EVIDENCE = 8.0  # the chi-square by which a blend must beat the favourite
JOINT_LEAD = 4.0  # the chi-square by which the ensemble must beat a joint score to weigh as much
OF_OTHERS = 0.5  # the share that counts, of the other ancestries' evidence against the joint fit


def local_choosers(
    shares: np.ndarray, half: np.ndarray, trait: np.ndarray, covariates: np.ndarray
) -> list[list[Tuning]]:
    """Ancestries x halves. `shares` is people x ancestries."""
    return [other_halves(half, np.where(own > 0.5, trait, np.nan), covariates) for own in shares.T]


def local_blends(
    fixed: Halves,
    members: Mapping[ScoreName, Halves],
    ancestries: list[str],
    choosers: list[list[Tuning]],
) -> list[Halves]:
    """Each starts from its score of the joint fit, if those differ, and else from `fixed`."""
    joint = {
        name.source.partition("_")[2]: own
        for name, own in members.items()
        if name.kind in ("cohort", "meta") and name.source != name.kind
    }
    scores = np.array([own.scores[0] for own in joint.values()], ndmin=2)  # the halves share them
    if joint and (scores @ scores.T).min() < ALIKE * scores.shape[1]:
        starts = _hedged([joint[ancestry] for ancestry in ancestries], fixed, choosers)
        firsts = [[start, fixed] for start in starts]
    else:
        firsts = [[fixed]] * len(ancestries)
    pairs = zip(firsts, choosers, strict=True)
    return [local_blend([*first, *members.values()], tuning) for first, tuning in pairs]


def _hedged(joint: list[Halves], fixed: Halves, choosers: list[list[Tuning]]) -> list[Halves]:
    """Each ancestry's `joint` score, averaged with `fixed` by the odds that it is the worse.

    The joint fit believes every GWAS, and one of a somewhat different trait spoils it. As it spoils
    the other ancestries' scores too, their evidence counts for a group too small to have its own.
    """
    against = np.empty((len(joint), 2))
    for ancestry, half in np.ndindex(against.shape):
        rivals = np.array([fixed.scores[half], joint[ancestry].scores[half]])
        against[ancestry, half] = np.subtract(*_chi_squares(rivals, choosers[ancestry][half]))
    against += OF_OTHERS * (against.sum(axis=0) - against).clip(0)
    doubts = expit((against - JOINT_LEAD) / 2)
    return [
        Halves.blended([own, fixed], np.column_stack([1 - doubt, doubt]))
        for own, doubt in zip(joint, doubts, strict=True)
    ]


def _chi_squares(scores: np.ndarray, tuning: Tuning) -> np.ndarray:
    """Each score's evidence of predicting the trait; 0 in too few people."""
    if (freedom := len(tuning.people) - tuning.basis.shape[1]) < LEAST_FREEDOM:
        return np.zeros(len(scores))
    return -freedom * np.log1p(-(np.nan_to_num(tuning.correlations(scores)).clip(0, 0.999) ** 2))


def local_blend(members: Sequence[Halves], choosers: list[Tuning]) -> Halves:
    """The first, which is the favourite, except where the tuning people clearly prefer a blend."""
    shares = np.zeros((2, len(members)))
    for half, tuning in enumerate(choosers):
        scores = np.array([own.scores[half] for own in members])
        shares[half, np.argmax(scores.any(axis=1))] = 1
        if len(tuning.people) - tuning.basis.shape[1] >= LEAST_FREEDOM:
            fitted = blend(scores, tuning)
            before, after = _chi_squares(np.array([shares[half], fitted]) @ scores, tuning)
            if after > before + LEAST_EVIDENCE:
                shares[half] = fitted
    return Halves.blended(members, shares) if shares[:, 1:].any() else members[0]
