"""The sample of the cohort that a model is measured in, and the PCs fitted to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.cells import coarse, min_cell
from crosspgs.genotypes.blocks import Genotypes, Sample, held_by
from crosspgs.genotypes.counts import called_counts, sample_rows
from crosspgs.model.ancestry import (
    Position,
    ReferenceAncestry,
    panel_terms,
    pc_titles,
    project_onto_pcs,
)
from crosspgs.model.spread import Spread, ancestry_features
from crosspgs.population.pca import (
    LEAST_A_PC,
    StandardisedMatrix,
    StandardisedVariants,
    fit_components,
)
from crosspgs.population.pruning import evenly, independent_variants
from crosspgs.scoring.sparse import score_groups
from crosspgs.stats.clusters import cluster_centres, nearest_centres
from crosspgs.stats.outliers import SD_PER_MAD
from crosspgs.weights.placing import is_ambiguous

MOST_PCS = 20  # that are sought
SHOWN_PCS = 2  # are kept even in a cohort without structure, for the report's plot
# The variants that are read, and the common, well-called ones of those that are pruned for LD.
# Both bound the time, and so many place a person well.
MOST_CANDIDATE_VARIANTS = 65_536
MOST_PRUNED_VARIANTS = 16_384
LEAST_MAF = 0.05  # common variants are the ones that other arrays have too
LEAST_CALL_RATE = 0.9  # of a variant of the PCs, in the reference
LEAST_EIGENVALUE = 6  # a PC with a smaller true one would shift an ordinary score by under 0.02 SD
MOST_REFERENCE_CLUSTERS = 100  # enough to follow a cline of admixture
PEOPLE_A_CLUSTER = 25  # on average, or as many times --min_cell as the next, if that is more
CELLS_A_CLUSTER = 5  # so that few clusters are too small to be stored


@dataclass(frozen=True)
class ReferenceSample:
    """A random sample of the cohort's people, with their genotypes."""

    people: np.ndarray  # rows of the cohort
    sources: Sequence[Genotypes]
    places: np.ndarray  # the same people, as the sources number them
    mean: np.ndarray | None  # each variant's in the whole cohort; None if the sources hold that

    def read(self, variants: np.ndarray) -> tuple[Sample, np.ndarray]:
        """Return the calls at sorted `variants`, numbered from 0, and the cohort's mean dosages."""
        rows = []
        means = []
        for source in self.sources:
            held = variants[held_by(source, variants)]
            if len(held):
                rows.append(sample_rows(source, held, self.places))
                means.append(_mean_dosages(source, held) if self.mean is None else self.mean[held])
        return Sample(np.vstack(rows), range(len(variants)), len(self.people)), np.hstack(means)


def _mean_dosages(source: Genotypes, variants: np.ndarray) -> np.ndarray:
    counts = called_counts(source, variants)[0]
    return counts @ [0, 1, 2] / counts.sum(axis=1).clip(1)


def fit_ancestry(
    reference: ReferenceSample, sites: pd.DataFrame, adjust: bool
) -> tuple[ReferenceAncestry | None, pd.DataFrame, np.ndarray]:
    """Fit the model's PCs to the `reference`.

    `sites` are the variants to choose from, indexed by their numbers in the cohort. Without
    `adjust`, the PCs serve only to place people.

    Returns
    -------
    ancestry
        None if there are too few variants for PCs.
    panel
        As `Model.panel`, but with the cohort's numbers of the variants.
    pcs
        The reference's people x the PCs that scores are adjusted for.
    """
    people = len(reference.people)
    no_pcs = np.empty((people, 0))
    no_panel = pd.DataFrame({"variant": np.empty(0, int), "sd": 0.0})
    sites = _candidate_sites(sites)
    if len(sites) < LEAST_A_PC:
        return None, no_panel, no_pcs
    sample, mean = reference.read(sites.index.to_numpy())
    genotypes = _pruned(sample, mean, sites)
    if len(genotypes.variants) < LEAST_A_PC:
        return None, no_panel, no_pcs

    chrom = sites["chrom"].iloc[genotypes.variants]
    fit = fit_components(genotypes, chrom, sample.rows, no_pcs, MOST_PCS, SHOWN_PCS)
    matrix = StandardisedMatrix(genotypes, sample.rows, people)
    true_eigenvalues = matrix.scores(fit.loadings).var(axis=1) * fit.shrinkage
    of_ancestry = int((true_eigenvalues[: fit.repeated] > LEAST_EIGENVALUE).sum())

    kept = max(of_ancestry, SHOWN_PCS)
    panel = pd.DataFrame({"variant": genotypes.variants, "sd": genotypes.sd})
    panel[pc_titles(kept)] = fit.loadings[:kept].T.astype(np.float32)
    terms = panel_terms(panel, genotypes.mean)
    sums = score_groups([sample], [sample.places], [terms])[0].columns()
    position = project_onto_pcs(panel, sums)
    ancestry = _describe(position, fit.shrinkage[:kept], of_ancestry if adjust else 0)
    panel["variant"] = sites.index[genotypes.variants]
    return ancestry, panel, position.pcs[:, : ancestry.adjusting]


