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
    disease: bool  # its size must allow for the share of cases
    minor_frequencies: bool  # none is above one half, so they may be the rarer allele's
    direction_stated: bool  # the sheet says yes or no in `reverse`


@dataclass(frozen=True)
class Matched:
    trait: int
    number: int  # these five as the sheet's `Study` has them
    name: str
    label: str
    ancestry: str
    related: bool
    rows: pd.DataFrame  # indexed by the cohort's variant
    origin: Origin


@dataclass(frozen=True)
class Aligned:
    number: int
    name: str  # the sheet's, or else the file's
    label: str
    gwas: ExternalGwas  # standardised by the genotypes of the next, or else of the whole cohort
    ancestry: int | None  # its place among the cohort's
    related: bool
    foreign: bool  # the cohort has too few people of its ancestry
    source: str = ""  # that it is part of


@dataclass(frozen=True)
class Pooled:
    gwas: ExternalGwas
    ancestry: int | None  # these two as in `Aligned`
    foreign: bool


@dataclass(frozen=True)
class External:
    """All the external GWAS of one trait."""

    studies: list[Aligned]
    sources: dict[str, Pooled]  # external, external_<ancestry> and related_<name>
    by_ancestry: dict[int, ExternalGwas]  # what the joint fit takes


def save_external(folder: Path, trait: int, external: External) -> None:
    store.save(folder / f"external_{trait}", external)


def load_external(folder: Path, trait: int) -> External:
    """Those of the cohort's trait with this number, which may be none."""
    path = folder / f"external_{trait}"
    return store.load(path, External) if path.exists() else External([], {}, {})
