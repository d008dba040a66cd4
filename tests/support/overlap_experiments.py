"""Simulated cohorts and external studies that share a known number of people.

One set of genotypes serves every replicate, each of which has its own effects and noise. Sums
are taken once for each group of people, so that the GWAS of any union of groups is cheap.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crosspgs.external.overlap.sample import choose_people, spread_windows
from crosspgs.external.overlap.scan import scan_overlap
from crosspgs.parallel import chunks
from crosspgs.simulation.cohort import Design, simulate_cohort

BLOCK = 500
ANCESTRY_SHIFT = 0.5  # of every trait, in SDs, between the two populations


@dataclass(frozen=True)
class Trait:
    h2: float
    causal: int = 2000
    prevalence: float | None = None


class World:
    """`edges` cut the people into groups; a cohort or a study is a run of them."""

    def __init__(self, edges, variants, traits, replicates, minority=0.0, seed=1):
        design = Design(
            people=edges[-1],
            variants=variants,
            chromosomes=min(22, max(1, variants // 1000)),
            traits=0,
            missing=0,
            minority=minority,
            fst=0.05,
            seed=seed,
            panel_seed=seed,
        )
        cohort, self.dosages = simulate_cohort(design)
        self.chrom = cohort.variants.chrom.to_numpy()
        self.population = cohort.people.minority.to_numpy().astype(int)
        self.rng = np.random.default_rng(seed)
        self.replicates = {
            trait: slice(k * replicates, (k + 1) * replicates) for k, trait in enumerate(traits)
        }
        phenotypes = np.vstack([self._draw(trait, replicates) for trait in traits])
        self.sums = {
            (start, population): self._sum(start, stop, population, phenotypes)
            for start, stop in pairwise(edges)
            for population in set(self.population)
        }

    def _draw(self, trait, replicates):
        sd = self.dosages[:, :2000].std(axis=1).clip(0.1)
        effects = np.zeros((replicates, len(sd)), np.float32)
        for row in effects:
            causal = self.rng.choice(len(sd), min(trait.causal, len(sd)), replace=False)
            row[causal] = self.rng.standard_normal(len(causal)) / sd[causal]
        parts = chunks(len(sd), BLOCK)
        genetic = sum(effects[:, part] @ self.dosages[part].astype(np.float32) for part in parts)
        genetic = (genetic - genetic.mean(axis=1, keepdims=True)) / genetic.std(
            axis=1, keepdims=True
        )
        noise = self.rng.standard_normal(genetic.shape)
        values = np.sqrt(trait.h2) * genetic + np.sqrt(1 - trait.h2) * noise
        values += ANCESTRY_SHIFT * self.population
        if trait.prevalence:
            values = values > np.quantile(values, 1 - trait.prevalence, axis=1, keepdims=True)
        return values.astype(np.float32)

    def _sum(self, start, stop, population, phenotypes):
        members = self.population[start:stop] == population
        y, sums = phenotypes[:, start:stop][:, members], []
        for part in chunks(len(self.dosages), BLOCK):
            x = self.dosages[part, start:stop].compress(members, axis=1).astype(np.float32)
            sums.append([x.sum(axis=1), np.einsum("vp,vp->v", x, x), y @ x.T])
        sx, sxx, sxy = map(np.hstack, zip(*sums, strict=True))
        return y.shape[1], sx, sxx, y.sum(axis=1, dtype=float), (y**2).sum(axis=1, dtype=float), sxy

    def gwas(self, cells, adjusted=True):
        """Return z (replicates x variants), the variants' variances and the number of people."""
        strata = [[c for c in cells if c[1] == k] for k in (0, 1)] if adjusted else [cells]
        xy = xx = yy = total = 0
        for stratum in filter(None, strata):
            n, sx, sxx, sy, syy, sxy = map(sum, zip(*map(self.sums.get, stratum), strict=True))
            xy, xx, yy = xy + sxy - np.outer(sy, sx) / n, xx + sxx - sx**2 / n, yy + syy - sy**2 / n
            total += n
        z = np.sqrt(total) * xy / np.sqrt(np.outer(yy, np.maximum(xx, 1e-9)))
        return z.astype(np.float32), xx / total, total

    def cells(self, start, stop, populations):
        return [cell for cell in self.sums if start <= cell[0] < stop and cell[1] in populations]

    def test(
        self,
        cohort,
        study,
        shared,
        ancestries=((0, 1), (0, 1)),
        typed=1,
        covered=1,
        noise=0,
        unadjusted=0,
    ):
        """Test the first `cohort` people against the range `study`, plus each count in `shared`.

        Every `typed`-th variant is genotyped. The study has the share `covered` of those, with
        `noise` added to z, and leaves the share `unadjusted` of its stratification in.
        Returns, by trait and count, the true intercept and each replicate's result.
        """
        cohort_z, variance, size = self.gwas(self.cells(0, cohort, ancestries[0]))
        members = np.flatnonzero(np.isin(self.population[:cohort], ancestries[0]))
        people = members[choose_people(size, seed=1)]
        array = np.arange(0, len(variance), typed)
        windows = [
            array[w] for w in spread_windows(self.chrom[array], variance[array] > 0.02, len(array))
        ]
        places = np.concatenate(windows)
        outside = self.cells(*study, ancestries[1])
        _, variance, outsiders = self.gwas(outside)
        lacking = (variance < 0.002) | (self.rng.random(len(variance)) > covered)

        studies, truths = [], []
        for count in shared:
            cells = outside + self.cells(0, count, ancestries[0])
            z, _, total = self.gwas(cells)
            if unadjusted:
                z += unadjusted * (self.gwas(cells, adjusted=False)[0] - z)
            if noise:
                z += noise * self.rng.standard_normal(z.shape, np.float32)
            studies.append(np.where(lacking, np.nan, z)[:, places])
            truths.append((total - outsiders) / np.sqrt(size * total))
        results = scan_overlap(
            (self.dosages[window].take(people, axis=1).astype(np.float32) for window in windows),
            self.population[people, None],
            size,
            np.tile(cohort_z[:, places], (len(shared), 1)),
            np.vstack(studies),
        )
        return {
            (trait, count): (truth, results[k * len(cohort_z) :][rows])
            for trait, rows in self.replicates.items()
            for k, (count, truth) in enumerate(zip(shared, truths, strict=True))
        }
