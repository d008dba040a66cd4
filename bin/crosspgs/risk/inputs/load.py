"""Reads a risk task's files, in the order in which each says what the next must hold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.family.term import FAMILY
from crosspgs.model.saved import load_model
from crosspgs.notes import Notes
from crosspgs.risk import DISEASE, MOST_PAGES, OWN_ANCESTRY, SCORE, WEIGHT
from crosspgs.risk.followup import OTHER_SEX, Flow
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.inputs.columns import (
    AGE_COLUMNS,
    SEX_NAMES,
    FactorReader,
    ages,
    has_ages,
    identities,
)
from crosspgs.risk.inputs.development import read_development
from crosspgs.risk.inputs.family import FamilyTerm, read_family_term
from crosspgs.risk.inputs.followup import (
    FOLLOWUP_COLUMNS,
    OUTCOME_COLUMNS,
    parse_followup,
    require_score,
)
from crosspgs.risk.inputs.identity import admit, has_other_sex
from crosspgs.risk.inputs.linked import Linker
from crosspgs.risk.inputs.models import read_models
from crosspgs.risk.inputs.rates import check_use, read_rates
from crosspgs.risk.inputs.saved_model import load_risk_model
from crosspgs.risk.inputs.scale import ScoreScale
from crosspgs.risk.inputs.scores import TRAINED_ON, RunScore
from crosspgs.risk.models.development import Applied, Developer, Sources
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import ExternalRisk, RiskModel, Specification, ToFit
from crosspgs.risk.settings import RiskPlan, RiskSettings, Staged
from crosspgs.risk.study import (
    RiskStudy,
    build_models,
    check_rates_ancestries,
    conduct,
    followup_columns,
    indispensable,
)
from crosspgs.settings import split_list
from crosspgs.stats.inference import VARIANCE_FACTOR, variance_factor
from crosspgs.tables.header import column_key, find_header
from crosspgs.tables.missing_codes import check_columns
from crosspgs.tables.table import Table

PEOPLE_SCOPE = "--people"  # the scope of its counts
DEFAULT_MODELS = {SCORE: ToFit((SCORE,), adjust=("age", "sex"))}


def load_specifications(settings: RiskSettings, staged: Staged) -> Mapping[str, Specification]:
    """Return the run's models by name: those of --risk_models or --model, or the default."""
    if staged.risk_models is None:
        files = sorted(staged.model.glob("risk/*.json")) if staged.model else []
        if staged.model and not (files or staged.followup or staged.development):
            raise InputError(
                "--model has no risk model, as its run had no --followup with --risk_score. Give "
                "one with --risk_models, such as {published: {hr_per_sd: 1.6}} with --rates."
            )
        return {path.stem: load_risk_model(path) for path in files} or DEFAULT_MODELS
    saved = dict(zip(settings.saved_models, staged.saved, strict=True))
    models = read_models(staged.risk_models, settings.plan.horizons, saved, bool(staged.model))
    if settings.risk_score and not any(SCORE in model.terms for model in models.values()):
        raise InputError(
            f"This run's score {settings.risk_score} would go unused: no model in --risk_models "
            "has the term 'score'. Add that term, or leave out --risk_score and --genotypes."
        )
    return models


