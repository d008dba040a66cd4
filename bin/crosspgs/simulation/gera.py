"""A made-up population like GERA's, with case-control studies to develop a model on.

The score, family history and past endoscopy multiply a baseline that is set so that the population
as a whole has the given incidence. Endoscopy rises with age.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from crosspgs.tables.write import write_tsv

# The true log relative risks, and the shares of people with a family history and of each ancestry.
LOG_RR = {"score": 0.45, "family_history": 0.5, "endoscopy": -0.7}
FAMILY_HISTORY = 0.12
ANCESTRIES = {"European": 0.6, "East Asian": 0.2, "Latino": 0.2}
SEX_LABELS = ("female", "male")

MODELS = """\
model1:
  terms: [family_history]
  adjust: [age, sex]
  by_study_type: [family_history]
  rates_by_sex: false
model2:
  terms: [family_history, endoscopy]
  adjust: [age, sex]
  by_study_type: [family_history, endoscopy]
model3:
  terms: [score, family_history, endoscopy]
  adjust: [age, sex]
  by_study_type: [family_history, endoscopy]
"""


def example_rates(scale: float = 1.0) -> pd.DataFrame:
    """Made-up rates for ages 40 to 99; at `scale` 1, about those of colorectal cancer."""
    start = np.tile(np.arange(40, 100, 5), 2)
    male = np.repeat([0, 1], 12)
    return pd.DataFrame(
        {
            "sex": np.take(SEX_LABELS, male),
            "age_from": start,
            "age_to": start + 4,
            "incidence": (scale * 3.5e-3 * 1.3**male * expit((start - 72) / 11)).round(7),
            "mortality": (1.5e-3 * 1.5**male * np.exp(0.088 * (start - 40))).round(6),
        }
    )


@dataclass(frozen=True)
class GeraPopulation:
    """People who fall ill and die at known rates, from whom studies are drawn."""

    rates: pd.DataFrame  # by sex, in the columns of --rates
    endoscopy_rises: bool = True

    def endoscopy(self, age: np.ndarray) -> np.ndarray:
        """The share of people of an age who have had one."""
        rising = 0.05 + 0.65 * expit((np.floor(age) - 56) / 5)
        return rising if self.endoscopy_rises else np.full(len(age), 0.4)

    @cached_property
    def yearly(self) -> dict[str, pd.DataFrame]:
        """Each sex's rates by single years of age, with the true baseline."""
        return {sex: self._yearly(sex) for sex in SEX_LABELS}

    def _yearly(self, sex: str) -> pd.DataFrame:
        bands = self.rates[self.rates["sex"] == sex]
        years = bands.loc[bands.index.repeat(bands["age_to"] - bands["age_from"] + 1)]
        age = bands["age_from"].min() + np.arange(len(years))
        mean_relative_risk = (
            np.exp(LOG_RR["score"] ** 2 / 2)
            * (1 + FAMILY_HISTORY * np.expm1(LOG_RR["family_history"]))
            * (1 + self.endoscopy(age) * np.expm1(LOG_RR["endoscopy"]))
        )
        return years.assign(age=age, baseline=years["incidence"] / mean_relative_risk)

    def cohort(
        self,
        rng: np.random.Generator,
        score: np.ndarray,
        ages: tuple[float, float] = (40, 80),
        male: pd.Series | None = None,
    ) -> pd.DataFrame:
        """People with these true scores, followed until the disease, death or the rates' end.

        Their sexes are drawn, unless `male` gives them.
        """
        size = len(score)
        age = rng.uniform(*ages, size)
        sex = rng.choice(SEX_LABELS, size) if male is None else np.where(male, "male", "female")
        people = pd.DataFrame({"IID": _ids("G", size), "age": age, "sex": sex, "score": score})
        people["family_history"] = rng.binomial(1, FAMILY_HISTORY, size)
        people["endoscopy"] = rng.binomial(1, self.endoscopy(age))
        relative_risk = _relative_risk(people)
        ends = np.empty((3, size))  # the ages at censoring, disease and death
        for label in SEX_LABELS:
            years, rows = self.yearly[label], sex == label
            ends[0, rows] = years["age"].max() + 1
            ends[1, rows] = _event_ages(rng, years, "baseline", age[rows], relative_risk[rows])
            ends[2, rows] = _event_ages(rng, years, "mortality", age[rows], 1.0)
        return people.assign(time=ends.min(axis=0) - age, status=ends.argmin(axis=0))

    def biobank(
        self,
        rng: np.random.Generator,
        score: np.ndarray,
        ages: tuple[float, float] = (40, 80),
        male: pd.Series | None = None,
    ) -> pd.DataFrame:
        """A `cohort` that also has those who fell ill before entry, with a negative time."""
        people = self.cohort(rng, score, ages, male)
        for sex, members in people.groupby("sex"):
            years = self.yearly[sex]
            first_age = np.full(len(members), years["age"].min())
            onset = _event_ages(rng, years, "baseline", first_age, _relative_risk(members))
            time = onset - members["age"]
            people.loc[members.index[time < 0], "time"] = time[time < 0]
        return people.assign(status=people["status"].mask(people["time"] < 0, 1))

    def case_control(
        self,
        rng: np.random.Generator,
        cases: int,
        cohort_share: float = 0.4,
        inflation: float = 0.4,
    ) -> pd.DataFrame:
        """As many controls as cases, matched on age and sex.

        Outside the cohort studies, the log odds ratio of family history is `inflation` too high.
        """
        years = pd.concat(self.yearly.values())
        drawn = years.sample(cases, replace=True, weights=years["age"] < 90, random_state=rng)
        size = 2 * cases
        case = np.repeat([1, 0], cases)
        age = np.tile(drawn["age"] + rng.random(cases), 2)
        cohort = np.tile(rng.random(cases) < cohort_share, 2)
        family_history = case * (LOG_RR["family_history"] + inflation * ~cohort)
        endoscopy = logit(self.endoscopy(age)) + case * LOG_RR["endoscopy"]
        return pd.DataFrame(
            {
                "IID": _ids("D", size),
                "case": case,
                "age": age,
                "sex": np.tile(drawn["sex"], 2),
                "study_type": np.where(cohort, "cohort", "case-control"),
                "score": rng.normal(case * LOG_RR["score"]),
                "family_history": rng.binomial(1, expit(logit(FAMILY_HISTORY) + family_history)),
                "endoscopy": rng.binomial(1, expit(endoscopy)),
            }
        )


