"""Finds faults in the risk inputs before the genotype work that makes their score."""

from dataclasses import replace
from pathlib import Path

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.graph import Step, first_of
from crosspgs.notes import Notes
from crosspgs.risk import SCORE
from crosspgs.risk.inputs.load import RiskInputs, load_specifications
from crosspgs.risk.inputs.scores import refuse_unscored
from crosspgs.risk.models.factors import Factor
from crosspgs.risk.models.model import ExternalRisk, Published, Specification, ToFit
from crosspgs.risk.settings import RiskSettings, Staged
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
        "measured": (),
        "trained": (),
    },
    labels=["tables"],
)
def check_risk(settings: RiskSettings, staged: Staged, cohort: Path) -> None:
    """Read every input, and build every model without its score."""
    name = str(settings.risk_score)
    specifications = load_specifications(settings, staged)
    if settings.risk_score:
        _check_score_name(name, Cohort(cohort).layout.traits, settings.weights_names)
    models = {label: _without_score(model) for label, model in specifications.items()}
    if settings.recalibrate:  # a slope would need the score
        settings = replace(settings, recalibrate="level")
    inputs = RiskInputs(settings, staged, models, None, Notes())
    inputs.check_missing_codes(cohort if cohort.exists() else None)
    trained = column_key(name.partition(".")[0]) not in map(column_key, settings.weights_names)
    to_fit = [model for model in specifications.values() if isinstance(model, ToFit)]
    fitted = any(SCORE in model.terms for model in to_fit)
    if settings.risk_score and staged.development and settings.trains and trained and fitted:
        development = inputs.development_coding.read(staged.development, [], needs_ids=False)
        if locate(Ids.of(development), Cohort(cohort).ids, required=False).max(initial=-1) < 0:
            refuse_unscored(development)
    study = None
    if staged.followup:
        study = inputs.study()
        study.require_cases()
    if staged.people:
        inputs.people(study)


def _without_score(model: Specification) -> Specification:
    """Return `model` with the score taken out of its terms, since there is none yet."""
    if isinstance(model, ExternalRisk):
        return model
    if isinstance(model, ToFit):
        return replace(
            model,
            terms=_other_columns(model.terms),
            adjust=_other_columns(model.adjust),
            splines=_other_columns(model.splines),
            by_age=_other_columns(model.by_age),
            interactions=tuple(pair for pair in model.interactions if SCORE not in pair),
        )
    if isinstance(model, Published):
        of_score = {SCORE, *(group.term for group in model.groups)}
        log_rr = {term: value for term, value in model.log_rr.items() if term not in of_score}
        return replace(model, log_rr=log_rr, se={}, groups=())
    return replace(model, factors=_other_factors(model.factors))


def _other_columns(columns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(column for column in columns if column != SCORE)


def _other_factors(factors: tuple[Factor, ...]) -> tuple[Factor, ...]:
    others = [factor for factor in factors if factor.column != SCORE]
    return tuple(replace(factor, times=_other_factors(factor.times)) for factor in others)


def _check_score_name(name: str, traits: list[str], weights: list[str]) -> None:
    """Refuse a --risk_score that none of the run's `traits` or `weights` will make."""
    derived = DERIVED.fullmatch(name.lower())
    if derived and column_key(derived[1]) in map(column_key, traits):
        return
    if "." in name and column_key(name.partition(".")[0]) in map(column_key, weights):
        return  # one of several scores in a file
    if column_key(name) not in map(column_key, traits + weights):
        made = listing(traits + weights)
        raise InputError(f'--risk_score: this run makes no score "{name}". It makes {made}.')
