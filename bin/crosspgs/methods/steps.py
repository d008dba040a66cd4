"""Gives each training set to the methods, and saves their candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from crosspgs import store
from crosspgs.cohort.cohort import CONTROL, Cohort
from crosspgs.external.files import load_external
from crosspgs.genotypes.blocks import Genotypes
from crosspgs.graph import Size, Step, each, folder_of
from crosspgs.gwas.files import load_gwas
from crosspgs.ld.ancestry import load_ancestries
from crosspgs.ld.annotations import Annotations
from crosspgs.ld.graph import LdGraph
from crosspgs.ld.reference import Ld
from crosspgs.methods import Needs, chosen_methods
from crosspgs.methods.candidates import Fitted, Nested, ScoreName
from crosspgs.methods.sources import Gatherer
from crosspgs.methods.training import Context
from crosspgs.notes import Notes
from crosspgs.tables.names import file_stem

MISMATCH = (
    "The GWAS disagrees with the cohort: check its trait, its ancestry and its sample sizes, and "
    "whether it lacks many variants."
)
UNLIKE = "Those whose trait was measured may differ in ancestry from the rest: see --train_keep."


@dataclass(frozen=True)
class FitSettings:
    """The parameters on which the candidates depend."""

    seed: int
    shared_only: bool


@dataclass(frozen=True)
class _Job:
    """What one task fits. With `by_half`, the cohort's two halves stand for its folds."""

    settings: FitSettings
    methods: str
    traits: list[int]
    folds: list[int]
    gwas: Path  # a folder, as is the next
    external: Path
    ancestries: list[Path]
    threads: int
    by_half: bool = False


