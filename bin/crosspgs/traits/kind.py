"""What the pipeline asks of a kind of trait. Its values are a number a person, NaN if unknown."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crosspgs.notes import Notes
from crosspgs.stats.adjust import (
    NEGLIGIBLE,
    partial_correlations,
    residuals,
    standardise,
    sums_of_squares,
)
from crosspgs.stats.inference import robust_slopes
from crosspgs.stats.tuning import Tuning
from crosspgs.tables.missing_codes import read_measurements
from crosspgs.tables.spellings import ANSWERS
from crosspgs.tables.table import SAMPLE_ROWS, Table
from crosspgs.traits.plots import MeanByQuantile, ScorePlot

# effects.tsv has these columns in every run, so that programs can rely on them.
EFFECT_COLUMNS = ["effect_per_sd", "effect_per_sd_low", "effect_per_sd_high"]
ADDED_VALUE_COLUMNS = [*EFFECT_COLUMNS, "r2_without", "r2_with", "auc_without", "auc_with"]
ADDED_VALUE_COLUMNS += ["r2_gain", "r2_gain_low", "r2_gain_high"]
ADDED_VALUE_COLUMNS += [
    "auc_gain",
    "auc_gain_low",
    "auc_gain_high",
    "auc_with_low",
    "auc_with_high",
]

# An estimate for each score, and each person's share of that estimate's error.
Estimates = tuple[np.ndarray, list[np.ndarray]]


@dataclass(frozen=True)
class RawPhenotype:
    """One phenotype as the user's table has it, before a kind of trait reads it."""

    name: str
    table: Table  # the cohort's rows
    columns: list[str]  # several, if there were several visits
    missing_codes: list[str]
    by_person: Callable[..., np.ndarray]  # from columns of numbers to each person's mean
    notes: Notes

    @property
    def place(self) -> str:
        """How a message about it starts."""
        return f"{self.table.name}, column {self.name}"

    @cached_property
    def numbers(self) -> np.ndarray:
        """Columns x rows, with NaN for what is missing. A yes is 1 and a no is 0.

        Other words are refused, so a kind that has words of its own reads `table` instead.
        """
        return np.array([self._read(column) for column in self.columns])

    def _read(self, column: str) -> np.ndarray:
        has_answers = self.table.text(column)[:SAMPLE_ROWS].str.lower().isin(ANSWERS).any()
        if self.table.has_numbers(column) and not has_answers:
            return read_measurements(self.table, column, self.missing_codes, self.notes)
        codes = ANSWERS | {"1": 1.0, "0": 0.0, "-9": np.nan}
        remedy = "Write case/control, yes/no or 1/0, or choose other columns with --traits."
        return self.table.coded(column, codes, "a number or a case status", remedy)


