"""Checks every model of a study at one horizon, on the same people."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from crosspgs.risk import DISEASE
from crosspgs.risk.followup import reach
from crosspgs.risk.measures import calibration, decisions
from crosspgs.risk.measures.calibration import Row
from crosspgs.risk.measures.censoring import Censoring, Incidence, Outcomes, followed_to
from crosspgs.risk.measures.discrimination import auc, auc_difference, brier
from crosspgs.risk.measures.groups import Group, equal_groups, groups, pooled
from crosspgs.risk.models.factors import Factor, design, independent_columns
from crosspgs.risk.models.model import Outside
from crosspgs.risk.study import Study

NO_CASES = "no cases"
NOT_FOLLOWED = "nobody was followed to the horizon"
DECILE_LOST = "in one decile of risk, nobody was followed to the horizon"
RISK_GROUPS = 50  # the finest strata of the censoring weights; five make a decile
FEWEST_FOLLOWED = 10  # to the horizon, in a stratum of the censoring weights
MOST_UNSEEN = 50  # people lost from a decile in which nobody was followed; others stand for them


class Validation:
    def __init__(self, study: Study, horizon: float) -> None:
        self.study, self.horizon = study, horizon
        self.kept = np.flatnonzero(study.covered(horizon))
        self.people = study.people.iloc[self.kept].reset_index(drop=True)
        self.time, self.status = reach(self.people, horizon), self.people["status"].to_numpy()
        self.case = (self.status == DISEASE) & (self.time <= horizon)
        self.risks = {name: f.checked[self.kept] for name, f in study.forecasts[horizon].items()}
        self.ranks = {name: equal_groups(r, RISK_GROUPS) for name, r in self.risks.items()}
        self.groups = groups(self.people, study.plan.age_groups, study.plan.subgroups)

    def calibration(self) -> Iterator[Row]:
        for name, forecast in self.study.forecasts[self.horizon].items():
            for group in self.groups:
                rows, observed = group.rows, int(self.case[group.rows].sum())
                row = self._place(group, model=name) | {"n": len(rows), "observed": observed}
                note = "" if observed else NO_CASES
                if forecast.hazard_so_far is None or forecast.risk_so_far is None:
                    incidence, why_not = self._observed(rows, name)
                    mean_risk = self.risks[name][rows].mean()
                    row |= calibration.ratio_to_incidence(mean_risk, observed, incidence)
                    gera = np.nan
                    note = why_not or "mean risk / observed risk"
                else:
                    expected = forecast.hazard_so_far[self.kept[rows]].sum()
                    row |= calibration.ratio_to_count(expected, observed)
                    gera = forecast.risk_so_far[self.kept[rows]].sum()
                yield row | calibration.ratio_to_count(gera, observed, "_gera") | {"note": note}

    def deciles(self, fewest: int = 0) -> Iterator[Row]:
        """If any has some cases but under `fewest`, neighbours are pooled until each has enough."""
        for name, risk in self.risks.items():
            decile = equal_groups(risk, 10)
            cases = np.bincount(decile, self.case)
            sparse = ((cases > 0) & (cases < fewest)).any()
            pools = pooled(decile, self.case, fewest) if sparse else decile
            for first in np.unique(pools):
                rows = np.flatnonzero(pools == first)
                last = decile[rows].max()
                span = f"{first}-{last}" if last > first else str(first)
                observed, note = self._observed(rows, name)
                low, high = observed.interval()
                yield {
                    "model": name,
                    "horizon": self.horizon,
                    "decile": span if fewest else first,
                    "n": len(rows),
                    "predicted": risk[rows].mean(),
                    "observed": observed.estimate,
                    "observed_low": low,
                    "observed_high": high,
                    "cases": np.count_nonzero(self.case[rows]),
                    "note": note,
                }

    def discrimination(self) -> tuple[list[Row], list[Row]]:
        """Each model's AUC and Brier score, and the difference in AUC of each pair."""
        single: list[Row] = []
        paired: list[Row] = []
        for group in self.groups:
            aucs, note = {}, self._why_not(group.rows)
            outcomes = None if note else self._outcomes(group.rows)
            for name, risk in self.risks.items():
                values = [np.nan] * 4
                if outcomes is not None:
                    risk = risk[group.rows]
                    aucs[name] = area = auc(risk, outcomes, self.study.variance_factor(name))
                    values = [area.estimate, *area.interval(), brier(risk, outcomes)]
                measures = dict(zip(("auc", "auc_low", "auc_high", "brier"), values, strict=True))
                single.append(self._place(group, model=name) | measures | {"note": note})
            for a, b in combinations(self.risks, 2):
                test = auc_difference(aucs[a], aucs[b]) if aucs else (np.nan,) * 4
                columns = ("difference", "difference_low", "difference_high", "p")
                measures = dict(zip(columns, test, strict=True))
                paired.append(self._place(group, model=b, against=a) | measures | {"note": note})
        return single, paired

    def classification(self) -> Iterator[Row]:
        if self.outcomes is None:
            return
        average = float(f"{np.average(self.case, weights=self.outcomes.weight):.2g}")
        for name, risk in self.risks.items():
            for threshold in self.study.plan.thresholds or [average]:
                factor = self.study.variance_factor(name)
                row = decisions.classify(risk, self.outcomes, threshold, factor)
                yield {"model": name, "horizon": self.horizon, **row, "note": ""}

    def decision_curves(self) -> Iterator[Row]:
        if self.outcomes is None:
            return
        thresholds = decisions.curve_thresholds(list(self.risks.values()))
        everybody = decisions.net_benefit(np.ones(len(self.time)), self.outcomes, thresholds)
        for name, risk in self.risks.items():
            benefits = decisions.net_benefit(risk, self.outcomes, thresholds)
            for threshold, benefit, of_all in zip(thresholds, benefits, everybody, strict=True):
                values = {"threshold": threshold, "net_benefit": benefit, "treat_all": of_all}
                yield {"model": name, "horizon": self.horizon, **values, "note": ""}

    @cached_property
    def outcomes(self) -> Outcomes | None:
        """Everybody's, unless they allow no comparison of cases and non-cases."""
        everybody = self.groups[0].rows
        return None if self._why_not(everybody) else self._outcomes(everybody)

    @cached_property
    def censoring(self) -> Censoring:
        screened, factors = self.people["screened"].to_numpy(), self._risk_factors()
        return Censoring(self.time, self.status, screened, factors, self.joint_rank, self.horizon)

    @cached_property
    def joint_rank(self) -> np.ndarray:
        """Of all models' risks together, since models are compared under the same weights."""
        return equal_groups(pd.DataFrame(self.risks).rank().sum(axis=1).to_numpy(), RISK_GROUPS)

    def _outcomes(self, rows: np.ndarray) -> Outcomes:
        return self.censoring.outcomes(rows, self._strata(rows, self.joint_rank))

    def _observed(self, rows: np.ndarray, name: str) -> tuple[Incidence, str]:
        """The risk that these people had, and the reason if there is none."""
        if not followed_to(self.time[rows], self.status[rows], self.horizon):
            return Incidence(np.nan, np.nan), NOT_FOLLOWED
        decile = (self.ranks[name] - 1) * 10 // RISK_GROUPS
        followed = np.bincount(decile[rows], self.time[rows] >= self.horizon)
        lost = np.bincount(decile[rows], self.censoring.lost[rows])
        if (lost[followed == 0] > MOST_UNSEEN).any():
            return Incidence(np.nan, np.nan), DECILE_LOST
        observed = self.censoring.incidence(rows, self._strata(rows, self.ranks[name]))
        return observed, "" if observed.estimate else NO_CASES

    def _strata(self, rows: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """Groups of like risk, since screening need not follow risk with proportional hazards."""
        return pooled(rank[rows], self.time[rows] >= self.horizon, FEWEST_FOLLOWED)

    def _risk_factors(self) -> np.ndarray:
        """Age, sex and whatever any model knows. Screening starts at round ages, hence decades."""
        known = {c: self.people[c] for c in ("age", "sex") if c in self.people}
        known = {c: values for c, values in known.items() if values.notna().all()}
        if "age" in known:
            known["decade of age"] = (known["age"] // 10).astype(int).astype(str)
        for wanted in self.study.specifications.values():
            if not isinstance(wanted, Outside):
                known |= {column: self.people[column] for column in wanted.terms}
        people = pd.DataFrame(known, self.people.index)
        terms = design([Factor.describe(people[column]) for column in people], people)
        return terms[independent_columns(terms)].to_numpy(float)

    def _why_not(self, rows: np.ndarray) -> str:
        if not followed_to(self.time[rows], self.status[rows], self.horizon):
            return NOT_FOLLOWED
        if not self.case[rows].any():
            return NO_CASES
        known = (self.time[rows] >= self.horizon) | (self.status[rows] > DISEASE)
        return "" if (known & ~self.case[rows]).any() else "only cases"

    def _place(self, group: Group, **models: str) -> Row:
        return {**models, "horizon": self.horizon, "group": group.group, "level": group.level}
