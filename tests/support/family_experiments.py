"""Families under the liability threshold model, and slow but exact expected liabilities."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

from crosspgs.family.reports import RELATIVES
from crosspgs.family.training import People

NUCLEAR = ("mother", "father", "sibling")


def relatives_liabilities(genetic, h2, rng, relatives=NUCLEAR):
    """People x relatives, bred around people whose `genetic` values have the variance `h2`."""

    def noise(variance):
        return rng.normal(0, np.sqrt(variance), len(genetic))

    midparent = genetic / 2 + noise(h2 / 4)
    half_gap = noise(h2 / 2)
    partner = noise(h2)
    columns = []
    for relative in relatives:
        if relative in ("mother", "father"):
            value = midparent + (half_gap if relative == "mother" else -half_gap)
        elif relative in ("sibling", "sister", "brother"):
            value = midparent + noise(h2 / 2)
        else:
            value = (genetic + partner) / 2 + noise(h2 / 2)
        columns.append(value + noise(1 - h2))
    return np.column_stack(columns)


def by_age(liability, last_age, lifetime_risk):
    """Who fell ill by `last_age`, and their age at diagnosis or else that one, in whole years."""
    share = np.minimum(ndtr(-liability) / lifetime_risk, 1 - 1e-12)
    onset = np.clip(65 + 9 * np.log(share / (1 - share)), 1, None)
    return onset < last_age, np.floor(np.minimum(onset, last_age))


def risk_by(age, lifetime_risk):
    """The cumulative risk behind `by_age`."""
    return lifetime_risk * expit((age - 65) / 9)


def reports_of(affected, age=np.nan, relatives=NUCLEAR):
    """The reports of people x relatives, as the library has them."""
    people, count = affected.shape
    kinds = [RELATIVES.index(name) for name in relatives]
    return pd.DataFrame(
        {
            "person": np.repeat(np.arange(people), count),
            "relative": np.tile(kinds, people),
            "affected": affected.ravel(),
            "age": np.broadcast_to(age, affected.shape).ravel().astype(float),
        }
    )


def table_of(reports, ids, trait):
    """The same as a user would write them."""
    return pd.DataFrame(
        {
            "IID": np.asarray(ids)[reports["person"]],
            "trait": trait,
            "relative": np.array(RELATIVES)[reports["relative"]],
            "status": reports["affected"].to_numpy(int),
            "age": reports["age"].to_numpy(),
        }
    )


def people_of(status, age=np.nan, covariates=None):
    count = len(status)
    covariates = np.empty((count, 0)) if covariates is None else covariates
    return People(status * 1.0, np.broadcast_to(age, count), np.zeros(count), covariates)


def monte_carlo_liability(
    status, affected, h2, prevalence, rng, relatives=NUCLEAR, draws=2_000_000
):
    """The mean genetic value of simulated people with the same statuses, at the true parameters."""
    genetic = rng.normal(0, np.sqrt(h2), draws)
    own = genetic + rng.normal(0, np.sqrt(1 - h2), draws)
    drawn = np.column_stack([own, relatives_liabilities(genetic, h2, rng, relatives)])
    bits = 2 ** np.arange(drawn.shape[1])
    pattern = (drawn > -ndtri(prevalence)) @ bits
    means = pd.Series(genetic).groupby(pattern).mean().reindex(range(2 * bits[-1]))
    return means.to_numpy()[np.column_stack([status, affected]) @ bits]


def disease_in_families(genetic, h2, prevalence, rng, relatives=NUCLEAR):
    """Each person's status, and people x relatives with theirs."""
    threshold = -ndtri(prevalence)
    status = genetic + rng.normal(0, np.sqrt(1 - h2), len(genetic)) > threshold
    return status, relatives_liabilities(genetic, h2, rng, relatives) > threshold
