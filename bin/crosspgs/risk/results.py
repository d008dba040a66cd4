"""Gathers a study's results as the tables that a run publishes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.cells import min_cell, show_share
from crosspgs.notes import Notes
from crosspgs.risk import ALL, DEATH, DISEASE, SCORE, WEIGHT
from crosspgs.risk.measures import calibration
from crosspgs.risk.measures.calibration import Row
from crosspgs.risk.measures.description import describe_cohort
from crosspgs.risk.measures.groups import equal_groups, groups, labels_of, levels
from crosspgs.risk.measures.policy import POLICY_COLUMNS
from crosspgs.risk.measures.validation import Validation
from crosspgs.risk.models.development import Applied
from crosspgs.risk.models.model import AGE, ExternalRisk, RiskModel, linear_predictor
from crosspgs.risk.predictions import (
    Risks,
    cohort_curves,
    plain,
    population_curves,
    project,
    risk_table,
)
from crosspgs.risk.report.withholding import hidden_rows
from crosspgs.risk.sampling import mean_and_sd, sampling_weights
from crosspgs.risk.screening import NEVER_REACHED
from crosspgs.risk.settings import RiskPlan
from crosspgs.risk.study import RiskStudy

BEYOND_RATES = "ages beyond the rates"  # a reason for leaving people out
HEAVY_WEIGHT = 0.02  # the share of all weight on one person above which the report warns
MISCALIBRATED = 1.1  # an E/O is reported at the top if all of its interval is further from 1
POOLED = "_pooled"  # ends the name of a table's form for the report, which is not published
SCORE_STRATA = 7  # of equal size, as in the GERA study
CASE_STRATA = 3  # with equal numbers of cases, for the report where one of those has too few
RISK_PERCENTILES = np.array([1, 5, 10, 25, 50, 75, 90, 95, 99])  # of distribution.tsv


def tabulate(study: RiskStudy, notes: Notes) -> dict[str, pd.DataFrame]:
    """Return every table of a study but the predictions, by the name of its file."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for horizon in study.plan.horizons:
        validation = Validation(study, horizon)
        by_model, by_pair = validation.discrimination()
        slopes, curves = validation.slopes()
        rows["calibration"] += validation.calibration()
        rows["slopes"] += slopes
        rows["calibration_curve"] += curves
        rows["deciles"] += validation.deciles()
        rows["deciles_pooled"] += validation.deciles(min_cell())
        for group in validation.groups[1:]:
            rows["deciles_by_group"] += validation.deciles(group=group)
        rows["discrimination"] += by_model
        rows["auc_differences"] += by_pair
        rows["classification"] += validation.classification()
        rows["reclassification"] += validation.reclassification()
        rows["decision_curves"] += validation.decision_curves()
        rows["roc"] += validation.roc_curves()
        rows["screening_policy"] += validation.screening_policies()
        if horizon == max(study.plan.horizons) and _has_numeric_score(study):
            note = {"note": study.plan.score_warning or None}
            rows["incidence"] += [row | note for row in validation.incidence_by_score()]
        rows["flow"] += _flow(validation)
        _note_uncovered(validation, notes)
        _note_weights(validation, notes)
    _note_miscalibration(study, rows["calibration"], notes)
    _note_policies(study, rows["screening_policy"], notes)
    rows["cohort"] += describe_cohort(study.people, _described_columns(study))
    rows["score_effects"] += _score_effects(study)
    for name, applied in study.applied.items():
        rows["coefficients"] += _coefficients(name, applied.model)
        if SCORE in applied.model.terms:
            # With an interaction, the score has no relative risk of its own.
            if not _score_interacts(applied.model):
                published, pooled = _relative_risks(study, name)
                rows["relative_risk"] += published
                rows["relative_risk_pooled"] += pooled
            for horizon in study.plan.horizons if "age" in study.people else ():
                points = cohort_curves(applied.model, study.people, horizon).to_dict("records")
                place = {"model": name, "horizon": horizon}
                rows["risk_by_age"] += [place | point for point in points]
    return {name: _labelled(study, table) for name, table in rows.items() if table}


def _described_columns(study: RiskStudy) -> list[str]:
    columns = ["age", "sex"]
    for model in study.specifications.values():
        if not isinstance(model, ExternalRisk):
            columns += model.terms
    return [column for column in columns if column in study.people]


