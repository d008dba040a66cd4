"""Gathers the files' statistics, finishes the filters, and accounts for what they took."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.graph import Size, Step, folder_of
from crosspgs.notes import Notes
from crosspgs.population.quality import FILTERS, off_hardy_weinberg

HWE = 1e-10  # the p-value of --hwe, if that is not given and the other filters are on


@dataclass(frozen=True)
class QualitySettings:
    """The limits of the filters. None means a default that follows the other limits."""

    maf: float
    max_missing: float
    min_info: float
    max_person_missing: float | None
    hwe: float | None
    trains: bool


@Step(
    "QUALITY_CONTROL",
    "Filters variants and people, and stops if that takes most of either.",
    workflow="SURVEY_COHORT",
    planned_by="PLAN_RUN",
    size=lambda plan: Size(0.3 + 400e-9 * plan.variants),
    takes={"parts": folder_of("file_statistics", "missing_calls")},
    makes={"statistics": "statistics.parquet", "call_rates": "call_rates.parquet"},
    shares="survey",
)
def control_quality(settings: QualitySettings, parts: Path, out: Path = Path()) -> None:
    """Write statistics.parquet and call_rates.parquet: a row for each variant and each person."""
    notes = Notes()
    statistics = pd.concat(map(pd.read_parquet, parts.glob("statistics_*"))).sort_index()
    _filter_variants(settings, statistics, notes)
    statistics.to_parquet(out / "statistics.parquet", index=False)
    missing = np.sum([np.load(path) for path in parts.glob("missing_*")], axis=0, dtype=float)
    missing /= max(statistics["rates_people"].sum(), 1)
    passed = _filter_people(settings, missing, notes)
    pd.DataFrame({"missing": missing, "passed": passed}).to_parquet(out / "call_rates.parquet")
    notes.save(out / "quality.notes.json")


def _filter_variants(settings: QualitySettings, statistics: pd.DataFrame, notes: Notes) -> None:
    """Add the Hardy-Weinberg filter to `statistics`, and count what each filter left out."""
    unfiltered = settings.maf == 0 and settings.max_missing == 1
    hwe = (0 if unfiltered else HWE) if settings.hwe is None else settings.hwe
    # Dosages come from no assay, and rounding them makes heterozygotes.
    tested = statistics["usable"] & statistics["autosomal"] & (statistics["info"] == 1)
    statistics["off_hwe"] = False
    statistics.loc[tested, "off_hwe"] = off_hardy_weinberg(statistics[tested], hwe)
    statistics["usable"] &= ~statistics["off_hwe"]

    reasons = {name: reason.format(**vars(settings)) for name, reason in FILTERS.items()}
    reasons["off_hwe"] = f"far from Hardy-Weinberg proportions, with p under --hwe {hwe:g}"
    lost = {reason: statistics[column].sum() for column, reason in reasons.items()}
    # Imputed and sequenced files are mostly rare variants, which says nothing of their quality.
    common = len(statistics) - statistics["rare"].sum()
    if statistics["usable"].sum() < max(1, common / 2):
        causes = "; ".join(f"{count:,}: {reason}" for reason, count in lost.items() if count)
        raise InputError(
            f"The filters would drop most of the {len(statistics):,} variants ({causes}). "
            "Loosen the option named, or list the variants that you want with --extract."
        )
    for reason, count in lost.items():
        notes.count("cohort", "variants", f"left out: {reason}", count)
    notes.facts |= {"variants": int(statistics["usable"].sum()), "hwe": hwe}
    notes.facts["imputed"] = bool(((statistics["info"] < 1) | statistics["poorly_imputed"]).any())
    purpose = "training" if settings.trains else "PCs and kinship"
    notes.count("cohort", "variants", f"used for {purpose}", statistics["usable"].sum())


def _filter_people(settings: QualitySettings, missing: np.ndarray, notes: Notes) -> np.ndarray:
    """Mask the people whose share of `missing` calls is within the limit."""
    most = settings.max_person_missing
    most = settings.max_missing if most is None else most
    passed = missing <= most
    reason = f"more than --max_person_missing {most:g} of their calls are missing"
    if passed.mean() < 0.5:
        raise InputError(
            f"Most of the {len(passed):,} people would be left out, since {reason}. The median "
            f"is {np.median(missing):.2g}. Raise that limit."
        )
    if not passed.all():
        notes.count("cohort", "people", f"left out: {reason}", (~passed).sum())
        notes.count("cohort", "people", "scored, after quality control", passed.sum())
    return passed
