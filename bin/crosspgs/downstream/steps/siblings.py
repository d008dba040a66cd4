"""Compares each score's effect within families with that between them, if there are siblings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.cells import show_people
from crosspgs.cohort.kin.families import find_sibships
from crosspgs.cohort.kin.pairs import POSSIBLE, is_first_degree
from crosspgs.downstream.analysis import Analysis, publish, table_of
from crosspgs.downstream.regression import Phenotype
from crosspgs.downstream.sections import siblings_section
from crosspgs.downstream.siblings import EFFECTS, FEWEST_SIBSHIPS, compare_siblings, with_a_sibling
from crosspgs.evaluation.scores import Score
from crosspgs.graph import Step
from crosspgs.notes import Notes
from crosspgs.report.sections import save_section
from crosspgs.stats.inference import ALARMING_Z

OF_EFFECTS = [name + part for name in EFFECTS for part in ("", "_se", "_low", "_high", "_z")]
NUMBERS = ["sibships", "n", "cases", *OF_EFFECTS, "ratio", "ratio_low", "ratio_high"]


@Step(
    "COMPARE_SIBLINGS",
    "Estimates each score's effect within and between families, if there are enough siblings.",
    workflow="USE_SCORES",
    when=lambda run: run.tests,
    publishes=["siblings.tsv"],
    shares="ending",
    labels=["tables"],
)
def compare_all_siblings(tested: Path, out: Path = Path()) -> None:
    """Write siblings.tsv and its section, unless no phenotype has enough siblings."""
    analysis = Analysis(tested)
    notes = Notes()
    sibship = _sibships(analysis, notes)
    siblings = with_a_sibling(sibship, np.arange(len(sibship)))
    sibships = len(np.unique(sibship[siblings]))
    notes.count("siblings", "people", "have a full sibling to compare with", len(siblings))
    scores = analysis.main_scores if sibships >= FEWEST_SIBSHIPS else []
    found = [row for score in scores for row in _rows(analysis, score, sibship, siblings)]
    rows = table_of(filter(None, found), ["score", "trait"], NUMBERS)
    notes.count("siblings", "tests", "not made: too few siblings or cases", found.count(None))
    if len(rows):
        publish(rows, analysis.mark, out / "siblings.tsv")
        trait_of = {score.column: score.trait for score in scores}
        rows["own"] = rows["score"].map(trait_of) == rows["trait"]
        save_section(out, "siblings", siblings_section, rows, bool(analysis.mark))
        notes.facts["siblings"] = {"people": len(siblings), "sibships": sibships}
        _warn_of_attenuation(rows[rows["own"]], notes)
    notes.save(out / "siblings.notes.json")


def _sibships(analysis: Analysis, notes: Notes) -> np.ndarray:
    """Each person's sibship.

    Siblings in different half-folds are not compared: each helped to train or choose the other's
    score, which would shrink the effect within families.
    """
    pairs = analysis.pairs
    pairs = pairs[pairs["source"] != POSSIBLE]
    pairs = pairs.groupby(["one", "other"], as_index=False).first()
    unknown = is_first_degree(pairs["kinship"]) & pairs["siblings"].isna()
    notes.count("siblings", "people", "pairs left out: may be other relatives", unknown.sum())
    untold = (unknown & (pairs["source"] == "table")).sum()
    if untold >= FEWEST_SIBSHIPS:
        notes.warn(
            "--relatives does not tell siblings from parents and children in "
            f"{show_people(untold)} pairs, so they are not compared within families. Give a table "
            "with IBS0 and HetHet, as KING and plink2 write it, or let the run search genotypes."
        )
    apart = analysis.halves[pairs["one"]] != analysis.halves[pairs["other"]]
    split_up = (apart & (pairs["siblings"] == 1)).sum()
    notes.count("siblings", "people", "pairs left out: in different half-folds", split_up)
    return find_sibships(pairs[~apart], len(analysis.halves))


def _rows(
    analysis: Analysis, score: Score, sibship: np.ndarray, siblings: np.ndarray
) -> Iterator[dict[str, Any] | None]:
    """A row for each phenotype, or None where it has too few of the `siblings`."""
    # It is the inherited score that differs by chance, so the covariates are not taken out of it.
    values = analysis.standardised(score)[1][siblings]
    covariates = analysis.cohort.covariates[siblings]
    uncertainty = analysis.uncertainty(score).among(siblings)
    for name in analysis.phenotypes_for(score):
        whole = analysis.phenotype(name)
        phenotype = Phenotype(name, whole.values[siblings], whole.binary)
        row = compare_siblings(values, phenotype, covariates, sibship[siblings], uncertainty)
        yield row and row | {"score": score.column}


def _warn_of_attenuation(rows: pd.DataFrame, notes: Notes) -> None:
    for row in rows[(rows["difference_z"] > ALARMING_Z) & (rows["between"] > 0)].itertuples():
        notes.warn(
            f"The score for {row.trait} has an effect of {row.within:.2g} within families, against "
            f"{row.between:.2g} between them. So a part of its accuracy is not the effect of a "
            "person's own genotypes, but of their parents, ancestry or assortative mating."
        )
