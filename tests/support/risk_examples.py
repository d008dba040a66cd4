"""Small risk studies, run through the real steps but without their figures."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.api.keywords import RULES
from crosspgs.notes import Notes
from crosspgs.risk.inputs.load import RiskInputs, load_specifications
from crosspgs.risk.inputs.scores import read_score
from crosspgs.risk.predictions import project, risk_table
from crosspgs.risk.results import predictions, tabulate
from crosspgs.risk.settings import RiskSettings, Staged
from crosspgs.settings import typed
from crosspgs.simulation.gera import GeraPopulation, example_rates, lose
from crosspgs.tables.write import write_tsv

FULL = (
    "full: {terms: [score, family_history, endoscopy], adjust: [age, sex], "
    "by_study_type: [family_history]}\n"
)


def parameters(**changes):
    """What the pipeline hands a risk step: the schema's defaults, but for `changes`."""
    defaults = {name: rule.get("default") for name, rule in RULES.items()}
    return (
        defaults
        | {"weights_names": [], "saved_models": [], "trains": False, "saves_model": False}
        | changes
    )


def settings(**changes):
    return typed(RiskSettings, parameters(**changes))


def example(people=3000, seed=1):
    """The inputs of a study of a disease common enough for few people."""
    rng, population = np.random.default_rng(seed), GeraPopulation(example_rates(15))
    return {
        "followup": lose(rng, population.cohort(rng, rng.normal(size=people))),
        "development": population.case_control(rng, 1500),
        "rates": population.rates,
        "risk_models": FULL,
    }


def stage(folder, files):
    """Lay out DataFrames or texts as a task finds them; None leaves one out."""
    for option, content in files.items():
        path = folder / option / (option + (".yaml" if option == "risk_models" else ".tsv"))
        if isinstance(content, pd.DataFrame):
            write_tsv(content, path)
        elif content is not None:
            path.parent.mkdir(parents=True)
            path.write_bytes(content.encode())
    staged = {}
    for field in fields(Staged):
        paths = sorted(folder.glob(f"{field.name}/**/*.*"))
        staged[field.name] = paths if field.type == list[Path] else next(iter(paths), None)
    return Staged(**staged)


def risks_of_people(folder, files, **changes):
    """The table of predictions for `files["people"]`, and the notes."""
    chosen = settings(**changes)
    staged = stage(folder, files)
    notes = Notes()
    inputs = RiskInputs(chosen, staged, load_specifications(chosen, staged), None, notes)
    people, applied = inputs.people(inputs.study() if staged.followup else None)
    plan = inputs.plan
    risks = {name: project(people, applied[name], plan.horizons, plan.to_ages) for name in applied}
    return risk_table(people, applied, risks), notes


def with_dates(followup):
    """A follow-up in years as one in dates. Everybody enters on the same day."""

    def day(years):
        days = pd.to_timedelta(np.ceil(years * 365.25), "D")
        return (pd.Timestamp("2005-03-01") + days).dt.strftime("%Y-%m-%d")

    end = day(followup["time"])
    return followup.drop(columns=["age", "time", "status", "screen_time"], errors="ignore").assign(
        birth_date=day(-followup["age"]),
        entry_date="2005-03-01",
        last_date=end,
        diagnosis_date=end.where(followup["status"] == 1),
        death_date=end.where(followup["status"] == 2),
    )


class Run:
    def __init__(self, folder, files, **changes):
        chosen, staged = settings(**changes), stage(folder, files)
        self.notes = Notes()
        models = load_specifications(chosen, staged)
        inputs = RiskInputs(
            chosen, staged, models, read_score(chosen, staged, models, self.notes), self.notes
        )
        self.study = inputs.study()

    def tables(self):
        return tabulate(self.study, self.notes)

    def risks(self):
        return predictions(self.study).set_index(["model", "horizon", "IID"])["risk"].sort_index()

    def counts(self):
        return {count.what: count.count for count in self.notes.counts}