@dataclass(frozen=True)
class RiskInputs:
    """Reads the tables of a risk task, as its `models` need them."""

    settings: RiskSettings
    staged: Staged
    models: Mapping[str, Specification]
    score: RunScore | None
    notes: Notes

    def study(self) -> RiskStudy:
        """The models, built and applied to --followup."""
        assert self.staged.followup
        plan = self.plan
        coding = Coding.of(self.settings)
        score = self.score
        needed = self._needed(self.models, self.staged.development is not None)
        columns = [*FOLLOWUP_COLUMNS, *needed, *plan.subgroups, *self.scale.columns]
        table = coding.read(self.staged.followup, columns, self._needs_ids, OUTCOME_COLUMNS)
        table, left_out = admit(table, self.staged.keep, self.staged.remove, self.notes)
        washout = self.settings.washout or 0
        if self.staged.diagnoses and self.settings.endpoint:
            cover_end = self.settings.cover_end
            roster = self.staged.trained or self.staged.roster
            linker = Linker(self.staged.diagnoses, roster, cover_end, washout, coding, self.notes)
            table, not_at_risk = linker.completed(table, self.settings.endpoint)
            left_out |= not_at_risk
        followup, plan = parse_followup(
            table, self.models, needed, plan, self._factors, coding, washout
        )
        if score:
            followup = followup.assign(**score.of(table, self.notes))
            plan = replace(plan, cross_predicted=score.cross_predicted)
            plan = replace(plan, variance_factor=_variance_factor(followup))
        if self.family:
            followup = followup.assign(**self.family.of(table, self.notes))
        followup[OTHER_SEX] = self._has_other_sex(table, followup)
        sources = self._sources(table)
        followup = self.scale.onto_models(followup, table, sources.development, followed=True)
        return conduct(self.models, followup, left_out, sources, plan, self.notes)

    def people(self, study: RiskStudy | None) -> tuple[pd.DataFrame, dict[str, Applied]]:
        """Return --people and their models: those that the `study` publishes, if there is one."""
        models = {
            name: model
            for name, model in self.models.items()
            if not isinstance(model, ExternalRisk)
        }
        if study:
            models = {name: applied.model for name, applied in study.applied.items()}
        if not models:
            raise InputError("--people needs a model to compute with, and a risk_column is none.")
        sources = study.sources if study else self._sources(None)
        people = self._read_people(models, sources)
        studied = [study.people if study else None, sources.development]
        if "sex" in people and not any(table is not None and "sex" in table for table in studied):
            self._require_sex_of_rates(models)
        if study is None:
            built = build_models(models, Developer(people, sources, self.notes), self.plan)
            finished = {name: applied.model for name, applied in built.items()}
        else:
            finished = {name: applied.model for name, applied in study.applied.items()}
            for name, model in finished.items():
                Developer(people, sources, self.notes).check(name, model)
                served = people[model.baseline.serves_sex(people)]
                check_rates_ancestries(name, model.baseline, served, self.notes)
        return people, {
            name: Applied(model, [(model, np.flatnonzero(model.baseline.serves_sex(people)))])
            for name, model in finished.items()
        }

    def check_missing_codes(self, *cohorts: Path | None) -> None:
        """Refuse an item of --missing_codes, such as `bmi=0`, for a column that the run lacks.

        The column may be in a risk table, in the tables of the `cohorts`, or among the covariates
        of --model. One that a column map renames goes by its new name.
        """
        settings = self.settings
        staged = self.staged
        items = split_list(settings.missing_codes)
        if not any("=" in item for item in items):
            return
        new_names = {}
        for column_map in (settings.followup_columns, settings.development_columns):
            for item in split_list(column_map):
                role, _, title = item.partition("=")
                new_names[column_key(title)] = role.strip()
        columns = []
        for path in filter(None, [staged.followup, staged.people, staged.development]):
            titles = find_header(path, [*FOLLOWUP_COLUMNS, *new_names]).columns
            columns += [new_names.get(column_key(title), title) for title in titles]
        for cohort in filter(None, cohorts):
            columns += Cohort(cohort).table_columns
        if staged.model:
            covariates = load_model(staged.model).description.covariates
            columns += [covariate.name for covariate in covariates]
        check_columns(items, columns)

    def _require_sex_of_rates(self, models: Mapping[str, Specification]) -> None:
        """Refuse rates of no stated sex, when no cohort shows that both sexes have the disease."""
        waived = all(not getattr(model, "rates_by_sex", True) for model in models.values())
        if self.staged.rates and self._rates and not (self._rates.states_sex or waived):
            raise InputError(
                f"{self.staged.rates.name} does not say which sex its incidence is for, and the "
                "people have a sex. Say so with --rates_columns sex=female, sex=male or sex=all, "
                "or in a column sex."
            )

    def _has_other_sex(self, table: Table, people: pd.DataFrame) -> np.ndarray:
        if self.staged.roster is None or "sex" not in people:
            return np.zeros(len(table), bool)
        return has_other_sex(table, people["sex"], Cohort(self.staged.roster))

    @cached_property
    def plan(self) -> RiskPlan:
        """The settings' plan, with any warning about this run's score."""
        return replace(self.settings.plan, score_warning=self.score.warning if self.score else "")

    @cached_property
    def scale(self) -> ScoreScale:
        """What puts the score of every table on the models' scale."""
        return ScoreScale(self.settings, self.models, self.score, self._rates)

    @cached_property
    def family(self) -> FamilyTerm | None:
        """What gives every table the term FAMILY, if that comes from --family_history."""
        coding = Coding.of(self.settings) if self.staged.followup else self.development_coding
        return read_family_term(self.settings, self.staged, self.models, coding)

    def _read_people(self, models: Mapping[str, Specification], sources: Sources) -> pd.DataFrame:
        assert self.staged.people
        coding = replace(Coding.of(self.settings), borrowed=bool(self.staged.followup))
        needed = self._needed(models, has_development=True)
        if self.plan.to_ages:
            needed.append("age")
        columns = [*AGE_COLUMNS, *SEX_NAMES, "prevalent", *needed, *self.scale.columns]
        ancestries = self._ancestry_columns(models)
        table = coding.read(self.staged.people, [*columns, *ancestries], self._needs_ids)
        table, left_out = admit(table, self.staged.keep, self.staged.remove, self.notes)
        if self.settings.person_reports and len(table) > MOST_PAGES:
            raise InputError(
                f"--person_reports writes up to {MOST_PAGES:,} pages, and {table.name} has "
                f"{len(table):,} people. Choose some with --keep, or leave out the option."
            )
        require_score(table, needed)
        categorical = [column for model in models.values() for column in model.categorical]
        factors = replace(self._factors, categorical=[*self._factors.categorical, *categorical])
        people = identities(table)
        if "age" in needed or has_ages(table):
            today = date.today()
            people["age"] = ages(table, coding, today)
            if not has_ages(table):
                self.notes.warn(
                    f"The risks of --people start at their ages on {today}, the day of this run. "
                    "For another day, add a column entry_date."
                )
        if "sex" in needed or table.find(*SEX_NAMES):
            people["sex"] = factors.sexes(table, coding)
        for column in needed:
            if column not in people:
                people[column] = factors.read_alone(table, column, _seen(column, models, sources))
        if ancestry := table.find(*ancestries):
            people[OWN_ANCESTRY] = factors.without_codes(table).labels(ancestry)
        if self.family:
            people = people.assign(**self.family.of(table, self.notes))
        people[OTHER_SEX] = self._has_other_sex(table, people)
        if self.score:
            people = people.assign(**self.score.of(table, self.notes))
        people = self.scale.onto_models(people, table, sources.development, followed=False)
        flow = Flow(people, PEOPLE_SCOPE, self.notes)
        for reason, count in left_out.items():
            flow.count(reason, count)
        if table.find("prevalent"):
            flow.drop(table.flags("prevalent") == 1, "a diagnosis already")
        flow.drop_marked(OTHER_SEX)
        flow.require(indispensable(needed, self._rates, models))
        if self.settings.person_reports and len(flow.people) < len(table):
            self.notes.warn(
                "Some of --people were left out, and get no page. counts.tsv gives the reasons, "
                "and people/index.tsv lists those who have one."
            )
        return flow.people

    def _ancestry_columns(self, models: Mapping[str, Specification]) -> list[str]:
        """The columns that may say in which group of a model's validation a person belongs."""
        saved = [model for model in models.values() if isinstance(model, RiskModel)]
        columns = [model.validated.ancestry_column for model in saved if model.validated]
        return [column for column in (self.plan.ancestry, *columns) if column]

    def _needed(self, models: Mapping[str, Specification], has_development: bool) -> list[str]:
        """Return the columns that a table must have. Those that this run makes are left out."""
        needed = followup_columns(models, self._rates, has_development)
        if self._rates and self.plan.recalibrate:
            needed += [column for column in self._rates.columns if column not in needed]
        made = {SCORE: self.score, FAMILY: self.family}
        return [column for column in needed if not made.get(column)]

    @property
    def development_coding(self) -> Coding:
        """The coding of --development, which is that of --followup unless it has its own."""
        coding = replace(Coding.of(self.settings), borrowed=True, option="--development_columns")
        columns = self.settings.development_columns
        return replace(coding, columns=columns, borrowed=False) if columns else coding

    def _sources(self, followup: Table | None) -> Sources:
        settings = self.settings
        coding = self.development_coding
        development = read_development(
            self.staged,
            followup,
            self.models,
            self._rates,
            self.score,
            self._factors,
            coding,
            self.family,
        )
        weighted = development is not None and WEIGHT in development
        if coding.weights and not (weighted or (followup and followup.find(coding.weights))):
            raise InputError(
                f'--sampling_weights names "{coding.weights}", which is no column of --followup, '
                "nor of a cohort in --development."
            )
        return Sources(
            development,
            self._rates,
            settings.folds,
            settings.seed,
            pooled_par=settings.par_method == "pooled",
            selected_on=self._selected_on,
            denies_other_deaths=coding.denies_other_deaths,
        )

    @property
    def _selected_on(self) -> tuple[str, ...]:
        """--selected_on, as the models spell its columns."""
        terms = {column_key(term): term for model in self.models.values() for term in model.terms}
        terms[SCORE] = SCORE  # the models of `check_risk` have had the score taken out
        for column in self.settings.selected_on:
            if column_key(column) not in terms:
                raise InputError(f'--selected_on: "{column}" is no risk factor of any model.')
        return tuple(terms[column_key(column)] for column in self.settings.selected_on)

    @property
    def _needs_ids(self) -> bool:
        joined = [self.score, self.settings.risk_score, self.family]
        return any([*joined, self.staged.keep, self.staged.remove])

    @cached_property
    def _rates(self) -> Rates | None:
        if self.staged.rates is None:
            return None
        rates = read_rates(self.staged.rates, self.staged.mortality, self.settings, self.notes)
        check_use(self.models, rates, bool(self.plan.recalibrate), self.notes)
        return rates

    @cached_property
    def _factors(self) -> FactorReader:
        categorical = [column for model in self.models.values() for column in model.categorical]
        categorical += filter(None, [self.plan.ancestry])
        return FactorReader(categorical, split_list(self.settings.missing_codes), self.notes)


def _seen(column: str, models: Mapping[str, Specification], sources: Sources) -> np.ndarray:
    """Numbers that a risk factor had, in the finished models' populations or in --development."""
    margins = [model.margin(column) for model in models.values() if isinstance(model, RiskModel)]
    values = [value for margin in margins if margin and margin.scores for value in margin.values]
    if sources.development is not None and column in sources.development.select_dtypes("number"):
        values += sources.development[column].dropna().tolist()
    return np.array(values, float)


def _variance_factor(people: pd.DataFrame) -> float:
    """Return the widening of variances for a cross-predicted score.

    The folds are tied only by the part of the outcome that the score's trait shares.
    """
    if TRAINED_ON not in people:
        return VARIANCE_FACTOR
    both = pd.DataFrame({"case": people["status"] == DISEASE, "trait": people[TRAINED_ON]})
    correlation = both.corr().to_numpy()[0, 1]
    if not np.isfinite(correlation):
        return VARIANCE_FACTOR
    return variance_factor(correlation**2, external=False)
