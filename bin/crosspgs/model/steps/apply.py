"""Gives new people their scores, percentiles, PCs and predictions from a saved model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cells import show_people
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.options import Options
from crosspgs.errors import InputError
from crosspgs.genotypes.blocks import Genotypes
from crosspgs.genotypes.builds import Liftover
from crosspgs.genotypes.formats import FEW_PEOPLE
from crosspgs.genotypes.listings import Listings
from crosspgs.graph import Step
from crosspgs.model import FIDELITY, OUTSIDE
from crosspgs.model.ancestry import Position, pc_titles
from crosspgs.model.covariates import genotyped_male, read_new_covariates
from crosspgs.model.frequencies import batch_frequencies, refuse_constant_variants
from crosspgs.model.matching import LEAST_PC_SHARE, MatchedVariants, match_variants, require_enough
from crosspgs.model.new_people import NewPeople, ScoreInSd, results_of
from crosspgs.model.saved import Description, Model, Norms
from crosspgs.model.section import model_section
from crosspgs.notes import Notes
from crosspgs.report.sections import save_section
from crosspgs.tables.write import write_tsv
from crosspgs.weights import calls
from crosspgs.weights.training import check_overlap, squared_differences

MOST_SDS = 6  # one person in 500 million lies further from the mean of a normal score


@dataclass(frozen=True)
class ApplySettings(Options):
    """The parameters that `apply_model` depends on."""

    model: Path
    covar: Path | None
    chain: Path | None
    absent: str | None
    ambiguous: str
    min_match: float
    weights_overlap: str


@dataclass(frozen=True)
class _Placement:
    """Where the new people lie among the model's ancestries."""

    pcs: np.ndarray  # people x all the model's PCs
    adjusting: np.ndarray  # people x those that adjust the scores
    placed: np.ndarray  # masks the people with enough calls for PCs
    outside: np.ndarray  # masks those of them who are unlike anybody in the reference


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
    listings: Path | None = None,
    threads: int = 1,
    out: Path = Path(),
    loaded_model: Model | None = None,
) -> None:
    """Write scores.tsv, pcs.tsv, found.tsv, the notes and the report's section.

    A `loaded_model` is the one at --model, which then need not be read again.
    """
    model = loaded_model or Model.load(settings.model)
    description = model.description
    cohort = Cohort(roster)
    notes = Notes()
    ids = cohort.people[["FID", "IID"]]
    sources = cohort.open_all(genotypes)
    chain = Liftover(settings.chain, cohort.layout.human) if settings.chain else None
    matched = match_variants(model, cohort.variants(), settings.ambiguous, notes, chain)
    _check_calls(cohort, sources, matched, settings.absent)
    summary = require_enough(model, matched, settings.min_match)
    covariates, unpredictable = read_new_covariates(
        settings.covar, cohort, description.covariates, settings, notes
    )
    # One person has no allele frequencies to compare.
    batch = batch_frequencies(matched, sources) if len(ids) > 1 else None
    if batch is not None and any(norms.trained for norms in description.scores):
        _check_overlap(model, batch, len(ids), settings, notes)

    groups = [NewPeople(model, matched, sources, np.arange(len(ids)), threads)]
    if listings:
        rows = cohort.variants()["row"].to_numpy()
        groups = [
            NewPeople(model, matched.within(listed, model), sources, people, threads)
            for people, listed in store.load(listings, Listings).groups(cohort.places(0), rows)
        ]
    position, results = results_of(groups)
    placement = _place(model, groups, position, len(ids), settings.min_match, notes)
    # The model cannot say what should vary in an ancestry that it lacks.
    inside = placement.placed & ~placement.outside
    if batch is not None and inside.sum() >= FEW_PEOPLE:
        refuse_constant_variants(model, batch, placement.adjusting[inside].mean(axis=0))

    predictors = np.column_stack([placement.adjusting, genotyped_male(cohort), covariates])
    scores = _score_columns(
        model, results, placement, predictors, unpredictable, settings.min_match, notes
    )
    for name, values in covariates.items():
        notes.count("--covar", "people", f"predicted without {name}", values.isna().sum())

    pcs = _write_people(description, ids, scores, placement, out)
    write_tsv(summary.astype({"variance_found": np.float32}), out / "found.tsv")
    notes.facts["model"] = {"reference": description.reference, "pcs": model.adjusting}
    notes.save(out / "apply_model.notes.json")
    shown_pcs = pcs[placement.placed, :4]
    save_section(out, "model", model_section, description, summary, scores, shown_pcs)


def _check_overlap(
    model: Model, batch: pd.DataFrame, people: int, settings: ApplySettings, notes: Notes
) -> None:
    """Stop if the `batch_frequencies` show that these people trained the model."""
    trained = model.variants["mean"].to_numpy()[batch.index] / 2
    squares = squared_differences(batch.dosage.to_numpy(), batch.variance.to_numpy(), trained)
    declared = settings.weights_overlap == "none"
    check_overlap("--model", squares, people, model.description.people, notes, declared)


