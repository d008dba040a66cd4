"""Adds the genotype files' parts up to one score for each scoring file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.genotypes.formats import FEW_PEOPLE
from crosspgs.graph import Step, folder_of
from crosspgs.notes import Notes
from crosspgs.report.render import render
from crosspgs.report.sections import ready, save_section
from crosspgs.tables.write import write_tsv
from crosspgs.weights.calls import CallSample, note_unscored, refuse_variant_sites
from crosspgs.weights.steps.score import FilePart, ScorePart
from crosspgs.weights.summary import ScoreSummary, load_summaries, save_summaries
from crosspgs.weights.training import check_overlap


@dataclass(frozen=True)
class SumSettings:
    """The parameters that `sum_weights` depends on."""

    absent: str | None
    min_match: float
    weights_overlap: str
    trains: bool  # then scores.tsv waits for the trained scores


@Step(
    "SUM_WEIGHTS",
    "Adds the genotype files' parts up to one column for each published score.",
    workflow="APPLY_WEIGHTS",
    when=lambda run: run.weights,
    takes={"summary": "matching_summary", "parts": folder_of("partial_sums")},
    makes={
        "published": "weights_scores.parquet",
        "summary": "sums.json",
        "measured": "measured.parquet",
        "scores": "scores.tsv",
    },
    publishes=["scores.tsv"],
    personal=["scores.tsv"],
    shares="weights",
    labels=["tables"],
)
def sum_weights(
    settings: SumSettings, roster: Path, summary: Path, parts: Path, out: Path = Path()
) -> None:
    """Write weights_scores.parquet, scores.tsv, the notes and the report's section.

    sums.json is the `summary`, brought up to date with what the calls show. measured.parquet has
    the share of each score's variance that each person has calls for.
    """
    ids = Cohort(roster).people[["FID", "IID"]]
    notes = Notes()
    summaries = load_summaries(summary)
    totals = [_Total(len(ids)) for _ in summaries]
    samples = []
    for path in sorted(parts.glob("*.sums")):
        file = store.load(path, FilePart)
        if file.calls:
            samples.append(file.calls)
        for number, part in file.scores.items():
            totals[number].add(part)
    if samples and not settings.absent:
        by_person = np.sum([sample.by_person for sample in samples], axis=0)
        by_site = np.sum([sample.by_site for sample in samples], axis=0)
        lacks_variants = any(score.used < score.variants for score in summaries)
        refuse_variant_sites(CallSample(by_person, by_site), lacks_variants)

    sums = {}
    measured = {}
    shown = {}  # the same, but NaN for people with too few calls
    for score, total in zip(summaries, totals, strict=True):
        # So far `filled` has only the absent variants. The parts have filled in the uncalled ones.
        sums[score.score] = total.sums + score.filled
        _update_summary(score, total, settings, notes)
        measured[score.score] = (score.variance - total.missing_share).round(6)
        if not settings.trains:  # in a run that trains, quality control judges each person's calls
            scored = _enough_calls(score, measured[score.score], settings.min_match, notes)
            shown[score.score] = np.where(scored, sums[score.score], np.nan)

    ids.join(pd.DataFrame(sums)).to_parquet(out / "weights_scores.parquet", index=False)
    ids.join(pd.DataFrame(measured)).to_parquet(out / "measured.parquet", index=False)
    if not settings.trains:
        write_tsv(ids.join(pd.DataFrame(shown)), out / "scores.tsv")
    save_summaries(summaries, out / "sums.json")
    notes.save(out / "sum_weights.notes.json")
    save_section(out, "weights", ready, _section(summaries, sums))


class _Total:
    """The `ScorePart`s of one score, added up."""

    def __init__(self, people: int) -> None:
        self.sums = np.zeros(people)
        self.missing_share = np.zeros(people)
        self.uncalled: list[pd.DataFrame] = []
        self.missing_calls = 0
        self.from_cohort = 0
        self.squares: list[np.ndarray] = []

    def add(self, part: ScorePart) -> None:
        self.sums += part.sums
        self.missing_share += part.missing_share
        self.uncalled.append(part.uncalled)
        self.missing_calls += part.missing_calls
        self.from_cohort += part.from_cohort
        self.squares.append(part.squares)


def _update_summary(
    score: ScoreSummary, total: _Total, settings: SumSettings, notes: Notes
) -> None:
    """Bring the summary up to date with the calls, count what is missing, and stop if need be."""
    people = len(total.sums)
    declared = settings.weights_overlap == "none"
    squares = np.concatenate(total.squares)
    check_overlap(score.file, squares, people, score.trained_on, notes, declared)

    uncalled = pd.concat(total.uncalled)
    omitted = uncalled[uncalled.expected.isna()]
    score.used -= len(uncalled)
    score.variance -= float(uncalled.share.sum())
    score.filled += float(uncalled.expected.sum())
    score.omitted += len(omitted)
    score.signature -= float(omitted.signature.sum())
    if len(uncalled):
        score.cause = f"Nobody in the cohort has a call at {len(uncalled):,} of them."
    score.require(settings.min_match)

    if total.from_cohort and people < FEW_PEOPLE:
        raise InputError(
            f"{score.file}: calls are missing at {total.from_cohort:,} of its variants, and it "
            f"gives no allele frequency to say what they should add. Under {FEW_PEOPLE} people "
            "cannot show one. Add a column allelefrequency_effect; or run --weights with "
            "--save_model on a reference cohort, and give that run's model/ to --model; or leave "
            "those variants out with --exclude."
        )
    notes.count(score.score, "variants", "left out: nobody has a call", len(uncalled))
    notes.count(score.score, "variants", "used", score.used)
    notes.count(score.score, "variants", "unused, and adding nothing: no frequency", score.omitted)
    notes.count(score.score, "calls", "missing", total.missing_calls)
    by_cohort = total.from_cohort - len(omitted)
    notes.count(score.score, "variants", "whose missing calls take the cohort's mean", by_cohort)


def _enough_calls(
    score: ScoreSummary, called: np.ndarray, min_match: float, notes: Notes
) -> np.ndarray:
    """Mask the people whose `called` share of the score's variance reaches `min_match`."""
    scored = called >= min_match
    if not scored.any():
        raise InputError(
            f"{score.file}: nobody has enough calls. The best has {called.max():.1%} of the "
            f"score's variance, and --min_match is {min_match:g}. Use imputed genotypes, or lower "
            "that."
        )
    note_unscored(score.score, scored, notes)
    return scored


def _section(summaries: list[ScoreSummary], sums: dict[str, np.ndarray]) -> str:
    overview = pd.DataFrame(
        {
            "Score": score.score,
            "Trait": score.trait,
            "Variants": score.variants,
            "Used": f"{score.used:,} ({score.used / score.variants:.1%})",
            "Variance kept": f"{score.variance:.1%}",
            "Proxies": score.proxies,
            "Matched by": score.matched_by,
            "A/T and C/G": score.ambiguous,
            "Mean": sums[score.score].mean(),
            "SD": sums[score.score].std(),
        }
        for score in summaries
    )
    columns = pd.DataFrame(
        {"Score": score.score, "Columns used": score.columns} for score in summaries
    )
    return render("weights.html", overview=overview, columns=columns)
