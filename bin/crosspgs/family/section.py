"""What the run says of the family history: family_summary.tsv, and a section of the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cells import show_people, show_share
from crosspgs.family.reports import RELATIVES
from crosspgs.family.training import Liabilities
from crosspgs.report.render import render
from crosspgs.report.withholding import hidden_parts

AFFECTED_RELATIVES = ("0", "1", "2 or more")
COLUMNS = ["trait", "reporting", "correlation", "weight", "effective_n", "effective_n_without"]


@dataclass(frozen=True)
class Summary:
    """One trait's family history. Estimates are means over the half-folds."""

    trait: str
    reporting: int  # the people whose reports were used
    correlation: float
    weight: float
    effective_n: int
    effective_n_without: int
    by_relative: pd.DataFrame  # `size` and `sum` of the affected, for each kind of relative
    by_history: pd.DataFrame  # the same of the people's own status, by their affected relatives

    @property
    def gain(self) -> float:
        """The share by which the reports raise the effective sample size."""
        return self.effective_n / max(self.effective_n_without, 1) - 1

    @classmethod
    def of(
        cls, trait: str, status: np.ndarray, reports: pd.DataFrame, parts: Sequence[Liabilities]
    ) -> "Summary":
        """`status` is everybody's own, and `parts` has each half-fold's liabilities."""
        by_relative = reports.groupby("relative")["affected"].agg(["size", "sum"])
        affected = reports.groupby("person")["affected"].sum()
        own = pd.Series(status[affected.index], affected.index).dropna()
        by_history = own.groupby(affected.clip(upper=2)).agg(["size", "sum"]).astype(int)
        return cls(
            trait=trait,
            reporting=len(affected),
            correlation=float(np.mean([part.resemblance.correlation for part in parts])),
            weight=float(np.mean([part.resemblance.reliability for part in parts])),
            effective_n=_effective_size([part.values for part in parts]),
            effective_n_without=_effective_size([part.without_reports for part in parts]),
            by_relative=by_relative.rename(lambda place: RELATIVES[place]),
            by_history=by_history.rename(lambda count: AFFECTED_RELATIVES[int(count)]),
        )


def _effective_size(parts: Sequence[np.ndarray]) -> int:
    """The size of a study with as many cases as controls that has the same power."""
    values = np.concatenate(parts)
    return round(4 * len(values) * values.var())


def summary_table(summaries: Sequence[Summary]) -> pd.DataFrame:
    """The rows of family_summary.tsv."""
    table = pd.DataFrame(map(vars, summaries))[COLUMNS]
    return table.astype({"correlation": np.float32, "weight": np.float32})


def family_section(summaries: Sequence[Summary], _plots: Path) -> str:
    """Return the section's HTML."""
    overview = pd.DataFrame(
        {
            "trait": summary.trait,
            "people with a report": show_people(summary.reporting),
            "correlation with a relative": f"{summary.correlation:.2f}",
            "weight of the reports": f"{summary.weight:.0%}",
            "gain in effective size": f"{summary.gain:.0%}",
        }
        for summary in summaries
    )
    by_history = pd.concat(
        _shares(summary.trait, summary.by_history, "affected relatives", "people", "cases")
        for summary in summaries
    )
    by_relative = pd.concat(
        _shares(summary.trait, summary.by_relative, "relative", "reported", "affected")
        for summary in summaries
    )
    return render(
        "family_history.html", overview=overview, by_history=by_history, by_relative=by_relative
    )


def _shares(trait: str, counts: pd.DataFrame, group: str, people: str, cases: str) -> pd.DataFrame:
    """A table of `counts` under these titles, without the rows that would show a few people."""
    size, affected = counts["size"], counts["sum"]
    shown = counts[~hidden_parts(size, affected, size - affected)]
    rows = [
        (trait, label, show_people(size), show_people(affected), show_share(affected, size, 1))
        for label, size, affected in shown.itertuples()
    ]
    return pd.DataFrame(rows, columns=["trait", group, people, cases, "share"])
