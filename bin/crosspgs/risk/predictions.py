"""Each person's risks, and the age at which they reach the risk for screening."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.model import OUTSIDE
from crosspgs.risk.models.development import Applied
from crosspgs.risk.models.model import AGE, Prospects, RiskModel
from crosspgs.risk.settings import Plan

Horizon = float | str
Risks = dict[str, dict[Horizon, np.ndarray]]  # by model

HALVINGS = 14  # of a year: to within an hour
UNCOVERED = "the rates do not cover these ages"
PAST = "past this age"
UNKNOWN = "lacks a risk factor whose distribution the model does not have"
STRANGER = "outside the ancestries of --model"
NO_RATES_FOR_SEX = "the model has no rates for this sex"
NET_RISK = "net risk: without competing death"
NEVER, ALREADY = "not reached within the ages of the rates", "reached by the first age of the rates"


def plain(horizon: float) -> float:
    return int(horizon) if horizon % 1 == 0 else horizon


def project(
    people: pd.DataFrame, applied: Applied, horizons: tuple[float, ...], to_ages: tuple[float, ...]
) -> dict[Horizon, np.ndarray]:
    age = people["age"].to_numpy() if "age" in people else np.full(len(people), np.nan)
    spans: dict[Horizon, np.ndarray] = {plain(h): np.full(len(age), h) for h in horizons}
    spans |= {f"to {end:g}": np.where(age <= end, end - age, -1) for end in to_ages}
    risks = np.full((len(spans), len(people)), np.nan)
    for model, rows in applied.parts if spans else []:
        risks[:, rows] = model.project(people.iloc[rows], *(s[rows] for s in spans.values()))[:, 0]
    return dict(zip(spans, risks, strict=True))


def risk_table(people: pd.DataFrame, applied: Mapping[str, Applied], risks: Risks) -> pd.DataFrame:
    """One row for each person, model and horizon, with a note wherever a risk needs one."""
    mixed = any(isinstance(horizon, str) for by_horizon in risks.values() for horizon in by_horizon)
    parts = []
    for name, by_horizon in risks.items():
        about = _About(people, applied[name].model if name in applied else None)
        for horizon, risk in by_horizon.items():
            why = np.isnan(risk).astype(int)
            if isinstance(horizon, str) and "age" in people:
                why[people["age"] > float(horizon.removeprefix("to "))] = 2
            columns = {"model": name, "horizon": str(horizon) if mixed else horizon, "risk": risk}
            parts.append(about.table(columns, why, ["", UNCOVERED, PAST]))
    return pd.concat(parts, ignore_index=True)


def screening_table(
    people: pd.DataFrame, applied: Mapping[str, Applied], plan: Plan
) -> pd.DataFrame:
    return pd.concat(list(_screening(people, applied, plan)), ignore_index=True)


def _screening(
    people: pd.DataFrame, applied: Mapping[str, Applied], plan: Plan
) -> Iterator[pd.DataFrame]:
    for name, one in applied.items():
        if one.model.time_scale != AGE:
            raise InputError(f"--screening_risk needs risks by age, but '{name}' runs from entry.")
        about, horizon = _About(people, one.model), plan.first_horizon
        for threshold in plan.screening_risks:
            age, first = np.full((2, len(people)), np.nan)
            for model, rows in one.parts:
                for part in model.prospects(people.iloc[rows]):
                    age[rows[part.rows]] = _age_of_reaching(part, horizon, threshold)
                    first[rows[part.rows]] = part.hazards.edges[0]
            columns = {"model": name, "horizon": plain(horizon), "risk": threshold, "age": age}
            yield about.table(columns, np.isnan(age) + 2 * (age == first), ["", NEVER, ALREADY])


def _age_of_reaching(people: Prospects, horizon: float, threshold: float) -> np.ndarray:
    """Risk may fall again in old age, so the years are tried in order, and then one is halved."""
    first, last = people.hazards.edges[0], people.hazards.edges[-1] - horizon

    def reached(who: Prospects, age: np.ndarray) -> np.ndarray:
        return who.project(age, np.full(len(age), horizon))[0] >= threshold

    low, high = np.full((2, len(people.rows)), np.nan)
    waiting, before = np.arange(len(low)), first
    for age in np.append(np.arange(first, last), last):
        done = reached(people.take(waiting), np.full(len(waiting), age))
        low[waiting[done]], high[waiting[done]] = before, age
        waiting, before = waiting[~done], age
    between = np.flatnonzero(high > low)
    people = people.take(between)
    for _ in range(HALVINGS):
        middle = (low[between] + high[between]) / 2
        done = reached(people, middle)
        high[between[done]], low[between[~done]] = middle[done], middle[~done]
    return high.round(3)


class _About:
    """What is said of each person beside every result of one model."""

    def __init__(self, people: pd.DataFrame, model: RiskModel | None) -> None:
        self.ids = people[[column for column in ("FID", "IID") if column in people]]
        self.caveats = [model.warning, NET_RISK * model.ignores_death] if model else []
        self.has_rates = np.ones(len(people), bool)
        if model and "sex" in people:
            self.has_rates = model.baseline.serves_sex(people) | people["sex"].isna().to_numpy()
        self.outside = (people[OUTSIDE] == 1).to_numpy() if OUTSIDE in people else 0
        known = model.distribution.columns if model and model.distribution else []
        self.imputed = pd.Series(np.nan, people.index, str)
        self.hopeless = np.zeros(len(people), bool)
        for term in model.terms if model else ():
            if (lacks := people[term].isna()).any():
                self.imputed = self.imputed.mask(lacks, (self.imputed + ",").fillna("") + term)
                self.hopeless |= lacks.to_numpy() & (term not in known)

    def table(
        self, columns: Mapping[str, object], why: np.ndarray, reasons: list[str]
    ) -> pd.DataFrame:
        """`why` numbers each person's reason."""
        notes = [
            "; ".join(filter(None, [*self.caveats, reason, stranger])) or None
            for reason in [*reasons, UNKNOWN, NO_RATES_FOR_SEX]
            for stranger in ("", STRANGER)
        ]
        why = np.where(self.hopeless, len(reasons), why)
        number = 2 * np.where(self.has_rates, why, len(reasons) + 1) + self.outside
        note = pd.array(notes, str).take(number)
        return self.ids.assign(**columns, note=note, imputed=self.imputed.mask(self.hopeless))
