"""Finds faults in the risk inputs before the genotype work that makes their score."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.graph import Step, first_of
from crosspgs.notes import Notes
from crosspgs.risk import SCORE
from crosspgs.risk.inputs.load import Inputs, load_models
from crosspgs.risk.inputs.scores import refuse_unscored
from crosspgs.risk.inputs.staged import Staged
from crosspgs.risk.models.factors import Factor
from crosspgs.risk.models.model import Given, Outside, Specification, ToFit
from crosspgs.risk.settings import RiskSettings
from crosspgs.tables.header import column_key, listing
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.names import DERIVED


@Step(
    "CHECK_RISK",
    "Refuses faulty risk inputs at the start of a run whose scores are still hours away.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.assesses_risk and run.genotypes and not run.model,
    takes={
        "cohort": first_of("cohort", "roster"),
        "saved_models": "saved",
        "scores": (),
        "summary": (),
        "trained": (),
    },
    labels=["tables"],
)
def check_risk(settings: RiskSettings, staged: Staged, cohort: Path) -> None:
    """Read every input, and build every model without its score."""
    name, wanted = str(settings.risk_score), load_models(settings, staged)
    if settings.risk_score:
        _check_score_name(name, Cohort(cohort).layout.traits, settings.weights_names)
    models = {own: _without_score(model) for own, model in wanted.items()}
    level = replace(
        settings, recalibrate=settings.recalibrate and "level"
    )  # a slope needs the score
    inputs, study = Inputs(level, staged, models, None, Notes()), None
    inputs.check_missing_codes(cohort if cohort.exists() else None)
    trained = column_key(name.partition(".")[0]) not in map(column_key, settings.weights_names)
    fitted = any(isinstance(model, ToFit) and SCORE in model.terms for model in wanted.values())
    if settings.risk_score and staged.development and settings.trains and trained and fitted:
        development = inputs.development_coding.read(staged.development, [], needs_ids=False)
        if locate(Ids.of(development), Cohort(cohort).ids, required=False).max(initial=-1) < 0:
            refuse_unscored(development)
    if staged.followup:
        (study := inputs.study()).require_cases()
    if staged.people:
        inputs.people(study)


def _without_score(model: Specification) -> Specification:
    if isinstance(model, Outside):
        return model
    if isinstance(model, ToFit):
        lists = {key: getattr(model, key) for key in ("terms", "adjust", "splines", "by_age")}
        others: dict[str, Any] = {k: tuple(c for c in of if c != SCORE) for k, of in lists.items()}
        pairs = tuple(pair for pair in model.interactions if SCORE not in pair)
        return replace(model, interactions=pairs, **others)
    if isinstance(model, Given):
        return replace(model, log_rr={t: value for t, value in model.log_rr.items() if t != SCORE})

    def others_of(factors: tuple[Factor, ...]) -> tuple[Factor, ...]:
        return tuple(replace(f, times=others_of(f.times)) for f in factors if f.column != SCORE)

    return replace(model, factors=others_of(model.factors))


def _check_score_name(name: str, traits: list[str], weights: list[str]) -> None:
    derived = DERIVED.fullmatch(name.lower())
    if derived and column_key(derived[1]) in map(column_key, traits):
        return
    if "." in name and column_key(name.partition(".")[0]) in map(column_key, weights):
        return  # one of several scores in a file
    if column_key(name) not in map(column_key, traits + weights):
        made = listing(traits + weights)
        raise InputError(f'--risk_score: this run makes no score "{name}". It makes {made}.')
