"""Stacks the folds into one score per person."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import CONTROL, Cohort
from crosspgs.graph import Size, Step, first_of
from crosspgs.methods import METHODS, recommended
from crosspgs.methods.candidates import ScoreName
from crosspgs.notes import Notes
from crosspgs.report.sections import ready, save_section
from crosspgs.stats.inference import ALARMING_Z, accuracy
from crosspgs.stats.tuning import Tuning, best_candidate
from crosspgs.tables.write import write_tsv
from crosspgs.traits.prevalence import read_prevalence
from crosspgs.validation.confounding import check_confounding
from crosspgs.validation.export_weights import WeightsExporter
from crosspgs.validation.heritability import heritability
from crosspgs.validation.report.borrowing import report_borrowing
from crosspgs.validation.report.methods import enrichment, methods_section
from crosspgs.validation.unhelpful_gwas import warn_of_unhelpful_gwas
from crosspgs.validation.validated import Validated, overfit_mark

# Columns of `Validated.tried`: those that name a score, identify a row, and describe a choice.
SCORE_COLUMNS = ["trait", "source", "method"]
KEY_COLUMNS = [*SCORE_COLUMNS, "fold", "half", "candidate"]
TUNED_COLUMNS = dict.fromkeys(name for method in METHODS.values() for name in method.tuned)
CHOICE_COLUMNS = [*TUNED_COLUMNS, "variants", "r", "ensemble_weight"]
OVERFITS = (
    "--validation stack chose each threshold on the people whom it then scored. These scores "
    "overfit, and their accuracy and p-values are too good. Use them only for comparison. "
    "Such a run has no ensemble, and exports no weights."
)


@dataclass(frozen=True)
class StackSettings:
    """The parameters that `stack_folds` depends on."""

    validation: str
    build: str | None
    borrow: list[str]
    prevalence: str | None


@Step(
    "STACK",
    "Stacks the folds into one score per person, and averages their weights for new people.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    size=lambda plan: Size(plan.stack_gigabytes),
    takes={
        "cohort": "final_cohort",
        "validated": first_of("borrowed", "validated", as_folder=True),
    },
    makes={
        "cross_predicted": "cross_predicted.parquet",
        "candidates": "candidates.parquet",
        "averaged": "averaged",
    },
    publishes=["*.tsv", "weights"],
    personal=["ancestry_shares.tsv"],
    shares="stacking",
    number=5,
    script="crosspgs_stack.py",
)
def stack_folds(
    settings: StackSettings,
    cohort: Path,
    few_calls: Path,
    samples: list[Path],
    validated: Path,
    out: Path = Path(),
) -> None:
    """Write cross_predicted.parquet, candidates.parquet, weights/ and the tables of choices.

    The survey's `samples` of genotypes serve to check the scores for confounding.
    """
    prepared = Cohort(cohort)
    notes = Notes()
    files = _ValidatedFiles(validated, prepared)
    tried = files.tried
    scores = _stack_scores(prepared, files, tried, choose_here=settings.validation == "stack")

    if prepared.layout.shuffled:
        control = scores[recommended([name for name in scores if name.trait == CONTROL])]
        _note_control(prepared, control, notes)
        tried = tried[tried["trait"] != CONTROL]
    columns = _write_cross_predicted(prepared, scores, out)

    if overfit_mark(settings.validation):
        notes.warn(OVERFITS, first=True)
    else:
        check_confounding(prepared, samples, files.folds_of, columns, notes, out)
        exporter = WeightsExporter(prepared, few_calls, out / "weights", settings.build)
        for trait in prepared.layout.traits:
            exporter.export(trait, files.folds_of(trait), notes)
        any_fold = files.folds_of(prepared.layout.traits[0])[0]  # all have the same ancestries
        _write_shares(prepared, any_fold, out)
        _check_external_gwas(prepared, scores, any_fold, notes)
    _write_choices(settings, prepared, tried, scores, out)
    if files.borrowed:
        report_borrowing(pd.concat(files.borrowed), settings.borrow, prepared, notes, out)
    notes.save(out / "stack.notes.json")


class _ValidatedFiles:
    """The files of split validation in a `folder`: one for each fold and batch of traits."""

    def __init__(self, folder: Path, cohort: Cohort) -> None:
        self._folds = range(1, cohort.split.folds + 1)
        self._paths: dict[tuple[str, int], Path] = {}
        self.borrowed: list[pd.DataFrame] = []
        tables = []
        for path in sorted(folder.glob("*.validated")):
            batch = store.load(path, Validated)
            tables.append(batch.tried)
            for trait in batch.tried["trait"].unique():
                self._paths[trait, batch.fold] = path
            if batch.borrowed is not None:
                self.borrowed.append(batch.borrowed[batch.borrowed["trait"] != CONTROL])
        # All their rows, with the traits in the cohort's order.
        tried = pd.concat(tables, ignore_index=True)
        order = {trait: place for place, trait in enumerate(cohort.layout.trained)}
        tried = tried.assign(order=tried["trait"].map(order))
        self.tried = tried.sort_values(["order", *KEY_COLUMNS[1:]]).drop(columns="order")

    def folds_of(self, trait: str) -> list[Validated]:
        """Each fold's batch that has the `trait`. It is mapped anew, so that memory is let go."""
        return [store.load(self._paths[trait, fold], Validated, fold=fold) for fold in self._folds]


