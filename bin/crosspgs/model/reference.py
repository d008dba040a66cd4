"""The sample of the cohort that a model is measured in, and the PCs fitted to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import Genotypes, Sample
from crosspgs.genotypes.counts import called_counts, sample_rows
from crosspgs.model.ancestry import Ancestry, locate, panel_terms
from crosspgs.model.matching import is_ambiguous
from crosspgs.model.spread import Spread, ancestry_features
from crosspgs.notes import SMALLEST_SHOWN_COUNT
from crosspgs.population.pca import (
    LEAST_A_PC,
    StandardisedMatrix,
    StandardisedVariants,
    fit_components,
)
from crosspgs.population.pruning import evenly, independent_variants
from crosspgs.scoring.sparse import score
from crosspgs.stats.clusters import cluster_centres, nearest_centres
from crosspgs.stats.outliers import SD_PER_MAD

MOST_PCS, SHOWN_PCS = 20, 2
CANDIDATES, PANEL_VARIANTS = 65_536, 16_384
LEAST_MAF, LEAST_CALL_RATE = 0.05, 0.9
LEAST_EIGENVALUE = 6  # a PC with a smaller true one would shift an ordinary score by under 0.02 SD
MOST_CLUSTERS = 100
PEOPLE_A_CLUSTER = 25


@dataclass(frozen=True)
class Reference:
    people: np.ndarray  # rows of the cohort
    sources: Sequence[Genotypes]
    places: np.ndarray  # the same people, as the sources number them
    mean: np.ndarray | None  # each variant's in the whole cohort, unless the sources hold that

    def read(self, variants: np.ndarray) -> tuple[Sample, np.ndarray]:
        """The calls at these sorted variants, numbered from 0, and the cohort's mean dosages."""
        rows, means = [], []
        for source in self.sources:
            own = variants[(variants >= source.variants.start) & (variants < source.variants.stop)]
            if len(own):
                rows.append(sample_rows(source, own, self.places))
                means.append(_mean(source, own) if self.mean is None else self.mean[own])
        return Sample(np.vstack(rows), range(len(variants)), len(self.people)), np.hstack(means)


def _mean(source: Genotypes, variants: np.ndarray) -> np.ndarray:
    counts = called_counts(source, variants)[0]
    return counts @ [0, 1, 2] / counts.sum(axis=1).clip(1)


def fit_ancestry(
    reference: Reference, sites: pd.DataFrame, adjust: bool
) -> tuple[Ancestry | None, pd.DataFrame, np.ndarray]:
    """Return the ancestry, the panel, and the reference's PCs that scores are adjusted for.

    `sites` are the variants to choose from, by their numbers in the cohort.
    """
    people = len(reference.people)
    nothing = None, pd.DataFrame({"variant": np.empty(0, int), "sd": 0.0}), np.empty((people, 0))
    sites = _candidates(sites)
    if len(sites) < LEAST_A_PC:
        return nothing
    sample, mean = reference.read(sites.index.to_numpy())
    genotypes = _independent(sample, mean, sites)
    size = len(genotypes.variants)
    if size < LEAST_A_PC:
        return nothing

    chrom = sites["chrom"].iloc[genotypes.variants]
    fit = fit_components(genotypes, chrom, sample.rows, np.empty((people, 0)), MOST_PCS, SHOWN_PCS)
    eigenvalues = (
        StandardisedMatrix(genotypes, sample.rows, people).scores(fit.loadings).var(axis=1)
    )
    real = int(((eigenvalues * fit.shrinkage)[: fit.repeated] > LEAST_EIGENVALUE).sum())

    kept = max(real, SHOWN_PCS)
    shrinkage = fit.shrinkage[:kept]
    panel = pd.DataFrame({"variant": genotypes.variants, "sd": genotypes.sd})
    panel[[f"PC{k + 1}" for k in range(kept)]] = fit.loadings[:kept].T.astype(np.float32)
    sums = score([sample], [sample.places], [panel_terms(panel, genotypes.mean)])[0].columns()
    position = locate(panel, sums)
    features = ancestry_features(position.pcs)
    misfit = Spread.fit(features, position.misfit)
    deviations = np.abs(position.misfit / misfit.variance(features) - 1)
    centres, radii, sizes = _clusters(position.pcs * shrinkage)
    ancestry = Ancestry(
        real if adjust else 0,
        shrinkage,
        position.pcs.std(axis=0),
        centres / shrinkage,
        radii,
        sizes,
        misfit.times((people + kept + 1) / (people - kept - 1)),  # strangers fit less well
        SD_PER_MAD * float(np.median(deviations)),
    )
    panel["variant"] = sites.index[genotypes.variants]
    return ancestry, panel, position.pcs[:, : ancestry.adjusting]


def _candidates(sites: pd.DataFrame) -> pd.DataFrame:
    sites = sites[sites["chrom"] != "X"]
    # Another array may be on the other strand, which A/T and C/G variants would not survive.
    sites = sites[~is_ambiguous(sites)]
    return sites.iloc[evenly(len(sites), CANDIDATES)]


def _independent(sample: Sample, mean: np.ndarray, sites: pd.DataFrame) -> StandardisedVariants:
    counts = called_counts(sample, np.array(sample.variants))[0]
    called = counts.sum(axis=1)
    frequency = np.array([mean, counts @ [0, 1, 2] / called.clip(1)]) / 2
    common = (np.abs(frequency - 0.5) <= 0.5 - LEAST_MAF).all(axis=0)
    good = np.flatnonzero(common & (called >= LEAST_CALL_RATE * sample.width))
    good = good[evenly(len(good), PANEL_VARIANTS)]
    p = mean[good] / 2
    genotypes = StandardisedVariants.of(
        good, p, 1 - counts[good, 1] / called[good] / (2 * p * (1 - p))
    )
    return genotypes.take(independent_variants(genotypes, sites.iloc[good], sample, sample.places))


def _clusters(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centres, radii and sizes of k-means clusters, but none so small as to show a person."""
    centres = cluster_centres(points, min(MOST_CLUSTERS, len(points) // PEOPLE_A_CLUSTER))
    clusters = pd.DataFrame(points).groupby(nearest_centres(points, centres))
    sizes = clusters.size().to_numpy()
    radii = np.sqrt(clusters.var().sum(axis=1).to_numpy())
    shown = sizes >= SMALLEST_SHOWN_COUNT
    return clusters.mean().to_numpy()[shown], radii[shown], sizes[shown]
