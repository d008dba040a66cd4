"""Gathers the files' variant statistics, and accounts for what the filters took."""

from pathlib import Path

import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.task import Settings


def filter_variants(settings: Settings, parts: list[Path], out: Path = Path()) -> None:
    """Write statistics.parquet, with a row for each of the cohort's variants."""
    statistics = pd.concat(map(pd.read_parquet, parts)).sort_index()
    reasons = {
        f"missing in more than --max_missing {settings['max_missing']:g} of people": statistics[
            "often_missing"
        ].sum(),
        f"minor allele frequency under --maf {settings['maf']:g}": statistics["rare"].sum(),
    }
    if statistics["usable"].mean() < 0.5:
        causes = "; ".join(f"{count:,}: {reason}" for reason, count in reasons.items() if count)
        raise InputError(
            f"The filters would drop most of the {len(statistics):,} variants ({causes}). "
            "Loosen the option named, or list the variants that you want with --extract."
        )
    notes = Notes()
    for reason, count in reasons.items():
        notes.count("cohort", "variants", f"left out: {reason}", count)
    notes.count("cohort", "variants", "used for training", statistics["usable"].sum())
    notes.save(out / "filter.notes.json")
    statistics.to_parquet(out / "statistics.parquet", index=False)
