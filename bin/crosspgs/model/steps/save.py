"""Saves a run's scores as a model, with which to score other people."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.genotypes.blocks import load_samples
from crosspgs.graph import Step, first_of, only_if
from crosspgs.model.fitting import CohortScore, fit_model
from crosspgs.model.reference import ReferenceSample
from crosspgs.model.withholding import fewest_people
from crosspgs.notes import Notes
from crosspgs.population.folds import draw_sample, lots
from crosspgs.tables.spellings import is_none
from crosspgs.validation.export_weights import Averaged, Exported, averaged_file
from crosspgs.weights.terms import load_terms


@dataclass(frozen=True)
class SaveSettings:
    """The parameters that `save_model` depends on."""

    pcs: list[str]
    ld_people: int
    seed: int


@Step(
    "SAVE_MODEL",
    "Saves the run's scores as a model for other people.",
    workflow="USE_SCORES",
    when=lambda run: run.saves_model,
    takes={
        "cohort": first_of("final_cohort", "roster"),
        "trained": ("cohort", "averaged"),
        "genotypes": only_if(lambda run: not run.trains, "genotypes"),
    },
    publishes=["model"],
    shares="ending",
    labels=["heavy"],
)
def save_model(
    settings: SaveSettings,
    cohort: Path,
    trained: list[Path],
    samples: list[Path],
    published: list[Path],
    terms: list[Path],
    genotypes: list[Path],
    out: Path = Path(),
) -> None:
    """Write model/, from the survey's `samples` or, in a run that has none, the `genotypes`.

    `trained` holds the cohort before --transform and the folder of averaged weights. `published`
    holds any --weights scores, and `terms` has their folders.
    """
    prepared = Cohort(cohort)
    notes = Notes()
    scores = list(_trained_scores(prepared, *trained)) if trained else []
    scores += _published_scores(prepared, published, terms, notes)
    if samples:
        reference = _ld_sample(prepared, samples)
        usable = prepared.statistics["usable"].to_numpy()
    else:
        lot = lots(prepared.people[["FID", "IID"]], settings.seed, "LD")
        people = draw_sample(lot, settings.ld_people)
        reference = ReferenceSample(people, prepared.open_all(genotypes), people, None)
        usable = np.ones(len(prepared.variants()), bool)

    if len(reference.people) < fewest_people():
        few = f"A model needs {fewest_people():,} people in the cohort, and in --ld_people"
        if not trained:
            raise InputError(f"{few}. Leave out --save_model, or give a larger cohort.")
        notes.warn(f"{few}, so there is no model/.")
    elif scores:
        adjust = not (settings.pcs and is_none(settings.pcs))
        model = fit_model(out / "model", prepared, reference, usable, scores, adjust, notes)
        if model.terms:
            model.save()
            notes.count("model/", "people", "in its reference sample", len(reference.people))
            notes.count("model/", "variants", "used for its PCs", len(model.panel))
            notes.count("model/", "covariates", "PCs that adjust its scores", model.adjusting)
    notes.save(out / "save_model.notes.json")


def _ld_sample(cohort: Cohort, samples: list[Path]) -> ReferenceSample:
    """The people of the LD sample who passed quality control, with their calls in `samples`."""
    places = np.flatnonzero(cohort.people["passed"].to_numpy()[cohort.ld_people])
    mean = cohort.statistics["mean"].to_numpy()
    return ReferenceSample(cohort.ld_people[places], load_samples(samples), places, mean)


def _trained_scores(cohort: Cohort, untransformed: Path, averaged: Path) -> Iterator[CohortScore]:
    """Yield each trait's recommended score, from the folder of `averaged` weights."""

    def as_score(trait: str, average: Averaged) -> CohortScore:
        terms = average.weights.sort_index().to_frame("weight").assign(dominance=np.float32(0))
        values = cohort.measured([trait])[:, 0]
        return CohortScore(trait, terms, average.held_out.astype(float), values)

    for trait in cohort.layout.traits:
        path = averaged_file(averaged, trait)
        if not path.exists():  # no variant got a weight
            continue
        exported = store.load(path, Exported)
        original = None
        if cohort.kind(trait).measured:
            original = Cohort(untransformed).measured([trait])[:, 0]
        yield replace(
            as_score(trait, exported.fixed),
            original=original,
            parts={ancestry: as_score(trait, part) for ancestry, part in exported.parts.items()},
            centres=exported.centres,
        )


def _published_scores(
    cohort: Cohort, published: list[Path], terms: list[Path], notes: Notes
) -> Iterator[CohortScore]:
    """Yield each score of --weights. Nobody here trained those, so their sums are held out."""
    for sums in map(pd.read_parquet, published):
        for number, name in enumerate(sums.columns[2:]):
            table = load_terms(cohort, terms, number)
            if table is None:
                notes.warn(
                    f"{name}: model/ leaves it out, as --max_variants took some of its variants. "
                    "A run with --weights and --save_model, but no --pheno, makes its model."
                )
            else:
                yield CohortScore(name, table, sums[name].to_numpy(float))