def _place(
    model: Model,
    groups: list[NewPeople],
    position: Position | None,
    people: int,
    min_match: float,
    notes: Notes,
) -> _Placement:
    """Judge the people's `position`. If the model has no PCs, everybody counts as inside."""
    ancestry = model.description.ancestry
    if not (ancestry and position):
        notes.warn(
            "The model's cohort had too few variants for PCs, so nothing adjusts for ancestry."
        )
        no_pcs = np.empty((people, 0))
        return _Placement(no_pcs, no_pcs, np.ones(people, bool), np.zeros(people, bool))
    pcs = ancestry.unshrunk(position)
    matched_share = np.empty(people)
    for group in groups:
        matched_share[group.people] = group.matched.rows(model.panel).mean()
    placed = matched_share * position.called >= min(min_match, LEAST_PC_SHARE) - 1e-6
    outside = ancestry.outside(position, matched_share) & placed
    _note_outside(int(outside.sum()), notes)
    return _Placement(pcs, pcs[:, : model.adjusting], placed, outside)


def _score_columns(
    model: Model,
    results: list[ScoreInSd],
    placement: _Placement,
    predictors: np.ndarray,
    unpredictable: np.ndarray,
    min_match: float,
    notes: Notes,
) -> pd.DataFrame:
    """Return each score with its percentile, fidelity and prediction, as columns of scores.tsv.

    `predictors` is people x (PCs, male, covariates), and `unpredictable` masks the people whose
    covariates allow no prediction.
    """
    description = model.description
    names = [norms.name for norms in description.scores]
    by_name = dict(zip(names, results, strict=True))
    columns = {}
    for norms in description.whole_scores:
        score, called, fidelity = by_name[norms.name]
        if norms.mixture:
            parts = np.array([by_name[name] for name in norms.mixture.parts]).mT
            score, called, fidelity = norms.mixture.mix(placement.adjusting, parts).T
        scored = _enough_calls(norms.name, called, placement.placed, min_match, notes)
        terms = model.terms[names.index(norms.name)]
        impossible = scored & ~placement.outside & _beyond_belief(norms, terms, score)
        _note_impossible(norms.name, impossible, scored, notes)
        scored &= ~impossible
        by_ending = {
            "": score,
            ".percentile": np.where(placement.outside, np.nan, norms.percentiles.of(score)),
            FIDELITY: fidelity.round(2),
        }
        if norms.prediction:
            predicted = norms.prediction.of(np.column_stack([score, predictors]), fidelity)
            predicted[placement.outside | unpredictable] = np.nan
            by_ending |= dict(zip((".predicted", ".low", ".high"), predicted.T, strict=True))
        for ending, values in by_ending.items():
            title = norms.name + ending
            if ending and title in names:  # as with two traits called `bp` and `bp.low`
                title += "_"
            columns[title] = np.where(scored, values, np.nan)
    return pd.DataFrame(columns, dtype=np.float32)


def _write_people(
    description: Description,
    ids: pd.DataFrame,
    scores: pd.DataFrame,
    placement: _Placement,
    out: Path,
) -> np.ndarray:
    """Write scores.tsv and pcs.tsv. Return the PCs as written: in SDs of the reference."""
    table = pd.concat([ids, scores], axis=1)
    pcs = placement.pcs
    if description.ancestry:
        flags = pd.Series(np.where(placement.outside, "yes", "no"), name=OUTSIDE)
        table = pd.concat([table, flags.where(placement.placed)], axis=1)
        in_sd = pcs / description.ancestry.sd
        pcs = np.where(placement.placed[:, None], in_sd, np.nan).astype(np.float32)
        write_tsv(ids.join(pd.DataFrame(pcs, columns=pc_titles(pcs.shape[1]))), out / "pcs.tsv")
    write_tsv(table, out / "scores.tsv")
    return pcs


def _check_calls(
    cohort: Cohort, sources: Sequence[Genotypes], matched: MatchedVariants, absent: str | None
) -> None:
    """Stop if the genotypes' gaps are not random, or if men's X is not counted as 0 or 2."""
    variants = cohort.variants()
    if not absent:
        lacks_variants = bool((matched.variant < 0).any())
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
    calls.note_unscored(name, scored, notes)
    return scored


def _beyond_belief(norms: Norms, terms: pd.DataFrame, score: np.ndarray) -> np.ndarray:
    """Mask the scores, in SD, that nobody has, even with two copies of the weightiest allele."""
    sd = np.sqrt(terms["variance"].sum())
    largest = (2 * terms["weight"].abs() + terms["dominance"].abs()).max() / sd
    # Many variants that tag one of large effect show in the reference's own tails.
    return np.abs(score) > MOST_SDS + largest + np.abs(norms.percentiles.shifts).max() * MOST_SDS


def _note_impossible(name: str, impossible: np.ndarray, scored: np.ndarray, notes: Notes) -> None:
    if not impossible.any():
        return
    problem = (
        f"lie over {MOST_SDS} SD from the mean of {name}, further than its variants can explain. "
        "Check how their genotypes were merged, filtered or converted."
    )
    if (impossible == scored).all():
        raise InputError(f"--model: these people {problem}")
    notes.count(name, "people", "not scored: impossibly far from the mean", impossible.sum())
    notes.warn(f"Some people get NA in scores.tsv, since they {problem}", first=True)


def _note_outside(count: int, notes: Notes) -> None:
    notes.count("cohort", "people", "outside the model's ancestries", count)
    if count:
        notes.warn(
            f"Some people ({show_people(count)}) lie outside the ancestries of the model's cohort: "
            f"see {OUTSIDE} in scores.tsv. Their scores compare only with each other's, so they "
            "get no percentile or prediction, and their risks as --people leave out the score. For "
            "those, run --weights with --save_model on a reference cohort of their ancestry. "
            "Faulty genotypes look the same, as those of a VCF that has lost records do."
        )
