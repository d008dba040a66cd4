"""The effective sample size of an external GWAS, which is its weight in the meta-analysis."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.external.meta import effective_size

# Log odds ratios imply an effective size of at most n. A linear model of 0/1 status implies
# 4 n / (K (1 - K)) for a share K of cases, which is at least 16 n.
LOG_ODDS_RATIOS, LINEAR_RATIOS = (0.0004, 1.5), (15, 40_000)


@dataclass(frozen=True)
class Size:
    n: np.ndarray  # by variant
    source: str  # in words; empty if nothing states it, and `n` is then 1
    effective: bool  # it allows for the share of cases


def stated_size(rows: pd.DataFrame, sheet: Mapping[str, float]) -> Size:
    """From the file's `n n_cases n_controls n_effective`; the sheet overrules their level."""

    def sizes(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        cases = table.n_cases.fillna(table.n - table.n_controls)
        controls = table.n_controls.fillna(table.n - cases)
        balanced = effective_size(cases.where(cases > 0), controls.where(controls > 0))
        return table.n_effective.fillna(pd.Series(balanced)), table.n

    given = pd.DataFrame(
        [sheet], columns=["n", "n_cases", "n_controls", "n_effective"], dtype=float
    )
    (file_effective, file_total), (effective, total) = sizes(rows), sizes(given)
    by_row = file_effective if file_effective.notna().any() else file_total
    in_file = bool(by_row.notna().any())
    n = by_row.fillna(by_row.median() if in_file else 1).to_numpy(float)
    share = n / np.quantile(n, 0.99)
    if effective.notna().any():
        return Size(share * effective[0], "the sheet's cases and controls", effective=True)
    if file_effective.notna().any():
        return Size(n, "the file's cases and controls", effective=True)
    if total.notna().any():
        return Size(share * total[0], "the sheet", effective=False)
    return Size(n, "the file" if in_file else "", effective=False)


def disease_size(stated: Size, log_odds_size: float) -> Size:
    """Make a disease GWAS's total size effective, from the size that its SEs imply.

    If they fit neither a logistic nor a linear model of case status, `stated` comes back.
    """
    ratio = log_odds_size / np.median(stated.n)
    if not stated.source or LOG_ODDS_RATIOS[0] <= ratio <= LOG_ODDS_RATIOS[1]:
        return Size(stated.n * ratio, "the standard errors of log odds ratios", effective=True)
    if LINEAR_RATIOS[0] <= ratio <= LINEAR_RATIOS[1]:
        share = min(1, 16 / ratio)
        return Size(stated.n * share, "the standard errors of a linear model", effective=True)
    return stated
