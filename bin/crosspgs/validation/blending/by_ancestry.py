"""Which scores are blended, and in whom: for the whole cohort, and for each of its ancestries."""

from collections.abc import Mapping, Sequence

import numpy as np

from crosspgs.methods import METHODS, preference, recommended
from crosspgs.methods.candidates import ScoreName
from crosspgs.stats.tuning import Tuning, other_halves
from crosspgs.validation.blending.ensemble import blend
from crosspgs.validation.validated import Halves


def ensemble_weights(
    members: Mapping[ScoreName, Halves], tunings: Sequence[Tuning]
) -> dict[ScoreName, np.ndarray]:
    """Return each score's weights, for the two halves, in the one blend that serves everybody."""
    names = _ranked(recommended(members), list(members))
    weights = blend_halves([[members[name] for name in names]], [tunings], _candidates(names))
    return dict(zip(names, weights[0].T, strict=True))


def ancestry_blends(
    members: Mapping[ScoreName, Halves],
    ancestries: Sequence[str],
    tunings: Sequence[Sequence[Tuning]],
) -> list[Halves]:
    """Return a blend for each ancestry. `tunings` is ancestries x halves.

    An ancestry expects most of its score from the joint fit, if there is one, and does not use the
    other ancestries' scores from that fit.
    """
    pooled = [name for name in members if not _is_joint(name)]
    joint = {name.source.partition("_")[2]: name for name in members if _is_joint(name)}
    names = [_ranked(joint.get(ancestry, recommended(pooled)), pooled) for ancestry in ancestries]
    scores = [[members[name] for name in of_ancestry] for of_ancestry in names]
    weights = blend_halves(scores, tunings, _candidates(names[0]))
    return list(map(Halves.blended, scores, weights))


def ancestry_tunings(
    shares: np.ndarray, half: np.ndarray, trait: np.ndarray, covariates: np.ndarray
) -> list[list[Tuning]]:
    """Return ancestries x halves. Each person tunes the ancestry of their largest share.

    The arguments have a row for each person of the fold, and `shares` a column for each ancestry.
    """
    largest = shares.argmax(axis=1)
    return [
        other_halves(half, np.where(largest == ancestry, trait, np.nan), covariates)
        for ancestry in range(shares.shape[1])
    ]


def blend_halves(
    scores: Sequence[Sequence[Halves]],
    tunings: Sequence[Sequence[Tuning]],
    candidates: Sequence[int],
) -> np.ndarray:
    """Apply `blend` to each half of a fold. Return weights: groups x halves x scores."""
    by_half = [
        blend(
            [[score.scores[half] for score in group] for group in scores],
            [group[half] for group in tunings],
            candidates,
        )
        for half in (0, 1)
    ]
    return np.stack(by_half, axis=1)


def _ranked(favourite: ScoreName, names: Sequence[ScoreName]) -> list[ScoreName]:
    """The `favourite`, and then the other `names` from the best method on.

    What most often spoils the favourite is an external GWAS of a different trait. So within a
    method, the score that rests on the cohort alone comes first.
    """

    def rank(name: ScoreName) -> tuple[object, ...]:
        method = list(METHODS).index(name.method)
        return _is_joint(name), method, name.kind != "cohort", preference(name)

    return [favourite, *sorted(set(names) - {favourite}, key=rank)]


def _is_joint(name: ScoreName) -> bool:
    """Whether it is one ancestry's score from the joint fit, with a source like cohort_AFR."""
    return name.kind in ("cohort", "meta") and name.source != name.kind


def _candidates(names: Sequence[ScoreName]) -> list[int]:
    return [METHODS[name.method].candidates for name in names]