def _has_numeric_score(study: RiskStudy) -> bool:
    is_used = any(SCORE in fitted.model.terms for fitted in study.applied.values())
    return is_used and pd.api.types.is_numeric_dtype(study.people[SCORE])


def _score_interacts(model: RiskModel) -> bool:
    pairs = [(factor.column, other.column) for factor in model.factors for other in factor.times]
    return any(SCORE in pair for pair in pairs)


def predictions(study: RiskStudy) -> pd.DataFrame:
    """Return the rows of predictions.tsv for the people of the follow-up."""
    risks: Risks = {}
    for name in study.specifications:
        risks[name] = {
            plain(horizon): by_model[name].risk for horizon, by_model in study.forecasts.items()
        }
        if name in study.applied:
            risks[name] |= project(study.people, study.applied[name], (), study.plan.to_ages)
    return risk_table(study.people, study.applied, risks)


def describe_models(applied: Mapping[str, Applied], plan: RiskPlan) -> dict[str, pd.DataFrame]:
    """Return the tables that need no follow-up: the coefficients and the risks by age."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for name, fitted in applied.items():
        note = {"note": fitted.model.warning or None}
        rows["coefficients"] += [row | note for row in _coefficients(name, fitted.model)]
        if SCORE in fitted.model.terms and fitted.model.time_scale == AGE:
            for horizon in plan.horizons:
                place = {"model": name, "horizon": plain(horizon)}
                curves = population_curves(fitted.model, horizon).to_dict("records")
                rows["risk_by_age"] += [place | curve | note for curve in curves]
    return {name: pd.DataFrame(table) for name, table in rows.items() if table}


def summarise(risks: Risks, screening: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
    """Return the tables of percentiles of --people's `risks` and of their ages for `screening`."""
    tables = {
        "distribution": [
            {"model": name, "horizon": str(horizon)} | _percentiles(risk)
            for name, by_horizon in risks.items()
            for horizon, risk in by_horizon.items()
        ]
    }
    if screening is not None:
        keys = [key for key in ("model", "horizon", "screening_age", "risk") if key in screening]
        if "screening_age" in keys:  # whose risk differs between the sexes
            screening = screening.assign(risk=screening["risk"].where(screening[keys[2]].isna()))
        by_rule = [screening[key] for key in keys]
        ages = screening["age"].mask(screening["note"].str.contains(NEVER_REACHED), np.inf)
        tables["screening_distribution"] = [
            dict(zip(keys, place, strict=True)) | _percentiles(group.to_numpy())
            for place, group in ages.groupby(by_rule, sort=False, dropna=False)
        ]
    return {name: pd.DataFrame(rows) for name, rows in tables.items()}


def _percentiles(values: np.ndarray) -> Row:
    """Infinite values count as the highest, and a percentile that falls among them is NaN."""
    known = values[~np.isnan(values)]
    percentiles = np.full(len(RISK_PERCENTILES), np.nan)
    if len(known):
        percentiles = np.percentile(known, RISK_PERCENTILES, method="lower")
    percentiles = np.where(np.isinf(percentiles), np.nan, percentiles)
    names = [f"p{percentile}" for percentile in RISK_PERCENTILES]
    return {"n": len(known)} | dict(zip(names, percentiles, strict=True))


def _labelled(study: RiskStudy, rows: list[Row]) -> pd.DataFrame:
    """Order the rows by model, and add to their `note` how the model came about."""
    table = pd.DataFrame(rows)
    if "horizon" in table:
        table["horizon"] = table["horizon"].map(plain)
    if "model" not in table:
        return table
    labels = {name: [fitted.label, fitted.model.warning] for name, fitted in study.applied.items()}

    def note(row: Row) -> str | None:
        models = [name for name in (row["model"], row.get("against")) if name in labels]
        parts = [row.get("note"), *(label for name in models for label in labels[name])]
        return "; ".join(dict.fromkeys(filter(None, parts))) or None

    table["note"] = list(map(note, rows))
    if "policy" in table:  # its rows stand beside the policy by age that they are compared with
        return table.reindex(columns=POLICY_COLUMNS)
    order = {name: place for place, name in enumerate(study.specifications)}
    return table.sort_values(
        "model", key=lambda names: names.map(order), kind="stable", ignore_index=True
    )


