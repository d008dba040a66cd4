"""Cuts the run into tasks, and draws the samples of people that the survey copies."""

import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.plan_tasks import plan_tasks
from crosspgs.population.folds import draw_sample, lots
from crosspgs.population.panel import PCA_PEOPLE, PILOT_PEOPLE, people_blocks
from crosspgs.population.panel_files import PCA, PILOT, block_name, save_groups
from crosspgs.task import Settings


def plan_run(settings: Settings, cohort: Path, out: Path = Path()) -> None:
    """Write plan.json, ld_people.npy and panel_groups.npz."""
    prepared = Cohort(cohort)
    people, layout = prepared.people, prepared.layout
    lot, trainers = lots(people[["FID", "IID"]], settings["seed"], "LD"), prepared.trainers
    np.save(out / "ld_people.npy", trainers[draw_sample(lot[trainers], settings["ld_people"])])

    unknown = settings["relatives"] == "estimate" or layout.doubtful_relatives
    search = unknown and "fold" not in people
    pcs = not settings["pcs"] and not layout.pcs
    groups, blocks = {}, range(0)
    if search or pcs:
        if (prepared.variants(["chrom"])["chrom"] == "X").all():
            raise InputError(
                "Relatives and ancestry cannot be found from chromosome X alone. Give --relatives "
                "a table (or `ignore`), and give PCs in --covar (or --pcs none)."
            )
        parts, drawn = people_blocks(len(people)), np.argsort(lot)
        blocks = range(len(parts))
        groups = {block_name(b): np.arange(len(people))[parts[b]] for b in blocks}
        groups[PILOT] = drawn[:PILOT_PEOPLE]
        if pcs:
            groups[PCA] = drawn[:PCA_PEOPLE]
            layout = replace(layout, covariates=layout.covariates + ["PC"] * settings["pc_count"])
    save_groups(out / "panel_groups.npz", groups)

    folds = int(people["fold"].max()) if "fold" in people else settings["folds"]
    searches = [*combinations(blocks, 1), *combinations(blocks, 2)] if search else []
    plan = plan_tasks(settings, layout, len(people), folds)
    (out / "plan.json").write_text(json.dumps(plan | {"searches": searches, "compute_pcs": pcs}))
