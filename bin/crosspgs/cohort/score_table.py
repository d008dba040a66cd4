"""The layout of a table of scores: a run's scores.tsv, PLINK's, pgsc_calc's or the user's own."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from crosspgs.cohort.options import data_columns, named_columns
from crosspgs.errors import InputError
from crosspgs.tables.header import Header, column_key, find_header
from crosspgs.tables.ids import Ids
from crosspgs.tables.names import DERIVED

# What crosspgs writes beside the scores, and what PLINK does, as `column_key` spells them.
ABOUT_THE_RUN = re.compile(r"fold|half|validation|outside_reference")
PLINKS_COUNTS = re.compile(r"cnt2?|(nmiss_)?allele_ct|denom|named_allele_dosage_sum")
# PLINK also copies the phenotypes, under any name. Its scores are named like this.
PLINKS_SCORES = re.compile(r".+_(avg|sum)|score(sum)?")
# What --model writes beside each score, after that score's name.
BESIDE_A_SCORE = re.compile(r"(.+)\.(percentile|fidelity|predicted|low|high)_?")


@dataclass(frozen=True)
class ScoreTable:
    """Which columns of a table hold scores."""

    header: Header
    columns: list[str]
    # pgsc_calc has a row for each person and score. This column then names the score.
    named_in: str | None

    @classmethod
    def at(cls, path: Path, chosen: list[str]) -> Self:
        """Read the header. `chosen` is --score_cols, and by default every score is taken."""
        header = find_header(path)
        Ids.columns(header)  # refuses a table without IDs
        if path.name == "percentiles.tsv":
            raise InputError(
                "--scores: percentiles.tsv does not say which scores were cross-predicted, so "
                "their intervals could be too narrow. Give the scores.tsv beside it."
            )
        columns = named_columns(header, chosen, "--score_cols")
        named_in = header.find("PGS") if header.find("SUM") else None
        if named_in:
            return cls(header, columns[:1] or [header.require("SUM")], named_in)
        columns = columns or _all_scores(header)
        if not columns:
            raise InputError(f"{header.name}: it has no column of scores besides the IDs.")
        return cls(header, columns, None)

    @property
    def has_folds(self) -> bool:
        """Whether it says in which half-fold each person was cross-predicted."""
        return bool(self.header.find("fold") and self.header.find("half"))

    @property
    def trained_traits(self) -> list[str]:
        """The traits for which its scores were cross-predicted."""
        return _trained_traits(self.header) or (self.columns if self.has_folds else [])


def _trained_traits(header: Header) -> list[str]:
    matches = map(DERIVED.fullmatch, header.columns)
    return list(dict.fromkeys(match[1] for match in matches if match))


def _all_scores(header: Header) -> list[str]:
    """The columns that hold neither IDs nor what a program writes beside its scores."""
    keys = {column: column_key(column) for column in header.columns}
    with_data = {*data_columns(header), *_trained_traits(header)}
    is_plinks = header.name.endswith(".sscore") or any(map(PLINKS_COUNTS.fullmatch, keys.values()))
    scores = []
    for column, key in keys.items():
        beside = BESIDE_A_SCORE.fullmatch(column)
        is_of_a_model = beside and header.find(f"{beside[1]}.percentile")
        if is_plinks:
            is_score = bool(PLINKS_SCORES.fullmatch(key)) and not PLINKS_COUNTS.fullmatch(key)
        else:
            is_score = not (is_of_a_model or ABOUT_THE_RUN.fullmatch(key))
        if column in with_data and is_score:
            scores.append(column)
    return scores
