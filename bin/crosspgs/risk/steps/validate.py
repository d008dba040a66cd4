"""Builds the risk models, validates and applies them, and writes risk/ and the report's section."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.graph import Step
from crosspgs.notes import Notes
from crosspgs.report.sections import save_section
from crosspgs.risk import DEATH, SCORE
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
from crosspgs.risk.predictions import Risks, plain, project, risk_table, screening_table
from crosspgs.risk.report.view import View
from crosspgs.risk.results import POOLED, describe_models, predictions, summarise, tabulate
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
        if plan.screening_risks:
            screening["followup"] = screening_table(study.people, applied, plan)
    if staged.people:
        people, applied = inputs.people(study)
        risks = _predict(people, applied, inputs)
        predicted["people"] = risk_table(people, applied, risks)
        if plan.screening_risks:
            screening["people"] = screening_table(people, applied, plan)
        tables = describe_models(applied, plan) | tables | summarise(risks, screening.get("people"))

    for name, table in tables.items():
        if not name.endswith(POOLED):
            write_tsv(table, out / "risk" / f"{name}.tsv")
    write_tsv(_joined(predicted), out / "risk" / "predictions.tsv")
    if screening:
        write_tsv(_joined(screening), out / "risk" / "screening.tsv")
    _save_models(applied, inputs, out)
    notes.facts["risk"] = _facts(inputs, study, applied)
    save_section(out, "risk", View.draw, View.of(study, applied, tables))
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
        if complete.any() and np.isnan(list(by_horizon.values())).all():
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


def _joined(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    if len(tables) > 1:
        tables = {name: table.assign(table=name) for name, table in tables.items()}
    return pd.concat(tables.values(), ignore_index=True)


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
