"""Gathers a study's results as the tables that a run publishes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.notes import SMALLEST_SHOWN_COUNT, Notes
from crosspgs.risk import ALL, DEATH, SCORE
from crosspgs.risk.curves import risk_by_age
from crosspgs.risk.measures import calibration
from crosspgs.risk.measures.calibration import Row
from crosspgs.risk.measures.groups import labels_of, levels
from crosspgs.risk.measures.validation import Validation
from crosspgs.risk.models.model import RiskModel, linear_predictor
from crosspgs.risk.study import Study

UNCOVERED = "ages beyond the rates"
HEAVY_WEIGHT = 0.02  # of all the weight, on one person


def tabulate(study: Study, notes: Notes) -> dict[str, pd.DataFrame]:
    """Every table but the predictions, by the name of its file."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for horizon in study.plan.horizons:
        validation = Validation(study, horizon)
        single, paired = validation.discrimination()
        rows["calibration"] += validation.calibration()
        rows["deciles"] += validation.deciles()
        rows["deciles_pooled"] += validation.deciles(SMALLEST_SHOWN_COUNT)
        rows["discrimination"] += single
        rows["auc_differences"] += paired
        rows["classification"] += validation.classification()
        rows["decision_curves"] += validation.decision_curves()
        rows["flow"] += _flow(validation)
        note_limits(validation, notes)
        _note_weights(validation, notes)
    for name, applied in study.applied.items():
        rows["coefficients"] += _coefficients(name, applied.model)
        if SCORE in applied.model.terms:
            rows["relative_risk"] += _relative_risks(study, name)
            for horizon in study.plan.horizons:
                curves = risk_by_age(applied.model, study.people, horizon).to_dict("records")
                rows["risk_by_age"] += [{"model": name, "horizon": horizon} | c for c in curves]
    return {name: labelled(study, found) for name, found in rows.items() if found}


def predictions(study: Study) -> pd.DataFrame:
    ids = study.people[[column for column in ("FID", "IID") if column in study.people]]
    parts = [
        ids.assign(model=name, horizon=_plain(horizon), risk=by_model[name].risk)
        for name in study.specifications
        for horizon, by_model in study.forecasts.items()
    ]
    table = pd.concat(parts, ignore_index=True)
    warnings = {name: a.model.warning for name, a in study.applied.items() if a.model.warning}
    return table.assign(note=table["model"].map(warnings)) if warnings else table


def labelled(study: Study, rows: list[Row]) -> pd.DataFrame:
    """Order the rows by model, and add to their `note` how the model came about."""
    table = pd.DataFrame(rows)
    if "horizon" in table:
        table["horizon"] = table["horizon"].map(_plain)
    if "model" not in table:
        return table
    labels = {name: [a.label, a.model.warning] for name, a in study.applied.items()}

    def note(row: Row) -> str | None:
        models = [name for name in (row["model"], row.get("against")) if name in labels]
        parts = [row.get("note"), *(label for name in models for label in labels[name])]
        return "; ".join(dict.fromkeys(filter(None, parts))) or None

    table["note"] = list(map(note, rows))
    order = {name: place for place, name in enumerate(study.specifications)}
    return table.sort_values("model", key=lambda m: m.map(order), kind="stable", ignore_index=True)


def note_limits(validation: Validation, notes: Notes) -> None:
    everybody, scope = len(validation.study.people), f"risk at {validation.horizon:g} years"
    uncovered = everybody - len(validation.people)
    notes.count(scope, "people", f"left out: {UNCOVERED}", uncovered)
    if uncovered > 0.05 * everybody:
        notes.warn(
            f"{uncovered / everybody:.0%} of people have no {scope}, since the rates do not cover "
            "all their ages until then. Give rates for more ages to include them."
        )


def _note_weights(validation: Validation, notes: Notes) -> None:
    if validation.outcomes is None:
        return
    weight = validation.outcomes.weight
    if weight.max() > 20 and weight.max() > HEAVY_WEIGHT * weight.sum():
        notes.warn(
            f"So few people were followed for {validation.horizon:g} years that observed risks "
            "and AUCs rest on a handful of them. Choose a shorter --horizon."
        )


def _flow(validation: Validation) -> Iterator[Row]:
    study, horizon = validation.study, validation.horizon
    left_out = study.flow.left_out | {UNCOVERED: len(study.people) - len(validation.people)}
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
    for term, log_rr in model.log_rr.items():
        yield {"model": name, "term": term, "log_rr": log_rr, "se": model.se.get(term, np.nan)}


def _relative_risks(study: Study, name: str) -> Iterator[Row]:
    """Over all of the follow-up, since the model's relative risks do not change with time."""
    people, ancestry = study.people, study.plan.ancestry
    log_rr = np.empty(len(people))
    for model, rows in study.applied[name].parts:
        score = tuple(factor for factor in model.factors if factor.column == SCORE)
        log_rr[rows] = linear_predictor(score, model.log_rr, people.iloc[rows])
    labels = people[labels_of(ancestry)] if ancestry else pd.Series(ALL, people.index)
    for _, level, rows in levels("ancestry", labels):
        own = people.iloc[rows]
        for row in calibration.relative_risks(
            own, own[SCORE].to_numpy(), log_rr[rows], study.variance_factor(name)
        ):
            yield {"model": name, "ancestry": level} | row


def _plain(horizon: float) -> float:
    return int(horizon) if horizon % 1 == 0 else horizon
