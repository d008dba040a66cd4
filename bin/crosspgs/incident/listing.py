"""Writes endpoints.tsv.gz, which may have a hundred million rows."""

import csv
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
from isal import igzip

from crosspgs.kernels.records import UNDATED, join_texts
from crosspgs.records.days import as_dates
from crosspgs.records.diagnoses import CASE, CONTROL, OTHER_SEX, UNCOVERED, CohortDiagnoses
from crosspgs.tables.formulas import defused
from crosspgs.tables.ids import Ids

STATES = ["controls", "cases", "too_few_dates", "excluding_code", "other_sex", "uncovered"]


def write_endpoints(ours: CohortDiagnoses, ids: Ids, path: Path) -> pd.DataFrame:
    """Write a row for each case and each person excluded, and count each endpoint's STATES.

    Each ID, endpoint and date is spelt once, and the rows are joined from those pieces.
    """
    people = pd.DataFrame({"IID": ids.short})
    if not ids.short.is_unique:
        people.insert(0, "FID", ids.fid)
    names = ours.diagnoses.names
    statuses = pd.DataFrame({"endpoint": [None, *np.repeat(names, 2)]})
    statuses["status"] = ["uncovered", *["case", "excluded"] * len(names)]
    days = np.append(ours.diagnoses.days, UNDATED)
    dates = pd.DataFrame(
        {"first_date": np.where(days == UNDATED, "NA", as_dates(days).astype(str))}
    )
    tables = [people, statuses, dates]
    pieces = [*_spelt(people, b"\t"), *_spelt(statuses, b"\t"), *_spelt(dates, b"\n")]
    text = np.frombuffer(bytearray(b"".join(pieces)), np.uint8)
    starts = np.cumsum([0, *map(len, pieces)])
    piece_of_day = np.zeros(UNDATED + 1, np.int64)
    piece_of_day[days] = len(people) + len(statuses) + np.arange(len(days))

    counts: dict[str, np.ndarray] = {}
    with igzip.IGzipFile(path, "wb", compresslevel=1, mtime=0) as file:
        file.write(("\t".join(column for table in tables for column in table) + "\n").encode())
        for person, status, day in _rows(ours, counts):
            order = np.column_stack([person, len(people) + status, piece_of_day[day]])
            file.write(join_texts(text, starts, order.ravel()).data)
    return pd.DataFrame.from_dict(counts, orient="index", columns=STATES)


def _rows(
    ours: CohortDiagnoses, counts: dict[str, np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The person, the row of the statuses and the day, for one endpoint after another."""
    uncovered = np.flatnonzero(~ours.covered)
    yield uncovered, np.zeros_like(uncovered), np.full_like(uncovered, UNDATED)
    for number, (name, endpoint) in enumerate(ours.diagnoses.endpoints.items()):
        person, states, days = ours.with_codes(name)
        counts[name] = np.bincount(states, minlength=len(STATES))
        if endpoint.sex:
            is_other_sex = ours.without_codes(name) == OTHER_SEX
            is_other_sex[person] = False
            others = np.flatnonzero(is_other_sex)
            counts[name][OTHER_SEX] += len(others)
            # A map has hundreds of diseases of one sex, and the other sex would fill the file.
            if not ours.diagnoses.is_map:
                yield others, np.full_like(others, 2 * number + 2), np.full_like(others, UNDATED)
        counts[name][UNCOVERED] = len(uncovered)
        counts[name][CONTROL] = len(ours) - counts[name].sum()
        yield person, 2 * number + 1 + (states != CASE), days


def _spelt(table: pd.DataFrame, ending: bytes) -> list[bytes]:
    """Each row of a table of text as `write_tsv` spells it, with this `ending`."""
    columns = [defused(pa.array(table[name].fillna("NA"))).to_pylist() for name in table]
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter="\t", lineterminator="\n")
    writer.writerows(zip(*columns, strict=True))
    return [line[:-1].encode() + ending for line in lines]
