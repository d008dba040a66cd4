"""Splits the cohort into folds, and the run into tasks."""

import json
from pathlib import Path

import numpy as np

from crosspgs.io.cohort import Cohort
from crosspgs.io.results import write_tsv
from crosspgs.io.work import Split, save_split
from crosspgs.prediction.folds import deal_halves, draw_sample, lots
from crosspgs.steps.plan import plan_tasks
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

    (out / "plan.json").write_text(
        json.dumps(plan_tasks(settings, layout, len(people), split.folds))
    )
