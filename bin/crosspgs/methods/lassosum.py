"""The elastic net on summary statistics (Mak et al. 2017; Privé et al. 2022)."""

from collections.abc import Iterator, Sequence
from itertools import chain, product

import numpy as np

from crosspgs.kernels.band import EFFECTS, KEPT, MARGINAL, THRESHOLD, descend
from crosspgs.kernels.layout import PANEL, aligned_zeros, round_up
from crosspgs.ld.band import Band
from crosspgs.ld.reference import Ld
from crosspgs.methods.candidates import Dense
from crosspgs.methods.training import Context, Fits, Source, Training, marginal_effects
from crosspgs.parallel import chunks, in_threads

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
MOST_GROWTH = 2  # joint effects far above the marginal ones cancel: LD and GWAS disagree
SIDE_BY_SIDE = 8  # GWAS


def fit(trainings: Sequence[Training[Ld]], context: Context) -> list[Fits]:
    by_ld: dict[int, list[Source[Ld]]] = {}
    for source in (source for training in trainings for source in training.sources.values()):
        by_ld.setdefault(id(source.ld), []).append(source)
    found = {}
    for key, sources in by_ld.items():
        parts = chunks(len(sources), min(SIDE_BY_SIDE, -(-len(sources) // context.threads)))
        found[key] = chain(*in_threads(_fit, [sources[part] for part in parts], context.threads))
    return [
        {name: next(found[id(source.ld)]) for name, source in training.sources.items()}
        for training in trainings
    ]


def _fit(sources: Sequence[Source[Ld]]) -> list[Dense]:
    ld, (penalty, threshold), found = sources[0].ld, np.transpose(GRID), []
    assert all(source.ld is ld for source in sources)
    for effects, diverged in lassosum(ld.band, list(map(marginal_effects, sources))):
        weights = ld.per_allele(effects, ld.sd)
        found.append(
            Dense.of(weights, penalty=penalty, threshold=threshold, ld_trust=1.0 - diverged)
        )
    return found


def lassosum(
    band: Band, studies: Sequence[tuple[np.ndarray, np.ndarray]]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each study's effects at each point of GRID, and whether that fit diverged.

    A study is its marginal effects and their sizes.
    """
    variants, jobs = len(band.variants), list(product(studies, PATHS.items()))
    state = aligned_zeros((len(jobs), 5, round_up(variants, PANEL)), np.float32)
    tolerances = np.array(
        [SMALLEST_CHANGE / np.sqrt(size.max() or 1, dtype=float) for (_, size), _ in jobs]
    )
    fits = {
        number: np.full((len(path[1]), variants), np.nan, np.float32)
        for number, (_, path) in enumerate(jobs)
    }
    moved = np.zeros(len(jobs))
    paths = {
        number: _follow(study, path, state[number, :, :variants], moved[number:], fits[number])
        for number, (study, path) in enumerate(jobs)
    }
    while paths := {number: own for number, own in paths.items() if next(own, False)}:
        moved[:] = 0
        descend(*band.rows, np.array(list(paths)), tolerances, state, moved)
    for part in chunks(len(jobs), len(PATHS)):
        effects = np.vstack([fits.pop(number) for number in range(part.start, part.stop)])
        diverged = np.isnan(effects[:, 0])
        effects[diverged] = 0
        yield effects, diverged


def _follow(
    study: tuple[np.ndarray, np.ndarray],
    path: tuple[float, tuple[float, ...]],
    state: np.ndarray,
    moved: np.ndarray,
    fits: np.ndarray,
) -> Iterator[bool]:
    """Fit each threshold from the one before, and yield whenever that takes a sweep.

    Once a fit diverges, the rest of `fits` are left as they are.
    """
    (marginal, size), (ridge, thresholds) = study, path
    if not size.any():
        fits[:] = 0
        return
    with np.errstate(divide="ignore"):
        error = 1 / np.sqrt(size)
    # A variant that fewer people were tested for is penalised more.
    state[MARGINAL], state[KEPT] = marginal, 1 / (1 + np.float32(ridge) * error / error.min())
    effects, largest = state[EFFECTS], MOST_GROWTH * (marginal @ marginal)
    for found, z in zip(fits, thresholds, strict=True):
        state[THRESHOLD] = np.float32(z) * error
        for _ in range(MOST_SWEEPS):
            yield True
            if not (squares := effects @ effects) <= largest:
                return
            if moved[0] <= SETTLED * squares:
                break
        found[:] = effects
