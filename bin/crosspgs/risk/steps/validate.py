"""Builds the risk models, validates and applies them, and writes risk/ and the report's section."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cells import show_people
from crosspgs.family.term import FAMILY
from crosspgs.graph import Step
from crosspgs.notes import FOLLOWUP, Notes
from crosspgs.report.sections import save_section
from crosspgs.risk import DEATH, SCORE
from crosspgs.risk.evidence import with_evidence
from crosspgs.risk.inputs.load import (
    PEOPLE_SCOPE,
    RiskInputs,
    load_specifications,
)
from crosspgs.risk.inputs.saved_model import save_risk_model
from crosspgs.risk.inputs.scores import read_score
from crosspgs.risk.models.development import Applied
from crosspgs.risk.models.model import (
    ENTRY,
    ExternalRisk,
    Published,
    RiskModel,
    Specification,
    ToFit,
)
from crosspgs.risk.predictions import (
    Assessed,
    Risks,
    is_partly_measured,
    plain,
    project,
    project_limits,
    risk_table,
)
from crosspgs.risk.report.view import View
from crosspgs.risk.results import POOLED, describe_models, predictions, summarise, tabulate
from crosspgs.risk.screening import screening_by_score, screening_table
from crosspgs.risk.settings import RiskSettings, Staged
from crosspgs.risk.study import RECALIBRATED, RiskStudy, note_lacking, refuse_uncovered
from crosspgs.tables.names import DERIVED, file_stem
from crosspgs.tables.write import write_tsv


@Step(
    "ASSESS_RISK",
    "Builds the risk models, validates them against any follow-up, and applies them to any people.",
    workflow="USE_SCORES",
    when=lambda run: run.assesses_risk,
    takes={"trained": "final_cohort", "saved_models": "saved"},
    makes={"assessed": "assessed.people"},
    publishes=["risk", "model"],
    personal=["risk/predictions.tsv", "risk/screening.tsv"],
    shares="ending",
    labels=["tables"],
    number=6,
    script="crosspgs_validate_risk.py",
)
def validate_risk(settings: RiskSettings, staged: Staged, out: Path = Path()) -> None:
    """Turn risk factors into absolute risks, and compare them with any follow-up."""
    notes = Notes()
    models = load_specifications(settings, staged)
    score = read_score(settings, staged, models, notes)
    inputs = RiskInputs(settings, staged, models, score, notes)
    inputs.check_missing_codes(staged.trained, staged.roster)
    plan = inputs.plan
    study = None
    tables = {}
    # These two have rows for individuals, so the report gets neither. The keys name the input.
    predicted: dict[str, pd.DataFrame] = {}
    screening: dict[str, pd.DataFrame] = {}
    if staged.followup:
        study = inputs.study()
        study.require_cases()
        applied = study.applied
        tables = tabulate(study, notes)
        predicted["followup"] = predictions(study)
        _note_partial(study.people, FOLLOWUP, notes)
        if plan.screens and applied:  # risks that were computed elsewhere have no other ages
            screening["followup"] = screening_table(study.people, applied, plan)
    if staged.people:
        people, applied = inputs.people(study)
        risks = _predict(people, applied, inputs)
        limits = {
            name: project_limits(people, fitted, plan.horizons, plan.to_ages)
            for name, fitted in applied.items()
        }
        predicted["people"] = risk_table(people, applied, risks, limits)
        _note_partial(people, PEOPLE_SCOPE, notes)
        if plan.screens:
            screening["people"] = screening_table(people, applied, plan, intervals=True)
        tables = describe_models(applied, plan) | tables | summarise(risks, screening.get("people"))
    if plan.screens and len(by_score := screening_by_score(applied, plan)):
        tables["screening_by_score"] = by_score
    applied = {
        name: replace(fitted, model=_described(name, fitted, study, tables, settings.disease))
        for name, fitted in applied.items()
    }
    if staged.people and settings.person_reports:
        assessed = Assessed(people, applied, plan, predicted["people"], screening.get("people"))
        store.save(out / "assessed.people", assessed)

    for name, table in tables.items():
        if not name.endswith(POOLED):
            write_tsv(table, out / "risk" / f"{name}.tsv")
    write_tsv(_joined(predicted), out / "risk" / "predictions.tsv")
    if screening:
        write_tsv(_joined(screening), out / "risk" / "screening.tsv")
    _save_models(applied, inputs, out)
    notes.facts["risk"] = _facts(inputs, study, applied)
    save_section(out, "risk", View.draw, View.of(study, applied, tables, settings))
    notes.save(out / "risk.notes.json")


def _predict(people: pd.DataFrame, applied: dict[str, Applied], inputs: RiskInputs) -> Risks:
    """Return the risks of --people, and count those who get none."""
    plan = inputs.plan
    notes = inputs.notes
    note_lacking(people, applied, PEOPLE_SCOPE, notes)
    risks = {
        name: project(people, fitted, plan.horizons, plan.to_ages)
        for name, fitted in applied.items()
    }
    for name, by_horizon in risks.items():
        model = applied[name].model
        complete = people[list(model.terms)].notna().all(axis=1) & model.baseline.serves_sex(people)
        # Somebody who is too young for the rates still has an age for screening, and a page.
        looks_ahead = plan.screens or inputs.settings.person_reports
        if complete.any() and np.isnan(list(by_horizon.values())).all() and not looks_ahead:
            refuse_uncovered(name, model, people, min(plan.horizons))
        for horizon, risk in by_horizon.items():
            notes.count(
                name, "people", f"have no estimate for the horizon {horizon}", np.isnan(risk).sum()
            )
        if np.isnan(by_horizon[plain(min(plan.horizons))]).any():
            notes.warn(
                f"Model '{name}' gives some people no estimate of their risk. The column `note` "
                "of predictions.tsv says why."
            )
    return risks


def _note_partial(people: pd.DataFrame, scope: str, notes: Notes) -> None:
    partial = is_partly_measured(people).sum()
    notes.count(scope, "people", "have a score that was only partly measured", partial)
    if partial:
        notes.warn(
            f"In {scope}, the genotypes of some people ({show_people(partial)}) lack part of the "
            "score, so their risks are less sure. The column `score_measured` of "
            "risk/predictions.tsv says how much each has."
        )


def _described(
    name: str,
    fitted: Applied,
    study: RiskStudy | None,
    tables: dict[str, pd.DataFrame],
    disease: str | None,
) -> RiskModel:
    """Return a model with what a person's page says of it: its disease, and its validation."""
    model = with_evidence(name, study, tables) if study else fitted.model
    return replace(model, disease=disease or model.disease)


