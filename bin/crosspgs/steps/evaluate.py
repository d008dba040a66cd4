"""Measures each score against its trait and the outcomes."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.io.cohort import Cohort
from crosspgs.io.p_values import p_text
from crosspgs.io.results import write_tsv
from crosspgs.prediction.candidates import ScoreName
from crosspgs.prediction.inference import accuracy
from crosspgs.prediction.validation import Tuning
from crosspgs.report.accuracy import accuracy_section
from crosspgs.steps.choices import overfit_mark
from crosspgs.task import Settings


def evaluate(
    settings: Settings, cohort: Path, scores: Path, candidates: Path, out: Path = Path()
) -> None:
    """Write metrics.tsv and the report's section on accuracy."""
    prepared, tried = Cohort(cohort), pd.read_parquet(candidates)
    names = [
        ScoreName(*key) for key in tried[["trait", "source", "method"]].drop_duplicates().values
    ]
    everyone = np.ones(len(prepared.people), bool)

    def having(phenotype: str) -> Tuning:
        return Tuning.on(everyone, prepared.phenotypes([phenotype])[:, 0], prepared.covariates)

    def measure(trait: str, against: str, group: Tuning) -> pd.DataFrame:
        columns = [trait, *(str(name) for name in names if name.trait == trait)]
        values = pd.read_parquet(scores, columns=columns).to_numpy(np.float64)[group.people].T
        found = accuracy(values, group.trait, group.basis)
        numbers = {"r": found.r, "r_low": found.low, "r_high": found.high, "r2": found.r**2}
        labels = {"score": columns, "trait": against, "group": "all", "n": len(group.people)}
        rounded = {name: column.astype(np.float32) for name, column in numbers.items()}
        return pd.DataFrame(labels | rounded | {"p": p_text(found.z).to_pandas()})

    tables = [measure(trait, trait, having(trait)) for trait in prepared.layout.traits]
    for outcome in prepared.layout.outcomes:
        group = having(outcome)
        tables += [measure(t, outcome, group) for t in prepared.layout.traits if t != outcome]
    metrics = pd.concat(tables, ignore_index=True)
    write_tsv(metrics.assign(**overfit_mark(settings)), out / "metrics.tsv")
    section = accuracy_section(metrics, tried, bool(overfit_mark(settings)), out / "plots")
    (out / "10_accuracy.html").write_text(section, encoding="utf-8")
