"""Families under the liability threshold model, and slow but exact expected liabilities."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri
from statsmodels.duration.hazard_regression import PHReg

from crosspgs.family.incidence import Incidence
from crosspgs.family.intervals import Intervals
from crosspgs.family.liability import Relatives, expected_liability
from crosspgs.family.reports import RELATIVES
from crosspgs.family.training import People, training_liabilities
from crosspgs.simulation.family import NUCLEAR, relatives_liabilities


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


def in_half_folds(people, reports, half_folds=10, prevalence=None):
    """Everybody's training value, and each half-fold's estimates."""
    values = []
    fits = []
    for members in np.array_split(np.arange(len(people.status)), half_folds):
        theirs = reports[reports["person"].between(members[0], members[-1])]
        theirs = theirs.assign(person=theirs["person"] - members[0])
        liabilities = training_liabilities(people[members], theirs, prevalence)
        values.append(liabilities.values)
        fits.append(liabilities.resemblance)
    return np.concatenate(values), fits


def errors_against_monte_carlo(h2, prevalence, relatives, rng, draws):
    """For each pattern of statuses, the library's liability less the simulated mean, and its SE."""
    genetic = rng.normal(0, np.sqrt(h2), draws)
    drawn = np.column_stack(disease_in_families(genetic, h2, prevalence, rng, relatives))
    bits = 2 ** np.arange(drawn.shape[1])
    simulated = pd.Series(genetic).groupby(drawn @ bits).agg(["mean", "sem"])
    patterns = simulated.index.to_numpy()[:, None] & bits > 0
    bounds = Incidence(prevalence, ()).liabilities(patterns, np.nan)
    reports = reports_of(patterns[:, 1:], relatives=relatives)
    of_relatives = Intervals(bounds.low[:, 1:].ravel(), bounds.high[:, 1:].ravel())
    known = Relatives(reports["person"].to_numpy(), reports["relative"].to_numpy(), of_relatives)
    computed = expected_liability(len(patterns), bounds[:, 0], known, h2)
    return pd.DataFrame({"error": computed - simulated["mean"], "se": simulated["sem"]})


def minnesota(path):
    """The women of the Minnesota families, and what each would report of her female relatives.

    The probands were chosen for their cancer, so they are relatives but not among the women.
    """
    everybody = pd.read_csv(path, sep="\t")
    females = everybody[(everybody["sex"] == "F") & everybody["cancer"].notna()]
    women = females[females["proband"] == 0].reset_index(drop=True)
    asked = women.assign(person=women.index)[["person", "id", "motherid", "fatherid"]]
    with_parents = asked[(asked["motherid"] > 0) & (asked["fatherid"] > 0)]
    sisters = with_parents.merge(females, on=["motherid", "fatherid"]).query("id_x != id_y")
    rows = {
        "mother": asked.merge(females, left_on="motherid", right_on="id"),
        "sister": sisters,
        "daughter": asked.merge(females, left_on="id", right_on="motherid"),
    }
    table = pd.concat(rows[name].assign(relative=RELATIVES.index(name)) for name in rows)
    table = table.assign(affected=table["cancer"] == 1, age=table["endage"])
    columns = ["person", "relative", "affected", "age"]
    return women, table[columns].sort_values(columns, ignore_index=True)


def hazard_ratio_per_sd(women, term, groups=20):
    """Its logarithm, and a standard error from a jackknife over groups of whole families."""
    women = women.assign(term=term / np.nanstd(term)).dropna(subset=["term", "endage"])

    def fit(some):
        return PHReg(some["endage"], some[["term"]], some["cancer"]).fit().params[0]

    group = pd.factorize(women["famid"])[0] % groups
    without_each = [fit(women[group != number]) for number in range(groups)]
    return fit(women), np.sqrt((groups - 1) * np.var(without_each))
