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
SIDE_BY_SIDE = 8  # the most studies that share one reading of the band


def fit(trainings: Sequence[Training[Ld]], context: Context) -> list[Fits]:
    """A candidate for each point of GRID. Sources that share their LD are fitted side by side."""
    by_ld: dict[int, list[Source[Ld]]] = {}
    for training in trainings:
        for source in training.sources.values():
            by_ld.setdefault(id(source.ld), []).append(source)
    candidates = {}
    for key, sources in by_ld.items():
        together = min(SIDE_BY_SIDE, -(-len(sources) // context.threads))
        groups = [sources[part] for part in chunks(len(sources), together)]
        candidates[key] = chain(*in_threads(_fit, groups, context.threads))
    return [
        {name: next(candidates[id(source.ld)]) for name, source in training.sources.items()}
        for training in trainings
    ]


def _fit(sources: Sequence[Source[Ld]]) -> list[Dense]:
    ld = sources[0].ld
    penalty, threshold = np.transpose(GRID)
    candidates = []
    for effects, diverged in lassosum(ld.band, list(map(marginal_effects, sources))):
        weights = ld.per_allele(effects, ld.sd)
        trust = 1.0 - diverged
        candidates.append(Dense.of(weights, penalty=penalty, threshold=threshold, ld_trust=trust))
    return candidates


def lassosum(
    band: Band, studies: Sequence[tuple[np.ndarray, np.ndarray]]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each study's effects (the points of GRID x variants), and which of those diverged.

    A study is its marginal effects and their sizes. Every study's paths take their sweeps together,
    so that the band is read once for all of them.
    """
    variants = len(band.variants)
    jobs = list(product(studies, PATHS.items()))
    state = aligned_zeros((len(jobs), 5, round_up(variants, PANEL)), np.float32)
    tolerances, moved = np.zeros((2, len(jobs)))
    fits, paths = {}, {}
    for number, (study, path) in enumerate(jobs):
        tolerances[number] = SMALLEST_CHANGE / np.sqrt(study[1].max() or 1, dtype=float)
        fits[number] = np.full((len(path[1]), variants), np.nan, np.float32)
        paths[number] = _follow(
            study, path, state[number, :, :variants], moved[number:], fits[number]
        )

    while True:
        paths = {number: path for number, path in paths.items() if next(path, False)}
        if not paths:
            break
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
    marginal, size = study
    ridge, thresholds = path
    if not size.any():
        fits[:] = 0
        return
    with np.errstate(divide="ignore"):
        error = 1 / np.sqrt(size)
    state[MARGINAL] = marginal
    # A variant that fewer people were tested for is penalised more.
    state[KEPT] = 1 / (1 + np.float32(ridge) * error / error.min())
    effects = state[EFFECTS]
    largest = MOST_GROWTH * (marginal @ marginal)
    for result, z in zip(fits, thresholds, strict=True):
        state[THRESHOLD] = np.float32(z) * error
        for _ in range(MOST_SWEEPS):
            yield True
            squares = effects @ effects
            if not squares <= largest:
                return
            if moved[0] <= SETTLED * squares:
                break
        result[:] = effects
