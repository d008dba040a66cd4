"""Turns one fold's training GWAS into candidate scores, for a batch of traits."""

from pathlib import Path

import numpy as np

from crosspgs.io.cohort import Cohort
from crosspgs.io.names import file_stem
from crosspgs.io.work import load_split, load_statistics, save_candidates
from crosspgs.notes import Notes
from crosspgs.prediction.candidates import ScoreName
from crosspgs.prediction.clumping import LdGraph, threshold_candidates
from crosspgs.steps.sources import training_sources
from crosspgs.task import Settings


def clump_fold(
    settings: Settings,
    cohort: Path,
    split: Path,
    statistics: Path,
    ld_graph: Path,
    gwas: Path,
    external: Path,
    traits: list[int],
    fold: int,
    out: Path = Path(),
) -> None:
    """Write the fold's candidates and clumps/. `gwas` and `external` are folders."""
    prepared, known = Cohort(cohort), load_statistics(statistics)
    graph = LdGraph(**np.load(ld_graph))
    ids = prepared.variants(["id"])["id"]
    training = load_split(split).fold != fold - 1
    candidates, notes = {}, Notes()
    (out / "clumps").mkdir(exist_ok=True)
    for trait in traits:
        name = prepared.layout.traits[trait]
        sources = training_sources(settings, prepared, known, trait, training, gwas, external)
        untested = np.isnan(sources["cohort"].z) & known["usable"]
        why = f"no weight in fold {fold}: constant, or explained by covariates, in its training set"
        notes.count(name, "variants", why, untested.sum())
        for source, effects in sources.items():
            own = candidates[ScoreName(name, source, "ct")] = threshold_candidates(effects, graph)
            listing = out / "clumps" / f"{file_stem(name)}.{source}.fold{fold}.txt"
            listing.write_text("".join((ids.take(own.variant) + "\n").tolist()), encoding="utf-8")
    save_candidates(out / f"fold{fold}.ct.npz", candidates)
    notes.save(out / f"fold{fold:03}.traits{traits[0]:04}.notes.json")
