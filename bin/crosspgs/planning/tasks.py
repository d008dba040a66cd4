"""The dimensions of a run, and how to cut it into jobs that fit in memory.

The steps' declarations see these classes as `plan`. No result depends on the cut.
"""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.graph.plan import pack_files
from crosspgs.kernels.layout import PANEL
from crosspgs.ld import widest_window
from crosspgs.methods import Method
from crosspgs.parallel import chunks, shares
from crosspgs.population.panel import PEOPLE_A_BLOCK

MOST_TRAITS_A_BATCH = 32  # the GWAS gains little from more
SCORE_BYTES = 1.7e9  # people x candidates, held while scoring
GWAS_BYTES = 1.2e9  # variants x folds x traits, held in the GWAS and, as weights, in scoring
DENSE_BYTES = 2e9  # variants x dense candidates, held while a fold is fitted
CHAINS_BYTES = 3e9  # held while the genotypes are fitted
BYTES_A_STATISTIC, BYTES_A_CHAIN = 28, 64  # for each variant
MOST_PARTIAL_SCORES = 2  # each further scoring task writes another people x candidates file
GENOTYPES_A_SCORING_TASK = 4e10
GENOTYPES_A_TASK = 1e9  # a pass over fewer takes seconds, so their files and steps share tasks
SMALL_FIT = 100_000  # variants x traits x sources: a fold of these costs less than a task's start
SMALL_PEOPLE = 50_000
PANEL_VARIANTS_BYTES = 25_000  # for each person of a block


@dataclass(frozen=True)
class GenotypeFiles:
    """The dimensions that no phenotype changes, so that -resume keeps the tasks sized by them."""

    people: int
    by_file: list[int]  # the variants in use
    ld_people: int

    @staticmethod
    def of(roster: Cohort) -> "GenotypeFiles":
        """The dimensions of a prepared cohort's files."""
        by_file = [file.stop - file.start for file in roster.layout.files]
        return GenotypeFiles(len(roster.people), by_file, len(roster.ld_people))

    @property
    def variants(self) -> int:
        """The variants in use, in all files."""
        return sum(self.by_file)

    @property
    def genotypes(self) -> int:
        """People times variants."""
        return self.people * self.variants

    @property
    def files(self) -> list[int]:
        """The numbers of those that hold a variant in use."""
        return np.flatnonzero(self.by_file).tolist()

    @property
    def file_groups(self) -> list[list[int]]:
        """The files, in groups that are small enough to share a task."""
        return pack_files([self.people * variants for variants in self.by_file], GENOTYPES_A_TASK)

    @property
    def small(self) -> set[str]:
        """The groups of steps that share a task."""
        is_small = self.genotypes <= GENOTYPES_A_TASK and self.people <= SMALL_PEOPLE
        return {"thinning", "survey", "gwas", "external", "stacking"} if is_small else set()

    @property
    def block_gigabytes(self) -> float:
        """The blocks of genotypes that a pass holds."""
        return min(0.8, 2000e-9 * self.people)

    @property
    def panel_gigabytes(self) -> float:
        """One block of people's variants for kinship and PCs."""
        return 1e-9 * PANEL_VARIANTS_BYTES * min(self.people, PEOPLE_A_BLOCK)


@dataclass(frozen=True)
class Survey(GenotypeFiles):
    """What PLAN_RUN knows of a run that trains nothing."""

    covariates: int
    _: KW_ONLY
    searches: list[list[int]] = field(default_factory=list)  # for relatives, in blocks of people
    compute_pcs: bool = False


