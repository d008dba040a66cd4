"""What the external GWAS tasks pass on: matched rows, and then aligned statistics."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crosspgs import store
from crosspgs.external.meta import ExternalGwas
from crosspgs.external.size import Size


@dataclass(frozen=True)
class Origin:
    """What later steps must know of the file that matched rows came from."""

    name: str
    format: str
    columns: dict[str, str]  # role: column
    rows: int
    size: Size  # as stated; the rows' `n` is relative to it
    log_odds: bool
    minor_frequencies: bool  # none is above one half, so they may be the rarer allele's


@dataclass(frozen=True)
class Matched:
    trait: int
    rows: pd.DataFrame  # indexed by the cohort's variant
    origin: Origin


def save_external(folder: Path, trait: int, gwas: ExternalGwas) -> None:
    store.save(folder / f"external_{trait}", gwas)


def load_external(folder: Path, trait: int) -> ExternalGwas | None:
    """The external GWAS of the cohort's trait with this number, if it has one."""
    path = folder / f"external_{trait}"
    return store.load(path, ExternalGwas) if path.exists() else None
