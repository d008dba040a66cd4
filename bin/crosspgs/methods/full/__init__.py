"""The model of `bayes`, fitted to the genotypes themselves.

Summary statistics see each variant against the noise of the whole trait. A fit to the genotypes
sees it against what the rest of the genome leaves, which is worth 1 / (1 - r2) times the people.
The residuals are updated after each block of variants, so each block sees what the earlier ones
left, and only the LD within a block has to be known. Admixture and families need no special case.

This file sets the fits up. `passes` reads the genotypes for all of them, `regression` has what one
does with a block, and `schedule` says how many passes it takes.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from crosspgs.genotypes.blocks import Slots
from crosspgs.genotypes.matrix import MatrixReader
from crosspgs.gwas.effects import Gwas
from crosspgs.kernels.layout import NOBODY, TILE
from crosspgs.ld.band import padded
from crosspgs.ld.reference import Ld
from crosspgs.methods.candidates import Dense
from crosspgs.methods.chain import moment_h2
from crosspgs.methods.full.null_model import NullModel, null_model
from crosspgs.methods.full.passes import make_passes
from crosspgs.methods.full.regression import Population, Regression
from crosspgs.methods.full.residuals import Residuals
from crosspgs.methods.full.schedule import Fit, Result
from crosspgs.methods.prior import Prior
from crosspgs.methods.training import Context, Fits, Source, Training, marginal_effects

MOST_FIRST_H2 = 0.5  # distant LD inflates the first guess


def fit(trainings: Sequence[Training[Ld]], context: Context) -> list[Fits]:
    """Fit `cohort` and any `meta`. A cohort of several ancestries also gets a source for each."""
    ld = trainings[0].sources["cohort"].ld
    columns = sum(len(_sources(training)) for training in trainings)
    reader, ancestries = _lay_out_people(context, columns)
    fits: list[Fit] = []
    by_training: list[dict[str, Fit | None]] = []
    for training in trainings:
        start = null_model(training, context.covariates)
        by_training.append({})
        for source in _sources(training):
            by_training[-1][source] = new = _set_up(training, source, start, context)
            if new:
                for residuals in ancestries:
                    residuals.start(len(fits), start.residuals, start.weights)
                fits.append(new)
    make_passes(fits, ancestries, reader, ld.band.variants, context.threads)
    if any(training.ancestry_studies for training in trainings):
        context.notes.facts["joint_ancestries"] = len(context.ancestries)
    return [
        dict(_candidates(training, named, context))
        for training, named in zip(trainings, by_training, strict=True)
    ]


def _sources(training: Training[Ld]) -> list[str]:
    """An external GWAS on its own has no use for the genotypes."""
    return [source for source in ("cohort", "meta") if source in training.sources]


def _lay_out_people(context: Context, columns: int) -> tuple[MatrixReader, list[Residuals]]:
    """Sort the people by ancestry, so that each ancestry's sums are those of whole tiles."""
    groups = [np.searchsorted(context.people, each.group.people) for each in context.ancestries]
    means = [each.mean for each in context.ancestries] or [context.mean]
    slots = Slots(groups or [np.arange(len(context.people))])
    in_cohort = np.where(slots.people == NOBODY, NOBODY, context.people[slots.people])
    ancestries = []
    for tiles, mean in zip(slots.tiles, means, strict=True):
        people = slots.people[tiles.start * TILE : tiles.stop * TILE]
        ancestries.append(
            Residuals(tiles, people, context.covariates, mean, columns, context.threads)
        )
    return MatrixReader(context.genotypes, in_cohort, context.threads), ancestries


def _set_up(training: Training[Ld], source: str, start: NullModel, context: Context) -> Fit | None:
    """The fit of one source; None if that has no statistics."""
    ld = training.sources[source].ld
    variants = ld.band.variants
    marginal, size = marginal_effects(training.sources[source])
    tested = size > 0  # a source has no statistic for a variant that it must leave out
    if not tested.any():
        return None
    sd = start.sd[variants]
    in_cohort = tested & (sd > 0) & np.isfinite(training.sources["cohort"].gwas.z[variants])
    sd = padded(np.where(in_cohort, sd, ld.sd * tested))

    h2 = moment_h2(ld.band, marginal, size) / (start.variance if source == "meta" else 1)
    prior = Prior(min(h2, MOST_FIRST_H2) * start.variance, tested, ld, most_h2=start.variance)
    study = training.sources["external"].gwas if source == "meta" else None
    everybody = _population(slice(None), ld, sd, in_cohort, study)
    pooled = Regression([everybody], sd, prior, start.variance, context.seed)

    joint = None
    if training.ancestry_studies and source == _sources(training)[-1]:
        populations = []
        for number, study in enumerate(training.ancestry_studies):
            ancestry_ld = context.ancestries[number].band
            assert ancestry_ld
            ancestry_sd = padded(ancestry_ld.adjusted_sd * tested)
            measured = in_cohort & (ancestry_ld.adjusted_sd > 0)
            populations.append(
                _population(slice(number, number + 1), ancestry_ld, ancestry_sd, measured, study)
            )
        joint = Regression(populations, sd, prior, start.variance, context.seed)
    return Fit(pooled, joint, len(context.people))


def _population(
    ancestries: slice, ld: Ld, sd: np.ndarray, in_cohort: np.ndarray, study: Gwas | None
) -> Population:
    marginal = size = np.broadcast_to(np.float32(0), len(in_cohort))
    if study:
        marginal, size = marginal_effects(Source(study, ld))
        size *= sd[: len(size)] > 0
    return Population(ancestries, ld.band, sd, in_cohort, marginal, size)


def _candidates(
    training: Training[Ld], fits: dict[str, Fit | None], context: Context
) -> Iterator[tuple[str, Dense]]:
    """Yield each source's name and its one candidate."""
    ld = training.sources["cohort"].ld
    for source, fitted in fits.items():
        results = fitted.results if fitted else [None, None]
        yield source, _candidate(results[0], 0, ld)
    kind = "meta" if any(training.ancestry_studies) else "cohort"
    for number in range(len(training.ancestry_studies)):
        yield f"{kind}_{context.ancestries[number].name}", _candidate(results[1], number, ld)


def _candidate(result: Result | None, population: int, ld: Ld) -> Dense:
    """Its weights are in SDs of the trait."""
    weights = np.zeros((1, ld.cohort_variants), np.float32)
    if result is None:
        return Dense.of(weights, unexplained=np.nan, polygenicity=np.nan, ld_trust=1.0)
    regression = result.regression
    weights[0, ld.band.variants] = result.weights[population, : len(ld.sd)] / np.sqrt(
        regression.variance
    )
    return Dense.of(
        weights,
        unexplained=result.unexplained[population] / regression.variance,
        ld_trust=float(regression.study_trust[population]),
        **regression.prior.summary(population),
    )
