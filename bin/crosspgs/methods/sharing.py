"""Learns how large each ancestry's effects are, and how much of them is common to all."""

import numpy as np
from scipy.special import expit

# Priors: for the log of an ancestry's scale, and for the log odds of its common share.
SCALE_SD, FIRST_ODDS, ODDS_SD = 0.2, 1.5, 1.5
DAMPING, LONGEST_STEP = 0.5, 0.5
MOST_VARIANTS = 2000  # that a step looks at


class Sharing:
    def __init__(self, ancestries: int, anchor: int) -> None:
        """The slabs' variances are those of the `anchor`, whose scale therefore stays at 1."""
        self.first = np.repeat([0, FIRST_ODDS], ancestries)
        self.precision = np.repeat([SCALE_SD**-2, ODDS_SD**-2], ancestries)
        self.precision[anchor] = 1e9
        self.values = self.first.copy()

    @property
    def parts(self) -> np.ndarray:
        """Ancestries x 2: the loading on the common effect, and the specific effect's variance."""
        log_scale, log_odds = self.values.reshape(2, -1)
        loading = np.exp(log_scale) * np.sqrt(expit(log_odds))
        specific = np.exp(2 * log_scale) * expit(-log_odds)
        return np.column_stack([loading, specific]).astype(np.float32)

    @property
    def correlations(self) -> np.ndarray:
        common = np.sqrt(expit(self.values.reshape(2, -1)[1]))
        return np.where(np.eye(len(common)), 1, np.outer(common, common))

    def learn(self, evidence: np.ndarray, precision: np.ndarray, variance: np.ndarray) -> None:
        """A step of Fisher scoring, with the effects integrated out, which EM would creep past.

        The first two are variants x ancestries, for the variants that now have an effect.
        """
        step = max(1, len(variance) // MOST_VARIANTS)
        root = np.sqrt(precision[::step], dtype=float)
        z, reach = (
            evidence[::step] / np.where(root > 0, root, 1),
            root * variance[::step, None] ** 0.5,
        )
        loading, specific = self.parts.T.astype(float)
        one = np.eye(root.shape[1])
        covariance = np.outer(loading, loading) + np.diag(specific)
        products = reach[:, :, None] * reach[:, None]
        inverse = np.linalg.inv(one + products * covariance)
        pull, curve = reach * (inverse @ z[:, :, None])[:, :, 0], products * inverse

        # How each value changes the covariance: a scale its row and column, a share likewise
        # but for the diagonal.
        by_scale = (one[:, :, None] + one[:, None]) * covariance
        by_share = by_scale * (1 - one) * expit(-self.values[len(one) :, None, None]) / 2
        changes, flat = np.vstack([by_scale, by_share]), curve.reshape(len(curve), one.size)
        gradient = np.einsum("pab,ab->p", changes, pull.T @ pull - curve.sum(axis=0)) * step / 2
        moments = (flat.T @ flat).reshape(one.shape * 2) * step / 2
        information = np.einsum("pbc,qda,abcd->pq", changes, changes, moments)
        gradient -= self.precision * (self.values - self.first)
        change = np.linalg.solve(information + np.diag(self.precision), gradient)
        self.values += (DAMPING * change).clip(-LONGEST_STEP, LONGEST_STEP)
