"""What split validation leaves for stacking, and the mark of a run that does without it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.methods.candidates import ScoreName


@dataclass(frozen=True)
class Validated:
    """One fold and batch of traits. With `--validation stack`, every candidate's score is kept."""

    fold: int
    scores: dict[ScoreName, np.ndarray]  # of the fold's people
    weights: dict[str, np.ndarray]  # halves x variants, of each trait's recommended score
    tried: pd.DataFrame  # a row per score, half and candidate


def overfit_mark(validation: str) -> dict[str, str]:
    """The column that says so, in every table of a run that overfits."""
    return {"validation": "stack_overfits"} if validation == "stack" else {}
