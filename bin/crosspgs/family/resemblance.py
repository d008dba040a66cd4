"""How closely the reported relatives resemble the people themselves, and so how much they count."""

from dataclasses import dataclass

import numpy as np

from crosspgs.family.intervals import Intervals

# The correlations of liability between first-degree relatives that are weighed. Half of the prior
# lies on 0, where the reports are noise. The rest lies evenly on the others.
CORRELATIONS = np.linspace(0, 0.45, 19)
PRIOR = np.r_[0.5, np.full(len(CORRELATIONS) - 1, 0.5 / (len(CORRELATIONS) - 1))]
# A weak resemblance may mean a low heritability or poor reports, and the data cannot tell which.
# What falls short of this heritability is put down to the reports.
LEAST_H2 = 0.2


@dataclass(frozen=True)
class Resemblance:
    """Posterior means."""

    correlation: float  # of a person's liability with a reported relative's
    h2: float
    reliability: float  # from 0 for noise to 1

    @classmethod
    def between(cls, own: Intervals, relatives: Intervals) -> "Resemblance":
        """Learn it from pairs of a person's `own` liability and that of one of their `relatives`.

        The likelihood is the relative's given the person's, so it also holds where people were
        chosen for their status.
        """
        mean, variance = own.moments()
        mean = mean - mean.sum() / max(len(mean), 1)
        log_posterior = np.log(PRIOR)
        for place, correlation in enumerate(CORRELATIONS):
            sd = np.sqrt(1 - correlation**2 * (1 - variance))
            chance = relatives.standardised(correlation * mean, sd).probability()
            log_posterior[place] += np.log(chance).sum()
        posterior = np.exp(log_posterior - log_posterior.max())
        posterior /= posterior.sum()
        h2 = np.maximum(2 * CORRELATIONS, LEAST_H2)
        reliability = 2 * CORRELATIONS / h2
        return cls(*(float(posterior @ values) for values in (CORRELATIONS, h2, reliability)))
