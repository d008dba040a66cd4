"""Signed LD between nearby variants: one banded matrix for every fold, trait and source.

Cutting a correlation matrix off at a window's edge makes it indefinite, which is why solvers
diverge on it. Here correlations fade towards the edge along a positive definite curve, and a
product of two such matrices, entry by entry, is positive definite too (Schur).
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from crosspgs.kernels.band import multiply, multiply_rows, write_rows
from crosspgs.kernels.layout import PANEL, aligned_zeros, round_up
from crosspgs.ld import WIDEST_WINDOW, widest_window
from crosspgs.ld.sample import AdjustedSample
from crosspgs.parallel import chunks, in_threads
from crosspgs.progress import Progress

NARROWEST_WINDOW = 32  # variants on each side
PROBE_EVERY = 4
PROBES_A_STRETCH = 64
WINDOW_OVER_REACH = 2.5  # the curve is at one half where LD sinks into its own noise
STRIP = 128
FADE_STEPS = 8192  # in the table of the curve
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
        """The three arrays in which the kernels take it."""
        return self.starts, self.first, self.values

    def times(self, effects: np.ndarray) -> np.ndarray:
        """The correlation matrix, with its diagonal, times `effects`."""
        product = padded(effects)
        self.add_neighbours(effects, product)
        return product[: len(effects)]

    def add_neighbours(self, effects: np.ndarray, total: np.ndarray) -> None:
        """Add the band without its diagonal, times `effects`, to a `padded` `total`."""
        multiply(*self.rows, np.array(effects, np.float32), total)

    def rows_times(self, rows: np.ndarray, weights: np.ndarray, sd: np.ndarray) -> np.ndarray:
        """Some `rows` of the band times the effects `weights` x `sd`, which are both `padded`."""
        return multiply_rows(*self.rows, rows, weights, sd)

    def within(self, stretches: list[slice]) -> "Band":
        """The band of these stretches alone, laid end to end, with no LD between them.

        Each must start at a multiple of 16 variants, and only the last may end elsewhere.
        """
        rows = np.concatenate([np.arange(part.start, part.stop) for part in stretches])
        lengths = [part.stop - part.start for part in stretches]
        low = np.repeat([part.start for part in stretches], lengths)
        high = np.repeat([round_up(part.stop, PANEL) for part in stretches], lengths)
        ends = self.first[rows] + self.starts[rows + 1] - self.starts[rows]
        first = np.maximum(self.first[rows], low)
        widths = np.minimum(ends, high) - first
        starts = np.r_[0, np.cumsum(widths)]
        shifts = self.starts[rows] + first - self.first[rows] - starts[:-1]
        panels = np.arange(starts[-1] // PANEL) + np.repeat(shifts // PANEL, widths // PANEL)
        values = aligned_zeros((len(panels), PANEL), np.int16)
        self.values.reshape(-1, PANEL).take(panels, axis=0, out=values, mode="clip")
        renumbered = (first - rows + np.arange(len(rows))).astype(np.int32)
        return Band(self.variants[rows], starts, renumbered, values.ravel(), self.ld_scores[rows])


def padded(values: np.ndarray) -> np.ndarray:
    """A float32 copy with zeros up to a multiple of 16 variants, as the kernels want it."""
    *rows, variants = values.shape
    copy = aligned_zeros((*rows, round_up(variants, PANEL)), np.float32)
    copy[..., :variants] = values
    return copy


def build_band(
    sample: AdjustedSample,
    chromosomes: list[np.ndarray],
    threads: int = 1,
    ancestries: int = 0,
) -> Band:
    """The band of a `sample` of the whole cohort, or of one of so many `ancestries`.

    `chromosomes` lists each one's variants by position.
    """
    variants = np.concatenate(chromosomes)
    widest = widest_window(len(variants), ancestries)
    parts = in_threads(
        lambda sites: _Chromosome(sites, choose_windows(sample, sites, widest)),
        chromosomes,
        threads,
    )
    bounds = np.cumsum([0, *map(len, chromosomes)])
    first, stop = np.hstack([part.reach + at for part, at in zip(parts, bounds, strict=False)])
    starts = np.r_[0, np.cumsum(round_up(stop, PANEL) - first // PANEL * PANEL)]
    values, places = aligned_zeros((starts[-1],), np.int16), starts[:-1] + first % PANEL
    progress = Progress("Banded LD", len(variants))

    def fill(number: int) -> np.ndarray:
        scores = parts[number].fill(sample, values, places[bounds[number] :])
        progress.advance(len(scores))
        return scores

    scores = np.concatenate(in_threads(fill, range(len(parts)), threads))
    return Band(variants, starts, (first // PANEL * PANEL).astype(np.int32), values, scores)


def choose_windows(sample: AdjustedSample, variants: np.ndarray, widest: int) -> np.ndarray:
    """For one chromosome, how many variants on each side of each one belong in the band.

    A correlation is worth having while its square exceeds its sampling variance.
    """
    probes, lags = variants[::PROBE_EVERY], np.arange(1, widest // PROBE_EVERY + 1)
    stretches = chunks(len(probes), PROBES_A_STRETCH)
    ahead = 1 + -(-len(lags) // PROBES_A_STRETCH)
    strip = lru_cache(ahead)(lambda number: sample.strip(probes[stretches[number]]))
    windows = np.full(len(variants), NARROWEST_WINDOW)
    for number, stretch in enumerate(stretches):
        near = range(len(stretches))[number : number + ahead]
        r = np.hstack([strip(number).correlations(strip(other)) for other in near])
        gain = np.pad(r**2 - 2 / sample.freedom, [(0, 0), (0, len(lags))])
        probe = np.arange(len(gain))[:, None]
        by_lag = gain[probe, probe + lags].sum(axis=0)
        reach = PROBE_EVERY * (1 + int(np.argmax(np.cumsum(by_lag))))
        spanned = windows[PROBE_EVERY * stretch.start : PROBE_EVERY * stretch.stop + reach]
        np.maximum(spanned, int(WINDOW_OVER_REACH * reach), out=spanned)
    return windows.clip(max=widest)


class _Chromosome:
    """One chromosome's part of the band. Its variants lie on a map where a window has length 1."""

    def __init__(self, variants: np.ndarray, windows: np.ndarray) -> None:
        self.variants = variants
        self.place = np.cumsum(1 / windows)
        first = np.searchsorted(self.place, self.place - 1, side="right")
        self.reach = np.array([first, np.searchsorted(first, np.arange(len(first)), side="right")])

    def fill(self, sample: AdjustedSample, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Write its rows of the band at their `places` in `values`, and return their LD scores."""
        strips = chunks(len(self.variants), STRIP)
        in_reach = WIDEST_WINDOW // STRIP + 2
        strip = lru_cache(in_reach)(lambda number: sample.strip(self.variants[strips[number]]))
        first, stop = self.reach
        row_zero = places[: len(first)] - first  # where each row would have its column 0
        scores, fade = np.zeros(len(first)), _fade(np.linspace(0, 1, FADE_STEPS + 1))
        for number, rows in enumerate(strips):
            ahead = range(number, (stop[rows.stop - 1] - 1) // STRIP + 1)
            r = np.hstack([strip(number).correlations(strip(other)) for other in ahead])
            noise = 1 / sample.freedom
            write_rows(r, rows.start, stop, self.place, fade, noise, row_zero, values, scores)
        return 1 + scores.clip(0)


def _fade(distance: np.ndarray) -> np.ndarray:
    """Bohman's window: of the positive definite curves that reach 0 at 1, the flattest at 0."""
    angle = np.pi * np.minimum(distance, 1)
    return ((np.pi - angle) * np.cos(angle) + np.sin(angle)) / np.pi


def share_outside(band: Band, sample: AdjustedSample) -> float:
    """The share of all LD that the band misses, as it does in families and breeding stocks."""
    places = np.arange(0, len(band.variants), -(-len(band.variants) // SCATTERED))
    scattered, freedom = sample.rows(band.variants[places]), sample.freedom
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