@dataclass(frozen=True)
class Dimensions(Survey):
    """All that PLAN_RUN knows of a run that trains scores."""

    folds: int
    traits: int  # the negative control too
    sources: int
    methods: list[Method]
    supplied: int = 0  # the most scores of --weights that may be borrowed
    share_tasks: bool = True
    studies: list[dict[str, Any]] = field(default_factory=list)  # the values of a job for each
    no_overlap: list[str] = field(default_factory=list)  # the studies that are declared so
    labelled: bool = False  # external GWAS may be matched to the groups of --ancestry
    instruments: bool = False  # they are clumped, whatever the methods

    @property
    def small(self) -> set[str]:
        """The groups of steps that share a task."""
        return super().small | ({"fitting", "halves"} if self._fits_quickly() else set())

    @property
    def batch(self) -> int:
        """The traits of the largest batch."""
        return len(self.batches()[0])

    @property
    def ld(self) -> list[str]:
        """The forms of the whole cohort's LD that the methods need."""
        forms = {"band" if method.dense else "graph" for method in self.methods}
        return sorted(forms | {"graph"} if self.instruments else forms)

    @property
    def ancestry_ld(self) -> list[str]:
        """The forms of each ancestry's LD that the methods need."""
        if self.studies:
            return self.ld
        return ["band"] if self.methods_for("genotypes") else []

    def methods_for(self, needs: str) -> str:
        """The names of the methods that need this, with commas."""
        return ",".join(method.name for method in self.methods if method.needs == needs)

    @property
    def candidates(self) -> int:
        """The candidate scores of one trait and fold."""
        return self.sources * sum(method.candidates for method in self.methods)

    @property
    def dense(self) -> int:
        """Those of the candidates that weight nearly every variant."""
        return self.sources * sum(method.candidates for method in self.methods if method.dense)

    def batches(self) -> list[list[int]]:
        """Even batches of traits."""
        fitting = min(
            MOST_TRAITS_A_BATCH,
            SCORE_BYTES // (4 * self.people * self.candidates),
            GWAS_BYTES // (BYTES_A_STATISTIC * self.variants * (self.folds + 1)),
            DENSE_BYTES // max(1, 4 * self.variants * self.dense),
        )
        count = len(chunks(self.traits, max(1, int(fitting))))
        return [list(range(self.traits)[part]) for part in shares(self.traits, count)]

    def scoring_groups(self) -> list[list[int]]:
        """Share the files that hold variants among a few scoring tasks of similar size."""
        sizes = np.array(self.by_file)
        worthwhile = int(self.variants * self.people // GENOTYPES_A_SCORING_TASK)
        count = max(1, min(worthwhile, MOST_PARTIAL_SCORES // len(self.batches())))
        group = np.where(sizes > 0, (np.cumsum(sizes) - sizes / 2) * count // sizes.sum(), -1)
        return [np.flatnonzero(group == g).tolist() for g in np.unique(group[sizes > 0])]

    def fold_groups(self) -> dict[str, list[list[int]]]:
        """The folds that share a task, by what its methods need; none if it has no method."""
        together = self.folds if self.share_tasks and self._fits_quickly() else 1
        most = dict.fromkeys(("graph", "band", "validation"), together)
        most["genotypes"] = max(1, int(CHAINS_BYTES // (self.batch * self._chain_bytes())))
        wanted = {"validation", *(method.needs for method in self.methods)}
        folds = range(1, self.folds + 1)
        return {
            needs: [
                list(folds[part]) for part in shares(self.folds, len(chunks(self.folds, count)))
            ]
            * (needs in wanted)
            for needs, count in most.items()
        }

    @property
    def band_gigabytes(self) -> float:
        """The whole cohort's band of LD, if a method needs it."""
        entries = (widest_window(self.variants) + PANEL) * self.variants
        return 4e-9 * entries if self.dense else 0

    @property
    def ld_gigabytes(self) -> float:
        """The peak of measuring LD."""
        return 1e-9 * self.variants * (700 + self.ld_people / 4) + 1.1 * self.band_gigabytes

    @property
    def gwas_gigabytes(self) -> float:
        """The peak of one file's GWAS, for a batch of traits."""
        design = 4 * self.people * (self.covariates + self.batch + 16) * (3 + self.batch / 2)
        statistics = BYTES_A_STATISTIC * max(self.by_file) * self.batch * (self.folds + 1)
        return 1e-9 * (design + statistics)

    @property
    def source_gigabytes(self) -> float:
        """A fold's GWAS, of every source."""
        return 1e-9 * BYTES_A_STATISTIC * self.variants * self.batch * self.sources

    @property
    def fit_gigabytes(self) -> float:
        """The peak of fitting one fold to summary statistics."""
        weights = 1e-9 * self.variants * (400 + 4 * self.dense * self.batch)
        return weights + self.source_gigabytes + self.band_gigabytes

    @property
    def genotype_fit_gigabytes(self) -> float:
        """The peak of fitting a group of folds to the genotypes."""
        folds = max(map(len, self.fold_groups()["genotypes"]), default=0)
        chains = 1e-9 * folds * self.batch * self._chain_bytes()
        return self.block_gigabytes + self.band_gigabytes + chains + min(2, 1e-9 * self.genotypes)

    @property
    def stack_gigabytes(self) -> float:
        """The peak of stacking all traits' scores."""
        scores = 32 * self.people * (self.traits + self.candidates)
        return 1e-9 * (scores + self.variants * (500 + 30 * self.folds))

    def _fits_quickly(self) -> bool:
        statistics = self.variants * self.batch * self.sources
        return statistics <= SMALL_FIT and self.people <= SMALL_PEOPLE

    def _chain_bytes(self) -> int:
        """For one trait and fold. Only `cohort` and `meta` are fitted to the genotypes."""
        chain = BYTES_A_CHAIN * self.variants + 24 * self.people
        return self.sources * BYTES_A_STATISTIC * self.variants + min(self.sources, 2) * chain
