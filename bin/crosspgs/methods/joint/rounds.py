"""The message passing of methods/rounds.py, with residuals and LD for each ancestry.

An ancestry's evidence is its people in the cohort, and its external GWAS if it has one.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crosspgs.genotypes.matrix import GenotypeMatrix
from crosspgs.gwas.effects import Gwas
from crosspgs.ld.ancestry import Ancestry
from crosspgs.ld.reference import Ld
from crosspgs.methods.candidates import Candidates, Dense
from crosspgs.methods.chain import describe, moment_h2
from crosspgs.methods.joint.chain import JointChain
from crosspgs.methods.regression import Regression
from crosspgs.methods.rounds import (
    BURN_IN,
    FIRST_BURN_IN,
    KEPT,
    LAST_KEPT,
    MOST_ROUNDS,
    SETTLED,
    WORSE,
    Messages,
    subtract_scores,
    take_associations,
)
from crosspgs.methods.training import Context, Fits, Source, Training, marginal_effects
from crosspgs.parallel import chunks, in_threads

MOST_BYTES, BYTES_A_VARIANT = 1e9, 80  # held at once; for each ancestry of a training
FEWEST_PEOPLE = 40  # effective, beyond the covariates, for an ancestry's phenotypes to be used
# With no external GWAS, an ancestry's score leans on the whole cohort's fit while its effects are
# in doubt. Under about this many people cannot pay for covariates, LD and effects of their own.
HEDGE = 400


def with_joint_fits(
    trainings: Sequence[Training[Ld]], pooled: list[Fits], context: Context
) -> list[Fits]:
    """Add the sources cohort_<ancestry> or meta_<ancestry> to the whole cohort's fits."""
    wanted = [pair for pair in zip(trainings, pooled, strict=True) if pair[0].by_ancestry]
    if not wanted:
        return pooled
    lds = [ancestry.band for ancestry in context.ancestries if ancestry.band]
    # Admixture makes LD distant within an ancestry, and a lack of PCs within the whole cohort.
    if lds[0].distant and trainings[0].sources["cohort"].ld.distant:
        context.notes.warn(
            "The ancestries were not fitted jointly, since much of their LD is distant, as it is "
            "among relatives."
        )
        return pooled
    context.notes.facts["joint_ancestries"] = len(lds)
    at_once = MOST_BYTES // (BYTES_A_VARIANT * len(lds) * len(lds[0].sd))
    for part in chunks(len(wanted), max(1, int(at_once))):
        joints = _fit([training for training, _ in wanted[part]], lds, context)
        for joint, (_, fits) in zip(joints, wanted[part], strict=True):
            fits |= joint.candidates(context.ancestries, fits["cohort"])
    return pooled


def _fit(trainings: Sequence[Training[Ld]], lds: Sequence[Ld], context: Context) -> list["_Joint"]:
    matrices, by_ancestry = [], []
    for number, (ancestry, ld) in enumerate(zip(context.ancestries, lds, strict=True)):
        rows = np.searchsorted(context.people, people := ancestry.group.people)
        own = replace(context, people=people, covariates=context.covariates[rows])
        by_ancestry.append([_Part(training, number, ld, rows, own) for training in trainings])
        given = context.genotypes, people, ld.band.variants, ancestry.mean, context.threads
        matrices.append(GenotypeMatrix(*given))
    pairs = zip(trainings, zip(*by_ancestry, strict=True), strict=True)
    everything = [_Joint(training, parts, context.seed) for training, parts in pairs]

    for number in range(MOST_ROUNDS + 1):
        going = [joint for joint in everything if not joint.settled]
        for place, matrix in enumerate(matrices):
            parts = [joint.parts[place] for joint in going]
            if number:  # the first round has no effects yet
                subtract_scores([own for own in parts if own.active], matrix)
            take_associations([own for own in parts if own.active], matrix, context.threads)
        jobs = [(joint, number == MOST_ROUNDS) for joint in going]
        in_threads(lambda job: _Joint.refit(*job), jobs, context.threads)
    return everything


