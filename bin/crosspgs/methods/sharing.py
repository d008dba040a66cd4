"""Learns how large each ancestry's effects are, and how much of them is common to all."""

import numpy as np
from scipy.special import expit

SCALE_SD = 0.2  # of the prior on the log of an ancestry's scale
FIRST_ODDS, ODDS_SD = 1.5, 1.5  # the prior on the log odds of its common share, which starts at 0.8
DAMPING, LONGEST_STEP = 0.5, 0.5  # a step rests on one sweep's draws, so it is taken only in part
MOST_VARIANTS = 2000  # that a step looks at


class Sharing:
    """`values` has each ancestry's log scale, and then each one's log odds of the common share."""

    def __init__(self, ancestries: int, anchor: int) -> None:
        """The slabs' variances are those of the `anchor`, whose scale therefore stays at 1."""
        self.prior_mean = np.repeat([0, FIRST_ODDS], ancestries)
        self.prior_precision = np.repeat([SCALE_SD**-2, ODDS_SD**-2], ancestries)
        self.prior_precision[anchor] = 1e9
        self.values = self.prior_mean.copy()

    @property
    def parts(self) -> np.ndarray:
        """Ancestries x 2: the loading on the common effect, and the specific effect's variance."""
        log_scale, log_odds = self.values.reshape(2, -1)
        loading = np.exp(log_scale) * np.sqrt(expit(log_odds))
        specific = np.exp(2 * log_scale) * expit(-log_odds)
        return np.column_stack([loading, specific]).astype(np.float32)

    @property
    def correlations(self) -> np.ndarray:
        """The correlations of a variant's effects, as ancestries x ancestries."""
        common = np.sqrt(expit(self.values.reshape(2, -1)[1]))
        return np.where(np.eye(len(common)), 1, np.outer(common, common))

    def learn(self, evidence: np.ndarray, precision: np.ndarray, variance: np.ndarray) -> None:
        """Take a step of Fisher scoring, with the effects integrated out. EM would only creep.

        For the variants that now have an effect, `precision` is that of the effect's estimate and
        `evidence` the estimate times it, as variants x ancestries. `variance` is their slabs'.
        """
        thinning = max(1, len(variance) // MOST_VARIANTS)
        root = np.sqrt(precision[::thinning], dtype=float)
        z = evidence[::thinning] / np.where(root > 0, root, 1)
        prior_sd = root * np.sqrt(variance[::thinning, None])  # in standard errors

        # A variant's z has the covariance I + prior_sd' x `covariance` x prior_sd.
        loading, specific = self.parts.T.astype(float)
        covariance = np.outer(loading, loading) + np.diag(specific)
        identity = np.eye(len(loading))
        sd_products = prior_sd[:, :, None] * prior_sd[:, None]
        inverse = np.linalg.inv(identity + sd_products * covariance)
        scores = prior_sd * (inverse @ z[:, :, None])[:, :, 0]
        score_covariances = sd_products * inverse

        # A scale changes its row and column of the covariance. A share does too, off the diagonal.
        by_scale = (identity[:, :, None] + identity[:, None]) * covariance
        by_share = by_scale * (1 - identity) * expit(-self.values[len(loading) :, None, None]) / 2
        derivatives = np.vstack([by_scale, by_share])

        excess = scores.T @ scores - score_covariances.sum(axis=0)
        gradient = np.einsum("pab,ab->p", derivatives, excess) * thinning / 2
        gradient -= self.prior_precision * (self.values - self.prior_mean)
        flat = score_covariances.reshape(len(z), identity.size)
        moments = (flat.T @ flat).reshape(identity.shape * 2) * thinning / 2
        information = np.einsum("pbc,qda,abcd->pq", derivatives, derivatives, moments)
        step = np.linalg.solve(information + np.diag(self.prior_precision), gradient)
        self.values += (DAMPING * step).clip(-LONGEST_STEP, LONGEST_STEP)
