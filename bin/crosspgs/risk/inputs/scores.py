"""The score that this run made, as the risk models' term `score`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.model import FIDELITY, OUTSIDE
from crosspgs.notes import Notes
from crosspgs.risk import MEASURED, PERCENTILE, SCORE, UNSEEN_SD
from crosspgs.risk.models.model import RiskModel, ScoreIdentity, Specification
from crosspgs.risk.settings import RiskSettings, Staged
from crosspgs.tables.header import column_key, find_header, listing
from crosspgs.tables.ids import Ids, locate, rows_of
from crosspgs.tables.names import DERIVED
from crosspgs.tables.table import Table, read_table
from crosspgs.weights.summary import ScoreSummary, load_summaries

OVERFITTED = "overfitted: the score was tuned on these people (--validation stack)"
TRAINED_ON = "trait that trained the score"  # a column of a table of people


@dataclass(frozen=True)
class RunScore:
    """One column of this run's scores.tsv, with what is known of how it was made."""

    ids: Ids
    columns: dict[str, np.ndarray]  # `score` and, if it is cross-predicted, `fold`
    warning: str
    name: ScoreIdentity
    from_model: bool
    summary: ScoreSummary | None  # if it is a sum of --weights

    @property
    def cross_predicted(self) -> bool:
        """Whether each person's score was trained on the other folds."""
        return "fold" in self.columns

    def of(self, table: Table, notes: Notes) -> dict[str, np.ndarray]:
        """Return `columns` for each row of `table`, with NaN for those who have no score."""
        rows = rows_of(Ids.of(table), self.ids, notes)
        return {name: np.append(values, np.nan)[rows] for name, values in self.columns.items()}

    def covers(self, development: Table) -> bool:
        """Whether this run scored the development people; if not, their table gives the score."""
        if locate(Ids.of(development), self.ids, required=False).max() >= 0:
            return True
        if self.cross_predicted:
            refuse_unscored(development)
        if not development.find(SCORE):
            raise InputError(
                f"{development.name}: none of its people is in this run's scores, and it has no "
                "column 'score'. Add one, made with the same weights, or leave out --development."
            )
        return False


def refuse_unscored(development: Table) -> NoReturn:
    """Stop the run, because the `development` people lack the cross-predicted score."""
    raise InputError(
        f"{development.name}: none of its people is in this run's scores, and no other score has "
        "the scale and accuracy of a cross-predicted one. Leave out --development to fit on the "
        "other folds, or take both scores from the same --weights."
    )


def read_score(
    settings: RiskSettings, staged: Staged, models: Mapping[str, Specification], notes: Notes
) -> RunScore | None:
    """The column of scores.tsv that the models mean; None if the tables have their own `score`."""
    name = _chosen_score(settings, staged, models)
    if not name:
        return None
    if staged.scores is None:
        raise InputError(
            "--risk_score names a column of this run's scores, but the run makes none. Add "
            "--genotypes with --pheno, --weights or --model, or put a column 'score' in the tables."
        )
    column = find_header(staged.scores).require(name, option="--risk_score")
    percentile = f"{column}.percentile"
    table = _read_columns(staged.scores, [column, column + FIDELITY, percentile, "fold", OUTSIDE])
    summaries = load_summaries(staged.summary) if staged.summary else []
    summary = next((summary for summary in summaries if summary.score == column), None)
    columns = {SCORE: table.numbers(column)}
    if summary and staged.measured:
        columns[MEASURED] = _measured(staged.measured, column, Ids.of(table))
    if summary and summary.trained_on:
        columns[SCORE] -= summary.trained_mean
        notes.warn(
            f"{column} is a sum of exported weights, less {summary.trained_mean:.4g}, its mean in "
            "the cohort that trained it. It is not adjusted for ancestry: name each person's with "
            "--ancestry to have that checked, or give --model, whose scores are adjusted."
        )
    if staged.model:
        # Risk models are for the whole score. If the genotypes lack some of its variants, the
        # whole score is normal with the first of these as its mean and the second as its SD.
        fidelity = table.numbers(column + FIDELITY)
        columns = {SCORE: fidelity * columns[SCORE], UNSEEN_SD: np.sqrt(1 - fidelity**2)}
        columns |= {MEASURED: (fidelity**2).round(2), PERCENTILE: table.numbers(percentile)}
        if table.find(OUTSIDE):
            columns[OUTSIDE] = table.flags(OUTSIDE)
    if table.find("fold") and column.partition(".")[0] not in settings.weights_names:
        columns["fold"] = table.numbers("fold")
        if staged.trained:
            columns |= _trained_on(Cohort(staged.trained), column, Ids.of(table))
    overfitted = "fold" in columns and settings.validation == "stack"
    adjusted = bool(staged.model) or "fold" in columns
    return RunScore(
        Ids.of(table),
        columns,
        OVERFITTED if overfitted else "",
        ScoreIdentity(column, adjusted, summary.signature if summary else None),
        bool(staged.model),
        summary,
    )


def _chosen_score(
    settings: RiskSettings, staged: Staged, models: Mapping[str, Specification]
) -> str | None:
    """--risk_score or, with --model, the score that the saved risk models were made for."""
    if staged.model is None:
        return settings.risk_score
    finished = [model for model in models.values() if isinstance(model, RiskModel)]
    saved = {model.score.name for model in finished if model.score}
    names = sorted(saved | set(filter(None, [settings.risk_score])))
    if len(set(map(column_key, names))) > 1:
        raise InputError(
            f"The risk models and --risk_score mean different scores: {', '.join(names)}. Give "
            "risk models of one score, and name no other with --risk_score."
        )
    if not names and staged.scores and any(SCORE in model.terms for model in models.values()):
        columns = find_header(staged.scores).columns
        names = [column for column in columns if column + FIDELITY in columns]
        if len(names) > 1:
            raise InputError(
                "Say with --risk_score which of the scores of --model the risks are for: "
                f"{listing(names)}."
            )
    return next(iter(names), None)


def _trained_on(cohort: Cohort, column: str, ids: Ids) -> dict[str, np.ndarray]:
    """Return the trait that trained the score `column`, for each of `ids`, if there is one."""
    derived = DERIVED.fullmatch(column.lower())
    names = {column_key(column), column_key(derived[1] if derived else column)}
    traits = [trait for trait in cohort.layout.traits if column_key(trait) in names]
    if not traits:
        return {}
    values = cohort.phenotypes(traits[:1])[:, 0]
    return {TRAINED_ON: np.append(values, np.nan)[rows_of(ids, cohort.ids)]}


def _measured(path: Path, column: str, ids: Ids) -> np.ndarray:
    """Return the share of a sum of --weights that each of `ids` has calls for, to two digits."""
    table = pd.read_parquet(path, columns=["FID", "IID", column])
    shares = table[column].to_numpy().clip(0, 1).round(2)
    return np.append(shares, np.nan)[rows_of(ids, Ids(path.name, table["FID"], table["IID"]))]


def _read_columns(path: Path, columns: list[str]) -> Table:
    """Read only those of `columns` that a file has, which may be a few of thousands."""
    header = find_header(path, columns)
    return read_table(header, filter(None, map(header.find, columns)))
