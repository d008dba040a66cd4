"""Small risk studies, run through the real steps but without their figures."""

from dataclasses import fields

import numpy as np
import pandas as pd

from crosspgs.api.parameters import rules
from crosspgs.notes import Notes
from crosspgs.risk.inputs.load import Inputs, load_models
from crosspgs.risk.inputs.scores import read_score
from crosspgs.risk.inputs.staged import Staged
from crosspgs.risk.results import predictions, tabulate
from crosspgs.risk.settings import RiskSettings
from crosspgs.settings import typed
from crosspgs.simulation.gera import Population, lose, smooth_rates
from crosspgs.tables.write import write_tsv

FULL = (
    "full: {terms: [score, family_history, endoscopy], adjust: [age, sex], "
    "by_study_type: [family_history]}\n"
)


def parameters(**changes):
    """What the pipeline hands a risk step: the schema's defaults, but for `changes`."""
    defaults = {name: rule.get("default") for name, rule in rules().items()}
    return (
        defaults
        | {"weights_names": [], "saved_models": [], "trains": False, "save_model": None}
        | changes
    )


def settings(**changes):
    return typed(RiskSettings, parameters(**changes))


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
    return typed(Staged, {f.name: sorted(folder.glob(f"{f.name}/**/*.*")) for f in fields(Staged)})


class Run:
    def __init__(self, folder, files, **changes):
        own, staged = settings(**changes), stage(folder, files)
        self.notes = Notes()
        models = load_models(own, staged)
        inputs = Inputs(
            own, staged, models, read_score(own, staged, models, self.notes), self.notes
        )
        self.study = inputs.study()

    def tables(self):
        return tabulate(self.study, self.notes)

    def risks(self):
        return predictions(self.study).set_index(["model", "horizon", "IID"])["risk"].sort_index()

    def counts(self):
        return {count.what: count.count for count in self.notes.counts}
