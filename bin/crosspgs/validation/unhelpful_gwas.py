"""Says which external GWAS did not help. It sees everybody's trait, and so changes no score."""

from collections.abc import Mapping

import numpy as np

from crosspgs.methods import METHODS, preference, recommended
from crosspgs.methods.candidates import ScoreName
from crosspgs.notes import Notes
from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.stats.inference import CHOICE_VARIANCE_FACTOR, Z_95, accuracy
from crosspgs.stats.tuning import Tuning


def warn_of_unhelpful_gwas(
    scores: Mapping[ScoreName, np.ndarray],
    values: np.ndarray,
    covariates: np.ndarray,
    ancestries: Mapping[str, np.ndarray],
    notes: Notes,
) -> None:
    """Warn of each external source that lowers the cohort's score, or adds nothing to it.

    `scores` are one trait's cross-predicted scores, and `values` are that trait's. `ancestries`
    mask their people. A source for one of them is judged in those people, and any other in all.
    """
    best = recommended(scores)
    by_source = _best_of_each_source(scores)
    cohort = by_source["cohort"]
    # "" for the first GWAS, and "_AFR" for what concerns one ancestry.
    suffixes = {
        name.source.removeprefix(name.kind) for name in scores if name.kind in ("external", "meta")
    }
    first_failed = False
    for suffix in sorted(suffixes):
        alone = by_source.get(f"external{suffix}")  # `full` makes no such score
        # If the first GWAS failed, it is the likely cause of harm to any ancestry's joint fit.
        pooled = None if first_failed else by_source.get(f"meta{suffix}")
        ancestry = suffix.removeprefix("_")
        if suffix and ancestry not in ancestries:  # its people are unknown, or it is foreign
            pooled = None
        people = ancestries.get(ancestry, np.ones(len(values), bool))
        finding = _failure(cohort, pooled, alone, people, values, covariates)
        if not finding:
            continue
        first_failed |= not suffix
        gwas = f"the GWAS of the source `external{suffix}`"
        if suffix and alone is None:
            gwas = "an external GWAS"
        where = f" in the ancestry {ancestry}" if ancestry in ancestries else ""
        group = Tuning.on(people, values, covariates)
        r = np.nan_to_num(group.correlations(np.array([scores[best], cohort], float)))
        notes.warn(
            f"{best.trait}: {gwas} did not help{where}: {finding}. The recommended score has "
            f"r = {r[0]:.3f}, and the cohort's alone {r[1]:.3f}. external_checks.tsv names each "
            "source's studies. If one is of another trait, leave it out, or mark it `related` in "
            "the --sumstats sheet."
        )


def _best_of_each_source(scores: Mapping[ScoreName, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the score of each source's best method. Blends are of no one source."""
    by_source: dict[str, np.ndarray] = {}
    for name in sorted(scores, key=preference):
        if name.method in METHODS:
            by_source.setdefault(name.source, scores[name])
    return by_source


def _failure(
    cohort: np.ndarray,
    pooled: np.ndarray | None,
    alone: np.ndarray | None,
    people: np.ndarray,
    values: np.ndarray,
    covariates: np.ndarray,
) -> str | None:
    """Say how an external GWAS failed in the masked `people`, or return None if it did not.

    The scores come from the `cohort` only, from the two `pooled`, and from the GWAS `alone`.
    """
    group = Tuning.on(people, values, covariates)
    if len(group.people) <= group.basis.shape[1] + 3:  # too few for any test
        return None
    if pooled is not None and _z_of_difference(pooled, cohort, group) < -Z_95:
        return "the score that pools it with the cohort is worse than the cohort's alone"
    beside_cohort = Tuning.on(people, values, np.column_stack([covariates, cohort]))
    if alone is not None and not _z(alone, beside_cohort) > Z_95:
        return "its score adds nothing measurable to the cohort's"
    return None


def _z(score: np.ndarray, group: Tuning) -> float:
    rows = score[None, group.people].astype(float)
    return float(accuracy(rows, group.trait, group.basis, CHOICE_VARIANCE_FACTOR).z[0])


def _z_of_difference(first: np.ndarray, second: np.ndarray, group: Tuning) -> float:
    """Two standardised scores predict equally well if their difference is unrelated to the trait.

    Their sum is uncorrelated with that difference, and taking it out only lowers the noise.
    """
    rows = np.array([first, second], float).take(group.people, axis=1)
    first, second = standardise(rows, group.basis)[0]
    basis = orthonormal_basis(np.column_stack([group.basis, first + second]))
    return float(accuracy((first - second)[None], group.trait, basis).z[0])