def _stack_scores(
    cohort: Cohort, files: _ValidatedFiles, tried: pd.DataFrame, choose_here: bool
) -> dict[ScoreName, np.ndarray]:
    """Return each score for everybody, each from their own fold.

    With `choose_here`, the folds still have every candidate. The one that does best in everybody
    is then taken, which overfits, and `tried` is changed to say so.
    """
    split = cohort.split
    scores = {}
    for trait, of_trait in tried.groupby("trait", sort=False):
        folds = files.folds_of(trait)
        for key, rows in of_trait.groupby(SCORE_COLUMNS, sort=False):
            name = ScoreName(*key)
            stacked = np.empty((*folds[0].scores[name].shape[:-1], len(split.fold)), np.float32)
            for number, fold in enumerate(folds):
                stacked[..., split.members(number)] = fold.scores[name]
            if choose_here:
                correlations = _everyone(cohort, trait).correlations(stacked.astype(np.float64))
                best = best_candidate(correlations)
                stacked = stacked[best].copy()
                tried.loc[rows.index, "r"] = correlations[rows["candidate"]]
                tried.loc[rows.index, "coefficient"] = (rows["candidate"] == best).astype(float)
            scores[name] = stacked
    return scores


def _write_cross_predicted(
    cohort: Cohort, scores: dict[ScoreName, np.ndarray], out: Path
) -> dict[str, np.ndarray]:
    """Write every score, with each trait's recommended one under its name. Return the columns."""
    columns = {"fold": cohort.split.fold + 1, "half": cohort.split.half + 1}
    for trait in cohort.layout.traits:
        names = [name for name in scores if name.trait == trait]
        columns |= {str(name): scores[name] for name in names}
        columns[trait] = scores[recommended(names)]
    table = pd.DataFrame(dict(cohort.people[["FID", "IID"]]) | columns, copy=False)
    table.to_parquet(
        out / "cross_predicted.parquet", index=False, compression=None, use_dictionary=False
    )
    return columns


def _check_external_gwas(
    cohort: Cohort, scores: dict[ScoreName, np.ndarray], validated: Validated, notes: Notes
) -> None:
    """Warn of the GWAS that did not help. A person counts in the ancestry of their top share."""
    shares = validated.shares
    is_largest = shares == shares.max(axis=1, keepdims=True, initial=0)
    ancestries = dict(zip(validated.ancestries, is_largest.T, strict=True))
    for trait in dict.fromkeys(name.trait for name in scores if name.source == "meta"):
        of_trait = {name: score for name, score in scores.items() if name.trait == trait}
        values = cohort.phenotypes([trait])[:, 0]
        warn_of_unhelpful_gwas(of_trait, values, cohort.covariates, ancestries, notes)


def _write_shares(cohort: Cohort, validated: Validated, out: Path) -> None:
    """Write the shares in which each person gets the ancestries' blends."""
    if validated.ancestries:
        shares = pd.DataFrame(
            validated.shares, columns=list(validated.ancestries), dtype=np.float32
        )
        table = pd.concat([cohort.people[["FID", "IID"]], shares], axis=1)
        write_tsv(table[cohort.people["passed"]], out / "ancestry_shares.tsv")


def _everyone(cohort: Cohort, trait: str) -> Tuning:
    values = cohort.phenotypes([trait])[:, 0]
    return Tuning.on(np.ones(len(values), bool), values, cohort.covariates)


def _note_control(cohort: Cohort, score: np.ndarray, notes: Notes) -> None:
    """Give the verdict on everybody's `score` for the shuffled trait."""
    group = _everyone(cohort, CONTROL)
    measured = accuracy(score[None, group.people].astype(np.float64), group.trait, group.basis)
    numbers = {name: float(value[0]) for name, value in vars(measured).items()}
    notes.facts["control"] = numbers | {"trait": cohort.layout.shuffled}
    copy = f"a shuffled copy of {cohort.layout.shuffled}"
    size = "it got no score" if np.isnan(numbers["r"]) else f"r = {numbers['r']:.3f}"
    false_alarms = "Without a leak, about one run in 1,000 fails."
    if numbers["z"] > ALARMING_Z:
        notes.warn(
            f"The negative control FAILED: {copy} was predicted ({size}), so phenotypes may have "
            f"leaked into their own scores. Do not trust this run's accuracies. {false_alarms}",
            first=True,
        )
    else:
        notes.verdicts.append(
            f"The negative control passed: {copy} was not predicted ({size}). {false_alarms}"
        )


def _write_choices(
    settings: StackSettings,
    cohort: Cohort,
    tried: pd.DataFrame,
    scores: dict[ScoreName, np.ndarray],
    out: Path,
) -> None:
    """Write what each half chose, and what the chosen fits learnt of the traits."""
    tried.to_parquet(out / "candidates.parquet", index=False)
    chosen = tried[tried["coefficient"] != 0]
    shown = chosen[[*KEY_COLUMNS[:-1], *(name for name in CHOICE_COLUMNS if name in chosen)]]
    shown = shown.astype({name: np.float32 for name in CHOICE_COLUMNS[-2:] if name in chosen})
    write_tsv(shown.assign(**overfit_mark(settings.validation)), out / "thresholds.tsv")
    if "enrichment" in chosen:
        write_tsv(enrichment(chosen), out / "annotations.tsv")
    if "unexplained" in chosen or "ensemble_weight" in chosen:
        prevalences = read_prevalence(settings.prevalence, cohort.kinds)
        learnt = heritability(chosen, scores, cohort, prevalences)
        if len(learnt):
            write_tsv(learnt, out / "heritability.tsv")
        save_section(out, "methods", ready, methods_section(chosen, learnt))
