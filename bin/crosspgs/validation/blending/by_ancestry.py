"""A blend for each of a mixed cohort's ancestries, tuned in the people who are mostly of it."""

from collections.abc import Mapping, Sequence

import numpy as np

from crosspgs.methods.candidates import ScoreName
from crosspgs.stats.tuning import Tuning, other_halves
from crosspgs.validation.blending.ensemble import blend
from crosspgs.validation.validated import Halves

LEAST_FREEDOM = 30
ALIKE = 0.95  # the correlation above which the joint fit has found no difference to speak of
LEAST_EVIDENCE = 8.0  # the chi-square by which a blend must beat the favourite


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
    differ = bool(joint) and (scores @ scores.T).min() < ALIKE * scores.shape[1]
    found = []
    for ancestry, tuning in zip(ancestries, choosers, strict=True):
        first = [joint[ancestry]] if differ and ancestry in joint else []
        others = [own for own in members.values() if not (first and own is first[0])]
        found.append(local_blend([*first, fixed, *others], tuning))
    return found


def local_blend(members: Sequence[Halves], choosers: list[Tuning]) -> Halves:
    """The first, which is the favourite, except where the tuning people clearly prefer a blend."""
    shares = np.zeros((2, len(members)))
    for half, tuning in enumerate(choosers):
        scores = np.array([own.scores[half] for own in members])
        shares[half, np.argmax(scores.any(axis=1))] = 1
        if (freedom := len(tuning.people) - tuning.basis.shape[1]) >= LEAST_FREEDOM:
            fitted = blend(scores, tuning)
            r = tuning.correlations(np.array([shares[half], fitted]) @ scores)
            before, after = -freedom * np.log1p(-(np.nan_to_num(r).clip(0, 0.999) ** 2))
            if after > before + LEAST_EVIDENCE:
                shares[half] = fitted
    return Halves.blended(members, shares) if shares[:, 1:].any() else members[0]
