"""The folder in which the LD step leaves what the methods need."""

from pathlib import Path

import numpy as np

from crosspgs.genotypes.blocks import Sample
from crosspgs.ld.band import Band
from crosspgs.ld.sample import AdjustedSample


def save_band(folder: Path, band: Band, sd: np.ndarray) -> None:
    np.save(folder / "sd.npy", sd)
    np.save(folder / "band.npy", band.values)
    np.savez(folder / "band.npz", **{k: v for k, v in vars(band).items() if k != "values"})


def load_band(folder: Path) -> Band:
    """Its values are mapped, so the tasks on a node share them."""
    with np.load(folder / "band.npz") as saved:
        return Band(values=np.asarray(np.load(folder / "band.npy", mmap_mode="r")), **saved)


def load_sd(folder: Path) -> np.ndarray:
    """Of the dosages of the band's variants, among the people who train."""
    return np.load(folder / "sd.npy")


def mark_distant(folder: Path) -> None:
    """Record that the band misses much of the LD."""
    (folder / "distant").touch()


def is_distant(folder: Path) -> bool:
    return (folder / "distant").exists()


def save_related(
    folder: Path, people: np.ndarray, sample: AdjustedSample, related: np.ndarray
) -> None:
    """What ridge regression needs: the LD sample's people, genotypes and relationships."""
    rows = np.vstack([own.rows for own in sample.samples])
    path = folder / "related.npz"
    np.savez(path, people=people, rows=rows, ancestry=sample.ancestry, related=related)


def load_related(
    folder: Path, mean: np.ndarray
) -> tuple[np.ndarray, AdjustedSample, np.ndarray] | None:
    if not (folder / "related.npz").exists():
        return None
    with np.load(folder / "related.npz") as saved:
        whole = Sample(saved["rows"], range(len(mean)), len(saved["people"]))
        return saved["people"], AdjustedSample([whole], mean, saved["ancestry"]), saved["related"]
