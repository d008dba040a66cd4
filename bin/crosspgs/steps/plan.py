"""The plan from which the workflow makes its tasks and sizes their resources."""

from typing import Any

from crosspgs.io.cohort import Layout
from crosspgs.prediction.candidates import THRESHOLDS
from crosspgs.prediction.plan import scoring_groups, trait_batches
from crosspgs.steps.choices import logistic_traits
from crosspgs.task import Settings


def plan_tasks(settings: Settings, layout: Layout, people: int, folds: int) -> dict[str, Any]:
    variants = [file.stop - file.start for file in layout.files]
    candidates = len(THRESHOLDS) * (3 if settings["external"] else 1)
    batches = trait_batches(len(layout.traits), people, sum(variants), folds, candidates)
    return {
        "size": {
            "people": people,
            "variants": sum(variants),
            "covariates": len(layout.covariates),
            "folds": folds,
            "traits": len(layout.traits),
            "batch": max(map(len, batches)),
            "candidates": candidates,
        },
        "batches": [list(batch) for batch in batches],
        "groups": scoring_groups(variants, people, len(batches)),
        "logistic": bool(logistic_traits(layout, settings)),
    }
