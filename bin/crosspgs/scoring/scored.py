"""What scoring leaves for validation."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crosspgs.methods.candidates import Candidates, ScoreName


@dataclass(frozen=True)
class Scored:
    """What some genotype files add to each candidate, in the people of one fold."""

    fold: int
    rows: dict[ScoreName, np.ndarray]  # for each score, its rows of weights x people


def sum_over_files(parts: Iterable[Scored], name: ScoreName, candidates: Candidates) -> np.ndarray:
    """Return one score's `candidates` x people, from the `parts` of all the genotype files."""
    over_files = np.sum([part.rows[name] for part in parts], axis=0, dtype=float)
    return candidates.whole_scores(over_files)
