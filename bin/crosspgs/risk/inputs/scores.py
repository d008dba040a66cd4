"""The score that this run made, as the risk models' term `score`."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import SCORE
from crosspgs.risk.inputs.staged import Staged, read_columns
from crosspgs.risk.settings import RiskSettings
from crosspgs.tables.header import find_header
from crosspgs.tables.ids import Ids, locate, rows_of
from crosspgs.tables.table import Table

OVERFITTED = "overfitted: the score was tuned on these people (--validation stack)"


@dataclass(frozen=True)
class RunScore:
    ids: Ids
    columns: dict[str, np.ndarray]  # `score` and, if it is cross-predicted, `fold`
    warning: str

    @property
    def cross_predicted(self) -> bool:
        return "fold" in self.columns

    def of(self, table: Table, notes: Notes) -> dict[str, np.ndarray]:
        rows = rows_of(Ids.of(table), self.ids, notes)
        return {name: np.append(values, np.nan)[rows] for name, values in self.columns.items()}

    def covers(self, development: Table) -> bool:
        """Whether this run scored the development people; if not, their table gives the score."""
        if locate(Ids.of(development), self.ids, required=False).max() >= 0:
            return True
        start = f"{development.name}: none of its people is in this run's scores"
        if self.cross_predicted:
            raise InputError(
                f"{start}, and no other score has the scale and accuracy of a cross-predicted one. "
                "Leave out --development to fit on the other folds, or take both scores from the "
                "same --weights."
            )
        if not development.find(SCORE):
            raise InputError(
                f"{start}, and it has no column 'score'. Add one, made with the same weights, or "
                "leave out --development."
            )
        return False


def read_score(settings: RiskSettings, staged: Staged, notes: Notes) -> RunScore | None:
    if not settings.risk_score:
        return None
    if staged.scores is None:
        raise InputError(
            "--risk_score names a column of this run's scores, but the run makes none. Add "
            "--genotypes with --pheno or --weights, or put a column 'score' in the tables."
        )
    column = find_header(staged.scores).require(settings.risk_score, option="--risk_score")
    table = read_columns(staged.scores, [column, "fold"])
    columns = {SCORE: table.numbers(column) - _trained_mean(staged.summary, column, notes)}
    if table.find("fold") and column.partition(".")[0] not in settings.weights_names:
        columns["fold"] = table.numbers("fold")
    overfitted = "fold" in columns and settings.validation == "stack"
    return RunScore(Ids.of(table), columns, OVERFITTED if overfitted else "")


def _trained_mean(summary: Path | None, column: str, notes: Notes) -> float:
    """What to take off a sum of exported weights, so that it stands where its run's scores did."""
    listed = json.loads(summary.read_text()) if summary else []
    mean = next((own["trained_mean"] for own in listed if own["score"] == column), 0.0)
    if mean:
        notes.warn(
            f"For the risk models, {mean:.4g} was taken off {column}: its mean in the cohort that "
            "trained it. That is the scale of that run's scores.tsv and saved models. A `score` "
            "column in --development, or a score_mean, must be on it too."
        )
    return mean
