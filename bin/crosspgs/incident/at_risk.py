"""Who is at risk of each endpoint, by the rules and the checks of a risk model's follow-up."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.notes import Notes
from crosspgs.records.days import as_dates
from crosspgs.risk.followup import OTHER_SEX, eligible
from crosspgs.risk.inputs.columns import FactorReader, years_between
from crosspgs.risk.inputs.followup import followed, outcomes, with_diagnoses
from crosspgs.risk.inputs.identity import has_other_sex
from crosspgs.risk.inputs.linked import History, Linked, Linker
from crosspgs.tables.table import Table


@dataclass(frozen=True)
class Followup:
    """A follow-up that has been read once, and can take the diagnoses of any endpoint."""

    linked: Linked
    people: pd.DataFrame  # as `outcomes` gives them, without a diagnosis and with their `row`
    washout: float

    @classmethod
    def read(cls, table: Table, linker: Linker, missing_codes: list[str]) -> "Followup":
        """Refuse what is wrong for every endpoint, and count who is at risk of none."""
        linked = linker.link(table)
        notes = linker.notes
        factors = FactorReader((), missing_codes, notes)
        people = outcomes(linked.table, [], factors, linker.coding)
        if linker.roster and "sex" in people:
            people[OTHER_SEX] = has_other_sex(table, people["sex"], Cohort(linker.roster))
        # The regressions adjust for sex, so a sex that hardly has a disease can stay.
        people = people.drop(columns=["FID", "IID", "sex"], errors="ignore")
        followup = cls(linked, people.assign(row=np.arange(len(people))), linker.washout)
        followup._at_risk(followup.people, linked.left_out, notes)
        return followup

    def of(self, history: History) -> pd.DataFrame:
        """The `row`, `time` and `status` of those who are at risk of one endpoint."""
        years = years_between(as_dates(self.linked.cover.start), as_dates(history.diagnosis))
        people = with_diagnoses(self.people, years)
        people["prevalent"] = people["prevalent"] | history.undated
        return self._at_risk(people, history.left_out, Notes())

    def _at_risk(
        self, people: pd.DataFrame, left_out: dict[str, np.ndarray], notes: Notes
    ) -> pd.DataFrame:
        kept, counts = self.linked.without(left_out)
        people = followed(people[kept], self.linked.table.name, self.washout, notes)
        return eligible(people, counts, people.columns.intersection(["age"]), notes).people