class _Part(Messages):
    """One ancestry of one training. Once it is not `active`, its statistics stay as they are."""

    def __init__(
        self, training: Training[Ld], ancestry: int, ld: Ld, rows: np.ndarray, context: Context
    ) -> None:
        share, values = training.by_ancestry[ancestry], training.values[rows]
        people = np.isfinite(values).sum() - context.covariates.shape[1]
        self.worth = max(0, share.worth * people)  # its effective size
        self.doubt = 1.0  # the share of its genetic variance that the fit expects to miss
        self.active = self.worth >= FEWEST_PEOPLE
        # The whole cohort's GWAS only say which variants are left out.
        own = training.sources["cohort"].gwas
        nothing = Gwas(*np.broadcast_to(np.float32(0), (4, len(own.z))))
        found = {"cohort": own, "external": share.outside or nothing}
        found["meta"] = training.sources.get("meta", training.sources["cohort"]).gwas
        sources = {name: Source(gwas, ld) for name, gwas in found.items()}
        worth = share.worth if self.active else 1
        fit = Regression(Training(training.trait, sources, values, worth), "meta", context)
        # In a small ancestry, the covariates take a good part of the people's worth.
        super().__init__(fit, fit.people - fit.directions.shape[1])
        self.active = self.active and fit.values.any()
        fit.outside_size = fit.outside_size * (fit.sd > 0)
        self.marginal, self.size = fit.outside_marginal, fit.outside_size
        self.sound: tuple[np.ndarray, np.ndarray] | None = None  # the last that lowered the noise

    def accepts(self, noise: float) -> bool:
        # In a few hundred people, a score from elsewhere may raise the residuals by chance.
        self.active = noise < (WORSE + 2 / np.sqrt(self.fit.people)) * self.noise
        if not self.active and self.sound:
            self.marginal, self.size = self.sound
        self.sound = self.marginal, self.size
        return self.active


class _Joint:
    def __init__(self, training: Training[Ld], parts: Sequence[_Part], seed: int) -> None:
        self.training, self.parts, self.seed = training, parts, seed
        self.whole, self.settled = training.sources["cohort"].ld, False
        self.chain: JointChain | None = None
        self.effects = np.zeros((len(parts), len(self.whole.sd)), np.float32)  # per the whole's SD

    def refit(self, last: bool) -> None:
        marginal = np.array([part.marginal for part in self.parts])
        size = np.array([part.size for part in self.parts]) * (self.whole.sd > 0)
        if not size.any():
            self.settled = True
            return
        if chain := self.chain:
            chain.marginal[:], chain.size[:] = marginal, size
            chain.run(BURN_IN, KEPT, FIRST_BURN_IN)
        else:
            lds = [part.fit.ld for part in self.parts]
            chain = self.chain = JointChain(self.whole, lds, marginal, size, self._h2(), self.seed)
            chain.run(FIRST_BURN_IN, KEPT, FIRST_BURN_IN)
        self.settled = not chain.sound or all(self._take_stock(chain)) or last
        if self.settled:
            chain.run(0, LAST_KEPT, FIRST_BURN_IN)
        if chain.sound:  # else it keeps the last sound round's
            self.effects = np.array([strand.mean for strand in chain.strands])

    def _h2(self) -> float:
        """A first guess from everybody: one ancestry's is noisy, and EM is slow to leave 0."""
        sources = self.training.sources
        h2 = moment_h2(self.whole, *marginal_effects(sources.get("meta", sources["cohort"])))
        return h2 if "meta" in sources else min(1, h2 / self.training.worth)

    def _take_stock(self, chain: JointChain) -> list[bool]:
        """Hand each part its effects, and return whether they have settled."""
        settled = []
        for number, (part, strand) in enumerate(zip(self.parts, chain.strands, strict=True)):
            mean, times = chain.effects(number), strand.band.times
            change, part.fit.effects = mean - part.fit.effects, mean
            missed = max(0, strand.h2 - mean @ times(mean))
            part.shrunk, part.doubt = missed / part.noise, missed / strand.h2 if missed else 0
            settled.append(not part.active or change @ times(change) < SETTLED * part.noise)
        return settled

    def candidates(self, ancestries: Sequence[Ancestry], pooled: Candidates) -> Fits:
        kind = "meta" if any(own.outside for own in self.training.by_ancestry) else "cohort"
        chain, found = self.chain if self.chain and self.chain.sound else None, {}
        for number, (ancestry, part) in enumerate(zip(ancestries, self.parts, strict=True)):
            weights = self.whole.per_allele(self.effects[number][None], self.whole.sd)
            if kind == "cohort":
                share = part.doubt**2 * HEDGE / (HEDGE + part.worth)
                weights *= 1 - share
                pooled.add_weights(0, share / np.sqrt(self.training.worth), weights[0])
            strand = chain.strands[number] if chain and part.size.any() else None
            settings = describe(strand, part.size, 1, weights).settings
            correlation = chain.sharing.correlations[0, number] if chain and strand else np.nan
            settings = settings.assign(genetic_correlation=correlation, centre=[ancestry.centre])
            found[f"{kind}_{ancestry.name}"] = Dense(settings, weights)
        return dict(found)
