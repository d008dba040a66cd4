"""The elastic net on summary statistics (Mak et al. 2017; Privé et al. 2022)."""

import numpy as np

from crosspgs.kernels.band import descend
from crosspgs.ld.band import Band, padded
from crosspgs.ld.reference import Ld
from crosspgs.methods.candidates import Dense
from crosspgs.methods.training import Context, Training, each_source, marginal_effects

# For each ridge penalty, the lasso penalties of its path, as the z that a variant must exceed.
# On that scale the useful range hardly depends on the size of the study.
PATHS = {
    0.02: (6, 3.6, 2.6, 2.1, 1.6, 1.1),
    0.3: (2.8, 2, 1.4, 0.9, 0.4),
    2.0: (2, 1.2, 0.6, 0.2),
}
GRID = [(ridge, threshold) for ridge, path in PATHS.items() for threshold in path]
MOST_SWEEPS = 100
SETTLED = 1e-5  # squared changes in a sweep, over squared effects
SMALLEST_CHANGE = 2e-5  # in standard errors: a skip hangs on rounding, so it must not show


@each_source
def fit(training: Training[Ld], source: str, _context: Context) -> Dense:
    ld = training.sources[source].ld
    effects, diverged = lassosum(ld.band, *marginal_effects(training.sources[source]))
    penalty, threshold = np.transpose(GRID)
    weights = ld.per_allele(effects, ld.sd)
    return Dense.of(weights, penalty=penalty, threshold=threshold, ld_trust=1.0 - diverged)


def lassosum(band: Band, marginal: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point of GRID, standardised effects, and whether it diverged."""
    fits = np.vstack([fit_path(band, marginal, size, *path) for path in PATHS.items()])
    return np.nan_to_num(fits), np.isnan(fits[:, 0])


def fit_path(
    band: Band, marginal: np.ndarray, size: np.ndarray, ridge: float, thresholds: tuple[float, ...]
) -> np.ndarray:
    """Fit each threshold, starting from the one before. Once a fit diverges, the rest are NaN."""
    fits = np.full((len(thresholds), len(size)), np.nan, np.float32)
    if not size.any():
        return np.zeros_like(fits)
    with np.errstate(divide="ignore"):
        error = 1 / np.sqrt(size)
    # A variant that fewer people were tested for is penalised more.
    kept = 1 / (1 + np.float32(ridge) * error / error.min())
    tolerance = SMALLEST_CHANGE * float(error.min())
    effects, others = np.zeros_like(marginal), padded(np.zeros_like(marginal))
    for found, z in zip(fits, thresholds, strict=True):
        threshold = np.float32(z) * error
        for _ in range(MOST_SWEEPS):
            moved = descend(*band.rows, marginal, threshold, kept, tolerance, effects, others)
            if _has_diverged(effects, marginal):
                return fits
            if moved <= SETTLED * (effects @ effects):
                break
        found[:] = effects
    return fits


def _has_diverged(effects: np.ndarray, marginal: np.ndarray) -> bool:
    """Joint effects far above the marginal ones cancel each other: LD and GWAS disagree."""
    return not effects @ effects <= 2 * (marginal @ marginal)
