"""Decides who is in the cohort, and finds each of them in every genotype file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.score_table import ScoreTable
from crosspgs.errors import InputError
from crosspgs.genotypes.formats.filesets import read_people
from crosspgs.notes import Notes
from crosspgs.tables.ids import Ids, rows_of
from crosspgs.tables.table import read_table

MAX_PEOPLE = 5_000_000


@dataclass
class Roster:
    """The people of the first autosomal file, of whom `kept` marks the cohort so far."""

    ids: Ids
    sex: np.ndarray  # 1 male, 2 female, 0 unknown
    father: pd.Series
    mother: pd.Series
    places: np.ndarray  # files x people; -1 where a file lacks the person
    sizes: list[int]  # of the files, in people
    kept: np.ndarray
    notes: Notes

    def leave_out(self, unwanted: np.ndarray, reason: str) -> None:
        """Drop the people whom `unwanted` marks, and count them. Stop if nobody is left."""
        self.notes.count("cohort", "people", f"left out: {reason}", (self.kept & unwanted).sum())
        before = self.kept.sum()
        self.kept = self.kept & ~unwanted
        if not self.kept.any():
            raise InputError(
                f"{self.ids.name}: nobody is left in the cohort. The last {before:,} people were "
                f"left out for this reason: {reason}."
            )

    def table(self) -> pd.DataFrame:
        """`FID IID male female` of those who are kept."""
        ids = self.ids.take(self.kept)
        sex = self.sex[self.kept]
        return pd.DataFrame({"FID": ids.fid, "IID": ids.iid, "male": sex == 1, "female": sex == 2})


def roster_of_scores(scores: ScoreTable, notes: Notes) -> Roster:
    """Start from the people of --scores, in a run that has no genotypes."""
    ids = Ids.of(read_table(scores.header, []))
    if scores.named_in:
        ids = ids.take(~ids.full.duplicated().to_numpy())
    ids.refuse_repeats()
    if ids.fid is None or ids.iid is None:
        ids = Ids(ids.name, ids.short, ids.short)
    size = len(ids)
    notes.count("cohort", "people", "in --scores", size)
    no_parent = pd.Series(["0"] * size)
    no_files = np.empty((0, size), np.int32)
    everybody = np.ones(size, bool)
    roster = Roster(ids, np.zeros(size, int), no_parent, no_parent, no_files, [], everybody, notes)
    roster.leave_out(ids.withdrawn, "withdrawn (a negative ID)")
    return roster


def read_roster(fams: list[Path], optional: np.ndarray, notes: Notes) -> Roster:
    """Start from those who have not withdrawn and are in every file but the `optional` ones.

    `fams` has each genotype file's list of people, and `optional` is a mask of the files.
    """
    required = ~optional | optional.all()
    main = fams[required.argmax()]
    people = read_people(main)
    ids = people.ids
    sex = people.sex
    size = len(sex)
    if size > MAX_PEOPLE:
        raise InputError(f"{ids.name}: it has {size:,} people; the limit is {MAX_PEOPLE:,}.")
    withdrawn = ids.withdrawn
    present = ids.take(~withdrawn)
    present.refuse_repeats("Give each person an ID of their own.")

    places = np.tile(np.arange(size, dtype=np.int32), (len(fams), 1))
    sizes = [size] * len(fams)
    only_in_other_files = []
    main_bytes = main.read_bytes()
    for file, fam in enumerate(fams):
        if fam.read_bytes() == main_bytes:
            continue
        listed = read_people(fam)
        sizes[file] = len(listed.ids)
        rows = rows_of(present, listed.ids, notes)
        places[file, ~withdrawn] = rows
        # Another file may know a sex that the main one does not.
        sex = np.where((sex == 0) & (places[file] >= 0), listed.sex[places[file]], sex)
        extra = ~listed.ids.withdrawn
        extra[rows[rows >= 0]] = False
        only_in_other_files.append(listed.ids.take(extra).full)

    elsewhere = pd.concat(only_in_other_files).nunique() if only_in_other_files else 0
    notes.count("cohort", "people", "in the genotypes", size + elsewhere)
    notes.count("cohort", "people", "left out: not in the first genotype file", elsewhere)
    roster = Roster(
        ids, sex, people.father, people.mother, places, sizes, np.ones(size, bool), notes
    )
    roster.leave_out(withdrawn, "withdrawn (a negative ID)")
    roster.leave_out(places[required].min(axis=0) < 0, "not in every genotype file")
    return roster
