"""What every step that tests or uses scores opens: the cohort, with its scores."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.evaluation.scores import Score
from crosspgs.evaluation.variance_factors import VarianceFactors
from crosspgs.model.adjustment import adjust_in_cohort
from crosspgs.validation.validated import overfit_mark


class Tested:
    """The folder that GATHER_SCORES makes. It is the same whatever made the scores."""

    def __init__(self, folder: Path) -> None:
        self.cohort = Cohort(folder)
        self.scores: list[Score] = self.cohort.part("scores", list)
        self.halves = self.cohort.part("halves", np.ndarray)  # of the cross-predicted scores
        self.mark = overfit_mark(self.cohort.part("validation", str))
        self.factors = VarianceFactors(self.cohort, self.scores, (self.halves.max() + 2) // 2)

    @property
    def main_scores(self) -> list[Score]:
        """Each trait's recommended score, and then the given scores."""
        return [score for score in self.scores if score.recommended or not score.trained]

    def all_scores_for(self, name: str) -> list[Score]:
        """The scores to test against a phenotype.

        A trait with scores of its own is spared those of other traits, unless it is an outcome too.
        """
        has_own = any(score.trait == name for score in self.scores)
        if name in self.cohort.layout.outcomes or not has_own:
            return self.scores
        return [score for score in self.scores if score.trait in (name, None)]

    def scores_for(self, name: str) -> list[Score]:
        """The `main_scores` among those."""
        main = set(self.main_scores)
        return [score for score in self.all_scores_for(name) if score in main]

    def values(self, scores: Sequence[Score]) -> np.ndarray:
        """Return `scores` x people, with NaN for those who have none. The origin is arbitrary."""
        rows = [self._values[score.column] for score in scores]
        return np.array(rows, np.float64).reshape(len(scores), len(self.halves))

    @cached_property
    def _values(self) -> dict[str, np.ndarray]:
        return self.cohort.part("score_values", dict)

    def alike(self, scores: Sequence[Score]) -> Iterator[tuple[list[Score], np.ndarray]]:
        """Yield the `scores` in sets that the same people have, each with those people's mask."""
        by_mask: dict[int, list[Score]] = {}
        masks, mask_of = self._masks
        for score in scores:
            by_mask.setdefault(mask_of[score.column], []).append(score)
        for number, together in by_mask.items():
            yield together, masks[number]

    @cached_property
    def _masks(self) -> tuple[list[np.ndarray], dict[str, int]]:
        """The distinct masks of who has a score, and the number of each score's."""
        numbers: dict[bytes, int] = {}
        mask_of = {
            column: numbers.setdefault(np.isfinite(values).tobytes(), len(numbers))
            for column, values in self._values.items()
        }
        return [np.frombuffer(mask, bool) for mask in numbers], mask_of

    def percentiles(self, score: Score) -> np.ndarray:
        """Everybody's percentile, adjusted for ancestry, as percentiles.tsv has it."""
        halves = self.halves if score.trained else None
        _, percentiles = adjust_in_cohort(self.cohort, self.values([score]).T, halves)
        return percentiles[:, 0]

    def units(self, name: str) -> np.ndarray:
        """Return a phenotype as it was before --transform."""
        if name in self._untransformed:
            return self._untransformed[name]
        return self.cohort.measured([name])[:, 0]

    @cached_property
    def _untransformed(self) -> dict[str, np.ndarray]:
        return self.cohort.part("untransformed", dict)

    @property
    def pairs(self) -> pd.DataFrame:
        """The related pairs: see `Cohort.relatives`."""
        return self.cohort.relatives

    def groups(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the label and the mask of everybody, and then of each --ancestry group."""
        yield from self._groups.items()

    @cached_property
    def _groups(self) -> dict[str, np.ndarray]:
        people = self.cohort.people
        groups = {"all": np.ones(len(people), bool)}
        for level in sorted(people["group"].dropna().unique()) if "group" in people else []:
            groups[level] = people["group"].isin([level]).to_numpy()
        return groups
