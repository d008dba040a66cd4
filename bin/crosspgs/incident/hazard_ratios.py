"""Cox regressions of new diagnoses on scores."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.evaluation.scores import unborrowed
from crosspgs.evaluation.tested import Tested
from crosspgs.incident.at_risk import Followup
from crosspgs.kernels.records import UNDATED
from crosspgs.risk import DISEASE
from crosspgs.stats.adjust import residuals
from crosspgs.stats.cox import RiskSets, fit_cox
from crosspgs.stats.inference import Z_95
from crosspgs.stats.p_values import fdr_by_group, p_text
from crosspgs.stats.tuning import Tuning

# It keeps the coefficient finite for a category without cases, such as one assessment centre. The
# score's information is about the number of cases, so its estimate hardly moves.
RIDGE = 1e-3
COUNTS = ["n", "cases", "prevalent", "person_years"]


@dataclass(frozen=True)
class IncidentTests:
    """The scores' tests against the endpoints, in the people of a follow-up."""

    tested: Tested
    followup: Followup
    rows: np.ndarray  # for each of the cohort's people, their row of the follow-up
    followed: np.ndarray  # masks those of the cohort who have a row, and every covariate
    covariates: np.ndarray
    weights: np.ndarray | None  # of the follow-up's rows, if they are a sample
    min_cases: int

    def of(self, name: str) -> list[dict[str, object]] | InputError:
        """A row for each score and group with --min_cases new diagnoses of this endpoint.

        What would stop a run with this --endpoint is returned, so that the others are tested.
        """
        linked = self.followup.linked
        try:
            history = linked.history(name)
            if (history.diagnosis != UNDATED).sum() < self.min_cases:
                return []
            people = self.followup.of(history)
        except InputError as refusal:
            return refusal
        years = np.zeros(len(linked.table))
        event = np.zeros(len(linked.table), bool)
        years[people["row"]] = people["time"]
        event[people["row"]] = people["status"] == DISEASE
        at_risk = (years > 0)[self.rows] & self.followed
        was_ill = history.prevalent[self.rows] & self.followed

        tests = []
        for group, members in self.tested.groups():
            for test in self._tests(name, members, at_risk, was_ill, event, years):
                tests.append({"endpoint": name, "group": group} | test)
        return tests

    def _tests(
        self,
        name: str,
        members: np.ndarray,
        at_risk: np.ndarray,
        was_ill: np.ndarray,
        event: np.ndarray,
        years: np.ndarray,
    ) -> Iterator[dict[str, object]]:
        tested = self.tested
        # A score that has borrowed also carries the associations of what it borrowed.
        main = [
            score if score.trait == name else unborrowed(tested.scores, score)
            for score in tested.scores_for(name)
        ]
        for scores, has_scores in tested.alike(main):
            used = members & has_scores & at_risk
            rows = self.rows[used]
            if min(event[rows].sum(), (~event[rows]).sum()) < self.min_cases:
                continue
            outcome = Tuning.on(used, event[self.rows].astype(float), self.covariates)
            factors = tested.factors.of(scores, members, outcome)
            weights = None if self.weights is None else self.weights[rows]
            sets = RiskSets(years[rows], event[rows], weight=weights)
            prevalent = members & has_scores & was_ill
            counts = len(rows), len(sets.cases), prevalent.sum(), years[rows].sum()
            for score, factor in zip(scores, factors, strict=True):
                values = tested.values([score])[0, used]
                beta, se = log_hazard_ratio(values, self.covariates[used], outcome.basis, sets)
                estimate = {"score": score.column, "beta": beta, "se": se * np.sqrt(factor)}
                yield estimate | dict(zip(COUNTS, counts, strict=True))


def log_hazard_ratio(
    score: np.ndarray, covariates: np.ndarray, basis: np.ndarray, sets: RiskSets
) -> tuple[float, float]:
    """Return it with its standard error, per SD of what the covariates leave of the score.

    `basis` spans the `covariates`. Both results are NaN if the fit has no finite solution.
    """
    adjusted = residuals(score - score.mean(), basis)
    if not adjusted.std() > 1e-6 * score.std():
        return np.nan, np.nan
    fit = fit_cox(np.column_stack([adjusted / adjusted.std(), covariates]), sets, RIDGE)
    return (fit.coefficients[0], fit.se[0]) if fit.converged else (np.nan, np.nan)


def with_ratios(tests: pd.DataFrame) -> pd.DataFrame:
    """Add the hazard ratios and p-values, and the FDR over the endpoints of a score in a group."""
    beta, se = tests["beta"], tests["se"]
    z = beta / se
    fdr = fdr_by_group(z, tests[["score", "group"]])
    return tests[["score", "endpoint", "description", "group", *COUNTS, "beta", "se"]].assign(
        hr_per_sd=np.exp(beta),
        hr_per_sd_low=np.exp(beta - Z_95 * se),
        hr_per_sd_high=np.exp(beta + Z_95 * se),
        z=z,
        p=p_text(z.to_numpy()).to_pandas(),
        fdr=p_text(fdr.to_numpy()).to_pandas(),
    )
