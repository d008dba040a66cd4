"""The effective sample size of an external GWAS, which is its weight in the meta-analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.external.meta import effective_size

SIZES = ["n", "n_cases", "n_controls", "n_effective"]
# A number outside these limits is not a sample size.
SMALLEST_STUDY = 20
LARGEST_STUDY = 100_000_000
LEEWAY = 1.5  # the factor by which two figures for one size may differ
# The ranges of the size that standard errors imply, over n. Log odds ratios imply at most n.
# A linear model of 0/1 status implies 4 n / (K (1 - K)) for a share K of cases: at least 16 n.
LOG_ODDS_RATIOS = (0.0004, LEEWAY)
LINEAR_RATIOS = (15, 40_000)
GIVE_COUNTS = "Put n_cases and n_controls, or n_effective, in the --sumstats sheet."
NO_SIZE = (
    "nothing gives its sample size, which is its weight in the meta-analysis. "
    "Put n, or n_cases and n_controls, in the --sumstats sheet."
)
DECLARED = "the sheet's n_effective"


@dataclass(frozen=True)
class SampleSize:
    """A study's sample size, and where it came from."""

    n: float  # of the median variant
    source: str  # in words; empty if nothing states it, and `n` is then 1
    effective: bool  # it allows for the share of cases
    total: float = np.nan  # cases and controls together, if `effective` and known
    may_be_half: bool = False  # some PGC releases give half of the effective size as NEFF


def smallest_plausible(size: str) -> int:
    """Return the least that one of `SIZES` can be. A study may have very few cases."""
    return SMALLEST_STUDY if size in ("n", "n_effective") else 1


def stated_size(
    name: str, rows: pd.DataFrame, sheet: Mapping[str, float], errors: bool
) -> tuple[SampleSize, np.ndarray]:
    """Return a study's size by the sheet and by its file, or refuse it if they disagree.

    Parameters
    ----------
    name
        The file's name, for messages.
    rows
        The file's variants, with a column for each of `SIZES` and NaN where it gives none.
    sheet
        Those of `SIZES` that the sheet gives.
    errors
        Whether the file has standard errors, by which `disease_size` can settle a doubt later.

    Returns
    -------
    The size, and each variant's size relative to the median variant's.
    """
    rows = _plausible(name, rows[SIZES].astype(float))
    by_file, by_variant = _size(name, rows, "the file's", errors)
    sheet_row = pd.DataFrame([sheet], columns=SIZES, dtype=float)
    by_sheet, _ = _size(name, sheet_row, "the sheet's", errors=True)
    relative = by_variant / by_file.n
    if not by_sheet.source:
        return by_file, relative

    # The sheet counts the whole study, which only the file's fullest variants reach.
    fullest = float(np.quantile(by_variant, 0.99)) / by_file.n
    whole_study = replace(by_file, n=by_file.n * fullest, total=by_file.total * fullest)
    if by_file.source and not _agree(by_sheet, whole_study):
        ignored = ",".join(f"{size}=" for size in SIZES if rows[size].notna().any())
        raise InputError(
            f"{name}: its sample size is {by_sheet.n:,.0f} by {by_sheet.source}, but "
            f"{whole_study.n:,.0f} by {by_file.source}. Correct the sheet or, if the file is "
            f"wrong, put {ignored} in the sheet's `columns`."
        )
    if by_file.effective and not by_sheet.effective:
        return by_file, relative
    return replace(by_sheet, n=by_sheet.n / fullest, total=by_sheet.total / fullest), relative


def _plausible(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """A few sizes that cannot be people are taken as missing; a column of them is refused."""
    for size in SIZES:
        typical = rows[size][rows[size] > 0].median()
        if typical < smallest_plausible(size) or typical > LARGEST_STUDY:
            raise InputError(
                f"{name}: its {size} is typically {typical:.4g}, which is not a number of people "
                f"in a GWAS. Put {size}= in the sheet's `columns`, and the true size in the sheet."
            )
    return rows.where((rows > 0) & (rows <= LARGEST_STUDY))


def _size(name: str, rows: pd.DataFrame, whose: str, errors: bool) -> tuple[SampleSize, np.ndarray]:
    """The size that the sheet or the file states, and the size in each of its `rows`."""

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

    by_row = rows.n_effective
    source = f"{whose} n_effective"
    may_be_half = False
    if by_row.notna().any():
        # A meta-analysis sums its studies' effective sizes, which gives at most the pooled one.
        share = (by_row / balanced).median()
        half = abs(share - 0.5) < 0.005
        if share > LEEWAY or (share < 0.5 and not (half or errors)):
            raise contradiction("n_effective")
        if half:
            by_row = 2 * by_row
            source = f"twice {source}, as the cases and controls show"
        else:
            may_be_half = source != DECLARED and not share > 0.5
    elif balanced.notna().any():
        by_row = balanced
        source = f"{whose} cases and controls"
    effective = bool(by_row.notna().any())
    if not effective:
        by_row = rows.n
        source = f"{whose} n" if rows.n.notna().any() else ""
    median = float(by_row.median()) if source else 1.0
    people = float(total.median()) if effective else np.nan
    return SampleSize(median, source, effective, people, may_be_half), by_row.fillna(
        median
    ).to_numpy()


def _agree(sheet: SampleSize, file: SampleSize) -> bool:
    """Whether two sizes can be of one study, though only one may be an effective size."""
    if sheet.effective and file.effective:
        return _close(sheet.n, file.n) or (file.may_be_half and _close(sheet.n, 2 * file.n))
    sheet_total = sheet.total if sheet.effective else sheet.n
    file_total = file.total if file.effective else file.n
    if np.isnan(sheet_total) or np.isnan(file_total):
        # All that is known is that an effective size cannot exceed the number of people.
        effective, counted = (sheet, file) if sheet.effective else (file, sheet)
        return effective.n <= LEEWAY * counted.n
    return _close(sheet_total, file_total) or _close(sheet.n, file.n)


def _close(first: float, second: float, factor: float = LEEWAY) -> bool:
    return bool(1 / factor <= first / second <= factor)


def disease_size(name: str, stated: SampleSize, implied: float, log_odds: bool) -> SampleSize:
    """Return a disease GWAS's effective size, or refuse it if that cannot be told.

    `stated` comes from `stated_size`. `implied` is the effective size that the standard errors give
    if the effects are log odds ratios, or NaN if there are none. `log_odds` says that the effects
    are known to be log odds ratios. `name` is the file's, for messages.
    """
    ratio = implied / stated.n
    from_errors = SampleSize(implied, "the standard errors of log odds ratios", effective=True)
    if np.isnan(ratio):
        if stated.effective:
            return stated
        raise InputError(
            f"{name}: {stated.source} may count cases and controls together, which would weigh it "
            f"too much, and it has no standard errors. {GIVE_COUNTS}"
        )
    if not stated.effective:
        if log_odds or LOG_ODDS_RATIOS[0] <= ratio <= LOG_ODDS_RATIOS[1]:
            return from_errors
        if LINEAR_RATIOS[0] <= ratio <= LINEAR_RATIOS[1]:
            n = stated.n * min(1, 16 / ratio)
            return SampleSize(n, "the standard errors of a linear model", effective=True)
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


def _on_another_scale(stated: SampleSize, implied: float) -> bool:
    """Whether the errors are those of standardised effects, or of a linear model of status."""
    if np.isnan(stated.total):
        return implied > 2 * stated.n
    expected = (4 * stated.n, 4 * stated.total, 16 * stated.total**2 / stated.n)
    return any(_close(implied, size, 2) for size in expected)
