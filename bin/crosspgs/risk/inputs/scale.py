"""The one place where a score meets the risk models. It gets their scale, or the run stops.

A score from --model is in SD, so its scale is known. For any other, --score_mean and --score_sd
state it, or a saved model remembers it. Failing that, the score is taken to be on the models'
scale, and any evidence against that stops the run. The people's scores can be such evidence, but
one person's score never moves another's.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
from scipy.special import chdtri, ndtr, ndtri

from crosspgs.errors import InputError
from crosspgs.model import OUTSIDE
from crosspgs.risk import ALL, SCORE, UNSEEN_SD
from crosspgs.risk.inputs.scores import RunScore
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import (
    ExternalRisk,
    Published,
    Rescaling,
    RiskModel,
    Specification,
    ToFit,
)
from crosspgs.risk.sampling import mean_and_sd, sampling_weights
from crosspgs.risk.settings import RiskSettings
from crosspgs.tables.header import column_key, listing
from crosspgs.tables.spellings import is_number
from crosspgs.tables.table import Table
from crosspgs.weights.training import FALSE_ALARM_RATE

# The share of the models' SD by which a score's mean, or the SD itself, may be off beyond chance.
# Older models hold the mean of cases and controls together, which lies about so far above the
# population's.
TOLERANCE = 0.25


class ModelPopulation(NamedTuple):
    """The mean and SD of the score in the people whom a model is for."""

    model: str
    mean: float
    sd: float
    same_score: bool  # it was measured on the score of this very run
    by_ancestry: bool  # the model allows for each ancestry's mean by itself


@dataclass
class ScoreScale:
    """Puts the score of each table of people on the scale that the `models` were made for."""

    settings: RiskSettings
    models: Mapping[str, Specification]
    score: RunScore | None
    rates: Rates | None
    # The first table settles these, so that --people follow the follow-up.
    populations: list[ModelPopulation] | None = None
    rescaling: Rescaling | None = None

    @property
    def columns(self) -> list[str]:
        """What to read of a table besides the score: any column of ancestries."""
        remembered = [rescaling.ancestry for rescaling in self._remembered()]
        return [column for column in (self.settings.ancestry, *remembered) if column]

    def onto_models(
        self, people: pd.DataFrame, table: Table, development: pd.DataFrame | None, followed: bool
    ) -> pd.DataFrame:
        """The `people`, one for each row of `table`, with their score on the models' scale."""
        if SCORE not in people or not pd.api.types.is_numeric_dtype(people[SCORE]):
            return people
        if self.populations is None:
            self.populations = self._populations(people if followed else None, development)
            self.rescaling = self._settle(self.populations)
        if not self.populations:
            return people
        people = people.copy()
        groups = self._groups(table).set_axis(people.index)
        rescaling = self.rescaling or Rescaling({ALL: 0.0})
        stretch = rescaling.stretch
        shift = _shifts(rescaling, groups[people[SCORE].notna()], table).reindex_like(groups)
        rescaled = shift + stretch * people[SCORE]
        if UNSEEN_SD in people:
            # The unseen share of a score is expected at the models' mean.
            rescaled += people[UNSEEN_SD] ** 2 * (self.populations[0].mean - shift)
            people[UNSEEN_SD] *= stretch
        if OUTSIDE in people and not followed:
            # --model has no scale for them. A follow-up keeps them, to show how far off it is.
            rescaled = rescaled.mask(people[OUTSIDE] == 1)
            people[UNSEEN_SD] = people[UNSEEN_SD].mask(people[OUTSIDE] == 1, 0)
        self._check(people.assign(rescaled=rescaled, group=groups), table)
        return people.assign(**{SCORE: rescaled})

    def _populations(
        self, followup: pd.DataFrame | None, development: pd.DataFrame | None
    ) -> list[ModelPopulation]:
        """Return the score's distribution for each model that has it, as stated or as fitted on."""
        fitted_on = followup if development is None else development
        same_score = development is None
        if development is not None and self.score:
            same_score = bool(development["IID"].isin(self.score.ids.iid).any())
        populations = []
        for name, model in self.models.items():
            if isinstance(model, ExternalRisk) or SCORE not in model.terms:
                continue
            by_ancestry = self._allows_for_ancestry(model, fitted_on)
            if not isinstance(model, ToFit):
                mean, sd = _stated_by(model)
                population = ModelPopulation(
                    name, mean, sd, same_score=False, by_ancestry=by_ancestry
                )
                if (
                    isinstance(model, Published)
                    and development is not None
                    and SCORE in development
                ):
                    _check_development(population, development)
                populations.append(population)
            elif fitted_on is not None:
                mean, sd = _among(fitted_on)
                populations.append(ModelPopulation(name, mean, sd, same_score, by_ancestry))
        return [population for population in populations if population.sd > 0]

    def _allows_for_ancestry(self, model: Specification, fitted_on: pd.DataFrame | None) -> bool:
        """Whether ancestry is a term, or has its own 1 - PAR, which absorbs its mean score."""
        if column_key(self.settings.ancestry or "") in map(column_key, model.terms):
            return True
        if isinstance(model, RiskModel):
            bands: dict[str, set[float]] = {}
            for band in model.one_minus_par:
                bands.setdefault(band.ancestry, set()).add(band.one_minus_par)
            return len(set(map(frozenset, bands.values()))) > 1
        column = self.rates.ancestry if self.rates else None
        estimated = isinstance(model, ToFit) or getattr(model, "one_minus_par", None) is None
        if fitted_on is None or column not in fitted_on or not estimated:
            return False
        return self.settings.par_method != "pooled" and fitted_on[column].nunique() > 1

    def _settle(self, populations: list[ModelPopulation]) -> Rescaling | None:
        """How to bring the score onto the models' scale; None if it is on it."""
        means = _stated_means(self.settings.score_mean)
        if self.settings.score_sd == 0:
            raise InputError("--score_sd must be above 0.")
        if not populations:
            return None
        first = populations[0]
        for other in populations:
            if not _alike((other.mean - first.mean) / first.sd, other.sd / first.sd):
                raise InputError(
                    f"Model '{first.model}' was made for a score with mean {first.mean:.4g} and SD "
                    f"{first.sd:.3g}, and '{other.model}' for one with {other.mean:.4g} and "
                    f"{other.sd:.3g}. One score cannot serve both: give them separate runs."
                )
        if means:
            if set(means) != {ALL}:
                _refuse_adjusting_twice(populations, "Give --score_mean one number.")
            stretch = first.sd / (self.settings.score_sd or first.sd)
            shifts = {group: first.mean - stretch * mean for group, mean in means.items()}
            ancestry = None if set(means) == {ALL} else self.settings.ancestry
            return Rescaling(shifts, stretch, ancestry)

        for population in populations:
            if not population.same_score:
                self._require_same_sum(population)
        in_sd = bool(self.score and self.score.from_model)
        if in_sd and not self._made_for_adjusted(first):
            _refuse_adjusting_twice(populations, "Give --weights in place of --model.")
            return Rescaling({ALL: first.mean}, first.sd)
        remembered = self._remembered()
        if any(remembered[0] != other for other in remembered):
            raise InputError(
                "The saved risk models were made with different --score_mean or --score_sd. Give "
                "those of this run's score."
            )
        return remembered[0] if remembered else None

    def _remembered(self) -> list[Rescaling]:
        saved = [model for model in self.models.values() if isinstance(model, RiskModel)]
        return [model.rescaling for model in saved if model.rescaling]

    def _made_for_adjusted(self, population: ModelPopulation) -> bool:
        """Whether a model was made for a score that is adjusted for ancestry and in SD."""
        model = self.models[population.model]
        if isinstance(model, RiskModel) and model.score:
            return model.score.adjusted
        return population.same_score or _alike(population.mean, population.sd)

    def _require_same_sum(self, population: ModelPopulation) -> None:
        """Refuse a sum of --weights over other variants than those of the model's score.

        A variant that one sum has and the other lacks shifts everybody, which one person cannot
        show.
        """
        summary = self.score.summary if self.score else None
        if summary is None:
            return
        model = self.models[population.model]
        made_for = model.score if isinstance(model, RiskModel) else None
        start = f"Model '{population.model}' was made for"
        remedy = (
            "You can give --score_mean the mean of this run's score in the population; or run "
            "--weights with --save_model on a reference cohort, and give its model/ to --model."
        )
        # A saved model that names no score is taken to come from the run that exported the weights.
        for_adjusted = made_for.adjusted if made_for else summary.trained_on > 0
        if for_adjusted and isinstance(model, RiskModel):
            raise InputError(
                f"{start} a score that is adjusted for ancestry, but {summary.score} is a plain "
                "sum of weights, which would shift risks by ancestry. Give --model, the training "
                "run's folder model/, in place of --weights."
            )
        if made_for and made_for.signature is not None:
            if not np.isclose(made_for.signature, summary.signature, rtol=1e-9):
                raise InputError(
                    f"{start} a sum of other variants or weights than those of {summary.score} in "
                    f"this run, which lacks {summary.omitted:,} of its file's. {remedy} "
                    + self._in_this_run(population)
                )
        elif summary.omitted:
            raise InputError(
                f"{start} the whole score, but {summary.omitted:,} of the variants of "
                f"{summary.file} add nothing here, which shifts every risk. Add a column "
                f"allelefrequency_effect to it, or give --proxies. {remedy} "
                + self._in_this_run(population)
            )
        elif made_for and summary.filled and not summary.trained_on:
            raise InputError(
                f"{start} a sum of {summary.file}, but does not record of which variants. Add "
                f"--score_mean {population.mean:.6g} if it had them all, or --score_mean "
                f"{population.mean + summary.filled:.6g} if it lacked the same as these genotypes."
            )

    def _in_this_run(self, population: ModelPopulation) -> str:
        """Return advice on --score_mean, with this run's mean if it is precise enough."""
        assert self.score
        scores = pd.Series(self.score.columns[SCORE]).dropna()
        advice = (
            f"The model's own mean, {population.mean:.6g}, is right only if its sum lacked the "
            "very same variants."
        )
        if _gives_mean(len(scores)):
            advice += f" These {len(scores):,} people have {scores.mean():.6g}."
        return advice

    def _groups(self, table: Table) -> pd.Series:
        """Each row's ancestry in lower case, or ALL."""
        needed = self.rescaling.ancestry if self.rescaling else None
        if needed:
            column = table.require(needed, option="the score's means by ancestry")
        else:
            column = table.find(*self.columns) or ""
        if not column:
            return pd.Series(ALL, range(len(table)))
        return table.labels(column).str.lower().fillna(ALL)

    def _check(self, people: pd.DataFrame, table: Table) -> None:
        """Stop if the `rescaled` scores of a `group` cannot be those of the models' population."""
        assert self.populations
        settings = self.settings
        population = self.populations[0]
        stated = settings.score_mean and settings.score_sd
        selected = SCORE in map(column_key, settings.selected_on)
        normed_by_ancestry = OUTSIDE in people
        cross_predicted = self.score and self.score.cross_predicted and population.same_score
        if stated or selected or normed_by_ancestry or cross_predicted:
            return
        people = people[people["rescaled"].notna()]
        if population.by_ancestry:
            people = people.assign(group=ALL)
        for group, members in people.groupby("group"):
            scores = (members["rescaled"] - population.mean) / population.sd
            if settings.score_mean:  # the mean is vouched for, but not the SD
                scores -= scores.mean()
            if not _could_be_drawn(scores, sampling_weights(members)):
                _refuse_scale(people, str(group), population, table)


