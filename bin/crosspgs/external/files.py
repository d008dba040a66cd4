"""What the external GWAS tasks pass on: matched rows, and then aligned statistics."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crosspgs import store
from crosspgs.external.meta import ExternalGwas
from crosspgs.external.size import SampleSize


@dataclass(frozen=True)
class Origin:
    """What later steps must know of the file that matched rows came from."""

    name: str
    format: str
    columns: dict[str, str]  # role: column
    rows: int
    size: SampleSize  # as stated; the rows' `n` is relative to it
    log_odds: bool
    disease: bool  # its size must allow for the share of cases
    minor_frequencies: bool  # none is above one half, so they may be the rarer allele's
    direction_stated: bool  # the sheet says yes or no in `reverse`


@dataclass(frozen=True)
class MatchedStudy:
    """One study's rows, matched to the cohort's variants and turned towards their a1."""

    trait: int
    number: int  # this field and the next four are copied from the sheet's row
    name: str
    label: str
    ancestry: str
    related: bool
    rows: pd.DataFrame  # z, se, frequency and relative n, indexed by the cohort's variant
    origin: Origin


@dataclass(frozen=True)
class AlignedStudy:
    """One study's estimates that passed the checks against the cohort's genotypes."""

    number: int
    name: str  # the sheet's, or else the file's
    label: str
    gwas: ExternalGwas  # standardised by the genotype SDs of its ancestry, or of the whole cohort
    ancestry: int | None  # the index of its ancestry among the cohort's
    related: bool  # it is a study of another trait
    foreign: bool  # the cohort has too few people of its ancestry
    source: str = ""  # the name of the source that it is part of


@dataclass(frozen=True)
class Pooled:
    """A source of external estimates: one study, or the meta-analysis of several."""

    gwas: ExternalGwas
    ancestry: int | None  # this field and the next are as in `AlignedStudy`
    foreign: bool


@dataclass(frozen=True)
class External:
    """All the external GWAS of one trait."""

    studies: list[AlignedStudy]
    sources: dict[str, Pooled]  # external, external_<ancestry> and related_<name>
    by_ancestry: dict[int, ExternalGwas]  # the joint fit takes these, by the ancestry's index


def save_external(folder: Path, trait: int, external: External) -> None:
    """Write the external GWAS of the cohort's trait with this number into `folder`."""
    store.save(folder / f"external_{trait}", external)


def load_external(folder: Path, trait: int) -> External:
    """Read what `save_external` wrote. A trait without external GWAS gets an empty result."""
    path = folder / f"external_{trait}"
    return store.load(path, External) if path.exists() else External([], {}, {})
