"""Runs the three --weights steps outside Nextflow."""

import tempfile
from pathlib import Path

import pandas as pd

from crosspgs.notes import Notes
from crosspgs.weights.steps.match import match_weights
from crosspgs.weights.steps.score import score_weights
from crosspgs.weights.steps.total import sum_weights
from preparing import run_prepare


def run_weights(parent, beds, weights, proxies=None, threads=1, keep=None, **settings):
    """Return the scores, the notes and the folder of the other outputs."""
    cohort, _ = run_prepare(parent, beds, keep=keep)
    settings = {"min_match": 0.75, "ambiguous": "auto"} | settings
    work = Path(tempfile.mkdtemp(dir=parent))
    staged = {f"weights/{number}": path for number, path in enumerate(weights)}
    for folder, path in (staged | ({"proxies": proxies} if proxies else {})).items():
        (work / folder).mkdir(parents=True)
        (work / folder / path.name).symlink_to(path.resolve())
    match_weights(settings, cohort.folder, work, work)
    for terms in (work / "terms").iterdir():
        index = int(terms.name)
        score_weights(cohort.folder, beds[index], index, terms, threads, work / f"{index}.npz")
    sum_weights(settings, cohort.folder, work / "summary.json", work, work)
    notes = Notes.load(sorted(work.glob("*.notes.json")))
    return pd.read_parquet(work / "weights_scores.parquet"), notes, work
