"""Reads a table of scores, and tells from its columns which of them were cross-predicted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crosspgs.cohort.score_table import ScoreTable
from crosspgs.errors import InputError
from crosspgs.methods import BLENDS, BORROWED, ENSEMBLE, METHODS, preference
from crosspgs.methods.candidates import ScoreName
from crosspgs.notes import Notes
from crosspgs.parallel import chunks
from crosspgs.tables.ids import Ids, rows_of
from crosspgs.tables.missing_codes import read_measurements, without_listed
from crosspgs.tables.names import DERIVED
from crosspgs.tables.table import Table, read_table

INSTRUMENT = "instrument"  # the method of <trait>.instrument
MAX_VALUES = 1_000_000_000  # people x scores, which take 4 GB
CELLS_AT_ONCE = 50_000_000  # as text, they take under 1 GB


@dataclass(frozen=True)
class Score:
    """A column of scores."""

    column: str
    trained: ScoreName | None = None  # how it was cross-predicted, unless it is a given score
    recommended: bool = False

    @property
    def trait(self) -> str | None:
        """The trait for which it was cross-predicted in these people."""
        return self.trained.trait if self.trained else None


def describe_scores(table: ScoreTable, columns: list[str]) -> list[Score]:
    """Return the scores of these `columns`: each trait's, led by its recommended, then the given.

    All of the table's columns are evidence, also those that --score_cols leaves out.
    """
    by_trait: dict[str, list[ScoreName]] = {}
    for name in filter(None, map(_trained_name, table.header.columns)):
        by_trait.setdefault(name.trait, []).append(name)
    if table.has_folds and not by_trait:  # somebody has kept only the recommended scores
        return [Score(column, ScoreName(column, "cohort", ENSEMBLE), True) for column in columns]

    trained = []
    for trait, names in by_trait.items():
        trained.append(Score(trait, min(names, key=preference), recommended=True))
        trained += [Score(str(name), name) for name in names]
        trained.append(Score(f"{trait}.{INSTRUMENT}", ScoreName(trait, "cohort", INSTRUMENT)))
    known = {score.column for score in trained}
    given = [Score(column) for column in columns if column not in known]
    return [score for score in trained if score.column in columns] + given


def _trained_name(column: str) -> ScoreName | None:
    if not DERIVED.fullmatch(column):
        return None
    name = ScoreName(*column.rsplit(".", 2))
    return name if name.method in (*BLENDS, *METHODS) else None


def unborrowed(scores: list[Score], recommended: Score) -> Score:
    """Return a `recommended` score or, if it has borrowed, the best of its trait that has not."""
    if not recommended.trained or recommended.trained.method != BORROWED:
        return recommended
    others = {
        score.trained: score
        for score in scores
        if score.trained
        and score.trait == recommended.trait
        and score.trained.method not in (BORROWED, INSTRUMENT)
    }
    return others[min(others, key=preference)] if others else recommended


def read_scores(
    table: ScoreTable, people: Ids, missing_codes: list[str] | None, notes: Notes
) -> dict[str, np.ndarray]:
    """Return each score of the `people` by name, with NaN for those who have none.

    A user's scores have `missing_codes` as phenotypes do. They are None for the run's own scores.
    """
    header = table.header
    if len(table.columns) * len(people) > MAX_VALUES:
        raise InputError(
            f"{header.name}: {len(table.columns):,} scores of {len(people):,} people are over the "
            f"limit of {MAX_VALUES:,} values. Choose some with --score_cols."
        )
    trained = {score.column for score in describe_scores(table, table.columns) if score.trained}
    scores = {}
    for name, cells, column, rows in _each_score(table, people):
        if missing_codes is None or name in trained:
            values = cells.numbers(column)
        else:
            words = without_listed(_only(cells, column), missing_codes, numbers=False)
            values = read_measurements(words, column, missing_codes, notes)
        scores[name] = _single_precision(np.append(values, np.nan)[rows])
    return scores


def _each_score(table: ScoreTable, people: Ids) -> Iterator[tuple[str, Table, str, np.ndarray]]:
    """Yield each score's name, its cells and its column there, and each person's row or -1."""
    if table.named_in:
        cells = read_table(table.header, [table.named_in, *table.columns])
        names = cells.raw(table.named_in)
        for name in names.unique():
            of_score = cells.take((names == name).to_numpy())
            yield name, of_score, table.columns[0], rows_of(people, Ids.of(of_score))
        return
    for part in chunks(len(table.columns), max(1, CELLS_AT_ONCE // len(people))):
        cells = read_table(table.header, table.columns[part])
        rows = rows_of(people, Ids.of(cells))
        for column in table.columns[part]:
            yield column, cells, column, rows


def _only(cells: Table, column: str) -> Table:
    return Table(cells.header, {column: cells.cells[column]}, cells.lines)


def _single_precision(values: np.ndarray) -> np.ndarray:
    """A raw sum is first moved to near 0, so that it loses nothing.

    A score that spans 0 stays, or others' scores would reach a person's own in rounding.
    """
    known = values[~np.isnan(values)]
    spans_zero = len(known) == 0 or known.min() <= 0 <= known.max()
    return (values if spans_zero else values - np.median(known)).astype(np.float32)


def read_half_folds(table: ScoreTable, people: Ids) -> np.ndarray:
    """Return each person's half-fold, numbered from 0. Without any, everybody has the same."""
    if not table.has_folds:
        return np.zeros(len(people), int)
    cells = read_table(table.header, ["fold", "half"])
    fold = cells.numbers("fold")
    half = cells.numbers("half")
    cells.refuse("fold", ~(fold >= 1) | (fold % 1 > 0), "is no fold. They are numbered from 1.")
    cells.refuse("half", ~np.isin(half, [1, 2]), "is no half. They are 1 and 2.")
    halves = np.unique(2 * fold + half, return_inverse=True)[1]
    return np.append(halves, 0)[rows_of(people, Ids.of(cells))]
