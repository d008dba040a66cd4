"""The effective sample size of an external GWAS, which is its weight in the meta-analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.external.meta import effective_size

SIZES = ["n", "n_cases", "n_controls", "n_effective"]
FEWEST_PEOPLE, MOST_PEOPLE = 20, 100_000_000
LEEWAY = 1.5  # the factor by which two figures for one size may differ
# Log odds ratios imply an effective size of at most n. A linear model of 0/1 status implies
# 4 n / (K (1 - K)) for a share K of cases, which is at least 16 n.
LOG_ODDS_RATIOS, LINEAR_RATIOS = (0.0004, LEEWAY), (15, 40_000)
GIVE_COUNTS = "Put n_cases and n_controls, or n_effective, in the --sumstats sheet."
NO_SIZE = (
    "nothing gives its sample size, which is its weight in the meta-analysis. "
    "Put n, or n_cases and n_controls, in the --sumstats sheet."
)
DECLARED = "the sheet's n_effective"


@dataclass(frozen=True)
class Size:
    n: float  # of the median variant
    source: str  # in words; empty if nothing states it, and `n` is then 1
    effective: bool  # it allows for the share of cases
    total: float = np.nan  # cases and controls together, if `effective` and known
    may_be_half: bool = False  # some PGC releases give half of the effective size as NEFF


def stated_size(
    name: str, rows: pd.DataFrame, sheet: Mapping[str, float], errors: bool
) -> tuple[Size, np.ndarray]:
    """From the `SIZES` of the sheet and the file, which must agree.

    `errors` says whether the file has standard errors, which can settle a doubt later.
    Also returns each variant's size, relative to the median variant's.
    """
    rows = _plausible(name, rows[SIZES].astype(float))
    own, by_row = _size(name, rows, "the file's", errors)
    given, _ = _size(name, pd.DataFrame([sheet], columns=SIZES, dtype=float), "the sheet's", True)
    relative, fullest = by_row / own.n, float(np.quantile(by_row, 0.99)) / own.n
    if not given.source:
        return own, relative
    if own.source and not _agree(given, replace(own, n=own.n * fullest, total=own.total * fullest)):
        ignored = ",".join(f"{size}=" for size in SIZES if rows[size].notna().any())
        raise InputError(
            f"{name}: its sample size is {given.n:,.0f} by {given.source}, but "
            f"{own.n * fullest:,.0f} by {own.source}. Correct the sheet or, if the file is wrong, "
            f"put {ignored} in the sheet's `columns`."
        )
    if own.effective and not given.effective:
        return own, relative
    return replace(given, n=given.n / fullest, total=given.total / fullest), relative


def _plausible(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """A few sizes that cannot be people are taken as missing; a column of them is refused."""
    for size in SIZES:
        least = FEWEST_PEOPLE if size in ("n", "n_effective") else 1
        if (typical := rows[size][rows[size] > 0].median()) < least or typical > MOST_PEOPLE:
            raise InputError(
                f"{name}: its {size} is typically {typical:.4g}, which is not a number of people "
                f"in a GWAS. Put {size}= in the sheet's `columns`, and the true size in the sheet."
            )
    return rows.where((rows > 0) & (rows <= MOST_PEOPLE))


def _size(name: str, rows: pd.DataFrame, whose: str, errors: bool) -> tuple[Size, np.ndarray]:
    """What one source states, and the same for each of its rows."""

    def contradiction(size: str) -> InputError:
        wrong = f"put {size}= or n_cases=,n_controls= in its `columns` to ignore the wrong one"
        return InputError(
            f"{name}: {whose} {size} of {rows[size].median():,.0f} does not fit its "
            f"{cases.median():,.0f} cases and {controls.median():,.0f} controls. "
            f"Correct the sheet, or {wrong}."
        )

    cases = rows.n_cases.fillna(rows.n - rows.n_controls)
    controls = rows.n_controls.fillna(rows.n - cases)
    balanced = pd.Series(effective_size(cases.where(cases > 0), controls.where(controls > 0)))
    total = (cases + controls).where(balanced.notna()).fillna(rows.n)
    # A column n may hold the effective size, or half of it. Header counts are of the fullest rows.
    n = rows.n.quantile(0.99)
    if n > LEEWAY * total.quantile(0.99) or 2 * LEEWAY * n < balanced.quantile(0.99):
        raise contradiction("n")
    if (rows.n_cases > rows.n).mean() > 0.5 and rows.n_controls.isna().all():
        raise InputError(f"{name}: {whose} n_cases is larger than its n. Correct one of them.")

    by_row, source, may_be_half = rows.n_effective, f"{whose} n_effective", False
    if by_row.notna().any():
        # A meta-analysis sums its studies' effective sizes, which gives at most the pooled one.
        share = (by_row / balanced).median()
        half = abs(share - 0.5) < 0.005
        if share > LEEWAY or (share < 0.5 and not (half or errors)):
            raise contradiction("n_effective")
        if half:
            by_row, source = 2 * by_row, f"twice {source}, as the cases and controls show"
        else:
            may_be_half = source != DECLARED and not share > 0.5
    elif balanced.notna().any():
        by_row, source = balanced, f"{whose} cases and controls"
    effective = bool(by_row.notna().any())
    if not effective:
        by_row, source = rows.n, f"{whose} n" if rows.n.notna().any() else ""
    median = float(by_row.median()) if source else 1.0
    people = float(total.median()) if effective else np.nan
    return Size(median, source, effective, people, may_be_half), by_row.fillna(median).to_numpy()


def _agree(sheet: Size, file: Size) -> bool:
    totals = [size.total if size.effective else size.n for size in (sheet, file)]
    if sheet.effective and file.effective:
        return _close(sheet.n, file.n) or (file.may_be_half and _close(sheet.n, 2 * file.n))
    effective, other = (sheet, file) if sheet.effective else (file, sheet)
    if np.isnan(totals).any():
        return effective.n <= LEEWAY * other.n
    return _close(*totals) or _close(sheet.n, file.n)


def _close(first: float, second: float, factor: float = LEEWAY) -> bool:
    return bool(1 / factor <= first / second <= factor)


def disease_size(name: str, stated: Size, implied: float, log_odds: bool) -> Size:
    """Settle a disease GWAS's effective size, with the one `implied` by its standard errors.

    That is NaN without any, and right if the effects are log odds ratios, as `log_odds` says
    they are known to be.
    """
    ratio = implied / stated.n
    from_errors = Size(implied, "the standard errors of log odds ratios", effective=True)
    if np.isnan(ratio):
        if stated.effective:
            return stated
        problem = f"{stated.source} may count cases and controls together, which would weigh it "
        raise InputError(f"{name}: {problem}too much, and it has no standard errors. {GIVE_COUNTS}")
    if not stated.effective:
        if log_odds or LOG_ODDS_RATIOS[0] <= ratio <= LOG_ODDS_RATIOS[1]:
            return from_errors
        if LINEAR_RATIOS[0] <= ratio <= LINEAR_RATIOS[1]:
            n = stated.n * min(1, 16 / ratio)
            return Size(n, "the standard errors of a linear model", effective=True)
    elif stated.may_be_half and _close(ratio, 2, np.sqrt(2)):
        source = f"twice {stated.source}, as the standard errors show"
        return replace(stated, n=2 * stated.n, source=source)
    elif _close(ratio, 1) or (stated.source == DECLARED and not log_odds):
        return stated
    elif log_odds or ratio < 1:
        return replace(from_errors, source=f"{from_errors.source}, against {stated.source}")
    elif _on_another_scale(stated, implied):
        return stated
    raise InputError(
        f"{name}: its standard errors do not fit {stated.source} ({stated.n:,.0f}), in a logistic "
        f"or a linear model of case status; log odds ratios would mean {implied:,.0f}. Correct the "
        "size. If the effects are on another scale, put n_effective in the --sumstats sheet."
    )


def _on_another_scale(stated: Size, implied: float) -> bool:
    """Whether the errors are those of standardised effects, or of a linear model of status."""
    if np.isnan(stated.total):
        return implied > 2 * stated.n
    expected = (4 * stated.n, 4 * stated.total, 16 * stated.total**2 / stated.n)
    return any(_close(implied, size, 2) for size in expected)
