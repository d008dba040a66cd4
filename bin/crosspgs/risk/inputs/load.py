"""Reads a risk task's files, in the order in which each says what the next must hold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import DISEASE, SCORE, WEIGHT
from crosspgs.risk.followup import Flow
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.inputs.columns import SEX_NAMES, FactorReader, ages, identities
from crosspgs.risk.inputs.development import read_development
from crosspgs.risk.inputs.followup import FOLLOWUP_COLUMNS, parse_followup, require_score
from crosspgs.risk.inputs.models import read_models
from crosspgs.risk.inputs.rates import check_use, read_rates
from crosspgs.risk.inputs.saved_model import load_model
from crosspgs.risk.inputs.scores import TRAINED_ON, RunScore
from crosspgs.risk.inputs.staged import Staged, admit
from crosspgs.risk.models.development import Applied, Developer, Sources
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import Outside, Specification, ToFit
from crosspgs.risk.settings import Plan, RiskSettings
from crosspgs.risk.study import (
    Study,
    build_models,
    check_ancestries,
    conduct,
    followup_columns,
    indispensable,
)
from crosspgs.settings import split_list
from crosspgs.stats.inference import VARIANCE_FACTOR, variance_factor
from crosspgs.tables.table import Table

PEOPLE = "--people"  # the scope of its counts
DEFAULT_MODELS = {SCORE: ToFit((SCORE,), adjust=("age", "sex"))}


def load_models(settings: RiskSettings, staged: Staged) -> Mapping[str, Specification]:
    if staged.risk_models is None:
        files = sorted(staged.model.glob("risk/*.json")) if staged.model else []
        if staged.model and not (files or staged.followup or staged.development):
            raise InputError(
                "--model has no risk model, as its run had no --followup with --risk_score. Give "
                "one with --risk_models, such as {published: {hr_per_sd: 1.6}} with --rates."
            )
        return {path.stem: load_model(path) for path in files} or DEFAULT_MODELS
    saved = dict(zip(settings.saved_models, staged.saved, strict=True))
    models = read_models(staged.risk_models, settings.plan.horizons, saved, bool(staged.model))
    if settings.risk_score and not any(SCORE in model.terms for model in models.values()):
        raise InputError(
            f"This run's score {settings.risk_score} would go unused: no model in --risk_models "
            "has the term 'score'. Add that term, or leave out --risk_score and --genotypes."
        )
    return models


@dataclass(frozen=True)
class Inputs:
    settings: RiskSettings
    staged: Staged
    models: Mapping[str, Specification]
    score: RunScore | None
    notes: Notes

    def study(self) -> Study:
        """The models, built and applied to --followup."""
        assert self.staged.followup
        plan, coding, score = self.plan, Coding.of(self.settings), self.score
        needed = self._needed(self.models, self.staged.development is not None)
        columns = [*FOLLOWUP_COLUMNS, *needed, *plan.subgroups]
        table = coding.read(self.staged.followup, columns, self._needs_ids)
        table, left_out = admit(table, self.staged.keep, self.staged.remove, self.notes)
        followup, plan = parse_followup(table, self.models, needed, plan, self._factors, coding)
        if score:
            followup = followup.assign(**score.of(table, self.notes))
            plan = replace(plan, cross_predicted=score.cross_predicted)
            plan = replace(plan, variance_factor=_variance_factor(followup))
        return conduct(self.models, followup, left_out, self._sources(table), plan, self.notes)

    def people(self, study: Study | None) -> tuple[pd.DataFrame, dict[str, Applied]]:
        """--people and their models: those that the `study` publishes, if there is one."""
        models = {name: m for name, m in self.models.items() if not isinstance(m, Outside)}
        if study:
            models = {name: applied.model for name, applied in study.applied.items()}
        if not models:
            raise InputError("--people needs a model to compute with, and a risk_column is none.")
        people = self._read_people(models)
        if study is None:
            developer = Developer(people, self._sources(None), self.notes)
            return people, build_models(models, developer, self.plan)
        applied = {}
        for name, own in study.applied.items():
            Developer(people, study.sources, self.notes).check(name, own.model)
            check_ancestries(name, own.model.baseline, people, self.notes)
            applied[name] = Applied(own.model, [(own.model, np.arange(len(people)))])
        return people, applied

    @cached_property
    def plan(self) -> Plan:
        return replace(self.settings.plan, score_warning=self.score.warning if self.score else "")

    def _read_people(self, models: Mapping[str, Specification]) -> pd.DataFrame:
        assert self.staged.people
        coding = replace(Coding.of(self.settings), borrowed=bool(self.staged.followup))
        needed = self._needed(models, has_development=True) + ["age"] * bool(self.plan.to_ages)
        columns = ["age", *SEX_NAMES, "prevalent", *needed]
        table = coding.read(self.staged.people, columns, self._needs_ids)
        table, left_out = admit(table, self.staged.keep, self.staged.remove, self.notes)
        require_score(table, needed)
        categorical = [column for model in models.values() for column in model.categorical]
        factors = replace(
            self._factors, categorical=[*self._factors.categorical, *categorical], may_be_empty=True
        )
        people = identities(table)
        if "age" in needed or table.find("age"):
            people["age"] = ages(table, coding)
        if "sex" in needed or table.find(*SEX_NAMES):
            people["sex"] = factors.sexes(table, coding)
        people = people.assign(**factors.read(table, [c for c in needed if c not in people]))
        if self.score:
            people = people.assign(**self.score.of(table, self.notes))
        flow = Flow(people, PEOPLE, self.notes)
        for reason, count in left_out.items():
            flow.count(reason, count)
        if table.find("prevalent"):
            flow.drop(table.flags("prevalent") == 1, "a diagnosis already")
        flow.require(indispensable(needed, self._rates, models))
        return flow.people

    def _needed(self, models: Mapping[str, Specification], has_development: bool) -> list[str]:
        needed = followup_columns(models, self._rates, has_development)
        if self._rates and self.plan.recalibrate:
            needed += [column for column in self._rates.columns if column not in needed]
        return [column for column in needed if not (self.score and column == SCORE)]

    @property
    def development_coding(self) -> Coding:
        coding = replace(Coding.of(self.settings), borrowed=True, option="--development_columns")
        own = self.settings.development_columns
        return replace(coding, columns=own, borrowed=False) if own else coding

    def _sources(self, followup: Table | None) -> Sources:
        settings, coding = self.settings, self.development_coding
        development = read_development(
            self.staged, followup, self.models, self._rates, self.score, self._factors, coding
        )
        weighted = development is not None and WEIGHT in development
        if coding.weights and not (weighted or (followup and followup.find(coding.weights))):
            raise InputError(
                f'--sampling_weights names "{coding.weights}", which is no column of --followup, '
                "nor of a cohort in --development."
            )
        pooled, as_saved = (
            settings.par_method == "pooled",
            bool(self.score and self.score.from_model),
        )
        return Sources(development, self._rates, settings.folds, settings.seed, pooled, as_saved)

    @property
    def _needs_ids(self) -> bool:
        return bool(
            self.score or self.settings.risk_score or self.staged.keep or self.staged.remove
        )

    @cached_property
    def _rates(self) -> Rates | None:
        if self.staged.rates is None:
            return None
        rates = read_rates(self.staged.rates, self.staged.mortality, self.settings)
        check_use(self.models, rates, bool(self.plan.recalibrate), self.notes)
        return rates

    @cached_property
    def _factors(self) -> FactorReader:
        categorical = [column for model in self.models.values() for column in model.categorical]
        categorical += filter(None, [self.plan.ancestry])
        return FactorReader(categorical, split_list(self.settings.missing_codes), self.notes)


def _variance_factor(people: pd.DataFrame) -> float:
    """Only the outcome's noise that the score's trait shares can tie the folds together."""
    if TRAINED_ON not in people:
        return VARIANCE_FACTOR
    both = pd.DataFrame({"case": people["status"] == DISEASE, "trait": people[TRAINED_ON]})
    correlation = both.corr().to_numpy()[0, 1]
    return (
        variance_factor(correlation**2, external=False)
        if np.isfinite(correlation)
        else VARIANCE_FACTOR
    )
