"""The plan from which the workflow makes its tasks and sizes their resources."""

from typing import Any

from crosspgs.cohort.cohort import Layout
from crosspgs.errors import InputError
from crosspgs.methods.candidates import MOST_DENSE, THRESHOLDS
from crosspgs.methods.choices import dense_methods, logistic_traits, methods
from crosspgs.plan import (
    MOST_CORRELATED,
    MOST_RIDGE_PEOPLE,
    band_bytes,
    scoring_groups,
    trait_batches,
)
from crosspgs.task import Settings


def plan_tasks(settings: Settings, layout: Layout, people: int, folds: int) -> dict[str, Any]:
    variants = [file.stop - file.start for file in layout.files]
    if settings["correlate"]:
        _check_correlate(settings, len(layout.traits), sum(variants))
    sources = 3 if settings["external"] else 1
    dense = sources * sum(MOST_DENSE[method] for method in dense_methods(settings))
    dense += MOST_DENSE["ridge"] if dense else 0
    candidates = dense + (sources * len(THRESHOLDS) if "ct" in methods(settings) else 0)
    batches = trait_batches(len(layout.trained), people, sum(variants), folds, candidates, dense)
    return {
        "size": {
            "people": people,
            "variants": sum(variants),
            "file_variants": max(variants),
            "ld_people": min(people, settings["ld_people"]),
            "covariates": len(layout.covariates),
            "folds": folds,
            "traits": len(layout.traits),
            "batch": max(map(len, batches)),
            "candidates": candidates,
            "dense": dense,
            "band": band_bytes(sum(variants)) if dense else 0,
            "ridge": min(people, settings["ld_people"], MOST_RIDGE_PEOPLE) if dense else 0,
        },
        "batches": [list(batch) for batch in batches],
        "groups": scoring_groups(variants, people, len(batches)),
        "logistic": bool(logistic_traits(layout, settings)),
    }


def _check_correlate(settings: Settings, traits: int, variants: int) -> None:
    if "bayes" not in methods(settings):
        raise InputError("--correlate compares the scores of `bayes`. Add that to --methods.")
    if traits < 2:
        raise InputError("--correlate needs at least two traits, and this run has one.")
    most = MOST_CORRELATED // max(variants, 500_000)
    if traits > most:
        raise InputError(
            f"--correlate takes at most {most:,} traits with {variants:,} variants, and this run "
            f"has {traits:,}. Choose some with --traits."
        )
