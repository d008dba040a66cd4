"""What the three analyses share: their inputs from the tested scores, and how they are written."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.kin.families import find_families
from crosspgs.cohort.kin.pairs import POSSIBLE
from crosspgs.downstream.regression import Phenotype
from crosspgs.downstream.uncertainty import Uncertainty
from crosspgs.evaluation.scores import Score
from crosspgs.evaluation.tested import Tested
from crosspgs.methods import BORROWED
from crosspgs.population.folds import lots
from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.stats.p_values import fdr_by_group, p_text
from crosspgs.stats.tuning import Tuning
from crosspgs.tables.write import write_tsv

# Clustered errors need many families, so one with over this share of the cohort is cut up.
LARGEST_FAMILY = 0.05
COUNTS = ["n", "cases", "sibships"]


class Analysis(Tested):
    """The tested scores and phenotypes, as the regressions take them."""

    def phenotype(self, name: str) -> Phenotype:
        """Read a trait or an outcome."""
        cohort = self.cohort
        return Phenotype(name, cohort.measured([name])[:, 0], cohort.kind(name).case_control)

    def phenotypes_for(self, score: Score) -> list[str]:
        """The traits and outcomes against which one of the `main_scores` is tested."""
        return [name for name in self.cohort.layout.kinds if score in self.scores_for(name)]

    def standardised(self, score: Score) -> tuple[np.ndarray, np.ndarray]:
        """Return a score with and without the covariates taken out, in SDs of the former.

        It is NaN for those who lack a covariate, since theirs are only stand-ins.
        """
        values = self.values([score])[0]
        known = ~np.isnan(values) & self.cohort.people["passed"].to_numpy()
        known &= self.cohort.has_covariates
        if not known.any():
            nobody = np.full(len(values), np.nan)
            return nobody, nobody
        centred = np.where(known, values - values[known].mean(), np.nan)
        adjusted = centred.copy()
        basis = orthonormal_basis(self.cohort.covariates[known])
        adjusted[known], scale = standardise(centred[known], basis)
        return adjusted, centred * scale

    def uncertainty(self, score: Score) -> Uncertainty:
        """Return the errors of estimates that involve this score."""
        values = self.values([score])[0]
        name = score.trained
        if name is None:
            return Uncertainty(self.family, values, 1, [])
        factor = self.factors.against_own_trait(name)
        trait = None if name.method == BORROWED else name.trait
        is_unknown = trait in self.factors.unknown if trait else self.factors.unknown
        trained = None if is_unknown else self._trainers(trait, ~np.isnan(values))
        return Uncertainty(self.family, values, factor, trained)

    def _trainers(self, only: str | None, scored: np.ndarray) -> Iterable[Tuning]:
        """Yield the `scored` people who trained each trait, or `only` that one."""
        for trait, read in self.factors.rows:
            if only not in (None, trait):
                continue
            values = read([trait])[:, 0]
            if np.isfinite(values[scored]).any():
                yield Tuning.on(scored, values, self.cohort.covariates)

    @cached_property
    def family(self) -> np.ndarray:
        """Each person's extended family, as a number."""
        people = self.cohort.people
        related = self.pairs[self.pairs["source"] != POSSIBLE]
        tie_breaker = lots(people[["FID", "IID"]], 0, "families")
        return find_families(related, tie_breaker, int(LARGEST_FAMILY * len(people)))


def with_fdr(rows: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    """Add `fdr_z`: the false discovery rate among the rows that agree in the columns `within`."""
    rates = fdr_by_group(rows["z"], rows[within])
    return rows.assign(fdr_z=rates.astype(float))


def table_of(
    rows: Iterable[Mapping[str, object]], texts: list[str], numbers: list[str]
) -> pd.DataFrame:
    """Return the `rows` with exactly these columns, even if there is no row."""
    table = pd.DataFrame(rows, columns=[*texts, *numbers])
    table = table.astype(dict.fromkeys(texts, "str") | dict.fromkeys(numbers, float))
    return table.astype({"n": int})


def publish(rows: pd.DataFrame, mark: Mapping[str, str], path: Path) -> None:
    """Write the rows in single precision. Each deviate, such as `within_z`, becomes its p-value."""
    columns = {}
    for name, column in rows.items():
        if name.rpartition("_")[2] == "z":
            p_name = "fdr" if name == "fdr_z" else f"{name[:-1]}p"
            columns[p_name] = p_text(column.to_numpy()).to_pandas()
        elif name in COUNTS:
            columns[name] = column.astype("Int64")
        else:
            columns[name] = column.astype(np.float32) if column.dtype == float else column
    write_tsv(pd.DataFrame(columns).assign(**mark), path)
