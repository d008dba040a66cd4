"""Takes one trait and training set through its passes: first pooled, then joint by ancestry."""

from dataclasses import dataclass

import numpy as np

from crosspgs.methods.full.blocks import Block
from crosspgs.methods.full.regression import Evidence, Regression, ratio
from crosspgs.methods.sharing import Sharing

# A large cohort needs few passes. A small one, which is often one of families, gains from more,
# and can afford them.
FEWEST_PASSES, MOST_PASSES, PEOPLE_X_PASSES = 4, 12, 48_000
WARM_UP_PASSES = 3  # the result is the average of the weights after each later pass
# The rounds of a block's chain: in each warm-up pass, and divided among the averaged passes.
WARM_UP_ROUNDS, LATER_ROUNDS = 4, 8
SETTLED = 10.0  # the chi-square of a pass's whole change: less cannot be told from chance


@dataclass(frozen=True)
class Result:
    """What a regression has learnt, for each of its populations."""

    regression: Regression
    weights: np.ndarray  # populations x the band's variants, per allele
    unexplained: np.ndarray  # the posterior variance of the genetic values


class Fit:
    """The `joint` regression, if any, takes over the residuals once the `pooled` one has ended."""

    def __init__(self, pooled: Regression, joint: Regression | None, people: int) -> None:
        self.regression, self.successor = pooled, joint
        self.results: list[Result] = []
        passes = min(max(PEOPLE_X_PASSES // people, FEWEST_PASSES), MOST_PASSES)
        self.averaged_passes = passes - WARM_UP_PASSES
        self._begin(WARM_UP_PASSES)
        if pooled.full_study_size.any():
            pooled.learn()

    def _begin(self, warm_up: int) -> None:
        self.warm_up, self.passes_averaged = warm_up, 0
        self.total_weights: np.ndarray = np.zeros((), np.float32)
        self.total_unexplained: np.ndarray = np.zeros(())

    def propose(self, block: Block, evidence: Evidence) -> np.ndarray:
        """Return the change of the block's weights; see `Regression.propose`."""
        if self.successor:
            shared = [self.regression.weights[0]] * len(self.successor.populations)
            self.successor.observe(block, evidence, shared)
        if self.warm_up > 0:
            return self.regression.propose(block, evidence, 1, WARM_UP_ROUNDS)
        rounds = max(2, LATER_ROUNDS // self.averaged_passes)
        return self.regression.propose(block, evidence, 1, rounds)

    def end_pass(self) -> bool:
        """Take stock, and return whether a further pass is needed."""
        regression = self.regression
        settled = regression.moved @ regression.size < SETTLED
        self.warm_up -= 1
        if self.warm_up < 0 or settled:
            self.passes_averaged += 1
            self.total_weights = self.total_weights + regression.weights
            self.total_unexplained = self.total_unexplained + regression.unexplained
        if settled or self.passes_averaged == self.averaged_passes:
            count = self.passes_averaged
            self.results.append(
                Result(regression, self.total_weights / count, self.total_unexplained / count)
            )
            if not self.successor:
                return False
            self._hand_over(self.successor)
        self.regression.learn()
        self.regression.start_pass()
        return True

    def _hand_over(self, joint: Regression) -> None:
        """Every ancestry starts from the pooled effects, which is what the residuals have lost."""
        pooled = self.regression
        joint.prior = pooled.prior.shared(Sharing(len(joint.populations), int(joint.size.argmax())))
        joint.weights[:] = pooled.weights
        sd = np.array([population.sd for population in joint.populations])
        joint.draws[:] = pooled.draws * ratio(sd, joint.unit_sd)
        joint.onsager[:] = pooled.onsager
        self.regression, self.successor = joint, None
        self._begin(warm_up=self.averaged_passes // 3)
        self.averaged_passes = max(1, self.averaged_passes // 3)
