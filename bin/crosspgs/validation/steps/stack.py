"""Stacks the folds into one score per person."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import CONTROL, Cohort
from crosspgs.graph import Size, Step, first_of
from crosspgs.methods import recommended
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

NAME = ["trait", "source", "method"]
KEY = [*NAME, "fold", "half", "candidate"]
CHOICE = ["threshold", "penalty", "variants", "r", "ensemble_weight"]
OVERFITS = (
    "--validation stack chose each threshold on the people whom it then scored. These scores "
    "overfit, and their accuracy and p-values are too good. Use them only for comparison. "
    "Such a run has no ensemble, and exports no weights."
)


@dataclass(frozen=True)
class StackSettings:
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
    prepared, notes = Cohort(cohort), Notes()
    folds, order = prepared.split, {name: k for k, name in enumerate(prepared.layout.trained)}

    def parts_of(trait: str) -> list[Validated]:
        """Mapped anew for each trait, so that what has been read is let go."""
        return [store.load(files[trait, k], Validated, fold=k) for k in range(1, folds.folds + 1)]

    tables, loans = {}, []
    for path in sorted(validated.glob("*.validated")):
        part = store.load(path, Validated)
        tables[path] = part.tried
        if part.loans is not None:
            loans.append(part.loans[part.loans["trait"] != CONTROL])
    files = {key: path for path, own in tables.items() for key, _ in own.groupby(["trait", "fold"])}
    table = pd.concat(tables.values(), ignore_index=True)
    table = table.assign(order=table["trait"].map(order)).sort_values(["order", *KEY[1:]])

    scores: dict[ScoreName, np.ndarray] = {}
    for trait, of_trait in table.groupby("trait", sort=False):
        parts = parts_of(trait)
        for key, own in of_trait.groupby(NAME, sort=False):
            name = ScoreName(*key)
            stacked = np.empty((*parts[0].scores[name].shape[:-1], len(folds.fold)), np.float32)
            for k, part in enumerate(parts):
                stacked[..., folds.members(k)] = part.scores[name]
            if settings.validation == "stack":
                correlations = _everyone(prepared, trait).correlations(stacked.astype(np.float64))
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

    if overfit_mark(settings.validation):
        notes.warn(OVERFITS, first=True)
    else:
        check_confounding(prepared, samples, parts_of, columns, notes, out)
        exporter = WeightsExporter(prepared, few_calls, out / "weights", settings.build)
        _write_shares(prepared, part, out)
        for trait in prepared.layout.traits:
            exporter.export(trait, parts_of(trait), notes)
        largest_share = part.shares == part.shares.max(axis=1, keepdims=True, initial=0)
        ancestries = dict(zip(part.ancestries, largest_share.T, strict=True))
        for trait in dict.fromkeys(name.trait for name in scores if name.source == "meta"):
            its_scores = {name: score for name, score in scores.items() if name.trait == trait}
            values = prepared.phenotypes([trait])[:, 0]
            warn_of_unhelpful_gwas(its_scores, values, prepared.covariates, ancestries, notes)
    _write_choices(settings, prepared, table.drop(columns="order"), scores, out)
    if loans:
        report_borrowing(pd.concat(loans), settings.borrow, prepared, notes, out)
    notes.save(out / "stack.notes.json")


def _write_shares(cohort: Cohort, validated: Validated, out: Path) -> None:
    """The shares in which each person gets the ancestries' blends."""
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
    tried.to_parquet(out / "candidates.parquet", index=False)
    chosen = tried[tried["coefficient"] != 0]
    shown = chosen[[*KEY[:-1], *(name for name in CHOICE if name in chosen)]]
    shown = shown.astype({name: np.float32 for name in CHOICE[-2:] if name in chosen})
    write_tsv(shown.assign(**overfit_mark(settings.validation)), out / "thresholds.tsv")
    if "enrichment" in chosen:
        write_tsv(enrichment(chosen), out / "annotations.tsv")
    if "unexplained" in chosen or "ensemble_weight" in chosen:
        prevalences = read_prevalence(settings.prevalence, cohort.kinds)
        learnt = heritability(chosen, scores, cohort, prevalences)
        if len(learnt):
            write_tsv(learnt, out / "heritability.tsv")
        save_section(out, "methods", ready, methods_section(chosen, learnt))