def _note_uncovered(validation: Validation, notes: Notes) -> None:
    everybody = len(validation.study.people)
    scope = f"risk at {validation.horizon:g} years"
    uncovered = everybody - len(validation.people)
    notes.count(scope, "people", f"left out: {BEYOND_RATES}", uncovered)
    if uncovered > 0.05 * everybody:
        notes.warn(
            f"{show_share(uncovered, everybody)} of people have no estimate of their {scope}, and "
            "are not validated, since the rates do not cover all their ages until then. Give rates "
            "for more ages to include them."
        )


def _note_policies(study: RiskStudy, rows: list[Row], notes: Notes) -> None:
    age = study.plan.screening_age
    if age and not any(row["from_age"] == age for row in rows):
        notes.warn(
            f"The follow-up does not have people on both sides of --screening_age {age:g} at "
            "entry, so screening from that age cannot be compared with screening by risk."
        )


def _note_miscalibration(study: RiskStudy, rows: list[Row], notes: Notes) -> None:
    """A model may be right on the whole, and far out in one ancestry or other subgroup."""
    table = pd.DataFrame(rows)
    table["withheld"] = hidden_rows(table)
    is_far = (table["eo_low"] > MISCALIBRATED) | (table["eo_high"] < 1 / MISCALIBRATED)
    shown = table["group"].isin([ALL, study.plan.ancestry, *study.plan.subgroups])
    far = table[is_far & shown & (table["cases"] >= min_cell())]
    for name, groups_far in far.groupby("model", sort=False):
        groups_far = groups_far.sort_values("withheld", kind="stable")
        groups_far = groups_far.drop_duplicates(["group", "level"])
        overall = groups_far[groups_far["group"] == ALL]
        if len(overall):  # then every other subgroup would repeat it
            groups_far = groups_far[groups_far["group"].isin([ALL, study.plan.ancestry])]
        places = [_ratio_in_words(row, study) for row in groups_far.to_dict("records")]
        message = f"Model '{name}' is miscalibrated: expected over observed cases is "
        message += f"{', '.join(places)}. Do not use its risks for such people as they are."
        if (overall["eo"] < 1).any() and sampling_weights(study.people) is None:
            message += (
                " If the follow-up is a case-cohort or nested case-control sample, name its "
                "weights with --sampling_weights. Also check --time_unit and --rate_per."
            )
        notes.warn(message, first=True)


def _ratio_in_words(row: Row, study: RiskStudy) -> str:
    """An E/O and whose it is. An interval gives its count of cases away, so it may be withheld."""
    ratio = f"{row['eo']:.2f} ({row['eo_low']:.2f} to {row['eo_high']:.2f})"
    if row["withheld"]:
        ratio = "well above 1" if row["eo"] > 1 else "well below 1"
    years = f" at {row['horizon']:g} years" if len(study.plan.horizons) > 1 else ""
    people = "overall" if row["group"] == ALL else f"in {row['group']} {row['level']}"
    return f"{ratio}{years} {people}"


def _note_weights(validation: Validation, notes: Notes) -> None:
    """Warn if censoring leaves one person standing for a large share of the cohort."""
    if validation.outcomes is None:
        return
    weight = validation.outcomes.weight
    if (weight / validation.weight).max() > 20 and weight.max() > HEAVY_WEIGHT * weight.sum():
        notes.warn(
            f"So few people were followed for {validation.horizon:g} years that observed risks "
            "and AUCs rest on a handful of them. Choose a shorter --horizon."
        )


def _flow(validation: Validation) -> Iterator[Row]:
    """Yield the rows of flow.tsv: who was left out, and how the others' follow-up ended."""
    study = validation.study
    horizon = validation.horizon
    left_out = study.flow.left_out | {BEYOND_RATES: len(study.people) - len(validation.people)}
    died = (validation.status == DEATH) & (validation.time <= horizon)
    lost = ~(validation.case | died) & (validation.time < horizon)
    screened = validation.people["screened"].to_numpy()
    ends = {
        "diagnosed": validation.case,
        "died of other causes": died,
        "censored after screening": lost & screened,
        "censored at last contact": lost & ~screened,
        "followed to the horizon": ~(validation.case | died | lost),
    }
    stages: dict[str, dict[str, Any]] = {
        "start": {"in the follow-up table": len(validation.people) + sum(left_out.values())},
        "left out": {reason: count for reason, count in left_out.items() if count},
        "analysed": {"analysed": len(validation.people)},
        "end": {what: np.count_nonzero(who) for what, who in ends.items()},
    }
    for stage, counts in stages.items():
        for what, count in counts.items():
            yield {"horizon": horizon, "stage": stage, "what": what, "people": count}


