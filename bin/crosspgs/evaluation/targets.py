"""A phenotype in one group of people, with the scores that are tested against it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crosspgs.evaluation.scores import Score
from crosspgs.evaluation.tested import Tested
from crosspgs.parallel import chunks
from crosspgs.stats.adjust import standardise
from crosspgs.stats.tuning import Tuning
from crosspgs.traits import TraitKind

VALUES_AT_ONCE = 10_000_000  # people x scores, of which the tests hold several copies


@dataclass(frozen=True)
class Target:
    """A trait or an outcome, in the people of a group who have it and all of the `scores`."""

    tested: Tested
    name: str
    label: str  # "all", or a group of --ancestry
    members: np.ndarray  # masks that whole group
    group: Tuning
    scores: list[Score]

    @property
    def kind(self) -> TraitKind:
        """The phenotype's kind."""
        return self.tested.cohort.kind(self.name)

    @property
    def keys(self) -> dict[str, str]:
        """The columns that name it in a table."""
        return {"trait": self.name, "group": self.label}

    @property
    def is_testable(self) -> bool:
        """Whether the phenotype varies, and the people outnumber the terms of a regression."""
        people, covariates = self.group.basis.shape
        return people > covariates + 2 and np.ptp(self.group.trait) > 0

    @cached_property
    def adjusted(self) -> np.ndarray:
        """Scores x people, with the covariates taken out and an SD of 1, or else all 0."""
        values = self.tested.values(self.scores).take(self.group.people, axis=1)
        return standardise(values, self.group.basis)[0]

    @cached_property
    def units(self) -> np.ndarray:
        """The people's values before --transform."""
        return self.tested.units(self.name)[self.group.people]

    @cached_property
    def factors(self) -> np.ndarray:
        """Each score's variance factor."""
        return self.tested.factors.of(self.scores, self.members, self.group)


def targets(tested: Tested, name: str, scores: Sequence[Score]) -> Iterator[Target]:
    """Yield a phenotype in each group in which somebody has it, with some `scores` at a time."""
    values = tested.cohort.measured([name])[:, 0]
    for label, members in tested.groups():
        for together, scored in tested.alike(scores):
            if np.isnan(values[members & scored]).all():
                continue
            group = Tuning.on(members & scored, values, tested.cohort.covariates)
            for part in chunks(len(together), max(1, VALUES_AT_ONCE // len(group.people))):
                yield Target(tested, name, label, members, group, together[part])
