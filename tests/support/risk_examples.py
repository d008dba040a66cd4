"""Small risk studies, run through the real steps but without their figures."""

import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.notes import Notes
from crosspgs.risk.inputs.load import load_models, load_study
from crosspgs.risk.inputs.scores import read_score
from crosspgs.risk.inputs.staged import Staged
from crosspgs.risk.results import predictions, tabulate
from crosspgs.risk.settings import RiskSettings
from crosspgs.simulation.gera import Population, lose, smooth_rates
from crosspgs.tables.write import write_tsv

FULL = (
    "full: {terms: [score, family_history, endoscopy], adjust: [age, sex], "
    "by_study_type: [family_history]}\n"
)


def settings(**changes):
    """What the pipeline hands a risk step: the schema's defaults, but for `changes`."""
    schema = json.loads((Path(__file__).parents[2] / "nextflow_schema.json").read_text())
    rules = {k: v for group in schema["$defs"].values() for k, v in group["properties"].items()}
    defaults = {
        f.name: rules[f.name].get("default") if f.name in rules else []
        for f in fields(RiskSettings)
    }
    return defaults | changes


def example(people=3000, seed=1):
    """The inputs of a study of a disease common enough for few people."""
    rng, population = np.random.default_rng(seed), Population(smooth_rates(15))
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
    return folder


class Run:
    def __init__(self, folder, files, **changes):
        own, staged = RiskSettings(**settings(**changes)), Staged.find(stage(folder, files))
        self.notes = Notes()
        score = read_score(own, staged, self.notes)
        self.study = load_study(own, staged, load_models(own, staged), score, self.notes)

    def tables(self):
        return tabulate(self.study, self.notes)

    def risks(self):
        return predictions(self.study).set_index(["model", "horizon", "IID"])["risk"].sort_index()

    def counts(self):
        return {count.what: count.count for count in self.notes.counts}
