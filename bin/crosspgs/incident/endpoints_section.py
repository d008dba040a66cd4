"""The report's section on the endpoints: their cases, and the people whom each code gave."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cells import show_people
from crosspgs.report.render import render
from crosspgs.report.withholding import hidden_parts

MOST_ENDPOINTS = 50  # endpoint_counts.tsv has the others
MOST_CODES = 25  # of an endpoint, and of those that a map lacks
COUNTS = {
    "cases": "cases",
    "controls": "controls",
    "too_few_dates": "too few dates",
    "excluding_code": "an excluding code",
    "other_sex": "other or unknown sex",
    "uncovered": "not covered",
}


def endpoints_section(
    counts: pd.DataFrame,
    codes: pd.DataFrame,
    used: list[str],
    columns_read: dict[str, list[str]],
    is_map: bool,
    _plots: Path,
) -> str:
    """Show the endpoints that are `used` as traits or for risks, and then the commonest."""
    ranked = counts.sort_values("cases", ascending=False, kind="stable") if is_map else counts
    ranked = ranked.sort_values("endpoint", key=lambda names: ~names.isin(used), kind="stable")
    shown = ranked.head(MOST_ENDPOINTS)
    of_endpoints = codes[codes["endpoint"].isin(shown["endpoint"])].groupby("endpoint")
    by_endpoint = {name: _code_table(table) for name, table in of_endpoints}
    unmatched = codes[codes["endpoint"].isna()]
    return render(
        "endpoints.html",
        endpoints=len(counts),
        counts=_count_table(shown),
        codes={name: by_endpoint[name] for name in shown["endpoint"] if name in by_endpoint},
        most_codes=MOST_CODES,
        distinct_codes=len(codes.drop_duplicates(["system", "code"])),
        unmatched_codes=len(unmatched),
        unmatched=_code_table(unmatched),
        columns_read=columns_read,
        is_map=is_map,
    )


def _count_table(counts: pd.DataFrame) -> pd.DataFrame:
    columns = [name for name in COUNTS if name in ("cases", "controls") or counts[name].any()]
    rows = []
    for people in counts[columns].to_numpy():  # each row adds up to the cohort
        rows.append(np.where(hidden_parts(people), "hidden", list(map(show_people, people))))
    about = counts[["endpoint", "description", "sex", "min_dates"]].dropna(axis=1, how="all")
    about = about.fillna("").rename(columns={"min_dates": "dates needed"})
    return about.join(pd.DataFrame(rows, counts.index, [COUNTS[name] for name in columns]))


def _code_table(codes: pd.DataFrame) -> pd.DataFrame:
    commonest = codes.head(MOST_CODES)
    return commonest[["system", "code"]].assign(people=commonest["people"].map(show_people))
