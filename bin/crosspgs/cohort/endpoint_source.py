"""The endpoints of health records, as traits and outcomes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import numpy as np

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.sex import is_sex, recorded_sex
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.records.diagnoses import Diagnoses
from crosspgs.records.one_file import read_sex
from crosspgs.tables.header import find_header
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.table import read_table
from crosspgs.traits import BINARY, TraitKind

KNOWN_SEX = "known_sex"  # the cohort's part


class EndpointSource:
    """A `PhenotypeSource`. Its sexes are those of the genotypes, or else of --covar."""

    def __init__(self, path: Path, roster: Cohort, covar: Path | None, notes: Notes) -> None:
        self.diagnoses = store.load(path, Diagnoses)
        self.names = self.diagnoses.names
        male = recorded_sex(roster.people)
        if covar and np.isnan(male).any():
            male = np.where(np.isnan(male), _sex_in(covar, roster.ids), male)
        self.ours = self.diagnoses.of(roster.ids, male, notes)

    @property
    def parts(self) -> dict[str, object]:
        """What the cohort keeps, so that later steps take the same people for men and women."""
        return {KNOWN_SEX: self.ours.male}

    def named(self, item: str) -> list[str]:
        """The endpoint of this name, if there is one."""
        return list(filter(None, [self.diagnoses.find(item)]))

    def refuse(self, item: str, option: str) -> NoReturn:
        """Stop, and list the endpoints."""
        raise self.diagnoses.unknown(item, option)

    def refuse_training_all(self) -> None:
        """Stop a run that would build a score for each of thousands of phecodes."""
        if self.diagnoses.is_map:
            raise InputError(
                f"{self.diagnoses.file}: name the phecodes to build scores for in --traits, as in "
                f"--traits {self.names[0]}. To test the scores against all, add --outcomes '*'."
            )

    def place(self, name: str) -> str:
        """The file and the endpoint."""
        return f"{self.diagnoses.file}, endpoint {name}"

    def read(self, names: list[str]) -> Iterator[tuple[TraitKind, np.ndarray]]:
        """Yield each endpoint's status."""
        for name in names:
            yield BINARY, self.ours.status(name)


def known_sex(cohort: Cohort) -> np.ndarray:
    """1 for each of a cohort's men, 0 for its women, and NaN if no table has said."""
    if (cohort.folder / KNOWN_SEX).exists():
        return cohort.part(KNOWN_SEX, np.ndarray)
    return recorded_sex(cohort.people)


def _sex_in(covar: Path, people: Ids) -> np.ndarray:
    male = np.full(len(people) + 1, np.nan)  # the last place is for the rows of strangers
    header = find_header(covar)
    for column in filter(is_sex, header.columns):
        table = read_table(header, [column])
        person = locate(Ids.of(table), people, required=False)
        male[person] = np.where(np.isnan(male[person]), read_sex(table, column), male[person])
    return male[:-1]
