"""Finds numbers that are too common, or too far from the rest, to be taken for measurements."""

import numpy as np

from crosspgs.stats.outliers import FEWEST_SHARING, HEAP, Bulk, beyond_a_long_tail

# Numbers that surveys and registries write for "refused", "unknown" or "not asked".
LONG_CODES = [nines - less for nines in (999, 9999, 99999, 999999) for less in (0, 1, 2)]
LONG_CODES += [777, 7777, 888, 8888, 9999999, 99999999]
HIGH_CODES = [7, 8, 9, 77, 88, 97, 98, 99, 99.9, 99.99, 999.9, 999.99, 9999.9, *LONG_CODES]
LEAST_BULK = 20  # fewer other values than this do not show where the measurements lie
GAP_SDS = 3  # a gap of this many SDs hardly occurs among measurements
GAP_STEPS = 8  # a gap must also span this many steps, since a coarse scale may skip a few numbers


def suspected_codes(values: np.ndarray) -> list[float]:
    """Return the numbers in a column that look like codes, in order. NaN is passed over."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 3:
        return []
    usual_codes = {
        *_beside_a_case_status(distinct, counts),
        *_above_the_scale(distinct, counts),
        *_spikes(distinct, counts),
    }
    if usual_codes:
        return sorted(usual_codes)
    return sorted({*_far_heap(distinct, counts), *_far_heap(distinct[::-1], counts[::-1])})


def _beside_a_case_status(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """Codes in a column that would be 0/1 or 1/2 without them, and is no count of events.

    Even one such value would make a measurement of the column.
    """
    others = distinct[2:]
    if distinct[:2].tolist() not in ([0, 1], [1, 2]):
        return []
    skipped_numbers = others[0] - distinct[1] - 1
    # A count of rare events may skip one number, where Poisson's law expects few people at it.
    expected_at_next = counts[1] ** 2 / (2 * counts[0])
    may_skip = 1 if max(expected_at_next, counts[2]) < FEWEST_SHARING else 0
    alone_beyond_a_gap = len(others) == 1 and skipped_numbers > may_skip
    return others.tolist() if alone_beyond_a_gap or np.isin(others, HIGH_CODES).all() else []


def _above_the_scale(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """Usual codes that follow a gap at the top, such as a 9 after 1 to 5."""
    last_measurement = np.flatnonzero(~np.isin(distinct, HIGH_CODES)).max(initial=1)
    for start in range(max(2, last_measurement + 1), len(distinct)):
        steps = np.diff(distinct[:start])
        if distinct[start] < 9 and np.ptp(steps) > 0:
            continue  # 7 and 8 also end uneven scales, such as days a week and titres
        gap = distinct[start] - distinct[start - 1]
        if gap >= 2 * np.median(steps) and counts[start:].sum() >= FEWEST_SHARING:
            return distinct[start:].tolist()
    return []


def _spikes(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """Long codes within the range of the measurements, but far commoner than those around."""
    is_code = np.isin(distinct, LONG_CODES)
    spikes = []
    for code, count in zip(distinct[is_code].tolist(), counts[is_code], strict=True):
        around = ~is_code & (abs(distinct - code) < 0.05 * code)
        if count >= FEWEST_SHARING * counts[around].max(initial=1):
            spikes.append(code)
    return spikes


def _far_heap(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """The first value that several share, if it lies apart from the rest, as a weight of 0 does.

    `distinct` runs from one end of the column's values, and `counts` says how often each occurs.
    """
    place = int((counts >= FEWEST_SHARING).argmax())
    heap = float(distinct[place])
    heap_size = counts[place]
    rest = np.repeat(distinct[place + 1 :], counts[place + 1 :])
    if not counts[:place].sum() < FEWEST_SHARING <= heap_size:
        return []
    if len(rest) < max(LEAST_BULK, HEAP * counts.sum()):
        return []
    if heap not in HIGH_CODES:
        if heap % 1:
            return []  # a fraction is computed, as a liability or half a detection limit is
        ends_a_long_tail = heap > rest[0] and not beyond_a_long_tail(np.array([heap]), rest)[0]
        if ends_a_long_tail:
            return []  # a ceiling, such as 365 days of pain

    bulk = Bulk.of(rest)
    nearest = rest[min(FEWEST_SHARING - 1, len(rest) // 500)]  # a typo or two may lie in the gap
    least_gap = max(GAP_SDS * bulk.sd, abs(nearest - bulk.centre))
    if heap == 0 and heap_size < HEAP * counts.sum() and bulk.centre > GAP_SDS * bulk.sd:
        least_gap = GAP_SDS / 2 * bulk.sd  # the usual mark of a glucose that nobody measured
    step = np.median(abs(np.diff(distinct[place + 1 :]))) if bulk.sd else np.inf
    return [heap] if abs(nearest - heap) > max(least_gap, GAP_STEPS * step) else []
