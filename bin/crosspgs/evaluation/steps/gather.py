"""Joins the scores to the cohort, whether this run made them or was given them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.options import data_columns
from crosspgs.cohort.score_table import ScoreTable
from crosspgs.cohort.transform import transform_phenotypes
from crosspgs.errors import InputError
from crosspgs.evaluation.scores import Score, describe_scores, read_half_folds, read_scores
from crosspgs.graph import Step, first_of
from crosspgs.notes import Notes
from crosspgs.population.findings import with_pcs
from crosspgs.stats.inference import VARIANCE_FACTOR
from crosspgs.tables.header import listing
from crosspgs.tables.ids import Ids, rows_of
from crosspgs.tables.spellings import is_none
from crosspgs.tables.table import read_table


@dataclass(frozen=True)
class GatherSettings:
    """The parameters that `gather_scores` depends on."""

    score_cols: list[str]
    missing_codes: list[str]
    pcs: list[str]
    transform: str
    trains: bool
    surveys: bool


@Step(
    "GATHER_SCORES",
    "Joins the scores to the cohort, for all the steps that test them.",
    workflow="USE_SCORES",
    when=lambda run: run.tests,
    takes={
        "cohort": first_of("final_cohort", "surveyed_cohort", "cohort"),
        "untransformed": "cohort",
        "scores": first_of("scores", "given_scores"),
        "earlier_pcs": first_of("earlier_cohort_pcs", "earlier_pcs"),
    },
    makes={"tested": "tested"},
    shares="ending",
    labels=["tables"],
)
def gather_scores(
    settings: GatherSettings,
    cohort: Path,
    untransformed: Path,
    scores: Path,
    earlier_pcs: Path | None,
    out: Path = Path(),
) -> None:
    """Write tested/. `untransformed` is the cohort before --transform.

    A run reads its own scores.tsv as it would a user's, so --scores repeats its results.
    """
    notes = Notes()
    prepared = Cohort(cohort)
    table = ScoreTable.at(scores, settings.score_cols)
    missing_codes = None if settings.surveys else settings.missing_codes
    values = read_scores(table, prepared.ids, missing_codes, notes)
    described = describe_scores(table, list(values))
    halves = read_half_folds(table, prepared.ids)
    overfits = table.header.find("validation") and "validation" not in values

    pcs = None
    if earlier_pcs and not (settings.pcs and is_none(settings.pcs)):
        pcs = _earlier_pcs(earlier_pcs, prepared, notes)
    original = Cohort(untransformed)
    on_a_scale = [name for name, kind in original.kinds.items() if not kind.case_control]
    tested = with_pcs(
        prepared,
        pcs,
        out / "tested",
        notes,
        scores=described,
        score_values=values,
        halves=halves,
        validation="stack" if overfits else "split",
        untransformed={name: original.measured([name])[:, 0] for name in on_a_scale},
    )
    if not settings.trains:
        cleaned = transform_phenotypes(tested, halves, settings.transform, notes)
        Cohort.save(tested.folder, phenotypes=cleaned)
    if not settings.surveys:
        _check_given(table.header.name, described, values, tested, notes)
        if not tested.layout.pcs and not settings.pcs:
            notes.warn(
                "No PCs were given, so ancestry could explain any association here. Add them to "
                "--covar or, if ancestry is of no concern, say --pcs none."
            )
        if overfits:
            notes.warn("These scores come from --validation stack, and overfit.", first=True)
    notes.save(out / "gather.notes.json")


def _earlier_pcs(path: Path, cohort: Cohort, notes: Notes) -> pd.DataFrame:
    """The PCs that the earlier run computed, and adjusted its own tests for."""
    table = read_table(path)
    rows = rows_of(cohort.ids, Ids.of(table))
    if (rows < 0).any():
        raise InputError(
            f"{table.name}, which stands beside --scores, lacks {(rows < 0).sum():,} of its "
            "people, so the two are not of one run. Move it away, or say --pcs none."
        )
    pcs = {}
    for column in data_columns(table.header):
        name = f"{column} of {table.name}" if column in cohort.layout.covariates else column
        pcs[name] = table.numbers(column).astype(np.float32)[rows]
    notes.count("cohort", "covariates", f"PCs from the {table.name} beside --scores", len(pcs))
    return pd.DataFrame(pcs)


def _check_given(
    file: str, scores: list[Score], values: dict[str, np.ndarray], cohort: Cohort, notes: Notes
) -> None:
    """Refuse an empty or constant score of --scores, and say what had to be assumed of the rest."""
    for score in scores:
        known = values[score.column][~np.isnan(values[score.column])]
        # A run may itself have written an empty score, such as an instrument without variants.
        if not score.trained and (len(known) == 0 or np.ptp(known) == 0):
            state = "constant in the cohort" if len(known) else "empty"
            raise InputError(
                f"{file}, column {score.column}: it is {state}, so it cannot be tested. Correct "
                "it, or choose the other scores with --score_cols."
            )
        notes.count(score.column, "people", "without this score", len(cohort.people) - len(known))
    trained = dict.fromkeys(score.trait for score in scores if score.trait)
    if unknown := [trait for trait in trained if trait not in cohort.layout.kinds]:
        notes.warn(
            f"{file} has cross-predicted scores of {listing(unknown)}, which this run has as "
            "neither a trait nor an outcome. All their variances are therefore multiplied by "
            f"{VARIANCE_FACTOR}. Add those traits to get the narrower intervals that most "
            "outcomes allow."
        )
