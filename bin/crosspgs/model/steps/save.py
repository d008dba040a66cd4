"""Saves a run's scores as a model, with which to score other people."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.genotypes.blocks import Sample
from crosspgs.graph import Step, first_of, only_if
from crosspgs.model.fitting import Score, fit_model
from crosspgs.model.reference import Reference
from crosspgs.notes import Notes
from crosspgs.population.folds import draw_sample, lots
from crosspgs.tables.spellings import is_none
from crosspgs.validation.export_weights import Averaged, Exported, averaged_file
from crosspgs.weights.terms import load_terms
from crosspgs.weights.training import LEAST_COHORT


@dataclass(frozen=True)
class SaveSettings:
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
    prepared, notes = Cohort(cohort), Notes()
    scores = list(_trained(prepared, *trained)) if trained else []
    scores += _published(prepared, published, terms, notes)
    if samples:
        reference, usable = _surveyed(prepared, samples), prepared.statistics["usable"].to_numpy()
    else:
        lot = lots(prepared.people[["FID", "IID"]], settings.seed, "LD")
        people = draw_sample(lot, settings.ld_people)
        reference = Reference(people, prepared.open_all(genotypes), people, None)
        usable = np.ones(len(prepared.variants()), bool)

    if len(reference.people) < LEAST_COHORT:
        few = f"A model needs {LEAST_COHORT} people in the cohort, and in --ld_people"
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


def _surveyed(cohort: Cohort, samples: list[Path]) -> Reference:
    sources = sorted((store.load(own, Sample) for own in samples), key=lambda s: s.variants.start)
    places = np.flatnonzero(cohort.people["passed"].to_numpy()[cohort.ld_people])
    mean = cohort.statistics["mean"].to_numpy()
    return Reference(cohort.ld_people[places], sources, places, mean)


def _trained(cohort: Cohort, untransformed: Path, averaged: Path) -> Iterator[Score]:
    def as_score(trait: str, own: Averaged) -> Score:
        terms = own.weights.sort_index().to_frame("weight").assign(dominance=np.float32(0))
        return Score(trait, terms, own.honest.astype(float), cohort.measured([trait])[:, 0])

    for trait in cohort.layout.traits:
        if (path := averaged_file(averaged, trait)).exists():
            exported, measured = store.load(path, Exported), cohort.kind(trait).measured
            yield replace(
                as_score(trait, exported.fixed),
                original=Cohort(untransformed).measured([trait])[:, 0] if measured else None,
                parts={name: as_score(trait, own) for name, own in exported.parts.items()},
                centres=exported.centres,
            )


def _published(
    cohort: Cohort, published: list[Path], terms: list[Path], notes: Notes
) -> Iterator[Score]:
    for sums in map(pd.read_parquet, published):
        for number, name in enumerate(sums.columns[2:]):
            if (table := load_terms(cohort, terms, number)) is None:
                notes.warn(
                    f"{name}: model/ leaves it out, as --max_variants took some of its variants. "
                    "A run with --weights and --save_model, but no --pheno, makes its model."
                )
            else:
                yield Score(name, table, sums[name].to_numpy(float))
