"""Gives new people their scores, percentiles, PCs and predictions from a saved model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.options import Options
from crosspgs.errors import InputError
from crosspgs.genotypes.blocks import Genotypes
from crosspgs.genotypes.builds import Chain
from crosspgs.genotypes.counts import called_counts
from crosspgs.model import FIDELITY, OUTSIDE, covariates
from crosspgs.model.matching import LEAST_PC_SHARE, Found, find_variants
from crosspgs.model.saved import Model
from crosspgs.model.section import model_section
from crosspgs.model.strangers import Strangers
from crosspgs.notes import Notes
from crosspgs.report.render import show_people
from crosspgs.report.sections import save_section
from crosspgs.tables.write import write_tsv
from crosspgs.weights.training import check_strangers, squared_differences

OVERLAP_VARIANTS = 30_000  # whose frequencies are compared with the training cohort's


@dataclass(frozen=True)
class ApplySettings(Options):
    model: Path
    covar: Path | None
    chain: Path | None
    ambiguous: str
    min_match: float
    weights_overlap: str


def apply_model(
    settings: ApplySettings,
    roster: Path,
    genotypes: list[Path],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write scores.tsv, pcs.tsv, found.tsv, the notes and the report's section."""
    apply_loaded(settings, Model.load(settings.model), roster, genotypes, threads, out)


def apply_loaded(
    settings: ApplySettings,
    model: Model,
    roster: Path,
    genotypes: list[Path],
    threads: int,
    out: Path,
) -> None:
    cohort, notes, least = Cohort(roster), Notes(), settings.min_match
    ids, ancestry = cohort.people[["FID", "IID"]], model.description.ancestry
    chain = Chain(settings.chain, cohort.layout.human) if settings.chain else None
    found, summary = find_variants(
        model, cohort.variants(), settings.ambiguous, least, notes, chain
    )
    predictions = [own.prediction for own in model.description.scores if own.prediction]
    given = covariates.of_strangers(settings.covar, cohort, predictions, settings, notes)
    sources = cohort.open_all(genotypes)
    if any(own.trained for own in model.description.scores):
        _check_overlap(model, found, sources, settings.weights_overlap == "none", notes)

    position, results = Strangers(model, found, sources, threads).results()
    pcs, placed, flags = np.empty((len(ids), 0)), np.ones(len(ids), bool), {}
    if ancestry and position:
        pcs, share = ancestry.unshrunk(position), found.rows(model.panel).mean()
        placed = share * position.called >= min(least, LEAST_PC_SHARE) - 1e-6
        outside = ancestry.outside(position, share) & placed
        flags[OUTSIDE] = pd.Series(np.where(outside, "yes", "no")).where(placed)
        _note_outside(int(outside.sum()), notes)
    if not ancestry:
        notes.warn(
            "The model's cohort had too few variants for PCs, so nothing adjusts for ancestry."
        )

    adjusting, columns = pcs[:, : model.adjusting], {}
    male = cohort.people["male"].astype(float).where(cohort.people[["male", "female"]].any(axis=1))
    traits = {own.name for own in model.description.scores}
    by_name = {
        own.name: found for own, found in zip(model.description.scores, results, strict=True)
    }
    for norms in model.description.whole_scores:
        score, called, fidelity = by_name[norms.name]
        if norms.mixture:
            parts = np.array([by_name[name] for name in norms.mixture.parts]).mT
            score, called, fidelity = norms.mixture.mix(adjusting, parts).T
        scored = placed & (called >= max(least - 1e-6, 1e-5))
        if not scored.any():
            raise InputError(
                f"--model: nobody has enough calls for {norms.name}. The best has "
                f"{called.max():.1%} of its variance, and --min_match is {least:g}. Use imputed "
                "genotypes, or lower that."
            )
        notes.count(norms.name, "people", "not scored: too few calls", (~scored).sum())
        own = {"": score, ".percentile": norms.percentiles.of(score), FIDELITY: fidelity.round(2)}
        if norms.prediction:
            predicted = norms.prediction.of(
                np.column_stack([score, adjusting, male, given]), fidelity
            )
            own |= dict(zip((".predicted", ".low", ".high"), predicted.T, strict=True))
        for end, values in own.items():
            taken = bool(end) and norms.name + end in traits  # as by traits `bp` and `bp.low`
            columns[norms.name + end + "_" * taken] = np.where(scored, values, np.nan)
    for name in given:
        notes.count("--covar", "people", f"predicted without {name}", given[name].isna().sum())

    scores = pd.DataFrame(columns, dtype=np.float32)
    write_tsv(pd.concat([ids, scores, pd.DataFrame(flags, ids.index)], axis=1), out / "scores.tsv")
    write_tsv(summary.astype({"variance_found": np.float32}), out / "found.tsv")
    if ancestry:
        pcs = np.where(placed[:, None], pcs / ancestry.sd, np.nan).astype(np.float32)
        names = [f"PC{k + 1}" for k in range(pcs.shape[1])]
        write_tsv(ids.join(pd.DataFrame(pcs, columns=names)), out / "pcs.tsv")
    notes.facts["model"] = {"reference": model.description.reference, "pcs": model.adjusting}
    notes.save(out / "apply_model.notes.json")
    save_section(out, "model", model_section, model.description, summary, scores, pcs[placed, :4])


def _note_outside(count: int, notes: Notes) -> None:
    notes.count("cohort", "people", "outside the model's ancestries", count)
    if count:
        notes.warn(
            f"Some people ({show_people(count)}) lie outside the ancestries of the model's cohort, "
            f"so their scores, percentiles and risks may be shifted. See {OUTSIDE} in scores.tsv."
        )


def _check_overlap(
    model: Model, found: Found, sources: Sequence[Genotypes], declared: bool, notes: Notes
) -> None:
    """Refuse the people who trained the model. One person's frequencies could tell nothing."""
    people, rows = len(sources[0].places), np.flatnonzero(found.variant >= 0)
    rows, squares = rows[:: -(-len(rows) // OVERLAP_VARIANTS)], []
    for source in sources if people > 1 else []:
        there = found.variant[rows]
        own = rows[(there >= source.variants.start) & (there < source.variants.stop)]
        own = own[np.argsort(found.variant[own])]
        counts, second = called_counts(source, found.variant[own])
        called = np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)
        mean, trained = counts @ [0, 1, 2] / called, model.variants["mean"].to_numpy()[own] / 2
        trained = np.where(found.swapped[own], 1 - trained, trained)
        squares.append(squared_differences(mean, second / called - mean**2, trained))
    check_strangers(
        "--model", np.hstack([[], *squares]), people, model.description.people, notes, declared
    )
