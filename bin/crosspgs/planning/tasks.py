"""Cuts a run into tasks that fit in memory, and sizes them. No result depends on the cut."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from crosspgs.cohort.cohort import Cohort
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
SMALL_FIT = 100_000  # variants x traits x sources: a fold of these costs less than a task's start
SMALL_PEOPLE = 50_000
PANEL_VARIANTS_BYTES = 25_000  # for each person of a block


def size(gigabytes: float, genotypes: float = 0, thread_gigabytes: float = 0) -> dict[str, float]:
    """Peak memory besides Python's own, and work, as the genotypes that take as long to read."""
    wanted = {"gigabytes": gigabytes, "genotypes": genotypes, "thread_gigabytes": thread_gigabytes}
    return {name: round(float(value), 2) for name, value in wanted.items()}


def survey_tasks(roster: Cohort) -> dict[str, Any]:
    """The files that hold a variant in use, and the sizes of the tasks that read only those."""
    people, by_file = len(roster.people), [own.stop - own.start for own in roster.layout.files]
    sample = 1e-9 * max(by_file) * (300 + len(roster.ld_people) / 4)
    sizes = {
        "SURVEY": size(0.2 + sample, people * sum(by_file)),
        "RATE_VARIANTS": size(0.8 + 100e-9 * sum(by_file), people * sum(by_file)),
        "QUALITY_CONTROL": size(0.3 + 400e-9 * sum(by_file)),
        "PANEL": size(0.2 + 1e-9 * PANEL_VARIANTS_BYTES * min(people, PEOPLE_A_BLOCK)),
    }
    return {"files": np.flatnonzero(by_file).tolist(), "sizes": sizes}


@dataclass(frozen=True)
class Run:
    people: int
    by_file: list[int]  # the variants in use
    ld_people: int
    covariates: int
    folds: int
    traits: int  # the negative control too
    sources: int
    methods: list[Method]
    supplied: int = 0  # the most scores of --weights that may be borrowed

    @property
    def variants(self) -> int:
        return sum(self.by_file)

    @property
    def candidates(self) -> int:
        return self.sources * sum(method.candidates for method in self.methods)

    @property
    def dense(self) -> int:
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
        batch = len(self.batches()[0])
        small = self.variants * batch * self.sources <= SMALL_FIT and self.people <= SMALL_PEOPLE
        most = dict.fromkeys(("graph", "band", "validation"), self.folds if small else 1)
        most["genotypes"] = max(1, int(CHAINS_BYTES // (batch * self._chain_bytes())))
        wanted = {"validation", *(method.needs for method in self.methods)}
        folds = range(1, self.folds + 1)
        return {
            needs: [
                list(folds[part]) for part in shares(self.folds, len(chunks(self.folds, count)))
            ]
            * (needs in wanted)
            for needs, count in most.items()
        }

    def sizes(self) -> dict[str, dict[str, float]]:
        """By process. -resume repeats a task whose size changes."""
        people, variants, batch = 1e-9 * self.people, 1e-9 * self.variants, len(self.batches()[0])
        everything = self.people * self.variants
        band = 4e-9 * (widest_window(self.variants) + PANEL) * self.variants * bool(self.dense)
        together = max(map(len, self.fold_groups()["genotypes"]), default=0)
        design = 4 * people * (self.covariates + batch + 16) * (3 + batch / 2)
        statistics = 1e-9 * BYTES_A_STATISTIC * max(self.by_file) * batch * (self.folds + 1)
        sources = variants * batch * self.sources * BYTES_A_STATISTIC
        blocks = min(0.8, 2000 * people)
        return {
            "LD": size(variants * (700 + self.ld_people / 4) + 1.1 * band, everything),
            "SPLIT_FOLDS": size(0.8 + 16 * people * self.traits),
            "GWAS": size(design + statistics, everything, thread_gigabytes=0.4),
            "DESCRIBE_GWAS": size(0.3 + 600 * variants, 100 * self.variants * self.folds * batch),
            "CHECK_SUMSTATS": size(0.8 + 200 * variants),
            "CLUMP": size(400 * variants + sources),
            "FIT": size(
                400 * variants + sources + 4 * variants * self.dense * batch + band,
                1e10 * band * batch,
            ),
            "FIT_GENOTYPES": size(
                blocks
                + band
                + 1e-9 * together * batch * self._chain_bytes()
                + min(2, 1e-9 * everything),
                4 * everything,
            ),
            "SCORE": size(
                5.2 * people * batch * self.candidates
                + blocks
                + 16 * variants * batch * self.folds,
                everything,
            ),
            "SPLIT_VALIDATE": size(
                16 * people / self.folds * self.candidates * (2 + batch)
                + variants * (100 + 90 * batch)
            ),
            "BORROW": size(
                20 * people * (self.traits + self.supplied) + variants * (100 + 60 * batch)
            ),
            "OFFER_WEIGHTS": size(0.8 + (12 * people + 8 * variants) * self.supplied),
            "LOCO": size(
                blocks + 250 * people * batch + 10 * variants * batch * self.folds, everything
            ),
            "STACK": size(
                32 * people * (self.traits + self.candidates) + variants * (500 + 30 * self.folds)
            ),
        }

    def _chain_bytes(self) -> int:
        """For one trait and fold. Only `cohort` and `meta` are fitted to the genotypes."""
        chain = BYTES_A_CHAIN * self.variants + 24 * self.people
        return self.sources * BYTES_A_STATISTIC * self.variants + min(self.sources, 2) * chain
