"""Tests each score's product with each column of --interactions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from crosspgs import store
from crosspgs.downstream.analysis import Analysis, publish, table_of, with_fdr
from crosspgs.downstream.interactions import InteractionModel, Modifier
from crosspgs.downstream.sections import interactions_section
from crosspgs.graph import Step
from crosspgs.notes import Notes
from crosspgs.parallel import in_threads
from crosspgs.report.sections import save_section
from crosspgs.tables.header import listing

NAMES = ["score", "trait", "modifier", "level", "reference"]
NUMBERS = ["n", "cases", "main", "main_se", "beta", "se", "low", "high", "z", "joint_z"]


@Step(
    "INTERACTIONS",
    "Tests whether each score's effect differs with each column of --interactions.",
    workflow="USE_SCORES",
    when=lambda run: run.interactions and run.tests,
    publishes=["interactions.tsv"],
    shares="ending",
    labels=["regressions"],
)
def find_interactions(tested: Path, modifiers: Path, threads: int = 1, out: Path = Path()) -> None:
    """Write interactions.tsv and its section."""
    analysis = Analysis(tested)
    columns = store.load(modifiers, list)
    notes = Notes(facts={"interactions": [modifier.name for modifier in columns]})
    rows = table_of(_rows(analysis, columns, threads, notes), NAMES, NUMBERS)
    rows = with_fdr(rows, within=["score", "modifier"])
    publish(rows, analysis.mark, out / "interactions.tsv")
    save_section(out, "interactions", interactions_section, rows, bool(analysis.mark))
    untested = rows["z"].isna()
    notes.count(
        "--interactions", "tests", "not made: too few people, cases or values", untested.sum()
    )
    for name in sorted(set(notes.facts["interactions"]) - set(rows["modifier"][~untested])):
        notes.warn(
            f"No interaction with {name} could be tested. A test needs another phenotype, whose "
            f"people differ in {name}, and five people or cases for each column of its regression. "
            "Each covariate adds at least three columns."
        )
    notes.save(out / "interactions.notes.json")


def _rows(
    analysis: Analysis, modifiers: list[Modifier], threads: int, notes: Notes
) -> Iterator[dict[str, Any]]:
    cohort = analysis.cohort
    for score in analysis.main_scores:
        adjusted = analysis.standardised(score)[0]
        uncertainty = analysis.uncertainty(score)
        for modifier in modifiers:
            if np.isnan(adjusted + modifier.values).all():
                notes.warn(f"--interactions: nobody has both {score.column} and {modifier.name}.")
                continue
            model = InteractionModel(adjusted, modifier, cohort.covariates, uncertainty)
            names = [name for name in analysis.phenotypes_for(score) if name != modifier.name]
            for name, rows in zip(names, _test_all(model, analysis, names, threads), strict=True):
                labels = {"score": score.column, "trait": name, "modifier": modifier.name}
                yield from (labels | row for row in rows)
            _note_restating(
                modifier.name, np.compress(model.restating, cohort.layout.covariates), notes
            )


def _test_all(
    model: InteractionModel, analysis: Analysis, names: list[str], threads: int
) -> list[list[dict[str, Any]]]:
    return in_threads(lambda name: model.test(analysis.phenotype(name)), names, threads)


def _note_restating(modifier: str, covariates: np.ndarray, notes: Notes) -> None:
    others = [str(name) for name in covariates if name.partition("=")[0] != modifier]
    if others:
        notes.warn(
            f"--interactions: {modifier} largely determines {listing(others)}. An interaction "
            f"with {modifier} cannot be told from one with those, and is credited to {modifier}."
        )