def lose(rng: np.random.Generator, people: pd.DataFrame, pace: float = 1.0) -> pd.DataFrame:
    """Censor at the study's end or on moving away, and add screening, which follows risk."""
    size = len(people)
    last_contact = np.minimum(rng.uniform(8, 12, size), rng.exponential(40 / pace, size))
    log_screening_rate = (
        0.9 * people["family_history"] - 0.5 * people["endoscopy"] + 0.5 * (people["age"] >= 50)
    )
    screening = rng.exponential(30 / pace / np.exp(log_screening_rate))
    time = np.minimum(people["time"], last_contact)
    return people.assign(
        time=time,
        status=people["status"].where(people["time"] <= last_contact, 0),
        screen_time=np.where(screening < time, screening, np.nan),
    )


def write_gera_example(
    folder: Path, ids: Sequence[str] | None = None, genetic: np.ndarray | None = None, seed: int = 1
) -> None:
    """Write followup.tsv, development.tsv, rates.tsv and models.yaml.

    The fewer the people, the commoner the disease is made. With `ids`, the follow-up is of those
    people, and their risk follows `genetic`, if given.
    """
    rng = np.random.default_rng(seed)
    size = 30_000 if ids is None else len(ids)
    population = GeraPopulation(example_rates(float(np.clip(120_000 / size, 1, 25))))
    score = rng.normal(size=size) if genetic is None else (genetic - genetic.mean()) / genetic.std()
    followup = lose(rng, population.cohort(rng, np.asarray(score)))
    followup["ancestry"] = rng.choice(list(ANCESTRIES), size, p=list(ANCESTRIES.values()))
    followup["prevalent"] = rng.binomial(1, 0.01, size)
    if ids is not None:
        followup["IID"] = list(ids)
    write_tsv(followup.round(4), folder / "followup.tsv")
    write_tsv(population.case_control(rng, 10_000).round(4), folder / "development.tsv")
    write_tsv(population.rates, folder / "rates.tsv")
    (folder / "models.yaml").write_text(MODELS)


def _relative_risk(people: pd.DataFrame) -> np.ndarray:
    return np.exp(people[list(LOG_RR)].to_numpy() @ list(LOG_RR.values()))


def _ids(prefix: str, size: int) -> pd.Series:
    return prefix + pd.Series(np.arange(1, size + 1)).astype(str)


def _event_ages(
    rng: np.random.Generator,
    years: pd.DataFrame,
    rate: str,
    age: np.ndarray,
    relative_risk: np.ndarray | float,
) -> np.ndarray:
    """Draw the age at which each person, well at `age`, has the event of the column `rate`.

    It is infinite for those who outlast the `years`.
    """
    edges = np.append(years["age"], years["age"].max() + 1)
    cumulative = np.append(0, years[rate].cumsum())
    reached = np.interp(age, edges, cumulative) + rng.exponential(size=len(age)) / relative_risk
    return np.interp(reached, cumulative, edges, right=np.inf)
