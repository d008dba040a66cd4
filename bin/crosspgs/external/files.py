"""What the external GWAS tasks pass on: aligned statistics, and the overlap test's genotypes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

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


def save_matched(folder: Path, trait: int, rows: pd.DataFrame, origin: Origin) -> None:
    rows.attrs = asdict(origin)
    rows.to_parquet(folder / f"matched_{trait}.parquet")


def load_matched(paths: Iterable[Path]) -> Iterator[tuple[int, pd.DataFrame, Origin]]:
    """Yield each trait's number and rows, which are indexed by the cohort's variant."""
    for trait, path in sorted((int(path.stem.removeprefix("matched_")), path) for path in paths):
        rows = pd.read_parquet(path)
        yield trait, rows, Origin(**rows.attrs | {"size": Size(**rows.attrs["size"])})


def external_file(folder: Path, trait: int) -> Path:
    return folder / f"external_{trait}.npz"


def save_external(folder: Path, trait: int, gwas: ExternalGwas) -> None:
    z, n = gwas.z.astype(np.float32), gwas.n.astype(np.float32)
    np.savez(external_file(folder, trait), z=z, n=n, mirrored=gwas.mirrored_frequencies)


def load_external(folder: Path, trait: int) -> ExternalGwas | None:
    """The external GWAS of the cohort's trait with this number, if it has one."""
    if not external_file(folder, trait).exists():
        return None
    with np.load(external_file(folder, trait)) as saved:
        return ExternalGwas(saved["z"], saved["n"], bool(saved["mirrored"]))


def save_overlap_sample(
    path: Path, people: np.ndarray, windows: Sequence[np.ndarray], packed: np.ndarray
) -> None:
    """`packed` has a row for each variant of each window in turn, over the cohort's `people`."""
    variants = np.concatenate([np.empty(0, int), *windows])
    sizes = np.array([len(window) for window in windows], int)
    np.savez(path, people=people, variants=variants, sizes=sizes, packed=packed)


def overlap_samples(paths: Iterable[Path]) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
    """Return the people, and over all genotype files each window's variants and packed rows."""
    windows, packed = [], []
    for path in sorted(paths):
        with np.load(path) as saved:
            people, ends = saved["people"], saved["sizes"].cumsum()
            windows += np.split(saved["variants"], ends)[:-1]
            packed += np.split(saved["packed"], ends)[:-1]
    return people, windows, packed
