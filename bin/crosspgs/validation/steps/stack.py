"""Stacks the folds into one score per person."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import CONTROL, Cohort
from crosspgs.methods.candidates import ScoreName, recommended
from crosspgs.methods.choices import STACK_WARNING, overfit_mark
from crosspgs.notes import Notes
from crosspgs.stats.inference import accuracy
from crosspgs.stats.tuning import Tuning, best_candidate
from crosspgs.tables.write import write_tsv
from crosspgs.task import Settings
from crosspgs.validation.export_weights import WeightsExporter
from crosspgs.work import NAME, load_split

KEY = [*NAME, "fold", "half", "candidate"]
ALARMING_Z = 3.1  # by chance, in one run of a thousand
CHOICE = ["threshold", "penalty", "variants", "r", "ensemble_weight"]


def stack_folds(
    settings: Settings,
    cohort: Path,
    split: Path,
    statistics: Path,
    few_calls: Path,
    validated: Path,
    out: Path = Path(),
) -> None:
    """Write cross_predicted.parquet, candidates.parquet, weights/ and the tables of choices."""
    prepared, folds, notes = Cohort(cohort), load_split(split), Notes()
    tables = {path: pd.read_parquet(path) for path in validated.glob("*.parquet")}
    order = {trait: number for number, trait in enumerate(prepared.layout.trained)}
    table = pd.concat(
        [own.assign(file=str(path.with_suffix(".npz"))) for path, own in tables.items()],
        ignore_index=True,
    )
    table["order"] = table["trait"].map(order)
    table = table.sort_values(["order", *KEY[1:]])

    scores: dict[ScoreName, np.ndarray] = {}
    for key, own in table.groupby(NAME, sort=False):
        name = ScoreName(*key)
        parts = [np.load(file)[str(name)] for file in own["file"].unique()]
        stacked = np.empty((*parts[0].shape[:-1], len(folds.fold)), np.float32)
        for k, part in enumerate(parts):
            stacked[..., folds.members(k)] = part
        if settings["validation"] == "stack":
            values = prepared.phenotypes([name.trait])[:, 0]
            everyone = Tuning.on(np.ones(len(values), bool), values, prepared.covariates)
            correlations = everyone.correlations(stacked.astype(np.float64))
            best = best_candidate(correlations)
            stacked = stacked[best].copy()
            table.loc[own.index, "r"] = correlations[own["candidate"]]
            table.loc[own.index, "coefficient"] = (own["candidate"] == best).astype(float)
        scores[name] = stacked

    if prepared.layout.shuffled:
        control = scores[recommended([name for name in scores if name.trait == CONTROL])]
        _note_control(prepared, control, notes)
        table = table[table["trait"] != CONTROL]

    columns = {"fold": folds.fold + 1, "half": folds.half + 1}
    for trait in prepared.layout.traits:
        own_names = [name for name in scores if name.trait == trait]
        columns |= {str(name): scores[name] for name in own_names}
        columns[trait] = scores[recommended(own_names)]
    everything = pd.DataFrame(dict(prepared.people[["FID", "IID"]]) | columns, copy=False)
    everything.to_parquet(
        out / "cross_predicted.parquet", index=False, compression=None, use_dictionary=False
    )

    if overfit_mark(settings):
        notes.warn(STACK_WARNING)
    else:
        exporter = WeightsExporter(prepared, statistics, few_calls, out / "weights")
        for trait, own in table.groupby("trait", sort=False):
            halves = [np.load(file)[f"{trait}.weights"] for file in own["file"].unique()]
            exporter.export(str(trait), np.vstack(halves), notes)
    _write_choices(settings, prepared, table.drop(columns=["file", "order"]), out)
    notes.save(out / "stack.notes.json")


def _note_control(cohort: Cohort, score: np.ndarray, notes: Notes) -> None:
    values = cohort.phenotypes([CONTROL])[:, 0]
    group = Tuning.on(np.ones(len(values), bool), values, cohort.covariates)
    found = accuracy(score[None, group.people].astype(np.float64), group.trait, group.basis)
    numbers = {name: float(value[0]) for name, value in vars(found).items()}
    notes.facts["control"] = numbers | {"trait": cohort.layout.shuffled}
    if numbers["z"] > ALARMING_Z:
        notes.warn(
            f"The negative control, a shuffled copy of {cohort.layout.shuffled}, was predicted "
            f"(r = {numbers['r']:.3f}). Do not trust this run's accuracies."
        )


def _write_choices(settings: Settings, cohort: Cohort, tried: pd.DataFrame, out: Path) -> None:
    tried.to_parquet(out / "candidates.parquet", index=False)
    chosen = tried[tried["coefficient"] != 0]
    shown = chosen[[*KEY[:-1], *(name for name in CHOICE if name in chosen)]]
    shown = shown.astype({name: np.float32 for name in CHOICE[-2:] if name in chosen})
    write_tsv(shown.assign(**overfit_mark(settings)), out / "thresholds.tsv")
    if "h2" in chosen or "ensemble_weight" in chosen:
        from crosspgs.validation.methods_section import heritability, methods_section

        learnt = heritability(chosen, cohort.layout.binary)
        if len(learnt):
            write_tsv(learnt, out / "heritability.tsv")
        (out / "15_methods.html").write_text(methods_section(chosen, learnt), encoding="utf-8")
