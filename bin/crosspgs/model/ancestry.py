"""The model's own PCs, and where a person lies among the reference's ancestries."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri

from crosspgs.genotypes.blocks import DOSAGE_OF_CALL
from crosspgs.model.spread import Spread, ancestry_features
from crosspgs.parallel import chunks
from crosspgs.scoring.sparse import Terms, centred_values

FALSE_FLAGS = 1e-5
# The share by which a person's distance from the PCs' space may exceed the expected one. It is
# about an F_ST or an inbreeding coefficient: continents lie at 0.1 and more.
MOST_MISFIT, MISFIT_SDS = 0.05, 5
PEOPLE_AT_ONCE = 20_000


@dataclass(frozen=True)
class Position:
    pcs: np.ndarray  # people x PCs, in the units of the loadings, and as shrunk as they come
    misfit: np.ndarray  # the mean square of the standardised genotypes that the PCs leave
    called: np.ndarray  # each person's share of calls at the variants that were found


@dataclass(frozen=True)
class Ancestry:
    adjusting: int  # the leading PCs that measure ancestry; the others are only shown
    shrinkage: np.ndarray  # of a stranger's PCs, against those of the people in the fit
    sd: np.ndarray  # in the reference
    centres: np.ndarray  # clusters x PCs, each the mean of several people
    radii: np.ndarray
    sizes: np.ndarray
    misfit: Spread
    misfit_sd: float  # relative to its expected value

    def unshrunk(self, position: Position) -> np.ndarray:
        return position.pcs / self.shrinkage

    def outside(self, position: Position, found: float) -> np.ndarray:
        """Mask those unlike anybody in the reference. `found` is the share of the variants."""
        noise = 1 / np.sqrt(found * position.called)
        reach = np.sqrt(chdtri(len(self.sd), FALSE_FLAGS)) * noise
        centres, gap = self.centres * self.shrinkage, np.empty(len(noise))
        for part in chunks(len(gap), PEOPLE_AT_ONCE):
            distances = np.sqrt(squared_distances(position.pcs[part], centres))
            gap[part] = (distances - 2 * self.radii).min(axis=1)
        # An ancestry that the reference lacks has no PC, and may project to the very middle.
        expected = self.misfit.variance(ancestry_features(self.unshrunk(position)))
        limit = 1 + np.maximum(MOST_MISFIT, MISFIT_SDS * self.misfit_sd * noise)
        return (gap > reach) | (position.misfit > limit * expected)


def squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    lengths = (points**2).sum(axis=1, keepdims=True) + (centres**2).sum(axis=1)
    return (lengths - 2 * points @ centres.T).clip(0)


def by_pc(table: pd.DataFrame) -> np.ndarray:
    return table.filter(regex=r"^PC\d+$").to_numpy(np.float32)


def panel_terms(panel: pd.DataFrame, mean: np.ndarray) -> Terms:
    """The columns that `locate` takes.

    They are each PC, then each PC's squared loadings at the missing calls, the sum of squares, and
    the number of missing calls.
    """
    sd, missing = panel["sd"].to_numpy(), np.isnan(DOSAGE_OF_CALL)
    values = [centred_values(loading / sd, mean) for loading in by_pc(panel).T]
    values += [np.outer(loading**2, missing) for loading in by_pc(panel).T]
    values += [centred_values(1 / sd, mean) ** 2, np.tile(missing, (len(sd), 1))]
    column = np.arange(len(values), dtype=np.int16).repeat(len(sd))
    variant = np.tile(panel["variant"].to_numpy(), len(values))
    return Terms(len(values), column, variant, np.vstack(values, dtype=np.float32))


def locate(panel: pd.DataFrame, sums: np.ndarray) -> Position:
    """By least squares on the variants of `panel`, so that absent ones shrink nobody's PCs."""
    products, uncalled = np.split(sums[:-2].astype(float), 2)
    squares, missing = sums[-2:].astype(float)
    loadings = by_pc(panel).astype(float)
    called = (1 - missing / len(panel)).clip(1e-6)
    # A missing call takes from each PC as much as the variant weighs in it.
    called_by_pc = (1 - uncalled.T / (loadings**2).sum(axis=0).clip(1e-30)).clip(1e-6)
    pcs = np.linalg.lstsq(loadings.T @ loadings, products)[0].T / called_by_pc
    misfit = (squares - (pcs * products.T).sum(axis=1)) / (len(panel) * called)
    return Position(pcs, misfit, called)
