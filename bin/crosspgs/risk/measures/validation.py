"""Checks every model of a study at one horizon, on the same people."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from crosspgs.risk import DEATH, DISEASE
from crosspgs.risk.followup import reach
from crosspgs.risk.measures import calibration, decisions, slopes
from crosspgs.risk.measures.calibration import Row
from crosspgs.risk.measures.censoring import Censoring, Incidence, Outcomes, followed_to
from crosspgs.risk.measures.discrimination import auc, auc_difference, brier, concordance
from crosspgs.risk.measures.groups import Group, equal_groups, groups, pooled
from crosspgs.risk.models.factors import Factor, design, independent_columns
from crosspgs.risk.models.model import Outside
from crosspgs.risk.models.smoothing import FEWEST_CASES
from crosspgs.risk.sampling import sampling_weights, weights_or_ones
from crosspgs.risk.study import Study

NO_CASES = "no cases"
NOT_FOLLOWED = "nobody was followed to the horizon"
DECILE_LOST = "in one decile of risk, nobody was followed to the horizon"
FEW_CASES = f"under {FEWEST_CASES} cases"
MEASURES = [
    name + end
    for name in ("auc", "brier", "scaled_brier", "c_index")
    for end in ("", "_low", "_high")
]
RISK_GROUPS = 50  # the finest strata of the censoring weights; five make a decile
FEWEST_FOLLOWED = 10  # to the horizon, in a stratum of the censoring weights
MOST_UNSEEN = 50  # people lost from a decile in which nobody was followed; others stand for them


class Validation:
    def __init__(self, study: Study, horizon: float) -> None:
        self.study, self.horizon = study, horizon
        kept = np.flatnonzero(study.covered(horizon))
        # In order of time, which speeds up every later sort and search.
        self.kept = kept[np.argsort(study.people["time"].to_numpy()[kept], kind="stable")]
        self.people = study.people.iloc[self.kept].reset_index(drop=True)
        self.time, self.status = reach(self.people, horizon), self.people["status"].to_numpy()
        self.case = (self.status == DISEASE) & (self.time <= horizon)
        self.risks = {name: f.checked[self.kept] for name, f in study.forecasts[horizon].items()}
        self.sampled, self.weight = sampling_weights(self.people), weights_or_ones(self.people)
        self.modelled = study.plan.censoring == "cox"  # or else one Kaplan-Meier curve a group
        self.ranks = {name: self._risk_groups(risk) for name, risk in self.risks.items()}
        self.groups = groups(self.people, study.plan.age_groups, study.plan.subgroups)

    def calibration(self) -> Iterator[Row]:
        for name, forecast in self.study.forecasts[self.horizon].items():
            for group in self.groups:
                rows, case, weight = group.rows, self.case[group.rows], self.weight[group.rows]
                cases = int(case.sum())
                observed = cases if self.sampled is None else weight @ case
                row = self._place(group, model=name) | {"n": len(rows), "observed": observed}
                note = "" if observed else NO_CASES
                if forecast.hazard_so_far is None or forecast.risk_so_far is None:
                    incidence, why_not = self._observed(rows, name)
                    mean_risk = np.average(self.risks[name][rows], weights=weight)
                    row |= calibration.ratio_to_incidence(mean_risk, observed, incidence)
                    gera = np.full(len(rows), np.nan)
                    note = why_not or "mean risk / observed risk"
                else:
                    hazard = forecast.hazard_so_far[self.kept[rows]]
                    row |= calibration.ratio_to_count(hazard, case, weight)
                    gera = forecast.risk_so_far[self.kept[rows]]
                row |= calibration.ratio_to_count(gera, case, weight, "_gera")
                yield row | {"note": note, "cases": cases}

    def slopes(self) -> tuple[list[Row], list[Row]]:
        """Each group's calibration slope and intercept, and everybody's smooth curve."""
        found: list[Row] = []
        curves: list[Row] = []
        for name, risks in self.risks.items():
            for group in self.groups:
                rows, cases = group.rows, int(self.case[group.rows].sum())
                note = self._why_not(rows) or FEW_CASES * (cases < FEWEST_CASES)
                row = calibration.with_interval("slope", np.nan, np.nan)
                row |= calibration.with_interval("intercept", np.nan, np.nan)
                if not (note := note or self._unseen(rows, name)):
                    strata = self._strata(rows, self.ranks[name])
                    own = (
                        risks[rows],
                        self.censoring.pseudo_observations(rows, strata),
                        self.weight[rows],
                    )
                    row = slopes.slope_and_intercept(*own, self.study.variance_factor(name))
                    note = "the regression has no solution" * bool(np.isnan(row["slope"]))
                    if group is self.groups[0]:
                        place = {"model": name, "horizon": self.horizon}
                        curves += [place | point for point in slopes.smooth_curve(*own, cases)]
                found.append(self._place(group, model=name) | row | {"note": note})
        return found, curves

    def deciles(self, fewest: int = 0, group: Group | None = None) -> Iterator[Row]:
        """If any has some cases but under `fewest`, neighbours are pooled until each has enough."""
        inside = (group or self.groups[0]).rows
        for name, risk in self.risks.items():
            decile = equal_groups(risk[inside], 10, self.weight[inside])
            cases = np.bincount(decile, self.case[inside])
            sparse = ((cases > 0) & (cases < fewest)).any()
            pools = pooled(decile, self.case[inside], fewest) if sparse else decile
            place = (
                self._place(group, model=name)
                if group
                else {"model": name, "horizon": self.horizon}
            )
            for first in np.unique(pools):
                rows, last = inside[pools == first], decile[pools == first].max()
                span = f"{first}-{last}" if last > first else str(first)
                observed, note = self._observed(rows, name)
                low, high = observed.interval()
                yield place | {
                    "decile": span if fewest else first,
                    "n": len(rows),
                    "predicted": np.average(risk[rows], weights=self.weight[rows]),
                    "observed": observed.estimate,
                    "observed_low": low,
                    "observed_high": high,
                    "cases": np.count_nonzero(self.case[rows]),
                    "note": note,
                }

    def discrimination(self) -> tuple[list[Row], list[Row]]:
        """Each model's AUC, Brier score and C-index, and the difference in AUC of each pair."""
        single: list[Row] = []
        paired: list[Row] = []
        well = np.where(self.status == DEATH, np.inf, self.time)  # the dead can never fall ill
        for group in self.groups:
            aucs, note = {}, self._why_not(group.rows)
            outcomes = None if note else self._outcomes(group.rows)
            for name, risk in self.risks.items():
                measures = dict.fromkeys(MEASURES, np.nan)
                if outcomes is not None:
                    rows, factor = group.rows, self.study.variance_factor(name)
                    aucs[name] = auc(risk[rows], outcomes, factor)
                    c_index = concordance(
                        risk[rows], well[rows], self.case[rows], self.weight[rows], factor
                    )
                    measures |= brier(risk[rows], outcomes, factor)
                    for what, area in (("auc", aucs[name]), ("c_index", c_index)):
                        low, high = area.interval()
                        measures |= {what: area.estimate, f"{what}_low": low, f"{what}_high": high}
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
        for name, risk in self.risks.items():
            for threshold in self._thresholds(self.outcomes):
                factor = self.study.variance_factor(name)
                row = decisions.classify(risk, self.outcomes, threshold, factor, self.sampled)
                yield {"model": name, "horizon": self.horizon, **row, "note": ""}

    def reclassification(self) -> Iterator[Row]:
        if self.outcomes is None:
            return
        for a, b in combinations(self.risks, 2):
            factor = max(map(self.study.variance_factor, (a, b)))
            for threshold in self._thresholds(self.outcomes):
                row = decisions.reclassify(
                    self.risks[a], self.risks[b], self.outcomes, threshold, factor
                )
                yield {"model": b, "against": a, "horizon": self.horizon, **row, "note": ""}

    def _thresholds(self, outcomes: Outcomes) -> tuple[float, ...]:
        average = float(f"{np.average(self.case, weights=outcomes.weight):.2g}")
        return self.study.plan.thresholds or (average,)

    def decision_curves(self) -> Iterator[Row]:
        if self.outcomes is None:
            return
        thresholds = decisions.curve_thresholds(list(self.risks.values()), self.sampled)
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
        screened = self.people["screened"].to_numpy()
        factors = self._risk_factors() if self.modelled else np.empty((len(screened), 0))
        # The strata of the weights: within finer ones, a model's terms would hardly vary.
        strata = self._strata(self.groups[0].rows, self.joint_rank)
        return Censoring(
            self.time, self.status, screened, factors, strata, self.horizon, self.sampled
        )

    @cached_property
    def joint_rank(self) -> np.ndarray:
        """Of all models' risks together, since models are compared under the same weights."""
        return self._risk_groups(pd.DataFrame(self.risks).rank().sum(axis=1).to_numpy())

    def _risk_groups(self, risk: np.ndarray) -> np.ndarray:
        return equal_groups(risk, RISK_GROUPS if self.modelled else 1, self.sampled)

    def _outcomes(self, rows: np.ndarray) -> Outcomes:
        return self.censoring.outcomes(rows, self._strata(rows, self.joint_rank))

    def _observed(self, rows: np.ndarray, name: str) -> tuple[Incidence, str]:
        """The risk that these people had, and the reason if there is none."""
        if note := self._unseen(rows, name):
            return Incidence(np.nan, np.nan), note
        observed = self.censoring.incidence(rows, self._strata(rows, self.ranks[name]))
        return observed, "" if observed.estimate else NO_CASES

    def _unseen(self, rows: np.ndarray, name: str) -> str:
        if not followed_to(self.time[rows], self.status[rows], self.horizon):
            return NOT_FOLLOWED
        decile = (self.ranks[name][rows] - 1) * 10 // RISK_GROUPS
        followed = np.bincount(decile, self.time[rows] >= self.horizon)
        lost = np.bincount(decile, self.censoring.lost[rows])
        return DECILE_LOST if (lost[followed == 0] > MOST_UNSEEN).any() else ""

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
        terms = terms.fillna(terms.mean()).join(people.isna().add_prefix("lacks ").astype(float))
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
