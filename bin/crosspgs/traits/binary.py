"""A disease, or any trait that is coded 1 for a case and 0 for a control."""

import re

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.stats.adjust import standardise
from crosspgs.stats.auc import Auc, proportion_interval, weighted_auc
from crosspgs.stats.inference import Z_95
from crosspgs.stats.logistic import fit_logistic
from crosspgs.stats.probit import liability_r2, observed_to_liability
from crosspgs.stats.tuning import Tuning
from crosspgs.tables.header import column_key, listing
from crosspgs.traits.binary_metrics import (
    binary_metrics,
    has_enough_cases,
    logistic_design,
    model_auc,
    with_ties,
)
from crosspgs.traits.kind import Estimates, RawPhenotype, TraitKind
from crosspgs.traits.plots import CasesByQuantile, RocCurve, ScorePlot

FOLLOWUP_TIME = re.compile(r"(.*_)?(fu|p|surv|survival)?time(_.*)?|.*(follow_?up|exit|censor).*")
MOST_UNKNOWN = 1 / 3  # more zeros than this share are a group of people, not missing values


class Binary(TraitKind):
    """A case status."""

    name = "binary"
    regression = "logistic"
    h2_scale = "liability"
    case_control = True

    def recognises(self, phenotype: RawPhenotype) -> bool:
        """Whether its only values are 0, 1 and 2, or answers such as yes and no."""
        known = phenotype.numbers[~np.isnan(phenotype.numbers)]
        return len(known) > 0 and bool(np.isin(known, [0, 1, 2]).all())

    def read(self, phenotype: RawPhenotype, declared: bool) -> np.ndarray:
        """From 0 and 1, from words, or from PLINK's 1 and 2, beside which 0 is missing."""
        numbers = phenotype.numbers
        distinct = np.unique(numbers[~np.isnan(numbers)])
        if not np.isin(distinct, [0, 1, 2]).all():
            held = listing((f"{value:g}" for value in distinct), 6)
            raise InputError(
                f"{phenotype.place}: --binary needs 0/1 or 1/2, but it holds {held}. Recode it."
            )
        if 0 in distinct and 2 in distinct:
            _check_plinks_coding(phenotype, declared)
        control = 1 if 2 in distinct else 0
        unknown = numbers < control
        phenotype.notes.count(phenotype.name, "values", "taken as missing: 0", unknown.sum())
        status = phenotype.by_person(*np.where(unknown, np.nan, numbers - control))
        both = (status % 1 > 0).sum()
        if both:
            raise InputError(
                f"{phenotype.place}: {both:,} people are a case in one record and a control in "
                "another. Give one status each, or average with --quantitative "
                f"'{phenotype.name}'."
            )
        cells = phenotype.table.raw(phenotype.columns[0])
        for value, who in enumerate(["controls", "cases"]):
            spelt = listing(cells[numbers[0] == control + value].unique(), 3)
            phenotype.notes.count(
                phenotype.name, "people", f"{who}, coded {spelt}", (status == value).sum()
            )
        return status

    def groups(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """The cases and the controls."""
        return {"cases": values == 1, "controls": values == 0}

    def case_balance(self, values: np.ndarray) -> float:
        """Relative to a person in a study with as many cases as controls."""
        cases = float(np.nanmean(values))
        return 4 * cases * (1 - cases)

    def h2_factor(self, values: np.ndarray, prevalence: float | None) -> float:
        """To the scale of liability. The prevalence is by default the sample's."""
        return observed_to_liability(values.mean(), prevalence or values.mean())

    def explained(self, score: np.ndarray, group: Tuning, prevalence: float | None) -> float:
        """The share of the liability, from a probit regression."""
        adjusted = standardise(score, group.basis)[0]
        covariates = group.basis * np.sqrt(len(score))
        return liability_r2(adjusted, group.trait, prevalence or group.trait.mean(), covariates)

    def metrics(
        self,
        scores: np.ndarray,
        group: Tuning,
        units: np.ndarray,
        prevalence: float | None,
        factors: np.ndarray,
    ) -> pd.DataFrame:
        """The `binary_metrics`. The effect is a log odds ratio."""
        return binary_metrics(scores, group.trait, group.basis, prevalence, factors)

    def regress(
        self, terms: np.ndarray, group: Tuning, units: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """By logistic regression."""
        fit = fit_logistic(np.column_stack([logistic_design(group.basis), terms.T]), group.trait)
        of_terms = slice(-len(terms), None)
        # Where cases and controls are separated, no information is left and nothing is estimated.
        estimable = (fit.covariance @ fit.information).diagonal()[of_terms] > 0.999
        errors = np.sqrt(fit.covariance.diagonal()[of_terms])
        return np.where(estimable, fit.coefficients[of_terms], np.nan), errors

    def comparable(self, scores: np.ndarray, group: Tuning) -> dict[str, Estimates]:
        """The AUC too."""
        if not has_enough_cases(group.trait):
            return {}
        aucs = [weighted_auc(with_ties(score), group.trait, 1 - group.trait) for score in scores]
        of_aucs = np.array([auc.estimate for auc in aucs]), [auc.influence for auc in aucs]
        return super().comparable(scores, group) | {"auc": of_aucs}

    def added_value(
        self, scores: np.ndarray, group: Tuning, units: np.ndarray, factors: np.ndarray
    ) -> dict[str, np.ndarray | float]:
        """The AUC of a logistic regression on the covariates, without and with each score."""
        if not has_enough_cases(group.trait):
            return {}
        design = logistic_design(group.basis)
        without = Auc(0.5, np.zeros(len(design)), 1)
        if design.shape[1] > 1:
            without = model_auc(design, group.trait)
        rows = []
        for score, factor in zip(scores, factors, strict=True):
            auc = model_auc(np.column_stack([design, score]), group.trait)
            low, high = proportion_interval(auc.estimate, auc.influence, factor)
            gain = auc.estimate - without.estimate
            margin = Z_95 * np.sqrt(factor) * np.linalg.norm(auc.influence - without.influence)
            rows.append([auc.estimate, low, high, gain, gain - margin, gain + margin])
        names = [f"auc_{name}{end}" for name in ("with", "gain") for end in ("", "_low", "_high")]
        return {"auc_without": without.estimate} | dict(zip(names, np.array(rows).T, strict=True))

    def plots(self, group: Tuning) -> list[type[ScorePlot]]:
        """The share of cases by quantile and, if there are enough of them, the ROC curve."""
        return [CasesByQuantile, RocCurve] if has_enough_cases(group.trait) else [CasesByQuantile]


def _check_plinks_coding(phenotype: RawPhenotype, declared: bool) -> None:
    """Let 0, 1 and 2 pass as PLINK's coding only if it is asked for, and 0 can mean missing."""
    zeros, ones, twos = ((phenotype.numbers == code).sum() for code in (0, 1, 2))
    has_time = any(
        FOLLOWUP_TIME.fullmatch(column_key(name)) for name in phenotype.table.header.columns
    )
    is_followup = has_time and column_key(phenotype.name) in ("status", "event")
    fits_plink = not is_followup and zeros <= min(ones, MOST_UNKNOWN * (zeros + ones + twos))
    if fits_plink and declared:
        return
    remedy = f"add --binary '{phenotype.name}'" if fits_plink else "write NA for each 0"
    raise InputError(
        f"{phenotype.place}: it holds 0, 1 and 2 ({zeros:,}, {ones:,} and {twos:,} times), which "
        "is ambiguous. If it is a follow-up's status (0 censored, 1 disease, 2 death), make a "
        "column with 1 for the disease and 0 for everybody else. If 1 is a control, 2 a case and 0 "
        f"missing, as in PLINK, {remedy}. If it is a count or a score, use --quantitative "
        f"'{phenotype.name}'."
    )
