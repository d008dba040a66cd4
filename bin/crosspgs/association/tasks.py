"""The dimensions of the association, which its steps' declarations see as `plan`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from crosspgs.graph import each
from crosspgs.graph.plan import pack_files
from crosspgs.parallel import chunks, shares

MOST_TRAITS_A_BATCH = 32
MODEL_BYTES = 2.5e9  # the null models of a batch, and their columns
VARIANTS_A_PIECE = 250_000  # tested and saved at once
GENOTYPES_A_TASK = 1e9  # a pass over fewer takes seconds, so their files and steps share a task


@dataclass(frozen=True)
class AssociationDimensions:
    """All that PLAN_ASSOCIATION knows."""

    people: int
    covariates: int
    traits: int
    by_file: list[int]  # the variants to test
    longest_chromosome: int  # in variants
    trained_variants: int
    # For each file of --test_genotypes, the files of --genotypes with which it is compared.
    counterparts: list[list[int]]
    version: str  # of crosspgs, for the metadata

    @property
    def variants(self) -> int:
        """The variants to test, in all files."""
        return sum(self.by_file)

    @property
    def small(self) -> set[str]:
        """The groups of steps that share a task."""
        return {"association"} if self.people * self.variants <= GENOTYPES_A_TASK else set()

    @property
    def file_groups(self) -> list[list[int]]:
        """The files, in groups that are small enough to share a task."""
        return pack_files([self.people * variants for variants in self.by_file], GENOTYPES_A_TASK)

    def batches(self) -> list[list[int]]:
        """Even batches of traits."""
        fitting = min(MOST_TRAITS_A_BATCH, MODEL_BYTES // self._model_bytes())
        count = len(chunks(self.traits, max(1, int(fitting))))
        return [list(range(self.traits)[part]) for part in shares(self.traits, count)]

    def passes(self, key: str) -> list[dict[str, Any]]:
        """A job for each file and batch, if the files are those that this `key` numbers."""
        files = np.flatnonzero(self.by_file).tolist()
        is_theirs = key == ("test_file" if self.counterparts else "file")
        return each(**{key: files}, traits=self.batches()) if is_theirs else []

    def checks(self) -> list[dict[str, Any]]:
        """A job for each file of --test_genotypes."""
        return [{"test_file": own, "files": files} for own, files in enumerate(self.counterparts)]

    @property
    def check_gigabytes(self) -> float:
        """The peak of comparing one of those with --genotypes."""
        return 0.2 + 1e-9 * (1000 * self.people + 300 * (self.trained_variants + max(self.by_file)))

    @property
    def pass_gigabytes(self) -> float:
        """The peak of testing one file, but for the threads' blocks."""
        batch = len(self.batches()[0])
        results = 60 * batch * min(VARIANTS_A_PIECE, max(self.by_file))
        return 1e-9 * (
            self.people * (300 + 50 * self.covariates) + self._model_bytes() * batch + results
        )

    @property
    def pass_genotypes(self) -> float:
        """The work of testing the largest file."""
        return self.people * max(self.by_file)

    def _model_bytes(self) -> int:
        """For one trait, if it needs a column of its own for half of the covariates."""
        return self.people * (110 + 4 * self.covariates)
