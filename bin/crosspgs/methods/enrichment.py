"""Learns how much each annotation raises a variant's odds of an effect, and that effect's variance.

Each step is Newton's, on the likelihood with the effects integrated out. The chain gives its
gradient, and the spread of that over stretches of the genome its curvature. Few annotations are
expected to matter, so the slopes are a sum of single effects, as in SuSiE (Wang et al. 2020).
"""

import numpy as np
from scipy.special import expit, logit, softmax

from crosspgs.kernels.sweeps import CHANCES, LOG_ODDS, LOG_VARIANCE, SURPLUS
from crosspgs.ld.annotations import Annotations
from crosspgs.ld.band import padded
from crosspgs.parallel import chunks
from crosspgs.stats.shrinkage import fit_single_effects

PASSES_A_STEP = 10
LD_BLOCK = 64  # variants, whose evidence LD may tie together
VARIANTS_AT_ONCE = 64 * LD_BLOCK
SINGLE_EFFECTS, REFITS = 10, 5
UNUSED = 0.8  # the prior chance that a single effect is 0
SLOPE_VARIANCE = 1.0
MOST_SHIFT = 4.0  # of the log odds, and of the log variance


class Enrichment:
    """`annotated` is what the kernels read and tally for each variant."""

    def __init__(self, annotations: Annotations, tested: np.ndarray) -> None:
        self.annotations, self.tested = annotations, tested
        self.annotated = padded(np.zeros((4, len(tested))))
        self.slopes = np.zeros((2, len(annotations.names)))
        self.passes = self.sweeps = 0

    @property
    def folds(self) -> dict[str, float]:
        """The factor by which a unit of each annotation multiplies a variant's heritability."""
        return dict(zip(self.annotations.names, np.exp(self.slopes.sum(axis=0)), strict=True))

    def learn(self, polygenicity: float, sweeps: int) -> None:
        """Call after each pass."""
        self.passes, self.sweeps = self.passes + 1, self.sweeps + sweeps
        if self.passes % PASSES_A_STEP:
            return
        annotated = self.annotated[:, : len(self.tested)]
        posterior = annotated[CHANCES] / self.sweeps
        expected = self._chances(annotated[LOG_ODDS], posterior.sum())
        surplus = annotated[SURPLUS] / self.sweeps
        gradients = np.array(
            [posterior - expected, (surplus - surplus.sum() * posterior / posterior.sum()) / 2]
        )
        by_stretch = self._gradients(gradients.astype(np.float32), expected)
        curvature = by_stretch.T @ by_stretch
        evidence = by_stretch.sum(axis=0) + curvature @ self.slopes.ravel()
        self.slopes = _sparse_slopes(evidence, curvature).reshape(2, -1)

        odds, variance = self._shifts()
        chances = self._chances(odds, polygenicity * self.tested.sum())
        annotated[LOG_ODDS] = logit(chances.clip(1e-9, 1 - 1e-6)) - logit(polygenicity)
        annotated[LOG_VARIANCE] = variance - np.average(variance, weights=chances)
        annotated[CHANCES] = annotated[SURPLUS] = self.sweeps = 0

    def _chances(self, log_odds: np.ndarray, count: float) -> np.ndarray:
        """Each variant's prior chance of an effect, if `count` of them have one."""
        shifted = log_odds + np.log(count / (np.exp(log_odds) @ self.tested))
        for _ in range(4):
            chances = expit(shifted) * self.tested
            shifted += np.clip((count - chances.sum()) / (chances @ (1 - chances)), -2, 2)
        return expit(shifted) * self.tested

    def _gradients(self, gradients: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Stretches x slopes. The annotations are centred, since the chain learns the level."""
        rows, sums = np.vstack([gradients, expected]).astype(np.float32), []
        for part in chunks(len(expected), VARIANTS_AT_ONCE):
            levels = _by_stretch(self.annotations.levels[:, part])
            sums.append(_by_stretch(rows[:, part]) @ levels.mT)
        products = np.vstack(sums, dtype=float)
        centre = products[:, 2].sum(axis=0) / expected.sum()
        centred = products[:, :2] - _by_stretch(gradients).sum(axis=2, keepdims=True) * centre
        return (centred * self.annotations.units).reshape(len(centred), -1)

    def _shifts(self) -> np.ndarray:
        slopes = (self.slopes * self.annotations.units).astype(np.float32)
        parts = chunks(len(self.tested), VARIANTS_AT_ONCE)
        shifts = np.hstack([slopes @ self.annotations.levels[:, part] for part in parts])
        return (shifts - shifts.mean(axis=1, keepdims=True)).clip(-MOST_SHIFT, MOST_SHIFT)


def _by_stretch(rows: np.ndarray) -> np.ndarray:
    """Stretches x rows x variants."""
    filled = np.zeros((len(rows), -(-rows.shape[1] // LD_BLOCK) * LD_BLOCK), np.float32)
    filled[:, : rows.shape[1]] = rows
    return filled.reshape(len(rows), -1, LD_BLOCK).swapaxes(0, 1)


def _sparse_slopes(evidence: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """The posterior mean, for the log likelihood evidence'b - b'(curvature)b / 2.

    Weak evidence counts too, which it would not in `sparse_effects`: the next step builds on it.
    """
    variance = 1 / (curvature.diagonal() + 1 / SLOPE_VARIANCE)
    log_prior = np.log((1 - UNUSED) / UNUSED / len(evidence) * np.sqrt(variance / SLOPE_VARIANCE))

    def posterior_mean(residual: np.ndarray, _number: int) -> np.ndarray:
        log_odds = log_prior + variance * residual**2 / 2
        inclusion = softmax(np.r_[log_odds, 0])[:-1]  # the last chance is that of no effect
        return inclusion * variance * residual

    singles = np.zeros((min(SINGLE_EFFECTS, len(evidence)), len(evidence)))
    fit_single_effects(singles, evidence, curvature, posterior_mean, rounds=REFITS)
    return singles.sum(axis=0)
