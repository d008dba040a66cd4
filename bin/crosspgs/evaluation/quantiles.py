"""The rows of quantiles.tsv: a trait in each tenth of a score, and in its top 1, 5 and 10%."""

import numpy as np
import pandas as pd

from crosspgs.evaluation.targets import Target
from crosspgs.stats.inference import Z_95
from crosspgs.stats.p_values import p_text
from crosspgs.traits.binary_metrics import LEAST_CASES

MIDDLE = (40, 60)  # the percentiles with which each other tenth is compared
TENTHS = [(low, low + 10) for low in range(0, 100, 10) if not MIDDLE[0] <= low < MIDDLE[1]]
TOP_PERCENTS = (10, 5, 1)

Band = tuple[int, int]  # from one percentile up to another


def quantile_rows(target: Target, place: int, percentiles: np.ndarray) -> pd.DataFrame:
    """Return the rows of the score at this `place` in the `target`.

    `percentiles` are everybody's, adjusted for ancestry. So each group has the same cuts.
    """
    ranks = percentiles[target.group.people]
    tables = [_compare(target, place, ranks, TENTHS, MIDDLE)]
    for percent in TOP_PERCENTS:
        tables.append(_compare(target, place, ranks, [(100 - percent, 100)], (0, 100 - percent)))
    table = pd.concat(tables, ignore_index=True)
    margin = Z_95 * table["se"]
    scale = np.exp if target.kind.case_control else np.positive
    return table.assign(
        score=target.scores[place].column,
        **target.keys,
        effect=scale(table["beta"]),
        effect_low=scale(table["beta"] - margin),
        effect_high=scale(table["beta"] + margin),
        p=p_text((table["beta"] / table["se"]).to_numpy()).to_pandas(),
    )


def _compare(
    target: Target, place: int, ranks: np.ndarray, bands: list[Band], reference: Band
) -> pd.DataFrame:
    """Compare each of the `bands` with the `reference` in one regression. They cover everybody."""
    inside = np.array([_within(ranks, band) for band in bands])
    baseline = _within(ranks, reference)
    estimates, errors = np.full((2, len(bands)), np.nan)
    is_large = np.array([_is_large(target, members) for members in inside])
    if is_large.any() and _is_large(target, baseline):
        filled = inside.any(axis=1)
        fitted = target.kind.regress(inside[filled].astype(float), target.group, target.units)
        estimates[filled], errors[filled] = fitted
        errors[is_large] *= np.sqrt(_factors(target, place, inside[is_large], baseline))

    table = pd.DataFrame(bands, columns=["from_percentile", "to_percentile"])
    table["reference"] = "{}-{}".format(*reference)
    table["n"] = inside.sum(axis=1)
    table["reference_n"] = baseline.sum()
    if target.kind.case_control:
        table["cases"] = pd.array(inside @ target.group.trait, "Int64")
        table["reference_cases"] = pd.array([baseline @ target.group.trait] * len(bands), "Int64")
    return table.assign(
        beta=np.where(is_large, estimates, np.nan), se=np.where(is_large, errors, np.nan)
    )


def _within(ranks: np.ndarray, band: Band) -> np.ndarray:
    low, high = band
    return (ranks >= low) & ((ranks < high) | (high == 100))


def _is_large(target: Target, members: np.ndarray) -> bool:
    """Whether a band has the people, or the cases and the controls, for an interval to hold."""
    parts = target.kind.groups(target.group.trait).values() or [members]
    return all((part & members).sum() >= LEAST_CASES for part in parts)


def _factors(target: Target, place: int, inside: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """Cross-prediction widens only the linear trend, of which each comparison has a share."""
    score = target.adjusted[place]
    sizes = inside.sum(axis=1)
    gaps = inside @ score / sizes - score[baseline].mean()
    shares = gaps**2 / (len(score) / sizes + len(score) / baseline.sum())
    of_relatives = target.tested.factors.of_relatives(target.group)
    of_training = target.factors[place] / of_relatives
    return of_relatives * (1 + (of_training - 1) * np.minimum(shares, 1))
