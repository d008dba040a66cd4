"""The prediction methods, which turn a training set into candidate scores.

A method is a module here with a function `fit(trainings, context)`, and an entry in METHODS.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from crosspgs.errors import InputError
from crosspgs.methods.candidates import ScoreName

# What a method needs besides the GWAS: the graph of which variants are in LD; the band
# of their correlations; or the band and the genotypes too.
Needs = Literal["graph", "band", "genotypes"]


@dataclass(frozen=True, kw_only=True)
class Method:
    """A prediction method, as the rest of the pipeline knows it."""

    name: str
    module: str  # in this package, with the function `fit`
    needs: Needs  # which decides the process that runs it
    candidates: int  # how many `fit` returns for each trait and source
    marker: str  # Matplotlib's, in the report's figures
    sentence: str  # for the methods paragraph; it may name parameters in braces
    citation: str | None = None
    tuned: tuple[str, ...] = ()  # the candidates' settings that thresholds.tsv shows
    learns_h2: bool = False  # its one candidate is a posterior mean, in SDs of the trait

    @property
    def dense(self) -> bool:
        """Whether its candidates weight nearly every variant."""
        return self.needs != "graph"

    @property
    def fit(self) -> Callable[..., Any]:
        """Its module's `fit`. That is imported late, since it loads compiled kernels."""
        return import_module(f"{__name__}.{self.module}").fit


# The one that is expected to be best comes first.
METHODS = {
    method.name: method
    for method in (
        Method(
            name="full",
            module="full",
            needs="genotypes",
            candidates=1,
            marker="v",
            sentence="A sparse Bayesian model was fitted to the training genotypes, by Gibbs "
            "sampling of blocks of variants within approximate message passing",
            learns_h2=True,
        ),
        Method(
            name="bayes",
            module="bayes",
            needs="band",
            candidates=1,
            marker="s",
            sentence="A sparse Bayesian model of the kind of LDpred2-auto was fitted to the "
            "summary statistics by Gibbs sampling",
            citation="Privé et al. Inferring disease architecture and predictive ability with "
            "LDpred2-auto. American Journal of Human Genetics, 2023.",
            learns_h2=True,
        ),
        Method(
            name="lassosum",
            module="lassosum",
            needs="band",
            candidates=15,
            marker="^",
            sentence="Penalised regression (lassosum) was fitted to the summary statistics",
            citation="Mak et al. Polygenic scores via penalized regression on summary statistics. "
            "Genetic Epidemiology, 2017.",
            tuned=("threshold", "penalty"),
        ),
        Method(
            name="ct",
            module="clumping",
            needs="graph",
            candidates=136,
            marker="o",
            sentence="Variants were clumped (r² {clump_r2} within {clump_kb} kb) and scored at "
            "136 p-value thresholds",
            tuned=("threshold",),
        ),
    )
}
ENSEMBLE, BY_ANCESTRY, BORROWED = "ensemble", "by_ancestry", "borrowed"
BLENDS = (BORROWED, BY_ANCESTRY, ENSEMBLE)  # each builds on the next
SOURCES = ("meta", "cohort", "external", "related")  # their kinds, the preferred first


def chosen_methods(written: str) -> list[Method]:
    """The methods that --methods names, in the order of METHODS."""
    names = {name.strip() for name in written.lower().split(",")}
    if unknown := names - set(METHODS):
        raise InputError(f'--methods takes {", ".join(METHODS)}, but not "{min(unknown)}".')
    return [method for name, method in METHODS.items() if name in names]


def preference(name: ScoreName) -> tuple[bool, int, int, str]:
    """Sources for the whole cohort come before those of one ancestry or of another trait."""
    method = [*BLENDS, *METHODS].index(name.method)
    return name.source != name.kind, SOURCES.index(name.kind), method, name.source


def recommended(names: Collection[ScoreName]) -> ScoreName:
    """Of one trait's scores, the one to use: fixed by rule, since choosing by result overfits."""
    return min(names, key=preference)
