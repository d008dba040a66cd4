"""Scores every fold's candidates for a batch of traits, on a group of genotype files."""

from collections.abc import Iterator, Mapping
from itertools import chain, compress
from pathlib import Path
from typing import TypeVar

import numpy as np

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.graph import Size, Step, each, folder_of
from crosspgs.methods.candidates import Candidates, Dense, Nested, ScoreName, load_candidates
from crosspgs.scoring.dense import DenseScorer
from crosspgs.scoring.scored import Scored
from crosspgs.scoring.sparse import score, step_terms

Kind = TypeVar("Kind", Nested, Dense)
FEW = 0.15  # of the variants: a candidate with fewer is quicker to score term by term


@Step(
    "SCORE",
    "One pass over some genotype files scores every fold's candidates.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: each(files=plan.scoring_groups(), traits=plan.batches()),
    size=lambda plan: Size(
        plan.block_gigabytes
        + 5.2e-9 * plan.people * plan.batch * plan.candidates
        + 16e-9 * plan.variants * plan.batch * plan.folds,
        plan.genotypes,
    ),
    takes={"cohort": "final_cohort", "fitted": folder_of("fitted")},
    makes={"scored": "fold{fold}.*.scored"},
    shares="fitting",
    labels=["array"],
)
def score_files(
    cohort: Path,
    fitted: Path,
    genotypes: list[Path],
    files: list[int],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write fold<k>.*.scored from the folder `fitted`."""
    prepared = Cohort(cohort)
    mean, folds = prepared.statistics["mean"].to_numpy(), range(1, prepared.split.folds + 1)
    groups = [prepared.split.members(fold - 1) for fold in folds]
    sources = [prepared.open(path, file) for path, file in zip(genotypes, files, strict=True)]

    def offered(fold: int, kind: type[Kind]) -> dict[ScoreName, Kind]:
        everything = load_candidates(fitted, fold)
        return {name: own for name, own in everything.items() if isinstance(own, kind)}

    usable = np.flatnonzero(prepared.statistics["usable"])
    # Each fold decides for itself, or the others' phenotypes would reach its rounding.
    few = [
        np.array(
            [
                size < FEW * len(usable)
                for own in offered(fold, Dense).values()
                for size in own.settings["variants"]
            ],
            bool,
        )
        for fold in folds
    ]

    def rows(group: int, chosen: np.ndarray) -> Iterator[np.ndarray]:
        """Mapped anew each time, so that what has been read is let go."""
        return compress(chain(*(own.weights for own in offered(group + 1, Dense).values())), chosen)

    def weights(group: int, variants: np.ndarray) -> np.ndarray:
        return np.array([row[variants] for row in rows(group, ~few[group])])

    dense = DenseScorer(groups, weights, [int((~own).sum()) for own in few], usable, mean)
    terms = [
        step_terms(offered(k + 1, Nested).values(), mean, rows(k, own)) for k, own in enumerate(few)
    ]
    sparse = score(sources, groups, terms, threads, dense if len(few[0]) else None)
    for fold, own in zip(folds, few, strict=True):
        by_terms = sparse.pop(0).columns()
        steps, whole = (
            len(by_terms) - own.sum(),
            np.empty((len(own), by_terms.shape[1]), np.float32),
        )
        whole[own], whole[~own] = by_terms[steps:], dense.scores(fold - 1)
        found = _by_name(offered(fold, Nested), by_terms) | _by_name(offered(fold, Dense), whole)
        store.save(out / f"fold{fold}.file{files[0]:04}.scored", Scored(fold, found))


def _by_name(
    offered: Mapping[ScoreName, Candidates], rows: np.ndarray
) -> dict[ScoreName, np.ndarray]:
    ends = np.cumsum([len(own.settings) for own in offered.values()], dtype=int)
    return dict(zip(offered, np.split(rows, ends), strict=False))
