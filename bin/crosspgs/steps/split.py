"""Splits the cohort into folds, and the run into tasks."""

import json
from pathlib import Path

import numpy as np

from crosspgs.io.cohort import Cohort
from crosspgs.io.results import write_tsv
from crosspgs.io.work import Split, save_split
from crosspgs.prediction.candidates import THRESHOLDS
from crosspgs.prediction.folds import deal_halves, draw_sample, lots
from crosspgs.prediction.plan import scoring_groups, trait_batches
from crosspgs.steps.choices import logistic_traits
from crosspgs.task import Settings


def split_cohort(settings: Settings, cohort: Path, out: Path = Path()) -> None:
    """Write split.npy, folds.tsv, ld_people.npy and plan.json."""
    prepared = Cohort(cohort)
    people, layout = prepared.people, prepared.layout
    ids = people[["FID", "IID"]]
    if "fold" in people:
        split = Split(people["fold"].to_numpy() - 1, people["half"].to_numpy() - 1)
    else:
        balanced = [t for t in layout.traits if t in layout.binary and settings["balance_cases"]]
        lot = lots(ids, settings["seed"], "folds")
        dealt = deal_halves(lot, prepared.phenotypes(balanced) == 1, settings["folds"])
        split = Split(dealt % settings["folds"], dealt // settings["folds"])
    save_split(out / "split.npy", split)
    write_tsv(ids.assign(fold=split.fold + 1, half=split.half + 1), out / "folds.tsv")
    np.save(
        out / "ld_people.npy", draw_sample(lots(ids, settings["seed"], "LD"), settings["ld_people"])
    )

    variants = [file.stop - file.start for file in layout.files]
    candidates = len(THRESHOLDS) * (3 if settings["external"] else 1)
    batches = trait_batches(len(layout.traits), len(people), sum(variants), split.folds, candidates)
    plan = {
        "size": {
            "people": len(people),
            "variants": sum(variants),
            "covariates": len(layout.covariates),
            "folds": split.folds,
            "traits": len(layout.traits),
            "batch": max(map(len, batches)),
            "candidates": candidates,
        },
        "batches": [list(batch) for batch in batches],
        "groups": scoring_groups(variants, len(people), len(batches)),
        "logistic": bool(logistic_traits(layout, settings)),
    }
    (out / "plan.json").write_text(json.dumps(plan))
