"""Reads a risk task's files, in the order in which each says what the next must hold."""

from collections.abc import Mapping
from dataclasses import replace

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import SCORE
from crosspgs.risk.inputs.columns import FactorReader
from crosspgs.risk.inputs.development import read_development
from crosspgs.risk.inputs.followup import FOLLOWUP_COLUMNS, parse_followup
from crosspgs.risk.inputs.models import read_models
from crosspgs.risk.inputs.rates import check_use, read_rates
from crosspgs.risk.inputs.scores import RunScore
from crosspgs.risk.inputs.staged import Staged, admit, read_columns
from crosspgs.risk.models.development import Sources
from crosspgs.risk.models.model import Specification, ToFit
from crosspgs.risk.settings import RiskSettings
from crosspgs.risk.study import Study, conduct, followup_columns
from crosspgs.settings import split_list

DEFAULT_MODELS = {SCORE: ToFit((SCORE,), adjust=("age", "sex"))}


def load_models(settings: RiskSettings, staged: Staged) -> Mapping[str, Specification]:
    if staged.risk_models is None:
        return DEFAULT_MODELS
    saved = dict(zip(settings.saved_models, staged.saved, strict=True))
    models = read_models(staged.risk_models, settings.plan.horizons, saved)
    if settings.risk_score and not any(SCORE in model.terms for model in models.values()):
        raise InputError("--risk_score is set, but no model in --risk_models has the term 'score'.")
    return models


def load_study(
    settings: RiskSettings,
    staged: Staged,
    models: Mapping[str, Specification],
    score: RunScore | None,
    notes: Notes,
) -> Study:
    plan, rates = settings.plan, None
    if staged.rates:
        rates = read_rates(staged.rates, settings.rate_per, plan.ancestry)
        check_use(models, rates, notes)
    categorical = [column for model in models.values() for column in model.categorical]
    categorical += filter(None, [plan.ancestry])
    factors = FactorReader(categorical, split_list(settings.missing_codes), notes)

    needed = followup_columns(models, rates, staged.development is not None)
    needed = [column for column in needed if not (score and column == SCORE)]
    table = read_columns(staged.followup, [*FOLLOWUP_COLUMNS, *needed, *plan.subgroups])
    table, left_out = admit(table, staged.keep, staged.remove, notes)
    followup, plan = parse_followup(table, models, needed, plan, factors)
    if score:
        followup = followup.assign(**score.of(table, notes))
        plan = replace(plan, cross_predicted=score.cross_predicted, score_warning=score.warning)

    development = read_development(staged, table, models, rates, score, factors)
    pooled = settings.par_method == "pooled"
    sources = Sources(development, rates, settings.folds, settings.seed, pooled)
    return conduct(models, followup, left_out, sources, plan, notes)
