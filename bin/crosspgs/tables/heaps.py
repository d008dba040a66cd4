"""Finds numbers that are too common, or too far from the rest, to be measurements."""

import numpy as np

from crosspgs.stats.outliers import Bulk

LONG_CODES = [n - k for n in (999, 9999, 99999, 999999) for k in (0, 1, 2)]
LONG_CODES += [777, 7777, 888, 8888, 9999999, 99999999]
HIGH_CODES = [9, 77, 88, 97, 98, 99, 99.9, 99.99, 999.9, 999.99, 9999.9, *LONG_CODES]
BESIDE_NINE = [7, 8]  # "refused" and "not applicable", where 9 is "unknown"
SHARED = 5  # people; fewer with one value may be typos
LEAST_BULK = 20  # people
COMMON = 0.1  # a value that this share have is more likely a real floor, such as a zero
GAP_SDS, COMMON_GAP_SDS = 3, 8
ZERO_SDS, ZERO_GAP_SDS = 3.5, 1.5  # a zero so far from the centre needs a smaller gap
GAP_STEPS = 8  # on a coarse scale, whose labels may skip a few numbers
FEW_VALUES, FEW_VALUES_GAP_STEPS = 4, 20  # so few values hardly show a scale


def suspected_codes(values: np.ndarray) -> list[float]:
    """The values of a column that look like codes. NaN is passed over."""
    values = values[~np.isnan(values)]
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 3:
        return []
    found = {*_above_the_scale(distinct, counts), *_spikes(distinct, counts)}
    return sorted(found or {*_far_heap(distinct, counts), *_far_heap(distinct[::-1], counts[::-1])})


def _above_the_scale(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """Usual codes that follow a gap at the top, such as a 9 after 1 to 5."""
    usual = np.isin(distinct, HIGH_CODES + BESIDE_NINE * (9 in distinct))
    if distinct[:2].tolist() in ([0, 1], [1, 2]) and usual[2:].all():
        return distinct[2:].tolist()  # even one would make a measurement of a case status
    for start in range(max(2, np.flatnonzero(~usual).max(initial=0) + 1), len(distinct)):
        step = np.median(np.diff(distinct[:start]))
        if distinct[start] - distinct[start - 1] >= 2 * step and counts[start:].sum() >= SHARED:
            return distinct[start:].tolist()
    return []


def _spikes(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """Long codes within the range of the measurements, but far commoner than those around."""
    usual = np.isin(distinct, LONG_CODES)
    others, sizes = distinct[~usual], counts[~usual]
    return [
        code
        for code, count in zip(distinct[usual].tolist(), counts[usual], strict=True)
        if count >= SHARED * sizes[abs(others - code) < 0.05 * code].max(initial=1)
    ]


def _far_heap(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """The first value that several share, if it lies apart from the rest, as a weight of 0 does."""
    at = int((counts >= SHARED).argmax())
    rest = np.repeat(distinct[at + 1 :], counts[at + 1 :])
    if not counts[:at].sum() < SHARED <= counts[at] or len(rest) < max(LEAST_BULK, counts[at] / 9):
        return []
    bulk = Bulk.of(rest)
    nearest = rest[min(SHARED - 1, len(rest) // 500)]  # a typo or two may lie in the gap
    sds = GAP_SDS if counts[at] < COMMON * counts.sum() else COMMON_GAP_SDS
    step = np.median(abs(np.diff(distinct[at + 1 :]))) if bulk.sd else np.inf
    steps = GAP_STEPS if len(distinct) - at > FEW_VALUES else FEW_VALUES_GAP_STEPS
    gap = max(sds * bulk.sd, abs(nearest - bulk.centre))
    if distinct[at] == 0 and sds == GAP_SDS and bulk.centre > ZERO_SDS * bulk.sd:
        gap = ZERO_GAP_SDS * bulk.sd  # zero is the usual mark of a glucose that nobody measured
    return [float(distinct[at])] if abs(nearest - distinct[at]) > max(gap, steps * step) else []
