"""Adds the genotype files' parts up to one score for each scoring file."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.notes import Notes
from crosspgs.report.render import render
from crosspgs.report.sections import ready, save_section
from crosspgs.scoring.table import write_scores
from crosspgs.weights.summary import Summary
from crosspgs.weights.training import check_strangers


@dataclass(frozen=True)
class SumSettings:
    min_match: float
    weights_overlap: str
    trains: bool  # then scores.tsv waits for the trained scores


def sum_weights(
    settings: SumSettings, roster: Path, summary: Path, parts: Path, out: Path = Path()
) -> None:
    """Write weights_scores.parquet, scores.tsv, the notes and the report's section."""
    people, notes = Cohort(roster).people, Notes()
    summaries = [Summary(**saved) for saved in json.loads(summary.read_text())]
    sums, uncalled = np.zeros((len(summaries), len(people))), np.zeros(len(summaries), int)
    squares: list[list[np.ndarray]] = [[] for _ in summaries]
    for path in sorted(parts.glob("*.npz")):
        with np.load(path) as part:
            sums[part["scores"]] += part["sums"]
            uncalled[part["scores"]] += part["uncalled"]
            for number, lost in zip(part["scores"], part["lost"], strict=True):
                squares[number].append(part[str(number)])
                summaries[number].variance -= float(lost)
    declared = settings.weights_overlap == "none"
    for one, count, own in zip(summaries, uncalled.tolist(), squares, strict=True):
        check_strangers(one.file, np.concatenate(own), len(people), one.trained_on, notes, declared)
        one.used -= count
        one.require(settings.min_match, f"Nobody in the cohort has a call at {count:,} of them.")
        notes.count(one.score, "variants", "left out: nobody has a call", count)
        notes.count(one.score, "variants", "used", one.used)

    scores = pd.DataFrame(sums.T, columns=[one.score for one in summaries])
    people[["FID", "IID"]].join(scores).to_parquet(out / "weights_scores.parquet", index=False)
    if not settings.trains:
        write_scores(
            [out / "weights_scores.parquet"], people["passed"].to_numpy(), {}, out / "scores.tsv"
        )
    notes.save(out / "sum_weights.notes.json")
    overview = pd.DataFrame(
        {
            "Score": one.score,
            "Trait": one.trait,
            "Variants": one.variants,
            "Used": f"{one.used:,} ({one.used / one.variants:.1%})",
            "Variance kept": f"{one.variance:.1%}",
            "Proxies": one.proxies,
            "Matched by": one.matched_by,
            "A/T and C/G": one.ambiguous,
            "Mean": values.mean(),
            "SD": values.std(),
        }
        for one, values in zip(summaries, sums, strict=True)
    )
    columns = pd.DataFrame({"Score": one.score, "Columns used": one.columns} for one in summaries)
    section = render("weights.html", overview=overview, columns=columns)
    save_section(out, "weights", ready, section)
