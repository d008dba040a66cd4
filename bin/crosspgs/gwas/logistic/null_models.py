"""Each training set's logistic regression of a binary trait on the covariates alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crosspgs.genotypes.blocks import Slots
from crosspgs.gwas.missingness import MissingnessTest
from crosspgs.kernels.layout import NOBODY, PANEL, TILE, aligned_zeros, round_up
from crosspgs.stats.adjust import uncorrelated
from crosspgs.stats.logistic import fit_logistic, leverage, risk_and_weight

# With less information than this, the covariates alone tell every case from every control.
SEPARATED = 1e-3


class LogisticDesign:
    """The people who have any of the traits, fold by fold, and their covariates.

    `traits` and `covariates` have a row for each person, and `fold` counts from 0. The attributes
    have a row for each slot of the kernels' tiles instead: `x` is slots x columns, with an
    intercept first, and `status` is traits x slots, with NaN where there is no value or nobody.
    """

    def __init__(self, traits: np.ndarray, covariates: np.ndarray, fold: np.ndarray) -> None:
        self.folds = int(fold.max()) + 1
        phenotyped = ~np.isnan(traits).all(axis=1)
        self.slots = Slots([np.flatnonzero(phenotyped & (fold == k)) for k in range(self.folds)])
        people = self.slots.people
        self.columns = round_up(1 + covariates.shape[1], 2)
        self.padded_x = aligned_zeros((len(people), round_up(self.columns, PANEL)), np.float32)
        self.x = self.padded_x[:, : self.columns]
        self.x[:, 0] = 1
        self.x[:, 1 : 1 + covariates.shape[1]] = uncorrelated(covariates)[people]
        self.x_by_tile = aligned_zeros((len(people) // TILE, self.columns, TILE), np.float32)
        self.x_by_tile[:] = self.x.reshape(-1, TILE, self.columns).transpose(0, 2, 1)
        self.status = np.where(people == NOBODY, np.nan, traits[people].T).astype(np.float32, "C")

    def training_tiles(self, left_out: int) -> np.ndarray:
        """Return the tiles outside the fold `left_out`, or all if that is the number of folds."""
        tiles = np.arange(len(self.x_by_tile))
        return np.delete(tiles, self.slots.tiles[left_out]) if left_out < self.folds else tiles


@dataclass(frozen=True)
class NullFit:
    """A fit without any variant, and what the tests of variants need from it."""

    coefficients: np.ndarray
    weighted_sums: np.ndarray  # of each column of the design; the first is the total weight
    inverse: np.ndarray  # of the information
    typical_risk: float  # the weighted mean, which sets how the weights change with an effect
    converged: bool
    missingness: MissingnessTest
    leverage: np.ndarray | None  # by tile and slot, if the fit has Firth's penalty


class LogisticNullModel:
    """One trait in one training set. Nothing in it depends on the fold that is left out."""

    def __init__(self, design: LogisticDesign, trait: int, left_out: int) -> None:
        self.design = design
        self.status = design.status[trait].reshape(-1, TILE)
        self.tiles = design.training_tiles(left_out)
        self.people = len(self.slots())
        self.plain = self._fit(firth=False)

    @property
    def separated(self) -> bool:
        """Whether the covariates separate cases from controls, which calls for Firth's penalty."""
        return not self.plain.converged or bool(self.plain.weighted_sums[0] < SEPARATED)

    @cached_property
    def penalised(self) -> NullFit:
        """The fit with Firth's penalty."""
        return self._fit(firth=True)

    def slots(self) -> np.ndarray:
        """Return the slots of the training set's people who have the trait."""
        slots = (self.tiles[:, None] * TILE + np.arange(TILE)).ravel()
        return slots[~np.isnan(self.status.take(slots))]

    def _fit(self, firth: bool) -> NullFit:
        slots = self.slots()
        x = self.design.x[slots].astype(np.float64)
        case = self.status.take(slots).astype(np.float64)
        fit = fit_logistic(x, case, firth)
        leverage_by_slot = None
        if firth:
            leverage_by_slot = np.zeros_like(self.status)
            leverage_by_slot.put(slots, leverage(x, fit.covariance))
        risk, weight = risk_and_weight(fit.log_odds)
        typical_risk = risk @ weight / weight.sum() if len(slots) else np.float64(np.nan)
        return NullFit(
            coefficients=fit.coefficients,
            weighted_sums=fit.information[0],
            inverse=fit.covariance,
            typical_risk=typical_risk,
            converged=fit.converged,
            missingness=MissingnessTest(case - risk),
            leverage=leverage_by_slot,
        )
