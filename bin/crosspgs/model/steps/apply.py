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
from crosspgs.genotypes.builds import Liftover
from crosspgs.graph import Step
from crosspgs.model import FIDELITY, OUTSIDE, covariates
from crosspgs.model.frequencies import batch_frequencies, refuse_constant_variants
from crosspgs.model.matching import LEAST_PC_SHARE, Matched, match_variants, require_enough
from crosspgs.model.new_people import NewPeople
from crosspgs.model.saved import Model
from crosspgs.model.section import model_section
from crosspgs.notes import Notes
from crosspgs.report.render import show_people
from crosspgs.report.sections import save_section
from crosspgs.tables.write import write_tsv
from crosspgs.weights import calls
from crosspgs.weights.training import check_overlap, squared_differences


@dataclass(frozen=True)
class ApplySettings(Options):
    model: Path
    covar: Path | None
    chain: Path | None
    ambiguous: str
    min_match: float
    weights_overlap: str


@Step(
    "APPLY_MODEL",
    "Gives new people their scores, percentiles, PCs and predictions.",
    workflow="APPLY_WEIGHTS",
    when=lambda run: run.model,
    makes={"scores": "scores.tsv"},
    publishes=["*.tsv"],
    personal=["scores.tsv", "pcs.tsv"],
    labels=["heavy"],
)
def apply_model(
    settings: ApplySettings,
    roster: Path,
    genotypes: list[Path],
    threads: int = 1,
    out: Path = Path(),
    loaded_model: Model | None = None,
) -> None:
    """Write scores.tsv, pcs.tsv, found.tsv, the notes and the report's section."""
    apply_loaded(
        settings, loaded_model or Model.load(settings.model), roster, genotypes, threads, out
    )


