"""The logistic GWAS of every fold and trait, from one pass over the genotypes.

Every variant is screened under each training set's own null model, and refitted where that
approximation is poor. docs/methods/gwas.md gives the method.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from crosspgs.genotypes.block_kinds import GenotypeBlock
from crosspgs.genotypes.blocks import Genotypes
from crosspgs.genotypes.tilers import tiler_for
from crosspgs.gwas.effects import Gwas
from crosspgs.gwas.logistic.null_models import LogisticDesign, LogisticNullModel
from crosspgs.gwas.logistic.refit import refit
from crosspgs.gwas.logistic.screen import screen
from crosspgs.gwas.logistic.sums import Sums, training_sums
from crosspgs.kernels.layout import PANEL, WORD
from crosspgs.parallel import chunks, in_threads
from crosspgs.progress import Progress

# Each thread's memory for a block of variants, and for the dosages that it decodes for refitting.
BLOCK_BYTES = 256 << 20
DECODED_BYTES = 64 << 20
MOST_VARIANTS_A_BLOCK = 2048


@threadpool_limits.wrap(limits=1)  # a threaded BLAS rounds by its number of threads
def logistic_gwas(
    genotypes: Genotypes,
    variants: np.ndarray,
    mean_dosage: np.ndarray,
    traits: np.ndarray,
    covariates: np.ndarray,
    fold: np.ndarray,
    threads: int = 1,
) -> Gwas:
    """Regress each binary trait on each variant, in every training set.

    The arguments and the result are those of `linear_gwas`, but `traits` holds 0, 1 or NaN.
    """
    design = LogisticDesign(traits, covariates, fold)
    models = [
        in_threads(lambda k: LogisticNullModel(design, trait, k), range(design.folds + 1), threads)  # noqa: B023
        for trait in range(traits.shape[1])
    ]
    tiler = tiler_for(genotypes, design.slots.people)
    shape = design.folds + 1, traits.shape[1], len(variants)
    beta, se, people, z, missingness, information = np.empty((6, *shape), np.float32)
    gwas = Gwas(beta, se, people, z, np.zeros(shape, np.bool_), missingness, information)
    swapped = mean_dosage > 1  # sums over the rarer allele lose the least to rounding
    progress = Progress("Logistic GWAS", len(variants))

    def analyse(part: slice) -> None:
        swap = swapped[part]
        block = tiler.empty_block(len(swap))
        tiler.fill(variants[part], block, swapped=swap)
        for trait, trait_models in enumerate(models):
            _analyse(design, trait_models, block, gwas[:, trait, part])
        progress.advance(len(swap))

    size = _variants_a_block(design, tiler.bytes_of(len(fold)))
    in_threads(analyse, chunks(len(variants), size), threads)
    beta[..., swapped] *= -1
    missingness[..., swapped] *= -1
    np.divide(beta, se, out=gwas.z)
    return gwas


def _variants_a_block(design: LogisticDesign, variant_bytes: int) -> int:
    """A block's size depends on neither threads nor phenotypes, and so nor does rounding."""
    sums = 10 * design.folds * (design.columns + PANEL) * 4
    fitting = BLOCK_BYTES // (variant_bytes + sums)
    return min(max(1, fitting // WORD) * WORD, MOST_VARIANTS_A_BLOCK)


def _missingness(model: LogisticNullModel, sums: Sums) -> np.ndarray:
    """Each variant's deviate in the test of whether its missing calls go with the trait."""
    if model.separated:
        return np.zeros_like(sums.missing_people)
    # People at high risk vary more, so they count as more people.
    by_weight = model.people * sums.missing_weight_x[:, 0] / model.plain.weighted_sums[0]
    people = np.maximum(sums.missing_people, by_weight.clip(max=model.people / 2))
    return model.plain.missingness.deviates(sums.missing_residual_x[:, 0], people)


def _analyse(
    design: LogisticDesign, models: list[LogisticNullModel], block: GenotypeBlock, gwas: Gwas
) -> None:
    """Fill one trait's `gwas`, which is training sets x the block's variants."""
    assert gwas.firth is not None and gwas.missingness is not None
    assert gwas.information is not None
    screened = []
    for k, sums in enumerate(training_sums(design, models, block, gwas.beta.shape[1])):
        screened.append(screen(models[k], sums))
        gwas.beta[k] = screened[k].beta
        gwas.se[k] = screened[k].se
        gwas.information[k] = screened[k].information
        gwas.n[k] = models[k].people - sums.missing_people
        gwas.missingness[k] = _missingness(models[k], sums)
    poor = np.array([approximation.poor for approximation in screened])
    separated = [model.separated for model in models]
    # The whole cohort's sums pool the training sets', so any separated model spoils them too.
    poor[[*separated[:-1], any(separated)]] = True

    wanted = np.flatnonzero(poor.any(axis=0))
    for batch in chunks(len(wanted), max(1, DECODED_BYTES // (1 + 4 * len(design.x)))):
        chosen = wanted[batch]
        dosages = block.decode(chosen)
        for k in np.flatnonzero(poor[:, chosen].any(axis=1)).tolist():
            rows = np.flatnonzero(poor[k, chosen])
            at = chosen[rows]
            fits = refit(models[k], dosages, rows, screened[k].start[at])
            gwas.beta[k, at], gwas.se[k, at], gwas.firth[k, at] = fits
