"""Signed LD between nearby variants: one banded matrix for every fold, trait and source.

Cutting a correlation matrix off at a window's edge makes it indefinite, which is why solvers
diverge on it. Here correlations fade towards the edge along a positive definite curve, and a
product of two such matrices, entry by entry, is positive definite too (Schur).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from crosspgs.kernels.band import UNIT, multiply
from crosspgs.kernels.layout import PANEL, aligned_zeros, round_up
from crosspgs.ld import MOST_BAND_ENTRIES, WIDEST_WINDOW
from crosspgs.parallel import chunks, in_threads
from crosspgs.progress import Progress

Rows = Callable[[np.ndarray], np.ndarray]  # variants -> their genotypes, centred, of length 1

NARROWEST_WINDOW = 32  # variants on each side
PROBE_EVERY = 4
PROBES_A_STRETCH = 64
WINDOW_OVER_REACH = 2.5  # the curve is at one half where LD sinks into its own noise
STRIP = 128
SCATTERED = 800  # variants that stand for the LD outside the band


@dataclass(frozen=True)
class Band:
    """Its variants go by chromosome name and position, however the files hold them."""

    variants: np.ndarray  # in the cohort's numbering
    starts: np.ndarray  # these three as kernels/band.py describes them
    first: np.ndarray
    values: np.ndarray
    ld_scores: np.ndarray  # each variant's sum of r2, itself included

    @property
    def rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.starts, self.first, self.values

    def times(self, effects: np.ndarray) -> np.ndarray:
        product = padded(effects)
        multiply(*self.rows, np.array(effects, np.float32), product)
        return product[: len(effects)]


def padded(values: np.ndarray) -> np.ndarray:
    """A float32 copy with zeros up to a multiple of 16 variants, as the kernels want it."""
    *rows, variants = values.shape
    copy = aligned_zeros((*rows, round_up(variants, PANEL)), np.float32)
    copy[..., :variants] = values
    return copy


def build_band(
    rows: Rows,
    chromosomes: list[np.ndarray],
    freedom: int,
    threads: int = 1,
    most_entries: int = MOST_BAND_ENTRIES,
) -> Band:
    """`chromosomes` lists each one's variants by position. `freedom` is that of a correlation."""
    variants = np.concatenate(chromosomes)
    widest = min(WIDEST_WINDOW, most_entries // (2 * len(variants)))
    parts = in_threads(
        lambda own: _Chromosome(own, choose_windows(rows, own, freedom, widest)),
        chromosomes,
        threads,
    )
    bounds = np.cumsum([0, *map(len, chromosomes)])
    first, stop = np.hstack([part.reach + at for part, at in zip(parts, bounds, strict=False)])
    starts = np.r_[0, np.cumsum(round_up(stop, PANEL) - first // PANEL * PANEL)]
    values, places = aligned_zeros((starts[-1],), np.int16), starts[:-1] + first % PANEL
    progress = Progress("Banded LD", len(variants))

    def fill(number: int) -> np.ndarray:
        scores = parts[number].fill(rows, freedom, values, places[bounds[number] :])
        progress.advance(len(scores))
        return scores

    scores = np.concatenate(in_threads(fill, range(len(parts)), threads))
    return Band(variants, starts, (first // PANEL * PANEL).astype(np.int32), values, scores)


def choose_windows(rows: Rows, variants: np.ndarray, freedom: int, widest: int) -> np.ndarray:
    """For one chromosome, how many variants on each side of each one belong in the band.

    A correlation is worth having while its square exceeds its sampling variance, 1 / `freedom`.
    """
    probes, lags = variants[::PROBE_EVERY], np.arange(1, widest // PROBE_EVERY + 1)
    stretches = chunks(len(probes), PROBES_A_STRETCH)
    ahead = 1 + -(-len(lags) // PROBES_A_STRETCH)
    stretch_rows = lru_cache(ahead)(lambda number: rows(probes[stretches[number]]))
    windows = np.full(len(variants), NARROWEST_WINDOW)
    for number, own in enumerate(stretches):
        near = [stretch_rows(other) for other in range(len(stretches))[number : number + ahead]]
        gain = np.hstack([near[0] @ other.T for other in near]) ** 2 - 2 / freedom
        by_lag = [np.trace(gain, lag) for lag in lags]
        reach = PROBE_EVERY * (1 + int(np.argmax(np.cumsum(by_lag))))
        spanned = windows[PROBE_EVERY * own.start : PROBE_EVERY * own.stop + reach]
        np.maximum(spanned, int(WINDOW_OVER_REACH * reach), out=spanned)
    return windows.clip(max=widest)


class _Chromosome:
    """One chromosome's part of the band. Its variants lie on a map where a window has length 1."""

    def __init__(self, variants: np.ndarray, windows: np.ndarray) -> None:
        self.variants = variants
        self.place = np.cumsum(1 / windows)
        first = np.searchsorted(self.place, self.place - 1, side="right")
        self.reach = np.array([first, np.searchsorted(self.place, self.place + 1)])

    def fill(self, rows: Rows, freedom: int, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Write its rows of the band at their `places` in `values`, and return their LD scores."""
        strips = chunks(len(self.variants), STRIP)
        strip_rows = lru_cache(WIDEST_WINDOW // STRIP + 2)(lambda n: rows(self.variants[strips[n]]))
        mirrored: dict[int, list[np.ndarray]] = {}  # the tiles left of a later strip's diagonal
        scores, stop = [], self.reach[1]
        for number, own in enumerate(strips):
            ahead = range(number, (stop[own.stop - 1] - 1) // STRIP + 1)
            here = strip_rows(number)
            tiles = [here @ strip_rows(other).T for other in ahead]
            for other, tile in zip(ahead[1:], tiles[1:], strict=True):
                mirrored.setdefault(other, []).append(tile.T)
            np.fill_diagonal(tiles[0], 0)
            behind = mirrored.pop(number, [])
            r = np.hstack(behind + tiles)
            columns = (number - len(behind)) * STRIP + np.arange(r.shape[1])
            fade = _fade(np.abs(self.place[own, None] - self.place[columns]).astype(np.float32))
            scores.append(1 + ((r * r - 1 / freedom) * fade).sum(axis=1).clip(0))
            kept = np.rint((r * fade).clip(-1, 1) * UNIT).astype(np.int16)
            edges = (self.reach[:, own] - columns[0]).tolist()
            for row, place, start, end in zip(kept, places[own].tolist(), *edges, strict=True):
                values[place : place + end - start] = row[start:end]
        return np.concatenate(scores)


def _fade(distance: np.ndarray) -> np.ndarray:
    """Bohman's window: of the positive definite curves that reach 0 at 1, the flattest at 0."""
    angle = np.pi * np.minimum(distance, 1)
    return ((np.pi - angle) * np.cos(angle) + np.sin(angle)) / np.pi


def share_outside(band: Band, rows: Rows, freedom: int) -> float:
    """The share of all LD that the band misses, as it does in families and breeding stocks."""
    places = np.arange(0, len(band.variants), -(-len(band.variants) // SCATTERED))
    scattered = rows(band.variants[places])
    varies = np.count_nonzero(scattered, axis=1) > 0
    far = (places < band.first[places, None]) & varies & varies[:, None]
    excess = ((scattered @ scattered.T)[far] ** 2 - 1 / freedom).sum()
    excess -= 2 * np.sqrt(2 * far.sum()) / freedom  # two standard errors
    if excess > 0:  # two variants that vary in the same few people correlate more by chance
        squares = scattered**2
        by_chance = (squares @ squares.T)[far] * scattered.shape[1] / freedom
        excess -= max(0, (by_chance - 1 / freedom).sum())
    outside = max(0.0, 2 * excess * len(band.variants) / len(places) ** 2)
    return float(outside / (outside + band.ld_scores.mean()))
