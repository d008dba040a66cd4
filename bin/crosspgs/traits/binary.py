"""A disease, or any trait that is coded 1 for a case and 0 for a control."""

import re

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.stats.adjust import standardise
from crosspgs.stats.probit import liability_r2, observed_to_liability
from crosspgs.stats.tuning import Tuning
from crosspgs.tables.header import column_key, listing
from crosspgs.traits.binary_metrics import binary_metrics, odds_ratio_z
from crosspgs.traits.given import GivenPhenotype
from crosspgs.traits.kind import TraitKind

FOLLOWUP_TIME = re.compile(r"(.*_)?(fu|p|surv|survival)?time(_.*)?|.*(follow_?up|exit|censor).*")
MOST_UNKNOWN = 1 / 3  # more zeros than this share are a group of people, not missing values


class Binary(TraitKind):
    name, regression, h2_scale, measured = "binary", "logistic", "liability", False

    def recognises(self, given: GivenPhenotype) -> bool:
        known = given.numbers[~np.isnan(given.numbers)]
        return len(known) > 0 and bool(np.isin(known, [0, 1, 2]).all())

    def read(self, given: GivenPhenotype, declared: bool) -> np.ndarray:
        """From 0 and 1, from words, or from PLINK's 1 and 2, beside which 0 is missing."""
        numbers = given.numbers
        distinct = np.unique(numbers[~np.isnan(numbers)])
        if not np.isin(distinct, [0, 1, 2]).all():
            held = listing((f"{value:g}" for value in distinct), 6)
            raise InputError(
                f"{given.place}: --binary needs 0/1 or 1/2, but it holds {held}. Recode it."
            )
        if 0 in distinct and 2 in distinct:
            _check_plinks_coding(given, declared)
        control = 1 if 2 in distinct else 0
        unknown = numbers < control
        given.notes.count(given.name, "values", "taken as missing: 0", unknown.sum())
        status = given.by_person(*np.where(unknown, np.nan, numbers - control))
        if both := (status % 1 > 0).sum():
            raise InputError(
                f"{given.place}: {both:,} people are a case in one record and a control in "
                f"another. Give one status each, or average with --quantitative '{given.name}'."
            )
        cells = given.table.raw(given.columns[0])
        for value, who in enumerate(["controls", "cases"]):
            spelt = listing(cells[numbers[0] == control + value].unique(), 3)
            given.notes.count(
                given.name, "people", f"{who}, coded {spelt}", (status == value).sum()
            )
        return status

    def groups(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return {"cases": values == 1, "controls": values == 0}

    def case_balance(self, values: np.ndarray) -> float:
        """Against a person of a study with as many cases as controls."""
        cases = float(np.nanmean(values))
        return 4 * cases * (1 - cases)

    def h2_factor(self, values: np.ndarray, prevalence: float | None) -> float:
        return observed_to_liability(values.mean(), prevalence or values.mean())

    def explained(self, score: np.ndarray, group: Tuning, prevalence: float | None) -> float:
        adjusted = standardise(score, group.basis)[0]
        covariates = group.basis * np.sqrt(len(score))
        return liability_r2(adjusted, group.trait, prevalence or group.trait.mean(), covariates)

    def metrics(
        self, scores: np.ndarray, group: Tuning, prevalence: float | None, factors: np.ndarray
    ) -> pd.DataFrame:
        table = pd.DataFrame(
            binary_metrics(score, group.trait, group.basis, prevalence, factor)
            for score, factor in zip(scores, factors, strict=True)
        )
        table.insert(0, "cases", pd.array([int(group.trait.sum())] * len(table), "Int64"))
        return table.assign(z=odds_ratio_z(table["or_per_sd"], table["or_per_sd_high"]))


def _check_plinks_coding(given: GivenPhenotype, declared: bool) -> None:
    """Let 0, 1 and 2 pass as PLINK's coding only if it is asked for, and 0 can mean missing."""
    zeros, ones, twos = ((given.numbers == code).sum() for code in (0, 1, 2))
    has_time = any(FOLLOWUP_TIME.fullmatch(column_key(name)) for name in given.table.header.columns)
    is_followup = has_time and column_key(given.name) in ("status", "event")
    fits_plink = not is_followup and zeros <= min(ones, MOST_UNKNOWN * (zeros + ones + twos))
    if fits_plink and declared:
        return
    remedy = f"add --binary '{given.name}'" if fits_plink else "write NA for each 0"
    raise InputError(
        f"{given.place}: it holds 0, 1 and 2 ({zeros:,}, {ones:,} and {twos:,} times), which is "
        "ambiguous. If it is a follow-up's status (0 censored, 1 disease, 2 death), make a column "
        "with 1 for the disease and 0 for everybody else. If 1 is a control, 2 a case and 0 "
        f"missing, as in PLINK, {remedy}. If it is a count or a score, use --quantitative "
        f"'{given.name}'."
    )
