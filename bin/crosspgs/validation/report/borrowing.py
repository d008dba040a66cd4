"""What each trait borrowed, as borrowed.tsv and as a section of the report."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.notes import Notes
from crosspgs.report.render import render
from crosspgs.report.sections import ready, save_section
from crosspgs.tables.write import write_tsv

MOST_NAMED = 5  # borrowed scores of one trait, in the report
ASSERTION = (
    "By asking for --borrow weights, the user stated that nobody in this cohort trained or tuned "
    "the scores of --weights. That cannot be checked. If it is false, the recommended scores "
    "overfit, and their accuracy is too good."
)


def report_borrowing(
    borrowed: pd.DataFrame, borrow: list[str], cohort: Cohort, notes: Notes, out: Path
) -> None:
    """Write borrowed.tsv and its section, and warn if given scores were borrowed.

    `borrowed` has `trait score kind weight` for each score that a half-fold used, and `borrow` is
    the value of --borrow.
    """
    halves = 2 * cohort.split.folds
    table = _mean_weights(borrowed, halves, cohort.layout.traits)
    write_tsv(table, out / "borrowed.tsv")

    rows = []
    for trait, scores in table.groupby("trait", sort=False):
        is_borrowed = scores["kind"] != "own"
        rows.append(
            (trait, f"{scores['weight'][~is_borrowed].sum():.2f}", _named(scores[is_borrowed]))
        )
    headings = [
        "trait",
        "weight of its own score",
        "borrowed scores, with their weights (and the number of half-folds that used them)",
    ]
    assertion = ASSERTION if "weights" in borrow else None
    if assertion:
        notes.warn(assertion, first=True)
    shown = pd.DataFrame(rows, columns=headings)
    html = render("borrowed.html", borrowed=shown, halves=halves, assertion=assertion)
    save_section(out, "borrowed", ready, html)


def _mean_weights(borrowed: pd.DataFrame, halves: int, traits: list[str]) -> pd.DataFrame:
    """By trait: first its own score, and then the others from the largest weight on."""
    weights = borrowed.groupby(["trait", "score", "kind"], as_index=False)["weight"]
    table = weights.agg(weight="sum", halves="size")
    table["weight"] = (table["weight"] / halves).astype(np.float32)
    trait_number = table["trait"].map(traits.index)
    return table.iloc[np.lexsort([-table["weight"].abs(), table["kind"] != "own", trait_number])]


def _named(scores: pd.DataFrame) -> str:
    first = scores[:MOST_NAMED].itertuples()
    words = [f"{row.score} {row.weight:+.2f} ({row.halves})" for row in first]
    if len(scores) > MOST_NAMED:
        words.append(f"{len(scores) - MOST_NAMED} more")
    return "; ".join(words) or "nothing"
