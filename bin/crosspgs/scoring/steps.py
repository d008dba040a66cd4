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
from crosspgs.scoring.sparse import score_groups, step_terms

Kind = TypeVar("Kind", Nested, Dense)
# A candidate with weights at less than this share of the variants is quicker to score term by term.
SPARSE_SHARE = 0.15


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
    mean = prepared.statistics["mean"].to_numpy()
    usable = np.flatnonzero(prepared.statistics["usable"])
    folds = [_FoldCandidates(fitted, k + 1, len(usable)) for k in range(prepared.split.folds)]
    groups = [prepared.split.members(k) for k in range(prepared.split.folds)]
    sources = [prepared.open(path, file) for path, file in zip(genotypes, files, strict=True)]

    def dense_weights(group: int, variants: np.ndarray) -> np.ndarray:
        fold = folds[group]
        return np.array([row[variants] for row in fold.rows(~fold.is_sparse)])

    dense_columns = [int((~fold.is_sparse).sum()) for fold in folds]
    dense = DenseScorer(groups, dense_weights, dense_columns, usable, mean)
    terms = [
        step_terms(fold.load(Nested).values(), mean, fold.rows(fold.is_sparse)) for fold in folds
    ]
    has_dense = len(folds[0].is_sparse) > 0
    sparse = score_groups(sources, groups, terms, threads, dense if has_dense else None)
    for group, fold in enumerate(folds):
        # Each fold's sums are taken off the list, so that their memory is freed in turn.
        scored = fold.scored(sparse.pop(0).columns(), dense.scores(group))
        store.save(out / f"fold{fold.number}.file{files[0]:04}.scored", scored)


class _FoldCandidates:
    """One fold's candidates, and which way each row of its `Dense` ones is scored."""

    def __init__(self, fitted: Path, number: int, variants: int) -> None:
        self.fitted = fitted
        self.number = number
        # Each fold decides for itself, or the others' phenotypes would reach its rounding.
        sizes = [size for dense in self.load(Dense).values() for size in dense.settings["variants"]]
        self.is_sparse = np.array(sizes) < SPARSE_SHARE * variants

    def load(self, kind: type[Kind]) -> dict[ScoreName, Kind]:
        """The candidates of one `kind`. They are mapped anew each time, to free what was read."""
        everything = load_candidates(self.fitted, self.number)
        return {name: fit for name, fit in everything.items() if isinstance(fit, kind)}

    def rows(self, chosen: np.ndarray) -> Iterator[np.ndarray]:
        """The rows of `Dense` weights that the mask `chosen` marks."""
        weights = [dense.weights for dense in self.load(Dense).values()]
        return compress(chain.from_iterable(weights), chosen)

    def scored(self, by_terms: np.ndarray, by_panels: np.ndarray) -> Scored:
        """Give each candidate its rows of the two ways' scores, which are columns x people.

        `by_terms` has the steps of the `Nested` candidates, and then the sparse `Dense` rows.
        """
        steps = len(by_terms) - self.is_sparse.sum()
        dense_rows = np.empty((len(self.is_sparse), by_terms.shape[1]), np.float32)
        dense_rows[self.is_sparse] = by_terms[steps:]
        dense_rows[~self.is_sparse] = by_panels
        rows = _by_name(self.load(Nested), by_terms) | _by_name(self.load(Dense), dense_rows)
        return Scored(self.number, rows)


def _by_name(
    by_score: Mapping[ScoreName, Candidates], rows: np.ndarray
) -> dict[ScoreName, np.ndarray]:
    ends = np.cumsum([len(candidates.settings) for candidates in by_score.values()], dtype=int)
    return dict(zip(by_score, np.split(rows, ends), strict=False))
