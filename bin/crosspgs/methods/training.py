"""All that a method may see.

A training holds no phenotype of its own fold. But those phenotypes are in the other folds'
trainings, so a method must never share information between trainings. The leak test checks that.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from crosspgs.genotypes.blocks import Genotypes
from crosspgs.gwas.effects import Gwas
from crosspgs.ld.ancestry import Ancestry
from crosspgs.ld.reference import Ld
from crosspgs.methods.candidates import Candidates
from crosspgs.notes import Notes
from crosspgs.parallel import in_threads

Reference = TypeVar("Reference")  # the kind of LD that the method needs
Fits = dict[str, Candidates]  # by source


@dataclass(frozen=True)
class Source(Generic[Reference]):
    """Summary statistics to fit, with the LD of the people whom they come from."""

    gwas: Gwas
    ld: Reference
    foreign: bool = False  # of another ancestry than the LD is


def marginal_effects(source: Source[Ld]) -> tuple[np.ndarray, np.ndarray]:
    """Each variant's standardised effect and sample size, in the band's order; 0 if it has none."""
    z, n = source.gwas.z[source.ld.band.variants], source.gwas.n[source.ld.band.variants]
    known = np.isfinite(z) & (n > 0)
    effect = np.where(known, z, 0) / np.sqrt(np.where(known, n, 1))
    return effect.astype(np.float32), np.where(known, n, 0).astype(np.float32)


@dataclass(frozen=True)
class Training(Generic[Reference]):
    """One trait, without one fold."""

    trait: str
    sources: Mapping[str, Source[Reference]]  # `cohort` and any others
    values: np.ndarray  # of the people who train; NaN in the fold, and where it is unknown
    # A person's effective sample size: 1 for a quantitative trait, or for a disease with 50% cases.
    case_balance: float
    # Each ancestry's external GWAS, or None; empty unless the ancestries are to be fitted jointly.
    ancestry_studies: Sequence[Gwas | None] = ()


@dataclass(frozen=True)
class Context:
    """What the trainings of a task share. Rows are the people who train, in any fold."""

    people: np.ndarray  # their places in the cohort
    covariates: np.ndarray
    mean: np.ndarray  # each variant's dosage
    genotypes: Sequence[Genotypes]  # only for a method that needs them
    seed: int
    threads: int
    notes: Notes
    ancestries: Sequence[Ancestry] = ()


def each_source(
    fit: Callable[[Training[Reference], str, Context], Candidates],
) -> Callable[[Sequence[Training[Reference]], Context], list[Fits]]:
    """Make a method's `fit` of a function that takes one source of one training at a time."""

    def fit_all(trainings: Sequence[Training[Reference]], context: Context) -> list[Fits]:
        jobs = [(training, source) for training in trainings for source in training.sources]
        fitted = iter(in_threads(lambda job: fit(*job, context), jobs, context.threads))
        return [{source: next(fitted) for source in training.sources} for training in trainings]

    return fit_all
