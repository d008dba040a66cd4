"""Stacks the folds into one score per person."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.io.cohort import Cohort
from crosspgs.io.results import write_tsv
from crosspgs.io.work import load_split
from crosspgs.notes import Notes
from crosspgs.prediction.candidates import ScoreName, recommended
from crosspgs.prediction.validation import Tuning, best_candidate
from crosspgs.steps.choices import STACK_WARNING, overfit_mark
from crosspgs.task import Settings

NAME = ["trait", "source", "method"]


def stack_folds(
    settings: Settings, cohort: Path, split: Path, validated: Path, out: Path = Path()
) -> None:
    """Write cross_predicted.parquet, candidates.parquet and thresholds.tsv."""
    prepared, folds = Cohort(cohort), load_split(split)
    tables = {path: pd.read_parquet(path) for path in validated.glob("*.parquet")}
    order = {trait: number for number, trait in enumerate(prepared.layout.traits)}
    table = pd.concat(
        [own.assign(file=str(path.with_suffix(".npz"))) for path, own in tables.items()],
        ignore_index=True,
    )
    table["order"] = table["trait"].map(order)
    table = table.sort_values(["order", "source", "method", "fold", "half", "candidate"])

    scores: dict[ScoreName, np.ndarray] = {}
    for key, own in table.groupby(NAME, sort=False):
        name = ScoreName(*key)
        parts = [np.load(file)[str(name)] for file in own["file"].unique()]
        stacked = np.empty((*parts[0].shape[:-1], len(folds.fold)), np.float32)
        for k, part in enumerate(parts):
            stacked[..., folds.members(k)] = part
        if settings["validation"] == "stack":
            trait = prepared.phenotypes([name.trait])[:, 0]
            everyone = Tuning.on(np.ones(len(trait), bool), trait, prepared.covariates)
            correlations = everyone.correlations(stacked.astype(np.float64))
            best = best_candidate(correlations)
            stacked = stacked[best].copy()
            table.loc[own.index, "r"] = correlations[own["candidate"]]
            table.loc[own.index, "coefficient"] = (own["candidate"] == best).astype(float)
        scores[name] = stacked

    columns = {"fold": folds.fold + 1, "half": folds.half + 1}
    for trait in prepared.layout.traits:
        own_names = [name for name in scores if name.trait == trait]
        columns |= {str(name): scores[name] for name in own_names}
        columns[trait] = scores[recommended(own_names)]
    everything = pd.DataFrame(dict(prepared.people[["FID", "IID"]]) | columns, copy=False)
    everything.to_parquet(
        out / "cross_predicted.parquet", index=False, compression=None, use_dictionary=False
    )

    table = table.drop(columns=["file", "order"])
    table.to_parquet(out / "candidates.parquet", index=False)
    chosen = table[table["coefficient"] != 0].drop(columns=["candidate", "coefficient"])
    write_tsv(
        chosen.astype({"r": np.float32}).assign(**overfit_mark(settings)), out / "thresholds.tsv"
    )
    notes = Notes()
    if overfit_mark(settings):
        notes.warn(STACK_WARNING)
    notes.save(out / "stack.notes.json")