def _stated_means(items: list[str]) -> dict[str, float]:
    """Parse --score_mean, by lower-case ancestry or ALL."""
    means = {}
    for item in items:
        group, _, number = item.rpartition("=")
        if not is_number(number.strip()):
            raise InputError(
                "--score_mean takes a number, or one for each --ancestry as in "
                f"european=8.85,african=9.3; it was given {item!s:.80}."
            )
        means[group.strip().lower() or ALL] = float(number)
    return means


def _shifts(rescaling: Rescaling, groups: pd.Series, table: Table) -> pd.Series:
    shifts = groups.map(rescaling.shifts).astype(float).fillna(rescaling.shifts.get(ALL, np.nan))
    if shifts.isna().any():
        lacking = groups[shifts.isna()].replace(ALL, "no label").unique()
        raise InputError(
            f"{table.name}: the score has a mean for {listing(list(rescaling.shifts))}, but none "
            f"for {listing(list(lacking))}. Name the column with --ancestry, and give --score_mean "
            f"each label; {ALL}=NUMBER serves the rest."
        )
    return shifts


def _stated_by(model: Published | RiskModel) -> tuple[float, float]:
    """Return the population's mean and SD of the score."""
    if isinstance(model, Published):
        return model.score_mean or 0.0, model.score_sd or 0.0
    return model.score_population


