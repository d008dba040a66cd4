"""Reads a table of scores, and tells from its columns which of them were cross-predicted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.cohort.score_table import ScoreTable
from crosspgs.errors import InputError
from crosspgs.methods import BLENDS, BORROWED, ENSEMBLE, METHODS, preference
from crosspgs.methods.candidates import ScoreName
from crosspgs.tables.ids import Ids, rows_of
from crosspgs.tables.names import DERIVED
from crosspgs.tables.table import read_table, stream_table

INSTRUMENT = "instrument"  # the method of <trait>.instrument
MAX_VALUES = 1_000_000_000  # people x scores, which take 4 GB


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


def read_scores(table: ScoreTable, people: Ids) -> dict[str, np.ndarray]:
    """Return each score of the `people` by name, with NaN for those who have none.

    Each is moved to near 0, so that single precision loses nothing of a raw sum.
    """
    header = table.header
    if len(table.columns) * len(people) > MAX_VALUES:
        raise InputError(
            f"{header.name}: {len(table.columns):,} scores of {len(people):,} people are over the "
            f"limit of {MAX_VALUES:,} values. Choose some with --score_cols."
        )
    if table.named_in:
        return _read_long(table, people)
    centres: dict[str, float] = {}
    blocks: dict[str, list[np.ndarray]] = {column: [] for column in table.columns}
    for block in stream_table(header, table.columns):
        for column in table.columns:
            values = block.numbers(column)
            if column not in centres and not np.isnan(values).all():
                # One that spans 0 stays, or others' scores would reach a person's own in rounding.
                spans_zero = np.nanmin(values) <= 0 <= np.nanmax(values)
                centres[column] = 0 if spans_zero else np.nanmedian(values)
            blocks[column].append((values - centres.get(column, 0)).astype(np.float32))
    rows = rows_of(people, Ids.of(read_table(header, [])))
    nobody = np.full(1, np.nan, np.float32)  # at the row -1
    return {name: np.concatenate([*blocks.pop(name), nobody])[rows] for name in table.columns}


def _read_long(table: ScoreTable, people: Ids) -> dict[str, np.ndarray]:
    """From a row for each person and score."""
    assert table.named_in
    cells = read_table(table.header, [table.named_in, *table.columns])
    ids = Ids.of(cells)
    values = pd.Series(cells.numbers(table.columns[0]))
    scores = {}
    for name, of_score in values.groupby(cells.raw(table.named_in), sort=False):
        rows = rows_of(people, ids.take(of_score.index.to_numpy()))
        scores[name] = np.append(of_score - of_score.median(), np.nan).astype(np.float32)[rows]
    return scores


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