def apply_loaded(
    settings: ApplySettings,
    model: Model,
    roster: Path,
    genotypes: list[Path],
    threads: int,
    out: Path,
) -> None:
    """As `apply_model`, with the model already read."""
    cohort = Cohort(roster)
    notes = Notes()
    ids = cohort.people[["FID", "IID"]]
    description = model.description
    ancestry = description.ancestry
    sources = cohort.open_all(genotypes)
    chain = Liftover(settings.chain, cohort.layout.human) if settings.chain else None
    matched = match_variants(model, cohort.variants(), settings.ambiguous, notes, chain)
    _check_calls(cohort, sources, matched)
    summary = require_enough(model, matched, settings.min_match)
    given, unpredictable = covariates.of_new_people(
        settings.covar, cohort, description.covariates, settings, notes
    )
    # One person has no allele frequencies to compare.
    batch = batch_frequencies(matched, sources) if len(ids) > 1 else None
    if batch is not None and any(norms.trained for norms in description.scores):
        trained = model.variants["mean"].to_numpy()[batch.index] / 2
        squares = squared_differences(batch.dosage.to_numpy(), batch.variance.to_numpy(), trained)
        declared = settings.weights_overlap == "none"
        check_overlap("--model", squares, len(ids), description.people, notes, declared)

    position, results = NewPeople(model, matched, sources, threads).results()
    pcs = np.empty((len(ids), 0))
    placed = np.ones(len(ids), bool)
    outside = np.zeros(len(ids), bool)
    flags = {}
    if ancestry and position:
        pcs = ancestry.unshrunk(position)
        share = matched.rows(model.panel).mean()
        placed = share * position.called >= min(settings.min_match, LEAST_PC_SHARE) - 1e-6
        outside = ancestry.outside(position, share) & placed
        flags[OUTSIDE] = pd.Series(np.where(outside, "yes", "no")).where(placed)
        _note_outside(int(outside.sum()), notes)
    else:
        notes.warn(
            "The model's cohort had too few variants for PCs, so nothing adjusts for ancestry."
        )
    adjusting = pcs[:, : model.adjusting]
    inside = placed & ~outside
    # The model cannot say what should vary in an ancestry that it lacks.
    if batch is not None and inside.sum() >= calls.FEW_PEOPLE:
        refuse_constant_variants(model, batch, adjusting[inside].mean(axis=0))

    predictors = np.column_stack([adjusting, covariates.genotyped_male(cohort), given])
    names = [norms.name for norms in description.scores]
    by_name = dict(zip(names, results, strict=True))
    columns = {}
    for norms in description.whole_scores:
        score, called, fidelity = by_name[norms.name]
        if norms.mixture:
            parts = np.array([by_name[name] for name in norms.mixture.parts]).mT
            score, called, fidelity = norms.mixture.mix(adjusting, parts).T
        scored = _enough_calls(norms.name, called, placed, settings.min_match, notes)
        endings = {
            "": score,
            ".percentile": np.where(outside, np.nan, norms.percentiles.of(score)),
            FIDELITY: fidelity.round(2),
        }
        if norms.prediction:
            predicted = norms.prediction.of(np.column_stack([score, predictors]), fidelity)
            predicted[outside | unpredictable] = np.nan
            endings |= dict(zip((".predicted", ".low", ".high"), predicted.T, strict=True))
        for ending, values in endings.items():
            taken = bool(ending) and norms.name + ending in names  # as by traits `bp` and `bp.low`
            columns[norms.name + ending + "_" * taken] = np.where(scored, values, np.nan)
    for name in given:
        notes.count("--covar", "people", f"predicted without {name}", given[name].isna().sum())

    scores = pd.DataFrame(columns, dtype=np.float32)
    write_tsv(pd.concat([ids, scores, pd.DataFrame(flags, ids.index)], axis=1), out / "scores.tsv")
    write_tsv(summary.astype({"variance_found": np.float32}), out / "found.tsv")
    if ancestry:
        pcs = np.where(placed[:, None], pcs / ancestry.sd, np.nan).astype(np.float32)
        titles = [f"PC{k + 1}" for k in range(pcs.shape[1])]
        write_tsv(ids.join(pd.DataFrame(pcs, columns=titles)), out / "pcs.tsv")
    notes.facts["model"] = {"reference": description.reference, "pcs": model.adjusting}
    notes.save(out / "apply_model.notes.json")
    save_section(out, "model", model_section, description, summary, scores, pcs[placed, :4])


def _check_calls(cohort: Cohort, sources: Sequence[Genotypes], matched: Matched) -> None:
    variants = cohort.variants()
    lacks_variants = bool((matched.variant < 0).any())
    if lacks_variants:
        calls.refuse_gvcf(variants)
    calls.refuse_variant_sites(calls.CallSample.of(cohort, sources), lacks_variants)
    if (variants["chrom"].iloc[matched.variant[matched.variant >= 0]] == "X").any():
        calls.refuse_single_copies(cohort, sources)


def _enough_calls(
    name: str, called: np.ndarray, placed: np.ndarray, min_match: float, notes: Notes
) -> np.ndarray:
    """Mask those who are `placed` in the PCs, and whose `called` share of the score is enough."""
    scored = placed & (called >= max(min_match - 1e-6, 1e-5))
    if not scored.any():
        raise InputError(
            f"--model: nobody has enough calls for {name}. The best has {called.max():.1%} of its "
            f"variance, and --min_match is {min_match:g}. Use imputed genotypes, or lower that."
        )
    notes.count(name, "people", "not scored: too few calls", (~scored).sum())
    return scored


def _note_outside(count: int, notes: Notes) -> None:
    notes.count("cohort", "people", "outside the model's ancestries", count)
    if count:
        notes.warn(
            f"Some people ({show_people(count)}) lie outside the ancestries of the model's cohort: "
            f"see {OUTSIDE} in scores.tsv. Their scores compare only with each other's, so they "
            "get no percentile or prediction, and their risks as --people leave out the score. For "
            "those, run --weights with --save_model on a reference cohort of their ancestry."
        )
