"""Checks every model of a study at one horizon, on the same people."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from crosspgs.risk import ALL, DEATH, DISEASE, FEWEST_CASES, SCORE
from crosspgs.risk.followup import reach
from crosspgs.risk.measures import calibration, decisions, incidence, policy
from crosspgs.risk.measures.calibration import Row, slope_and_intercept, smooth_curve
from crosspgs.risk.measures.censoring import Censoring, Incidence, Outcomes, followed_to
from crosspgs.risk.measures.discrimination import (
    auc,
    auc_difference,
    auc_within,
    brier,
    concordance,
    roc_curve,
)
from crosspgs.risk.measures.groups import Subgroup, equal_groups, groups, labels_of, pooled
from crosspgs.risk.models.factors import Factor, design, independent_columns
from crosspgs.risk.models.model import AGE, ENTRY, ExternalRisk
from crosspgs.risk.sampling import sampling_weights, weights_or_ones
from crosspgs.risk.study import RiskStudy
from crosspgs.stats.auc import Auc

NO_CASES = "no cases"
NOT_FOLLOWED = "nobody was followed to the horizon"
DECILE_LOST = "in one decile of risk, nobody was followed to the horizon"
FEW_CASES = f"under {FEWEST_CASES} cases"
DISCRIMINATION_COLUMNS = [
    name + end
    for name in ("auc", "brier", "scaled_brier", "c_index", "auc_within")
    for end in ("", "_low", "_high")
]
RISK_GROUPS = 50  # the finest strata of the censoring weights; five make a decile
FEWEST_FOLLOWED = 10  # to the horizon, in a stratum of the censoring weights
# Up to this many people may be lost from a decile in which nobody reached the horizon. Their
# neighbours in risk then stand for them.
MOST_LOST_IN_DECILE = 50


class Validation:
    """The measures of a study at one `horizon`, among those who have a risk from every model.

    Each public method gives the rows of a published table. Its arrays have a value for each of
    `people`, `rows` are positions in them, and `name` is that of a model.
    """

    def __init__(self, study: RiskStudy, horizon: float) -> None:
        self.study = study
        self.horizon = horizon
        covered = np.flatnonzero(study.covered(horizon))
        # The people are put in order of time, which speeds up every later sort and search.
        self.kept = covered[np.argsort(study.people["time"].to_numpy()[covered], kind="stable")]
        self.people = study.people.iloc[self.kept].reset_index(drop=True)
        self.time = reach(self.people, horizon)
        self.status = self.people["status"].to_numpy()
        self.case = (self.status == DISEASE) & (self.time <= horizon)
        self.sampling_weight = sampling_weights(self.people)
        self.weight = weights_or_ones(self.people)
        # Without a model of censoring, each subgroup has one Kaplan-Meier curve.
        self.models_censoring = study.plan.censoring == "cox"
        forecasts = study.forecasts[horizon]
        self.risks = {name: forecast.checked[self.kept] for name, forecast in forecasts.items()}
        self.ranks = {name: self._risk_groups(risk) for name, risk in self.risks.items()}
        self.groups = groups(self.people, study.plan.age_groups, study.plan.subgroups)

    def calibration(self) -> Iterator[Row]:
        """Yield expected over observed cases (E/O) for each model and subgroup."""
        for name, forecast in self.study.forecasts[self.horizon].items():
            for group in self.groups:
                rows = group.rows
                case = self.case[rows]
                weight = self.weight[rows]
                cases = int(case.sum())
                observed = cases if self.sampling_weight is None else weight @ case
                row = self._place(group, model=name) | {"n": len(rows), "observed": observed}
                note = "" if observed else NO_CASES
                if forecast.hazard_so_far is None or forecast.risk_so_far is None:
                    incidence, why_not = self._observed(rows, name)
                    mean_risk = np.average(self.risks[name][rows], weights=weight)
                    row |= calibration.ratio_to_incidence(mean_risk, observed, incidence)
                    risk_so_far = np.full(len(rows), np.nan)
                    note = why_not or "mean risk / observed risk"
                else:
                    hazard = forecast.hazard_so_far[self.kept[rows]]
                    row |= calibration.ratio_to_count(hazard, case, weight)
                    risk_so_far = forecast.risk_so_far[self.kept[rows]]
                # The columns `_gera` sum risks where the others sum hazards.
                row |= calibration.ratio_to_count(risk_so_far, case, weight, "_gera")
                yield row | {"note": note, "cases": cases}

    def slopes(self) -> tuple[list[Row], list[Row]]:
        """Return each subgroup's calibration slope and intercept, and everybody's smooth curve."""
        slopes: list[Row] = []
        curves: list[Row] = []
        for name, risks in self.risks.items():
            for group in self.groups:
                rows = group.rows
                cases = int(self.case[rows].sum())
                note = self._why_no_slope(rows, name, cases)
                row = calibration.with_interval("slope", np.nan, np.nan)
                row |= calibration.with_interval("intercept", np.nan, np.nan)
                if not note:
                    strata = self._strata(rows, self.ranks[name])
                    pseudo = self.censoring.pseudo_observations(rows, strata)
                    factor = self.study.variance_factor(name)
                    row = slope_and_intercept(risks[rows], pseudo, self.weight[rows], factor)
                    if np.isnan(row["slope"]):
                        note = "the regression has no solution"
                    if group is self.groups[0]:
                        curve = smooth_curve(risks[rows], pseudo, self.weight[rows], cases)
                        curves += [self._place(None, model=name) | point for point in curve]
                slopes.append(self._place(group, model=name) | row | {"note": note})
        return slopes, curves

    def _why_no_slope(self, rows: np.ndarray, name: str, cases: int) -> str:
        if reason := self._why_no_comparison(rows):
            return reason
        return FEW_CASES if cases < FEWEST_CASES else self._why_no_observed_risk(rows, name)

    def deciles(self, fewest: int = 0, group: Subgroup | None = None) -> Iterator[Row]:
        """Yield the predicted and observed risk by decile of risk, in `group` or in everybody.

        If a decile has some cases but under `fewest`, neighbours are pooled until each has enough.
        """
        inside = (group or self.groups[0]).rows
        for name, risk in self.risks.items():
            decile = equal_groups(risk[inside], 10, self.weight[inside])
            cases = np.bincount(decile, self.case[inside])
            sparse = ((cases > 0) & (cases < fewest)).any()
            pools = pooled(decile, self.case[inside], fewest) if sparse else decile
            place = self._place(group, model=name)
            for first in np.unique(pools):
                rows = inside[pools == first]
                last = decile[pools == first].max()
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
        """Return each model's AUC, Brier score and C-index, and each pair's difference in AUC."""
        by_model: list[Row] = []
        by_pair: list[Row] = []
        # The dead can never fall ill, so they stay well for longer than any case.
        years_well = np.where(self.status == DEATH, np.inf, self.time)
        for group in self.groups:
            rows = group.rows
            note = self._why_no_comparison(rows)
            outcomes = None if note else self._outcomes(rows)
            aucs: dict[str, Auc] = {}
            for name, risk in self.risks.items():
                measures = dict.fromkeys(DISCRIMINATION_COLUMNS, np.nan)
                if outcomes is not None:
                    factor = self.study.variance_factor(name)
                    aucs[name] = auc(risk[rows], outcomes, factor)
                    c_index = concordance(
                        risk[rows], years_well[rows], self.case[rows], self.weight[rows], factor
                    )
                    measures |= brier(risk[rows], outcomes, factor)
                    areas = {"auc": aucs[name], "c_index": c_index}
                    if self.has_ages:
                        peers = self.age_and_sex[rows]
                        areas["auc_within"] = auc_within(risk[rows], outcomes, peers, factor)
                    for what, area in areas.items():
                        low, high = area.interval()
                        measures |= {what: area.estimate, f"{what}_low": low, f"{what}_high": high}
                by_model.append(self._place(group, model=name) | measures | {"note": note})
            for earlier, later in combinations(self.risks, 2):
                test = auc_difference(aucs[earlier], aucs[later]) if aucs else (np.nan,) * 4
                columns = ("difference", "difference_low", "difference_high", "p")
                measures = dict(zip(columns, test, strict=True))
                place = self._place(group, model=later, against=earlier)
                by_pair.append(place | measures | {"note": note})
        return by_model, by_pair

    def roc_curves(self) -> Iterator[Row]:
        """Yield the points of each model's ROC curve."""
        if self.outcomes is None:
            return
        for name, risk in self.risks.items():
            for point in roc_curve(risk, self.outcomes, self.weight):
                yield self._place(None, model=name) | point

    def screening_policies(self) -> Iterator[Row]:
        """Yield screening by age and by each model, with equal numbers screened in each group."""
        if not self.has_ages:
            return
        age = self.people["age"].to_numpy()
        starts = policy.starting_ages(age, self.weight, self.study.plan.screening_age)
        factors = {name: self.study.variance_factor(name) for name in self.risks}
        for group in self.groups:
            rows = group.rows
            if group.group == "age_group" or self._why_no_comparison(rows):
                continue
            risks = {name: risk[rows] for name, risk in self.risks.items()}
            outcomes = self._outcomes(rows)
            weight = self.weight[rows]
            for row in policy.compare_policies(age[rows], risks, outcomes, weight, starts, factors):
                yield self._place(group) | row

    def incidence_by_score(self) -> Iterator[Row]:
        """Yield each score group's cumulative incidence, up to the horizon and by age."""
        people = self.people
        ancestry = self.study.plan.ancestry
        labels = people[labels_of(ancestry)] if ancestry else pd.Series(ALL, people.index)
        entry = people["age"].to_numpy() if self.has_ages else np.empty(0)
        ages = incidence.curve_ages(entry, self.time, self.weight) if self.has_ages else entry
        for name, rows in incidence.score_groups(people[SCORE].to_numpy(), labels, self.weight):
            curves = {}
            if followed_to(self.time[rows], self.status[rows], self.horizon):
                outcomes = self._outcomes(rows)
                curves[ENTRY] = incidence.since_entry(self.time[rows], outcomes, self.horizon)
            if len(ages) > 1:
                curves[AGE] = incidence.by_age(
                    entry[rows], self.time[rows], self.status[rows], self.weight[rows], ages
                )
            for scale, points in curves.items():
                place = {"scale": scale, "score_percentiles": name, "n": len(rows)}
                yield from (place | point for point in points)

    @cached_property
    def has_ages(self) -> bool:
        """Whether everybody's age at entry is known."""
        return "age" in self.people and bool(self.people["age"].notna().all())

    @cached_property
    def age_and_sex(self) -> np.ndarray:
        """A number that people share if they have the same year of age and the same sex."""
        table = self.people.filter(items=["age", "sex"]).assign(age=self.people["age"] // 1)
        return table.groupby(list(table), dropna=False).ngroup().to_numpy()

    def classification(self) -> Iterator[Row]:
        """Yield each model's sensitivity, specificity and predictive values by threshold."""
        if self.outcomes is None:
            return
        for name, risk in self.risks.items():
            for threshold in self._thresholds(self.outcomes):
                factor = self.study.variance_factor(name)
                row = decisions.classify(
                    risk, self.outcomes, threshold, factor, self.sampling_weight
                )
                yield {"model": name, "horizon": self.horizon, **row, "note": ""}

    def reclassification(self) -> Iterator[Row]:
        """Yield the net reclassification improvement for each pair of models and threshold."""
        if self.outcomes is None:
            return
        for earlier, later in combinations(self.risks, 2):
            factor = max(map(self.study.variance_factor, (earlier, later)))
            for threshold in self._thresholds(self.outcomes):
                row = decisions.reclassify(
                    self.risks[earlier], self.risks[later], self.outcomes, threshold, factor
                )
                yield {
                    "model": later,
                    "against": earlier,
                    "horizon": self.horizon,
                    **row,
                    "note": "",
                }

    def _thresholds(self, outcomes: Outcomes) -> tuple[float, ...]:
        """Return those of --risk_threshold, or else the observed risk to two digits."""
        average = float(f"{np.average(self.case, weights=outcomes.weight):.2g}")
        return self.study.plan.thresholds or (average,)

    def decision_curves(self) -> Iterator[Row]:
        """Yield each model's net benefit by threshold, beside that of treating everybody."""
        if self.outcomes is None:
            return
        thresholds = decisions.curve_thresholds(list(self.risks.values()), self.sampling_weight)
        everybody = decisions.net_benefit(np.ones(len(self.time)), self.outcomes, thresholds)
        for name, risk in self.risks.items():
            benefits = decisions.net_benefit(risk, self.outcomes, thresholds)
            for threshold, benefit, of_all in zip(thresholds, benefits, everybody, strict=True):
                values = {"threshold": threshold, "net_benefit": benefit, "treat_all": of_all}
                yield {"model": name, "horizon": self.horizon, **values, "note": ""}

    @cached_property
    def outcomes(self) -> Outcomes | None:
        """Everybody's outcomes, or None if cases and non-cases cannot be compared."""
        everybody = self.groups[0].rows
        return None if self._why_no_comparison(everybody) else self._outcomes(everybody)

    @cached_property
    def censoring(self) -> Censoring:
        """The models of loss to follow-up, which every subgroup and risk model shares."""
        screened = self.people["screened"].to_numpy()
        factors = self._risk_factors() if self.models_censoring else np.empty((len(screened), 0))
        # The effects are estimated within the same strata in which people are then weighted.
        strata = self._strata(self.groups[0].rows, self.joint_rank)
        return Censoring(
            self.time, self.status, screened, factors, strata, self.horizon, self.sampling_weight
        )

    @cached_property
    def joint_rank(self) -> np.ndarray:
        """Each person's risk group by all models together, so that they share their weights."""
        return self._risk_groups(pd.DataFrame(self.risks).rank().sum(axis=1).to_numpy())

    def _risk_groups(self, risk: np.ndarray) -> np.ndarray:
        return equal_groups(risk, RISK_GROUPS if self.models_censoring else 1, self.sampling_weight)

    def _outcomes(self, rows: np.ndarray) -> Outcomes:
        return self.censoring.outcomes(rows, self._strata(rows, self.joint_rank))

    def _observed(self, rows: np.ndarray, name: str) -> tuple[Incidence, str]:
        """The risk that these people had, and the reason if there is none."""
        if note := self._why_no_observed_risk(rows, name):
            return Incidence(np.nan, np.nan), note
        observed = self.censoring.incidence(rows, self._strata(rows, self.ranks[name]))
        return observed, "" if observed.estimate else NO_CASES

    def _why_no_observed_risk(self, rows: np.ndarray, name: str) -> str:
        if not followed_to(self.time[rows], self.status[rows], self.horizon):
            return NOT_FOLLOWED
        decile = (self.ranks[name][rows] - 1) * 10 // RISK_GROUPS
        followed = np.bincount(decile, self.time[rows] >= self.horizon)
        lost = np.bincount(decile, self.censoring.lost[rows])
        return DECILE_LOST if (lost[followed == 0] > MOST_LOST_IN_DECILE).any() else ""

    def _strata(self, rows: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """Groups of like risk, since screening need not follow risk with proportional hazards."""
        return pooled(rank[rows], self.time[rows] >= self.horizon, FEWEST_FOLLOWED)

    def _risk_factors(self) -> np.ndarray:
        """Return people x terms for the censoring models: age, sex and every model's factors."""
        columns = {
            name: self.people[name]
            for name in ("age", "sex")
            if name in self.people and self.people[name].notna().all()
        }
        if "age" in columns:  # screening starts at round ages
            columns["decade of age"] = (columns["age"] // 10).astype(int).astype(str)
        for specification in self.study.specifications.values():
            if not isinstance(specification, ExternalRisk):
                columns |= {name: self.people[name] for name in specification.terms}
        people = pd.DataFrame(columns, self.people.index)
        terms = design([Factor.describe(people[column]) for column in people], people)
        is_missing = people.isna().add_prefix("lacks ").astype(float)
        terms = terms.fillna(terms.mean()).join(is_missing)
        return terms[independent_columns(terms)].to_numpy(float)

    def _why_no_comparison(self, rows: np.ndarray) -> str:
        if not followed_to(self.time[rows], self.status[rows], self.horizon):
            return NOT_FOLLOWED
        if not self.case[rows].any():
            return NO_CASES
        known = (self.time[rows] >= self.horizon) | (self.status[rows] > DISEASE)
        return "" if (known & ~self.case[rows]).any() else "only cases"

    def _place(self, group: Subgroup | None, **models: str) -> Row:
        """Return the first columns of a row, which say what it is about."""
        place: Row = {**models, "horizon": self.horizon}
        if group:
            place |= {"group": group.group, "level": group.level}
        return place