def _candidate_sites(sites: pd.DataFrame) -> pd.DataFrame:
    sites = sites[sites["chrom"] != "X"]
    # Another array may be on the other strand, which A/T and C/G variants would not survive.
    sites = sites[~is_ambiguous(sites["a1"], sites["a2"])]
    return sites.iloc[evenly(len(sites), MOST_CANDIDATE_VARIANTS)]


def _pruned(sample: Sample, mean: np.ndarray, sites: pd.DataFrame) -> StandardisedVariants:
    """Choose well-called variants, not in LD, that are common in both the cohort and the sample."""
    counts = called_counts(sample, np.array(sample.variants))[0]
    called = counts.sum(axis=1)
    frequencies = np.array([mean, counts @ [0, 1, 2] / called.clip(1)]) / 2
    common = (np.abs(frequencies - 0.5) <= 0.5 - LEAST_MAF).all(axis=0)
    good = np.flatnonzero(common & (called >= LEAST_CALL_RATE * sample.width))
    good = good[evenly(len(good), MOST_PRUNED_VARIANTS)]
    p = mean[good] / 2
    inbreeding = 1 - counts[good, 1] / called[good] / (2 * p * (1 - p))
    genotypes = StandardisedVariants.of(good, p, inbreeding)
    return genotypes.take(independent_variants(genotypes, sites.iloc[good], sample, sample.places))


def _describe(position: Position, shrinkage: np.ndarray, adjusting: int) -> ReferenceAncestry:
    """Summarise the reference people's `position`, so that new people can be compared with it."""
    people, pc_count = position.pcs.shape
    features = ancestry_features(position.pcs)
    misfit = Spread.fit(features, position.misfit)
    deviations = np.abs(position.misfit / misfit.variance(features) - 1)
    centres, radii, sizes = _clusters(position.pcs * shrinkage)
    return ReferenceAncestry(
        adjusting=adjusting,
        shrinkage=shrinkage,
        sd=position.pcs.std(axis=0),
        centres=centres / shrinkage,
        radii=radii,
        sizes=sizes,
        # The PCs describe new people less well than the people whom they were fitted to.
        misfit=misfit.times((people + pc_count + 1) / (people - pc_count - 1)),
        misfit_sd=SD_PER_MAD * float(np.median(deviations)),
    )


def _clusters(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centres, radii and sizes of k-means clusters, but none so small as to show a person."""
    mean_size = max(PEOPLE_A_CLUSTER, CELLS_A_CLUSTER * min_cell())
    count = min(MOST_REFERENCE_CLUSTERS, len(points) // mean_size)
    centres = cluster_centres(points, count)
    clusters = pd.DataFrame(points).groupby(nearest_centres(points, centres))
    sizes = clusters.size().to_numpy()
    radii = np.sqrt(clusters.var().sum(axis=1).to_numpy())
    shown = sizes >= min_cell()
    return clusters.mean().to_numpy()[shown], radii[shown], coarse(sizes[shown])
