"""Loads what the risk steps need, and joins this run's score to it."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.options import split_list
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import SCORE
from crosspgs.risk.inputs.columns import SEX_NAMES, FactorReader
from crosspgs.risk.inputs.development import DEVELOPMENT_COLUMNS, parse_development
from crosspgs.risk.inputs.followup import FOLLOWUP_COLUMNS, parse_followup
from crosspgs.risk.inputs.models import read_models
from crosspgs.risk.inputs.rates import read_rates
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import Given, Outside, Specification, ToFit
from crosspgs.risk.study import Plan, Study, conduct, followup_columns
from crosspgs.tables.header import column_key, find_header
from crosspgs.tables.ids import Ids, locate, rows_of
from crosspgs.tables.table import Table, read_table
from crosspgs.task import Settings

USUAL_SUBGROUPS = ("endoscopy", "family_history")
DEFAULT_MODELS = {SCORE: ToFit((SCORE,), adjust=("age", "sex"))}
OVERFITTED = "overfitted: the score was tuned on these people (--validation stack)"
MAX_VALUES = 20


@dataclass(frozen=True)
class RiskInputs:
    specifications: Mapping[str, Specification]
    followup: pd.DataFrame
    development: pd.DataFrame | None
    rates: Rates | None
    plan: Plan

    def conduct(self, notes: Notes) -> Study:
        return conduct(
            self.specifications, self.followup, self.development, self.rates, self.plan, notes
        )


def read_plan(settings: Settings) -> Plan:
    ancestry = settings.get("ancestry")
    groups = [*split_list(settings.get("subgroups")), *filter(None, [ancestry])]
    return Plan(
        horizons=_numbers(settings, "horizon", 0, 100, "years") or Plan.horizons,
        age_groups=_numbers(settings, "age_groups", -1, 125, "ages") or Plan.age_groups,
        subgroups=tuple(c for c in groups if column_key(c) not in ("sex", "age", "age_group")),
        ancestry=ancestry,
        thresholds=_numbers(settings, "risk_threshold", 0, 1, "risks such as 0.01 for 1%"),
        folds=settings.get("folds") or Plan.folds,
        seed=Plan.seed if settings.get("seed") is None else settings["seed"],
        pooled_par=settings.get("par_method") == "pooled",
    )


def load_risk_inputs(settings: Settings, inputs: Path, notes: Notes, early: bool) -> RiskInputs:
    """`inputs` has a folder for each option that was given a file, and saved/<number>/ for each of
    `settings["saved_models"]`. An `early` load does without the score that --risk_score names.
    """
    given = {path.parent.name: path for path in inputs.glob("*/*") if path.is_file()}
    plan, column = read_plan(settings), settings.get("risk_score")
    models: Mapping[str, Specification] = DEFAULT_MODELS
    if "risk_models" in given:
        files = sorted(inputs.glob("saved/*/*"))
        saved = dict(zip(settings.get("saved_models") or [], files, strict=True))
        models = read_models(given["risk_models"], plan.horizons, saved)
    if column and not any(SCORE in model.terms for model in models.values()):
        raise InputError("--risk_score is set, but no model in --risk_models has the term 'score'.")
    if early:
        models = {name: _without_score(model) for name, model in models.items()}
    rates = None
    if "rates" in given:
        rates = read_rates(given["rates"], settings.get("rate_per") or 1, plan.ancestry)
        _refuse_counting_twice(models, rates)
    categorical = [column for model in models.values() for column in model.categorical]
    categorical += filter(None, [plan.ancestry])
    factors = FactorReader(categorical, split_list(settings.get("missing_codes")), notes)

    needed = [
        c for m in models.values() for c in followup_columns(m, rates, "development" in given)
    ]
    needed = [c for c in dict.fromkeys(needed) if not (column and c == SCORE)]
    table = _read(
        given["followup"], [*FOLLOWUP_COLUMNS, *needed, *plan.subgroups, *USUAL_SUBGROUPS]
    )
    if SCORE in needed and not table.find(SCORE):
        raise InputError(
            f"{table.name}: it has no column 'score', which a model needs. Add it, name a column "
            "of this run's scores.tsv with --risk_score, or give other models with --risk_models."
        )
    followup, plan = cohort_from(table, models, needed, plan, factors)

    scores, centre = None, 0.0
    if column and not early:
        scores = _read_scores(given.get("scores"), column)
        centre = _trained_mean(given.get("weights"), scores.require(column), notes)
        followup[SCORE] = _joined(table, scores, column, notes) - centre
        from_weights = scores.require(column) in (settings.get("weights_names") or [])
        crossed = bool(scores.find("fold")) and not from_weights
        plan = replace(plan, cross_predicted=crossed)
        if crossed:
            followup["fold"] = _joined(table, scores, "fold", notes)
        if crossed and settings.get("validation") == "stack":
            plan = replace(plan, score_warning=OVERFITTED)

    development = None
    if "development" in given:
        wanted = _development_columns(models, rates)
        optional = [rates.ancestry] if rates and rates.ancestry else []
        other = _read(given["development"], [*DEVELOPMENT_COLUMNS, *wanted, *optional])
        _refuse_shared_people(other, table)
        wanted += filter(other.find, optional)
        scored = scores is not None and SCORE in wanted and _is_scored(other, scores, plan, notes)
        own = [c for c in dict.fromkeys(wanted) if not (scored and c == SCORE)]
        development = parse_development(other, own, factors)
        if scores is not None and scored:
            development[SCORE] = _joined(other, scores, str(column), notes) - centre
    return RiskInputs(models, followup, development, rates, plan)


def cohort_from(
    table: Table,
    models: Mapping[str, Specification],
    needed: list[str],
    plan: Plan,
    factors: FactorReader,
) -> tuple[pd.DataFrame, Plan]:
    """The follow-up, and the plan as that table completes it."""
    named = {table.find(column) or column: column for column in plan.subgroups}
    usual = {found: column for column in USUAL_SUBGROUPS if (found := table.find(column))}
    plan = replace(plan, subgroups=tuple((usual | named).values()))
    risks = [c for model in models.values() if isinstance(model, Outside) for c in model.terms]
    labelled = [*plan.subgroups, *filter(None, [plan.ancestry])]
    people = parse_followup(table, needed, risks, dict.fromkeys(labelled), factors)
    if SCORE in needed and table.find("fold") and table.find("half"):  # from an earlier scores.tsv
        people["fold"], plan = table.numbers("fold"), replace(plan, cross_predicted=True)
    return people, plan


def _numbers(
    settings: Settings, name: str, low: float, high: float, what: str
) -> tuple[float, ...]:
    written = split_list(settings.get(name))
    try:
        values = sorted(set(map(float, written)))
    except ValueError:
        values = [math.nan]
    if len(values) > MAX_VALUES or not all(low < value < high for value in values):
        raise InputError(
            f"--{name} takes up to {MAX_VALUES} comma-separated {what}, between {max(low, 0)} and "
            f"{high}; it was given {','.join(written):.80}."
        )
    return tuple(values)


def _read(path: Path, columns: list[str]) -> Table:
    """Only those of `columns` that it has: biobank extracts hold thousands of others."""
    header = find_header(path, columns)
    return read_table(header, filter(None, map(header.find, columns)))


def _without_score(model: Specification) -> Specification:
    if isinstance(model, Outside):
        return model
    if isinstance(model, ToFit):
        return replace(model, terms=tuple(term for term in model.terms if term != SCORE))
    model = replace(model, log_rr={t: value for t, value in model.log_rr.items() if t != SCORE})
    if isinstance(model, Given):
        return model
    return replace(model, factors=tuple(f for f in model.factors if f.column != SCORE))


def _development_columns(models: Mapping[str, Specification], rates: Rates | None) -> list[str]:
    columns: list[str] = []
    for model in models.values():
        if isinstance(model, ToFit) or (isinstance(model, Given) and model.one_minus_par is None):
            columns += model.terms + (model.adjust if isinstance(model, ToFit) else ())
            columns += ["sex"] * bool(rates and rates.by_sex and model.rates_by_sex)
    return columns


def _refuse_counting_twice(models: Mapping[str, Specification], rates: Rates) -> None:
    """What splits the rates already acts through the baseline hazard."""
    for name, model in models.items():
        if not isinstance(model, ToFit | Given):
            continue
        remedies = {}
        if rates.by_sex and model.rates_by_sex:
            remedies = dict.fromkeys(map(column_key, SEX_NAMES), "set rates_by_sex: false")
        if rates.ancestry and rates.ancestries:
            remedies[column_key(rates.ancestry)] = "give rates that are not split by it"
        for term in model.terms:
            if remedy := remedies.get(column_key(term)):
                raise InputError(
                    f"Model '{name}': {term} acts through the rates, and as a term it would count "
                    f"twice. Remove it (a fitted model takes it under adjust), or {remedy}."
                )


def _refuse_shared_people(development: Table, followup: Table) -> None:
    ours, theirs = (Ids.of(table) for table in (development, followup))
    ours, theirs = ours.take(~ours.withdrawn), theirs.take(~theirs.withdrawn)
    shared = locate(ours, theirs, required=False) >= 0
    if shared.any():
        raise InputError(
            f"{shared.sum():,} people are in both {development.name} and {followup.name}, such as "
            f'"{ours.full[shared].iloc[0]}". A model cannot be validated on those it was fitted '
            "on: take them out of one table or, if they are different people, change their IDs."
        )


def _read_scores(path: Path | None, column: str) -> Table:
    if path is None:
        raise InputError(
            "--risk_score names a column of this run's scores, but the run makes none. Add "
            "--genotypes with --pheno or --weights, or put a column 'score' in the tables."
        )
    find_header(path).require(column, option="--risk_score")
    return _read(path, [column, "fold"])


def _trained_mean(summary: Path | None, column: str, notes: Notes) -> float:
    """What to take off a sum of exported weights, so that it stands where its run's scores did."""
    listed = json.loads(summary.read_text()) if summary else []
    mean = next((own["trained_mean"] for own in listed if own["score"] == column), 0.0)
    if mean:
        notes.warn(
            f"For the risk models, {mean:.4g} was taken off {column}: its mean in the cohort that "
            "trained it. That is the scale of that run's scores.tsv and saved models. A `score` "
            "column in --development, or a score_mean, must be on it too."
        )
    return mean


def _joined(table: Table, scores: Table, column: str, notes: Notes) -> np.ndarray:
    ids, values = Ids.of(table), np.full(len(table), np.nan)
    rows = rows_of(ids.take(~ids.withdrawn), Ids.of(scores), notes)
    values[~ids.withdrawn] = np.append(scores.numbers(column), np.nan)[rows]
    return values


def _is_scored(development: Table, scores: Table, plan: Plan, notes: Notes) -> bool:
    """Whether this run scored the development people; if not, their table gives the score."""
    if locate(Ids.of(development), Ids.of(scores), required=False).max() >= 0:
        return True
    if not development.find(SCORE):
        raise InputError(
            f"{development.name}: none of its people is in this run's scores, and it has no column "
            "'score'. Add one, made with the same weights, or leave out --development."
        )
    if plan.cross_predicted:
        notes.warn(
            f"The score in {development.name} is not this run's cross-predicted score, so its "
            "relative risk may not suit it. Leave out --development to fit on the other folds."
        )
    return False
