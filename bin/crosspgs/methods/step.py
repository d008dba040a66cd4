"""Turns one fold's training GWAS into every method's candidate scores, for a batch of traits."""

from pathlib import Path

import numpy as np

from crosspgs.cohort.cohort import CONTROL, Cohort
from crosspgs.gwas.effects import Gwas
from crosspgs.gwas.missingness import LEFT_OUT
from crosspgs.methods.candidates import ScoreName
from crosspgs.methods.choices import dense_methods, methods
from crosspgs.methods.clumping import LdGraph, threshold_candidates
from crosspgs.methods.sources import training_sources
from crosspgs.notes import Notes
from crosspgs.tables.names import file_stem
from crosspgs.task import Settings
from crosspgs.work import load_split, load_statistics, save_dense, save_paths


def clump_fold(
    settings: Settings,
    cohort: Path,
    split: Path,
    statistics: Path,
    ld: Path,
    gwas: Path,
    external: Path,
    traits: list[int],
    fold: int,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write the folder fold<k>.from<trait> and clumps/. `gwas` and `external` are folders."""
    prepared, known = Cohort(cohort), load_statistics(statistics)
    graph = LdGraph(**np.load(ld / "graph.npz")) if "ct" in methods(settings) else None
    fitter = None
    if dense_methods(settings):
        from crosspgs.methods.dense import DenseFitter  # compiled only where needed

        fitter = DenseFitter(settings, ld, known)
    training = load_split(split).fold != fold - 1
    paths, notes = {}, Notes()
    for trait in traits:
        name = prepared.layout.trained[trait]
        sources = training_sources(settings, prepared, known, trait, training, gwas, external)
        if name != CONTROL:
            _count_untested(name, fold, sources["cohort"], known["usable"].to_numpy(), notes)
        if graph:
            for source, effects in sources.items():
                paths[ScoreName(name, source, "ct")] = threshold_candidates(effects, graph)
        if fitter:
            fitter.add(name, sources)

    folder = out / f"fold{fold}.from{traits[0]}"
    folder.mkdir()
    save_paths(folder, paths)
    if fitter:
        save_dense(folder, fitter.fit(prepared, training, threads, notes))
    ids = prepared.variants(["id"])["id"]
    for score, path in paths.items():
        if score.trait == CONTROL:
            continue
        listing = out / "clumps" / f"{file_stem(score.trait)}.{score.source}.fold{fold}.txt"
        listing.parent.mkdir(exist_ok=True)
        listing.write_text("".join((ids.take(path.variant) + "\n").tolist()), encoding="utf-8")
    notes.save(out / f"fold{fold:03}.traits{traits[0]:04}.notes.json")


def _count_untested(trait: str, fold: int, gwas: Gwas, usable: np.ndarray, notes: Notes) -> None:
    assert gwas.biased is not None
    for why, which in (
        ("constant, or explained by covariates,", np.isnan(gwas.z) & usable & ~gwas.biased),
        (LEFT_OUT, gwas.biased),
    ):
        what = f"no weight in fold {fold}: {why} in its training set"
        notes.count(trait, "variants", what, which.sum())
