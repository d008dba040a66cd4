"""Whether a score's effect differs with a modifier, such as sex, age or an exposure."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crosspgs.downstream.regression import Phenotype, regress
from crosspgs.downstream.uncertainty import Uncertainty
from crosspgs.stats.adjust import NEGLIGIBLE, orthonormal_basis, residuals, sums_of_squares

# A covariate restates the modifier if that explains this much of it: a variance inflation of 5.
RESTATES = 0.8


@dataclass(frozen=True)
class Modifier:
    """A column of --interactions: a measurement, or categories if it has `levels`."""

    name: str
    values: np.ndarray  # each person's, or their place in `levels`; NaN if unknown
    levels: list[str] = field(default_factory=list)  # the reference comes first


class InteractionModel:
    """The regression in which one score's product with one modifier is tested.

    As Keller (2014) asks, it has each covariate's products with the score and with the modifier.
    It has the squares of those two as well, since a curved effect of either would pass for an
    interaction wherever they are correlated. All arguments cover the whole cohort.
    """

    def __init__(
        self,
        score: np.ndarray,
        modifier: Modifier,
        covariates: np.ndarray,
        uncertainty: Uncertainty,
    ) -> None:
        self.modifier = modifier
        self.uncertainty = uncertainty
        self.people = np.flatnonzero(~np.isnan(score + modifier.values))
        values = modifier.values[self.people]
        if modifier.levels:
            self.unit = 1.0
            coded = 1.0 * (values[:, None] == np.arange(1, len(modifier.levels)))
        else:
            self.unit = values.std() or 1.0
            coded = (values[:, None] - values.mean()) / self.unit
        others, self.restating = _apart_from(coded, covariates[self.people])
        self.design = _design(score[self.people, None], coded, others, not modifier.levels)
        # Each level has an intercept and slopes of its own, which its people alone must support.
        self.columns_a_level = others.shape[1] + 2

    def test(self, phenotype: Phenotype) -> list[dict[str, Any]]:
        """Return rows of interactions.tsv, with z for p. Each level but the reference has one."""
        levels = self.modifier.levels
        people = self.people[~np.isnan(phenotype.values[self.people])]
        groups = [people[self.modifier.values[people] == k] for k in range(len(levels))]
        rows = [
            {"level": level, "reference": levels[0], "n": len(group)}
            | {"cases": phenotype.cases(group)}
            for level, group in zip(levels[1:], groups[1:], strict=True)
        ] or [{"n": len(people), "cases": phenotype.cases(people)}]
        if levels:
            enough = [phenotype.suffices(group, self.columns_a_level) for group in groups]
            if not (enough[0] and any(enough[1:])):
                return rows
            people = people[np.take(enough, self.modifier.values[people].astype(int))]
        if not phenotype.suffices(people, self.design.shape[1]):
            return rows

        everybody = len(people) == len(self.people)
        design = self.design if everybody else self.design[np.searchsorted(self.people, people)]
        found = self.uncertainty.of(regress(design, phenotype, people, terms=1 + len(rows)))
        products = 1 + np.flatnonzero(~np.isnan(found.values[1:]))
        for term in products:
            beta, se, margin = (
                np.array([found.values, found.se, found.margins])[:, term] / self.unit
            )
            rows[term - 1] |= {"main": found.values[0], "main_se": found.se[0]}
            rows[term - 1] |= {"beta": beta, "se": se, "low": beta - margin, "high": beta + margin}
            rows[term - 1]["z"] = found.z[term]
            rows[term - 1]["joint_z"] = (
                found.joint_z(products) if products[1:].size else found.z[term]
            )
        return rows


def _apart_from(coded: np.ndarray, covariates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return standardised covariates that do not restate the modifier, and mask those that did.

    The square of age restates age, and a PC may restate ancestry. Their products with the score
    would take over the very interaction that is tested, so the modifier is taken out of them.
    """
    centred = (covariates - covariates.mean(axis=0)).T
    rest = residuals(centred, orthonormal_basis(coded))
    squares = sums_of_squares(centred)
    restating = sums_of_squares(rest) < (1 - RESTATES) * squares
    centred[restating] = rest[restating]
    kept = centred[sums_of_squares(centred) > NEGLIGIBLE * len(covariates)]
    return kept.T / kept.std(axis=1), restating


def _design(
    score: np.ndarray, coded: np.ndarray, covariates: np.ndarray, measured: bool
) -> np.ndarray:
    """People x columns. The last are the score, and then its products with the `coded` modifier."""
    squares = [score**2, coded**2] if measured else [score**2]
    products = [covariates * factor[:, None] for factor in (*score.T, *coded.T)]
    nuisance = [np.ones_like(score), covariates, coded, *squares, *products]
    return np.hstack([*nuisance, score, score * coded])
