"""What each trait borrowed, as a table and as a section of the report."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.notes import Notes
from crosspgs.report.render import render
from crosspgs.report.sections import ready, save_section
from crosspgs.tables.write import write_tsv

MOST_NAMED = 5
ASSERTION = (
    "By asking for --borrow weights, the user stated that nobody in this cohort trained or tuned "
    "the scores of --weights. That cannot be checked. If it is false, the recommended scores "
    "overfit, and their accuracy is too good."
)


def report_loans(
    loans: pd.DataFrame, borrow: list[str], cohort: Cohort, notes: Notes, out: Path
) -> None:
    halves, order = 2 * cohort.split.folds, {t: k for k, t in enumerate(cohort.layout.traits)}
    weights = loans.groupby(["trait", "score", "kind"], as_index=False)["weight"]
    table = weights.agg(weight="sum", halves="size")
    table["weight"] = (table["weight"] / halves).astype(np.float32)
    keys = -table["weight"].abs(), table["kind"] != "own", table["trait"].map(order)
    table = table.iloc[np.lexsort(keys)]
    write_tsv(table, out / "borrowed.tsv")

    def in_words(lent: pd.DataFrame) -> str:
        named = [f"{k.score} {k.weight:+.2f} ({k.halves})" for k in lent[:MOST_NAMED].itertuples()]
        more = [f"{len(lent) - MOST_NAMED} more"] * (len(lent) > MOST_NAMED)
        return "; ".join(named + more) or "nothing"

    shown = pd.DataFrame(
        {
            "trait": trait,
            "weight of its own score": f"{own['weight'][own['kind'] == 'own'].sum():.2f}",
            "borrowed, with weight (and half-folds that used it)": in_words(
                own[own["kind"] != "own"]
            ),
        }
        for trait, own in table.groupby("trait", sort=False)
    )
    if "weights" in borrow:
        notes.warn(ASSERTION, first=True)
    html = render("borrowed.html", loans=shown, halves=halves, borrow=borrow, assertion=ASSERTION)
    save_section(out, "borrowed", ready, html)