def _coefficients(name: str, model: RiskModel) -> Iterator[Row]:
    references: dict[str, str] = {}
    for factor in model.factors:
        for level in factor.levels:
            references[f"{factor.column}={level}"] = factor.levels[0]
        for knot in factor.knots:
            references[f"{factor.column} at {knot:g}"] = f"{factor.knots[0]:g}"
        if not (factor.levels or factor.knots):
            references[factor.column] = "per SD" if factor.column == SCORE else "per unit"
    for term, log_rr in model.log_rr.items():
        se = model.se.get(term, np.nan)
        ratio = calibration.with_interval("hr", log_rr, se, exponent=True)
        yield {
            "model": name,
            "term": term,
            "log_rr": log_rr,
            "se": se,
            **ratio,
            "reference": references.get(term),
        }


def _score_effects(study: RiskStudy) -> Iterator[Row]:
    """Yield the score's hazard ratio per SD in each subgroup, if any model has the score."""
    with_score = [name for name, fitted in study.applied.items() if SCORE in fitted.model.terms]
    if not with_score:
        return
    people = study.people
    plan = study.plan
    _, sd = mean_and_sd(people[SCORE], sampling_weights(people))
    variance_factor = study.variance_factor(with_score[0])
    needed = people.filter(items=["age", "sex", SCORE, "time", "status", WEIGHT])
    for group, level, rows in groups(people, plan.age_groups, plan.subgroups):
        row = calibration.hazard_ratio_per_sd(needed.iloc[rows], sd, variance_factor)
        row["note"] = "; ".join(filter(None, [row["note"], plan.score_warning])) or None
        yield {"group": group, "level": level} | row


def _relative_risks(study: RiskStudy, name: str) -> tuple[list[Row], list[Row]]:
    """Return the rows of relative_risk.tsv, and those for the report, over all of the follow-up.

    The report gets an ancestry's first set of strata that has --min_cell cases in each, if any.
    An effect that changes with age is taken at the middle of the follow-up.
    """
    people = study.people
    ancestry = study.plan.ancestry
    log_rr = np.empty(len(people))
    for model, rows in study.applied[name].parts:
        score = tuple(factor for factor in model.factors if factor.column == SCORE)
        members = people.iloc[rows]
        if score[0].ages or score[0].groups:
            members = members.assign(age=members["age"] + members["time"].mean() / 2)
        log_rr[rows] = linear_predictor(score, model.log_rr, members)
    labels = people[labels_of(ancestry)] if ancestry else pd.Series(ALL, people.index)
    published: list[Row] = []
    pooled: list[Row] = []
    for _, level, rows in levels("ancestry", labels):
        members = people.iloc[rows]
        for count, stratum in _score_strata(members):
            ratios = calibration.relative_risks_by_stratum(
                members, stratum, (count + 1) // 2, log_rr[rows], study.variance_factor(name)
            )
            table: list[Row] = [{"model": name, "ancestry": level} | row for row in ratios]
            if count == SCORE_STRATA:
                published += table
            if min(row["cases"] for row in table) >= min_cell():
                pooled += table
                break
    return published, pooled


def _score_strata(people: pd.DataFrame) -> Iterator[tuple[int, np.ndarray]]:
    """Yield a number of strata and each person's: first of equal size, then of equal cases."""
    score = people[SCORE].to_numpy()
    yield SCORE_STRATA, equal_groups(score, SCORE_STRATA, sampling_weights(people))
    of_cases = score[people["status"] == DISEASE]
    if len(of_cases):
        cuts = np.quantile(of_cases, np.arange(1, CASE_STRATA) / CASE_STRATA)
        yield CASE_STRATA, 1 + np.searchsorted(cuts, score)