def _usual_people(people: pd.DataFrame) -> pd.DataFrame:
    """Those with a score, of a cohort or of a study's controls."""
    usual = people[people["case"] == 0] if "case" in people else people
    return usual.dropna(subset=SCORE)


def _among(people: pd.DataFrame) -> tuple[float, float]:
    """The score's mean and SD; an SD of 0 leaves its faults for the fit to name."""
    usual = _usual_people(people)
    if len(usual) < 2 or not pd.api.types.is_numeric_dtype(usual[SCORE]):
        return 0.0, 0.0
    return mean_and_sd(usual[SCORE], sampling_weights(usual))


def _gives_mean(people: int) -> bool:
    """Whether so many people's mean score is precise enough to stand for the population's."""
    return np.sqrt(people) > 2 / TOLERANCE


def _alike(shift: float, ratio: float) -> bool:
    """Whether a scale is as good as one that lies `shift` SDs away and is `ratio` times as wide."""
    return abs(shift) <= TOLERANCE and 1 / (1 + TOLERANCE) <= ratio <= 1 + TOLERANCE


def _could_be_drawn(scores: pd.Series, weights: np.ndarray | None) -> bool:
    """Whether `scores`, in the population's SD, fit a random sample of it or one of its tails.

    Choosing people by their score moves its mean and narrows it. Another scale only moves it.
    """
    people = len(scores) if weights is None else weights.sum() ** 2 / (weights**2).sum()
    mean, sd = mean_and_sd(scores, weights)
    possible_sds = []  # the lowest and highest of each explanation
    if abs(mean) <= TOLERANCE - ndtri(FALSE_ALARM_RATE) / np.sqrt(people):
        possible_sds.append((1 / (1 + TOLERANCE), 1 + TOLERANCE))
    # The mean and SD of a normal tail beyond each cut. One of under one in a million would hold
    # hardly a person of the largest biobank.
    cuts = np.linspace(ndtri(1e-6), -ndtri(1e-6))
    tail_means = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi) / ndtr(-cuts)
    if abs(mean) <= tail_means[-1]:
        tail_sds = np.sqrt(1 - tail_means * (tail_means - cuts))
        of_tail = float(np.interp(abs(mean), tail_means, tail_sds))
        # It must also be nearer to the tail's SD than to that of a scale that has only moved.
        highest = min(of_tail * (1 + TOLERANCE), (of_tail + 1) / 2)
        possible_sds.append((of_tail / (1 + TOLERANCE), highest))
    if scores.nunique() < 3:  # as for one person, or for made-up, typical people
        return bool(possible_sds)
    least, most = np.sqrt(
        chdtri(people - 1, [1 - FALSE_ALARM_RATE, FALSE_ALARM_RATE]) / (people - 1)
    )
    return any(least * low <= sd <= most * high for low, high in possible_sds)


