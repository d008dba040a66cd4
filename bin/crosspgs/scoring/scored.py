"""What scoring leaves for validation."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crosspgs.methods.candidates import Candidates, ScoreName


@dataclass(frozen=True)
class Scored:
    """What some genotype files add to each candidate, in the people of one fold."""

    fold: int
    rows: dict[ScoreName, np.ndarray]


def add_up(parts: Iterable[Scored], name: ScoreName, offered: Candidates) -> np.ndarray:
    """Candidates x people, over all the genotype files."""
    return offered.whole_scores(np.sum([part.rows[name] for part in parts], axis=0, dtype=float))