def _joined(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    if len(tables) > 1:
        tables = {name: table.assign(table=name) for name, table in tables.items()}
    joined = pd.concat(tables.values(), ignore_index=True)
    # --people come last, and have every column of the follow-up's rows, with intervals besides.
    return joined[list([*tables.values()][-1])]


def _save_models(applied: dict[str, Applied], inputs: RiskInputs, out: Path) -> None:
    """Save each model in risk/models, and in any model/ whose scores it can use."""
    score = inputs.score
    notes = inputs.notes
    for name, fitted in applied.items():
        model = fitted.model
        file = f"{file_stem(name)}.json"
        if score and SCORE in model.terms:
            model = replace(model, score=score.name)
        if SCORE in model.terms:
            model = replace(model, rescaling=inputs.scale.rescaling)
        if inputs.family and FAMILY in model.terms:
            model = replace(model, family=inputs.family.scale)
        save_risk_model(model, out / "risk" / "models" / file)
        if model.warning:
            notes.warn(f"Risk model '{name}' is {model.warning}.", first=True)
        if not inputs.settings.saves_model:
            continue
        is_derived = score and DERIVED.fullmatch(score.name.name.lower())
        model_gives_score = score and score.name.adjusted and not is_derived
        if model_gives_score or SCORE not in model.terms:
            save_risk_model(model, out / "model" / "risk" / file)
        elif score:
            notes.warn(
                f"model/ lacks the risk model '{name}', since --model would not give "
                f"{score.name.name} on the same scale. Fit it in a run with --model and --followup."
            )


def _facts(
    inputs: RiskInputs, study: RiskStudy | None, applied: dict[str, Applied]
) -> dict[str, object]:
    """Return what the report's methods paragraph says of the risk models."""
    development = study.sources.development if study else None
    fitted = "developed" if inputs.staged.development else "internal"
    if development is not None and "status" in development:
        fitted = "cohort"
    kinds = {ToFit: fitted, Published: "given", RiskModel: "saved", ExternalRisk: "outside"}
    models = [
        {
            "name": name,
            "kind": kinds[type(model)] if study or not isinstance(model, ToFit) else "separate",
            "terms": model.terms,
            "baseline": _baseline(model, inputs.staged),
            "from_entry": name in applied and applied[name].model.time_scale == ENTRY,
            "recalibrated": name + RECALIBRATED in applied,
        }
        for name, model in inputs.models.items()
    ]
    net = [name for name in applied if applied[name].model.ignores_death]
    died = not study or bool((study.people["status"] == DEATH).any())
    return {
        "people": len(study.people) if study else None,
        "models": models,
        "deaths": died and not (net and len(net) == len(applied)),
        "net": net,
        "family": bool(inputs.family),
    }


def _baseline(model: Specification, staged: Staged) -> str | None:
    """Where a model's baseline hazard came from; None if it brought its own."""
    if not isinstance(model, ToFit | Published):
        return None
    if isinstance(model, Published) and model.one_minus_par is not None:
        return "stated"
    if isinstance(model, Published) and staged.development is None:
        return "solved"
    return "bruzzi" if staged.rates else "cohort"