@Step(
    "CLUMP",
    "Clumps and thresholds a fold's training GWAS, meta-analysed with any external one.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: each(
        folds=plan.fold_groups()["graph"],
        traits=plan.batches(),
        methods=[plan.methods_for("graph")],
    ),
    size=lambda plan: Size(400e-9 * plan.variants + plan.source_gigabytes),
    takes={
        "cohort": "final_cohort",
        "gwas": folder_of("training_gwas"),
        "external": folder_of("external_gwas"),
        "ld": "ld_graph",
    },
    after=["CHECK_SUMSTATS"],
    makes={"fitted": "fold{fold}.*.fitted"},
    publishes=["clumps"],
    shares="fitting",
    labels=["array"],
    number=3,
    script="crosspgs_clump.py",
)
def clump(
    settings: FitSettings,
    methods: str,
    traits: list[int],
    folds: list[int],
    cohort: Path,
    ld: Path,
    gwas: Path,
    external: Path,
    ancestries: list[Path],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Fit the methods that need the graph of LD, and list the index variants in clumps/."""
    prepared = Cohort(cohort)
    graph = store.load(ld, LdGraph)
    ids = prepared.variants(["id"])["id"]
    job = _Job(settings, methods, traits, folds, gwas, external, ancestries, threads)
    for fitted in _fit(job, "graph", prepared, graph, [], out):
        for name, clumps in fitted.candidates.items():
            if name.trait != CONTROL and isinstance(clumps, Nested):
                path = out / f"clumps/{file_stem(name.trait)}.{name.source}.fold{fitted.fold}.txt"
                path.parent.mkdir(exist_ok=True)
                lines = ids.take(clumps.variant) + "\n"
                path.write_text("".join(lines.tolist()), encoding="utf-8")


@Step(
    "FIT",
    "Fits the methods that need a GWAS and the band of LD.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: each(
        folds=plan.fold_groups()["band"], traits=plan.batches(), methods=[plan.methods_for("band")]
    ),
    size=lambda plan: Size(plan.fit_gigabytes, 1e10 * plan.band_gigabytes * plan.batch),
    takes={
        "cohort": "final_cohort",
        "gwas": folder_of("training_gwas"),
        "external": folder_of("external_gwas"),
        "ld": "ld_band",
        "annotations": "variant_annotations",
        "genotypes": (),
    },
    after=["CHECK_SUMSTATS"],
    makes={"fitted": "fold{fold}.*.fitted"},
    shares="fitting",
    labels=["array", "ld_of_ancestries"],
)
@Step(
    "FIT_GENOTYPES",
    "Fits the methods that need the genotypes, in as many folds at once as fit in memory.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: each(
        folds=plan.fold_groups()["genotypes"],
        traits=plan.batches(),
        methods=[plan.methods_for("genotypes")],
    ),
    size=lambda plan: Size(plan.genotype_fit_gigabytes, 4 * plan.genotypes),
    takes={
        "cohort": "final_cohort",
        "gwas": folder_of("training_gwas"),
        "external": folder_of("external_gwas"),
        "ld": "ld_band",
        "annotations": "variant_annotations",
    },
    after=["CHECK_SUMSTATS"],
    makes={"fitted": "fold{fold}.*.fitted"},
    shares="fitting",
    labels=["ld_of_ancestries"],
)
@Step(
    "FIT_HALVES",
    "Fits `bayes` in each half of the cohort, for --correlate.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    when=lambda run: run.correlate,
    jobs=lambda plan: each(
        folds=[[1], [2]], traits=plan.batches(), methods=["bayes"], by_half=[True]
    ),
    size=lambda plan: Size(plan.fit_gigabytes, 1e10 * plan.band_gigabytes * plan.batch),
    takes={
        "cohort": "final_cohort",
        "gwas": folder_of("half_gwas"),
        "external": folder_of(),
        "ld": "ld_band",
        "annotations": "variant_annotations",
        "ancestries": (),
        "genotypes": (),
    },
    makes={"fitted_in_halves": "fold{fold}.*.fitted"},
    reports=False,
    shares="halves",
)
def fit(
    settings: FitSettings,
    methods: str,
    traits: list[int],
    folds: list[int],
    cohort: Path,
    ld: Path,
    gwas: Path,
    external: Path,
    ancestries: list[Path],
    genotypes: list[Path],
    annotations: list[Path],
    by_half: bool = False,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Fit the methods that need the band of LD, or those that need all the `genotypes` too."""
    prepared = Cohort(cohort)
    job = _Job(settings, methods, traits, folds, gwas, external, ancestries, threads, by_half)
    needs: Needs = "genotypes" if genotypes else "band"
    reference = store.load(ld, Ld)
    for path in annotations:  # one or none
        of_band = store.load(path, Annotations).of(reference.band.variants)
        reference = replace(reference, annotations=of_band)
    _fit(job, needs, prepared, reference, prepared.open_all(genotypes), out)


def _fit(
    job: _Job, needs: Needs, cohort: Cohort, ld: Any, genotypes: Sequence[Genotypes], out: Path
) -> list[Fitted]:
    """Fit the job's methods to every training set, and write fold<k>.*.fitted."""
    people = cohort.trainers
    notes = Notes()
    ancestries = load_ancestries(job.ancestries)
    context = Context(
        people=people,
        covariates=cohort.with_sex(cohort.covariates)[people],
        mean=cohort.statistics["mean"].to_numpy(),
        genotypes=genotypes,
        seed=job.settings.seed,
        threads=job.threads,
        notes=notes,
        ancestries=ancestries,
    )
    gatherer = Gatherer(cohort, needs, ld, ancestries, job.settings.shared_only)
    split = cohort.split.by_half() if job.by_half else cohort.split
    fold_of = split.fold[people] + 1
    fitted = {fold: Fitted(fold, {}) for fold in job.folds}
    trainings = []
    for trait in job.traits:
        name = cohort.layout.trained[trait]
        studies = load_external(job.external, trait)
        values = cohort.training_values([name])[people, 0]
        for fold in job.folds:
            without_fold = np.where(fold_of == fold, np.nan, values)
            gwas = load_gwas(job.gwas, trait, fold)
            trainings.append((fitted[fold], gatherer.training(name, without_fold, gwas, studies)))

    for method in chosen_methods(job.methods):
        assert method.needs == needs, f"{method.name} needs the {method.needs}, not the {needs}"
        fits = method.fit([training for _, training in trainings], context)
        for (target, training), by_source in zip(trainings, fits, strict=True):
            for source, candidates in by_source.items():
                target.candidates[ScoreName(training.trait, source, method.name)] = candidates
    tail = f"from{job.traits[0]:04}.{needs}"
    for fold, of_fold in fitted.items():
        _note_divergence(of_fold, notes)
        store.save(out / f"fold{fold}.{tail}.fitted", of_fold)
    notes.save(out / f"fold{job.folds[0]:03}.{tail}.notes.json")
    return list(fitted.values())


def _note_divergence(fitted: Fitted, notes: Notes) -> None:
    for name, candidates in fitted.candidates.items():
        trust = candidates.settings["ld_trust"].min() if "ld_trust" in candidates.settings else 1
        # A fit to the cohort's own statistics that trusts its LD less is merely less accurate,
        # which the ensemble allows for. An external GWAS that needs it may be the wrong file.
        if trust == 0:
            cause = UNLIKE if name.kind == "cohort" else MISMATCH
            notes.warn(f"{name} diverged, and the fits that did were left out. {cause}")
        elif trust < 1 and name.kind != "cohort":
            notes.warn(f"{name} was fitted with less trust in its external GWAS. {MISMATCH}")
