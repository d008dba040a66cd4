"""The panel's packed calls, kept as one file for each group of people and genotype file."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.kernels.layout import row_words

PILOT, PCA = "pilot", "pca"  # the other groups are block0, block1, ..., which hold everybody


def block_name(number: int) -> str:
    return f"block{number}"


def load_groups(roster: Cohort) -> dict[str, np.ndarray]:
    """The cohort's rows that each group holds; no groups if the run needs no panel."""
    return roster.part("panel_groups", dict)


def save_panel(
    folder: Path, first_variant: int, groups: Mapping[str, np.ndarray], parts: Iterable[np.ndarray]
) -> None:
    """`parts` are successive packed rows of all the groups, each padded to whole tiles.

    Their genotype file starts at the cohort's `first_variant`, which orders the panel's files.
    """
    paths = [folder / f"{name}.from{first_variant:010}.panel" for name in groups]
    ends = np.cumsum([row_words(len(people)) for people in groups.values()])
    for rows in parts:
        for path, own in zip(paths, np.hsplit(rows, ends[:-1]), strict=True):
            with path.open("ab") as stream:
                stream.write(own.tobytes())


class Panel:
    def __init__(self, folder: Path, roster: Cohort, statistics: Path) -> None:
        self.folder, self.groups = folder, load_groups(roster)
        everything = pd.read_parquet(statistics)
        self.variants = everything.query("in_panel").join(roster.variants(["chrom", "pos"]))
        self.thinned = len(everything.query("usable and autosomal and sd > 0")) > len(self.variants)

    def rows(self, group: str) -> np.ndarray:
        """Variants x words."""
        rows = np.empty((len(self.variants), row_words(len(self.groups[group]))), np.uint64)
        free = rows.reshape(-1).view(np.uint8)
        for path in sorted(self.folder.glob(f"{group}.*.panel")):
            with path.open("rb") as stream:
                free = free[stream.readinto(free.data) :]
        assert not len(free), f"the panel of {group} is incomplete"
        return rows
