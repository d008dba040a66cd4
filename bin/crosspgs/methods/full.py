"""The model of `bayes`, fitted to the genotypes themselves.

Summary statistics see each variant against the noise of the whole trait. A fit to the genotypes
sees it against what the rest of the genome leaves, which is worth 1 / (1 - r2) times the people.
Approximate message passing gets there in a few rounds, whose two passes all folds and traits
share. It needs LD to be local, so small and closely related cohorts get the sampler directly.
"""

from collections.abc import Sequence

import numpy as np

from crosspgs.genotypes.matrix import GenotypeMatrix
from crosspgs.ld.reference import Ld
from crosspgs.methods.candidates import Candidates
from crosspgs.methods.chain import describe
from crosspgs.methods.direct import MOST_GENOTYPES, sample_directly
from crosspgs.methods.joint.rounds import with_joint_fits
from crosspgs.methods.regression import Regression
from crosspgs.methods.rounds import pass_messages
from crosspgs.methods.training import Context, Fits, Training

SMALL = 30_000_000  # genotypes
FEWEST_THINNED = 10_000  # variants; with fewer, thinning would lose more than the sampler gains


def fit(trainings: Sequence[Training[Ld]], context: Context) -> list[Fits]:
    return with_joint_fits(trainings, _fit_cohort(trainings, context), context)


def _fit_cohort(trainings: Sequence[Training[Ld]], context: Context) -> list[Fits]:
    ld = trainings[0].sources["cohort"].ld
    by_training = [
        {
            name: Regression(training, name, context)
            for name in ("cohort", "meta")
            if name in training.sources
        }
        for training in trainings
    ]
    waiting = [own for named in by_training for own in named.values() if own.size.any()]
    variants, people = ld.band.variants, len(context.people)
    step = -(-len(variants) * people // MOST_GENOTYPES)
    affordable = step == 1 or len(variants) // step >= FEWEST_THINNED

    def matrix(chosen: np.ndarray) -> GenotypeMatrix:
        return GenotypeMatrix(
            context.genotypes, context.people, chosen, context.mean, context.threads
        )

    if len(variants) * people > SMALL and not (ld.distant and affordable):
        waiting = pass_messages(waiting, matrix(variants), context)
    if waiting and affordable:
        sample_directly(waiting, matrix(variants[::step]).decoded(), step, context)
    elif waiting:
        context.notes.warn(
            f"full diverged for {', '.join(sorted({own.trait for own in waiting}))}, and kept its "
            "last sound round. Much LD is distant, as it is with ancestry that the PCs miss. If "
            "only one ancestry has the trait, list its people in --train_keep."
        )
    return [{name: _candidates(own) for name, own in named.items()} for named in by_training]


def _candidates(fitted: Regression) -> Candidates:
    weights = fitted.ld.per_allele(fitted.effects[None], fitted.sd)
    return describe(fitted.chain, fitted.size, fitted.h2_scale, weights)
