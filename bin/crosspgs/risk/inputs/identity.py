"""One person is one row, and the genotypes and the tables agree on who they are."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.sex import contradicted, recorded_sex
from crosspgs.risk.models.factors import MAX_LEVELS
from crosspgs.tables.header import Header
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.table import Table, read_table, stream_table


def refuse_hidden_repeats(
    header: Header, at_entry: Iterable[str], outcomes: Iterable[str], option: str
) -> None:
    """Look for an ID of an unknown name, in a table whose rows would be taken for people.

    A column is one if it has many values, and rows that share its value share all that is
    known of a person `at_entry`, as after a join with a table of diagnoses.
    """
    baseline = list(dict.fromkeys(filter(None, map(header.find, at_entry))))
    explained = {*baseline, *map(header.find, outcomes)}
    start = next(stream_table(header))
    candidates = [c for c in start.columns if c not in explained and _may_be_id(start.text(c))]
    if not baseline or not candidates:
        return
    table = read_table(header, [*baseline, *candidates])
    rows = pd.DataFrame({column: table.raw(column) for column in baseline})
    kind_of_person = rows.groupby(baseline).ngroup()
    for column in candidates if kind_of_person.nunique() > 1 else []:
        ids = table.text(column)
        repeated = (ids.duplicated() & ids.notna()).to_numpy()
        kinds = kind_of_person.groupby(ids).agg(["size", "nunique"]).query("size > 1")
        if (kinds["nunique"] > 1).mean() <= MOST_LOST:
            table.refuse(
                column,
                repeated,
                f"is on an earlier row too, with the same {', '.join(baseline)}. Keep one row for "
                "each person, with their first diagnosis. If they are different people, say that "
                f"the table has no IDs: {option} IID=",
            )


def _may_be_id(cells: pd.Series) -> bool:
    is_measurement = cells.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    return not is_measurement and cells.nunique() > min(MAX_LEVELS, len(cells) / 10)


def has_other_sex(table: Table, sex: pd.Series, genotyped: Cohort) -> np.ndarray:
    """Mark the rows of `table` whose `sex` the genotypes' list of people contradicts.

    A few are mixed-up samples. More mean that a whole file is wrong, which is refused.
    """
    ids = Ids.of(table)
    recorded = np.append(recorded_sex(genotyped.people), np.nan)
    person = locate(ids, genotyped.ids, required=False)
    stated = sex.map({"male": 1.0, "female": 0.0}).to_numpy(float)
    return contradicted(stated, recorded[person], ids.full, table.name)