def _check_development(population: ModelPopulation, development: pd.DataFrame) -> None:
    usual = _usual_people(development)
    scores = (usual[SCORE] - population.mean) / population.sd
    if len(usual) and not _could_be_drawn(scores, sampling_weights(usual)):
        raise InputError(
            f"Model '{population.model}' has score_mean {population.mean:.4g} and score_sd "
            f"{population.sd:.3g}, but in --development the score has {usual[SCORE].mean():.4g} "
            f"and {usual[SCORE].std():.3g}. That is another scale: give the model that table's."
        )


def _refuse_adjusting_twice(populations: list[ModelPopulation], remedy: str) -> None:
    for population in populations:
        if population.by_ancestry and not population.same_score:
            raise InputError(
                f"Model '{population.model}' already allows for each ancestry's mean score, so "
                f"taking that mean out of the score would count it twice. {remedy}"
            )


def _refuse_scale(
    people: pd.DataFrame, group: str, population: ModelPopulation, table: Table
) -> NoReturn:
    means = {}
    for label, members in people.groupby("group"):
        means[label] = mean_and_sd(members[SCORE], sampling_weights(members))[0]
    stated = ",".join(f"{label}={mean:.6g}" for label, mean in means.items())
    within = (people[SCORE] - people["group"].map(means)).std(ddof=0) or population.sd
    scores = people["rescaled"][people["group"] == group]
    estimates = ""
    if _gives_mean(int(people["group"].value_counts().min())):
        estimates = (
            "; if these people are a random sample of it, add "
            f"--score_mean '{stated.removeprefix(ALL + '=')}' --score_sd {within:.4g}"
        )
    who = "" if group == ALL else f" of the group {group}"
    raise InputError(
        f"{table.name}: the score{who} has mean {scores.mean():.4g} and SD "
        f"{scores.std(ddof=0):.3g}, but model '{population.model}' was made for mean "
        f"{population.mean:.4g} and SD {population.sd:.3g}. "
        "That is another scale, as other variants, weights or ancestry give. "
        f"Give --score_mean and --score_sd those of the score in the population{estimates}. If the "
        "scale is right, and they were chosen for their scores or risks, add --selected_on score."
    )
