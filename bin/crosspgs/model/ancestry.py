"""The model's PCs, and where a person lies among the ancestries of its reference sample.

The panel is the table of the variants from which the PCs are computed: see `Model.panel`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri

from crosspgs.genotypes.blocks import DOSAGE_OF_CALL
from crosspgs.model.spread import Spread, ancestry_features
from crosspgs.parallel import chunks
from crosspgs.scoring.sparse import Terms, centred_values

FALSE_FLAGS = 1e-5  # the chance that noise alone puts a member of a cluster outside it
# The share by which a person's distance from the PCs' space may exceed the expected one. It is
# about an Fst or an inbreeding coefficient: continents lie at 0.1 and more.
MOST_MISFIT = 0.05
MISFIT_SDS = 5  # with few variants that distance is noisy, so this many SDs are always allowed
PEOPLE_AT_ONCE = 20_000  # bounds the memory for their distances from the clusters


@dataclass(frozen=True)
class Position:
    """Where some people lie in the model's PCs, and how well those describe their genotypes."""

    pcs: np.ndarray  # people x PCs, in the units of the loadings, not corrected for shrinkage
    misfit: np.ndarray  # the mean square of the standardised genotypes that the PCs leave
    called: np.ndarray  # each person's call rate at the panel's matched variants


@dataclass(frozen=True)
class ReferenceAncestry:
    """The ancestries of the reference sample, as clusters in its PCs. It is part of model.json."""

    adjusting: int  # the leading PCs that measure ancestry; the others are only shown
    shrinkage: np.ndarray  # of a new person's PCs, against those of the people in the fit
    sd: np.ndarray  # of each PC in the reference
    centres: np.ndarray  # clusters x PCs, each the mean of several people
    radii: np.ndarray  # the root mean square distance of each cluster's people from its centre
    sizes: np.ndarray  # the people in each cluster
    misfit: Spread  # gives the expected `Position.misfit` at each ancestry
    misfit_sd: float  # relative to that expected value

    def unshrunk(self, position: Position) -> np.ndarray:
        """Return new people's PCs (people x PCs) on the scale of the reference's."""
        return position.pcs / self.shrinkage

    def outside(self, position: Position, matched_share: float | np.ndarray) -> np.ndarray:
        """Mask the people who are unlike anybody in the reference.

        `matched_share` is the share of the panel's variants that their genotypes have.
        """
        noise = 1 / np.sqrt(matched_share * position.called)
        allowed_gap = np.sqrt(chdtri(len(self.sd), FALSE_FLAGS)) * noise
        centres = self.centres * self.shrinkage
        gap = np.empty(len(noise))
        for part in chunks(len(gap), PEOPLE_AT_ONCE):
            distances = _distances(position.pcs[part], centres)
            gap[part] = (distances - 2 * self.radii).min(axis=1)

        # An ancestry that the reference lacks has no PC, and may project to the very middle.
        # It shows in genotypes that the PCs describe poorly.
        expected_misfit = self.misfit.variance(ancestry_features(self.unshrunk(position)))
        allowed_ratio = 1 + np.maximum(MOST_MISFIT, MISFIT_SDS * self.misfit_sd * noise)
        return (gap > allowed_gap) | (position.misfit > allowed_ratio * expected_misfit)


def _distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the Euclidean distances, as points x centres."""
    squares = (points**2).sum(axis=1, keepdims=True) + (centres**2).sum(axis=1)
    return np.sqrt((squares - 2 * points @ centres.T).clip(0))


def pc_titles(count: int) -> list[str]:
    """Return the column titles PC1, PC2 and so on, of `count` PCs."""
    return [f"PC{number + 1}" for number in range(count)]


def pc_columns(table: pd.DataFrame) -> np.ndarray:
    """Return the columns PC1, PC2 and so on of one of the model's tables, as rows x PCs."""
    return table.filter(regex=r"^PC\d+$").to_numpy(np.float32)


def panel_terms(panel: pd.DataFrame, mean: np.ndarray) -> Terms:
    """Return the terms whose sums `project_onto_pcs` takes. `mean` has the panel's mean dosages.

    The columns are each PC, then each PC's squared loadings at the missing calls, then the sum of
    the squared standardised genotypes, and last the number of missing calls.
    """
    sd = panel["sd"].to_numpy()
    loadings = pc_columns(panel).T
    is_missing = np.isnan(DOSAGE_OF_CALL)
    values = [centred_values(loading / sd, mean) for loading in loadings]
    values += [np.outer(loading**2, is_missing) for loading in loadings]
    values.append(centred_values(1 / sd, mean) ** 2)
    values.append(np.tile(is_missing, (len(sd), 1)))
    column = np.arange(len(values), dtype=np.int16).repeat(len(sd))
    variant = np.tile(panel["variant"].to_numpy(), len(values))
    return Terms(len(values), column, variant, np.vstack(values, dtype=np.float32))


def project_onto_pcs(panel: pd.DataFrame, sums: np.ndarray) -> Position:
    """Return people's position, from their `sums` (columns x people) of the `panel_terms`.

    `panel` has only the matched variants. The PCs are fitted to those by least squares, so absent
    variants shrink nobody's PCs.
    """
    products, missing_loadings = np.split(sums[:-2].astype(float), 2)
    squares, missing_calls = sums[-2:].astype(float)
    loadings = pc_columns(panel).astype(float)
    called = (1 - missing_calls / len(panel)).clip(1e-6)
    # A missing call takes from each PC as much as the variant weighs in it.
    called_by_pc = (1 - missing_loadings.T / (loadings**2).sum(axis=0).clip(1e-30)).clip(1e-6)
    pcs = np.linalg.lstsq(loadings.T @ loadings, products)[0].T / called_by_pc
    misfit = (squares - (pcs * products.T).sum(axis=1)) / (len(panel) * called)
    return Position(pcs, misfit, called)
