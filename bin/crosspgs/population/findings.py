"""What the survey has found, added to the cohort and written out: call rates, PCs and relatives."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.covariates import Covariates, standardise_covariates
from crosspgs.notes import Notes
from crosspgs.population.kinship_search import gather_pairs
from crosspgs.tables.write import write_tsv


class Findings:
    """`survey` is a folder with the searches' pairs and the computed PCs, if there are any."""

    def __init__(self, cohort: Cohort, call_rates: Path, survey: Path) -> None:
        self.cohort = cohort
        self.rates = pd.read_parquet(call_rates)
        self.passed = self.rates["passed"].to_numpy()
        self.pcs = next(map(_computed_pcs, survey.glob("pcs.parquet")), None)
        searched = [pd.read_parquet(path) for path in survey.glob("pairs_*.parquet")]
        self.search = searched[0].attrs if searched else None
        self.pairs = gather_pairs(searched, cohort.relatives, self.passed)

    def completed(self, folder: Path, notes: Notes) -> Cohort:
        """Save the cohort in `folder`, with who passed, all related pairs and the computed PCs."""
        people = self.cohort.people.assign(passed=self.passed)
        pairs = self.pairs.reset_index(drop=True)
        return with_pcs(self.cohort, self.pcs, folder, notes, people=people, relatives=pairs)

    def write(self, out: Path, pcs_file: str, **about_pairs: np.ndarray) -> None:
        """Write relatives.tsv, low_call_rate.tsv and the PCs, where they apply."""
        ids = self.cohort.people[["FID", "IID"]]
        if self.search is not None or len(self.pairs):
            write_tsv(_pair_rows(ids, self.pairs, about_pairs), out / "relatives.tsv")
        if not self.passed.all():
            missing = self.rates["missing"].astype(np.float32)
            write_tsv(ids.join(missing)[~self.passed], out / "low_call_rate.tsv")
        if self.pcs is not None and (self.pcs.shape[1] or not self.pcs.attrs["given"]):
            write_tsv(ids.join(self.pcs), out / pcs_file)


def with_pcs(
    cohort: Cohort, pcs: pd.DataFrame | None, folder: Path, notes: Notes, **parts: object
) -> Cohort:
    """Save the `cohort` in `folder`, with any further `pcs` as covariates, and other `parts`."""
    if pcs is None or pcs.empty:
        return cohort.amended(folder, {}, **parts)
    names = [*cohort.layout.covariates, *pcs.columns]
    values = np.hstack([cohort.covariates, pcs.to_numpy()]).T
    covariates = Covariates([], names, [*cohort.layout.pcs, *pcs.columns], values)
    both = standardise_covariates(covariates, np.ones(len(pcs), bool), notes)
    changes = {"covariates": both.names, "pcs": both.pcs}
    return cohort.amended(folder, changes, covariates=both.values.T.copy(), **parts)


def _computed_pcs(path: Path) -> pd.DataFrame:
    pcs = pd.read_parquet(path)
    return pcs.iloc[:, pcs.attrs["given"] :]


def _pair_rows(
    ids: pd.DataFrame, pairs: pd.DataFrame, about_pairs: dict[str, np.ndarray]
) -> pd.DataFrame:
    """In plink2's columns, so that the table serves as --relatives."""
    one, other = (ids.iloc[pairs[side]].reset_index(drop=True) for side in ("one", "other"))
    return pd.concat([one.add_suffix("1"), other.add_suffix("2")], axis=1).assign(
        KINSHIP=pairs["kinship"].to_numpy(),
        source=pairs["source"].to_numpy(),
        **about_pairs,
        full_siblings=pairs["siblings"].map({1: "yes", 0: "no"}).astype("str").array,
    )