class TraitKind(ABC):
    """How one kind of trait is read, analysed and reported.

    A kind needs a `name` and `recognises`. All else has a default, which treats its values as
    plain numbers. Where a method takes a `group`, that holds the people who have the trait, with
    their values and covariates, and each score has a value for each of them.
    """

    name: str
    regression = "linear"  # the GWAS that suits it: a key of REGRESSIONS in gwas/
    h2_scale = "observed"  # as heritability.tsv calls it
    measured = False  # its values are on a scale, which --transform may change
    # Its values are 1 for a case and 0 for a control. So --prevalence may name it, and an
    # external GWAS of it is taken to compare cases with controls.
    case_control = False
    has_effects = True  # a regression of its values gives effects that a paper can quote
    or_leave_out = ", or leave it out of --traits"  # ends the advice where too few have it

    @abstractmethod
    def recognises(self, phenotype: RawPhenotype) -> bool:
        """Whether a column of --pheno is of this kind, where the user has not said which it is."""

    def read(self, phenotype: RawPhenotype, declared: bool) -> np.ndarray:
        """Return each person's value. `declared` is whether the user named the kind."""
        return phenotype.by_person(*phenotype.numbers)

    def derive(self, values: np.ndarray, histories: pd.DataFrame) -> np.ndarray:
        """What scores are trained on. It is given one half-fold at a time, so it cannot leak."""
        return values

    def groups(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Masks of the people of whom each half-fold needs some, the cases first."""
        return {}

    def case_balance(self, values: np.ndarray) -> float:
        """The effective sample size of one of these people: 1, unless cases are few or many."""
        return 1.0

    def h2_factor(self, values: np.ndarray, prevalence: float | None) -> float:
        """The factor from a share of these values' variance to `h2_scale`, for small effects."""
        return 1.0

    def explained(self, score: np.ndarray, group: Tuning, prevalence: float | None) -> float:
        """The share of the trait, given the covariates, that `score` explains, on `h2_scale`."""
        r = partial_correlations(score[None], group.trait, group.basis)[0]
        return float(r**2 * self.h2_factor(group.trait, prevalence))

    def metrics(
        self,
        scores: np.ndarray,
        group: Tuning,
        units: np.ndarray,
        prevalence: float | None,
        factors: np.ndarray,
    ) -> pd.DataFrame:
        """Return a row for each score, which joins its correlation in metrics.tsv.

        It has the effect `beta` and its `se`, any further measures, and a `z` if the correlation's
        test will not do. `scores` x people are adjusted for the covariates, and have SD 1. `units`
        are the group's values before --transform. Each score's variance is multiplied by its one
        of `factors`, for relatives and since folds train on each other.
        """
        slopes, errors, _ = robust_slopes(scores, units, group.basis)
        return pd.DataFrame({"beta": slopes, "se": errors * np.sqrt(factors)})

    def regress(
        self, terms: np.ndarray, group: Tuning, units: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the effects of `terms` x people in one model with the covariates, and their SEs.

        The SEs are robust (HC2), since a term may mark a small group that varies in its own way.
        """
        adjusted = residuals(terms, group.basis)
        weights = np.linalg.pinv(adjusted @ adjusted.T, hermitian=True) @ adjusted
        estimates = weights @ units
        left = residuals(units - units.mean(), group.basis) - estimates @ adjusted
        leverage = sums_of_squares(group.basis) + (weights * adjusted).sum(axis=0)
        return estimates, np.sqrt(weights**2 @ (left**2 / (1 - leverage).clip(NEGLIGIBLE)))

    def comparable(self, scores: np.ndarray, group: Tuning) -> dict[str, Estimates]:
        """Return the measures by which two of the adjusted `scores` are compared, by name."""
        trait = standardise(group.trait - group.trait.mean(), group.basis)[0]
        correlations = scores @ trait / len(trait)
        influences = [
            (score * trait - r / 2 * (score**2 + trait**2)) / len(trait)
            for score, r in zip(scores, correlations, strict=True)
        ]
        return {"r": (correlations, influences)}

    def added_value(
        self, scores: np.ndarray, group: Tuning, units: np.ndarray, factors: np.ndarray
    ) -> dict[str, np.ndarray | float]:
        """Return what each score adds to the covariates, as columns of effects.tsv.

        The arguments are as for `metrics`. The report shows the EFFECT_COLUMNS, each pair such as
        `auc_without` and `auc_with`, and any `auc_gain` with its interval.
        """
        return {}

    def plots(self, group: Tuning) -> list[type[ScorePlot]]:
        """The report's plots of the recommended score against the trait."""
        return [MeanByQuantile]

    def sentence(self, transform: str) -> str:
        """What the report's draft of the methods says of such traits, given --transform."""
        return ""


def added_value_table(
    kind: TraitKind, scores: np.ndarray, group: Tuning, units: np.ndarray, factors: np.ndarray
) -> pd.DataFrame:
    """Return a row of effects.tsv for each score, with NaN for what does not apply.

    See `TraitKind.added_value`.
    """
    table = pd.DataFrame(np.nan, range(len(scores)), ADDED_VALUE_COLUMNS)
    people, covariates = group.basis.shape
    if people > covariates + 2:
        table = table.assign(**kind.added_value(scores, group, units, factors))
    return table
