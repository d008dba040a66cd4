"""The panel's packed calls, kept as one file for each group of people and genotype file."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.kernels.layout import row_words

# These two groups are samples. The others are block0, block1, ..., which together hold everybody.
PILOT = "pilot"
PCA = "pca"


def block_name(number: int) -> str:
    """Return the name of the group that holds this block of people."""
    return f"block{number}"


def load_groups(roster: Cohort) -> dict[str, np.ndarray]:
    """Return the cohort's rows that each group holds. There are none if the run needs no panel."""
    return roster.part("panel_groups", dict)


def save_panel(
    folder: Path, first_variant: int, groups: Mapping[str, np.ndarray], parts: Iterable[np.ndarray]
) -> None:
    """Append one genotype file's part of the panel to a file for each of the `groups`.

    `parts` are successive packed rows of all the groups side by side, each group padded to whole
    tiles. The genotype file starts at the cohort's `first_variant`, which orders the panel's files.
    """
    paths = [folder / f"{name}.from{first_variant:010}.panel" for name in groups]
    ends = np.cumsum([row_words(len(people)) for people in groups.values()])
    for rows in parts:
        for path, of_group in zip(paths, np.hsplit(rows, ends[:-1]), strict=True):
            with path.open("ab") as stream:
                stream.write(of_group.tobytes())


class Panel:
    """The panel that `save_panel` left in `folder`. `statistics` is the survey's table."""

    def __init__(self, folder: Path, roster: Cohort, statistics: Path) -> None:
        self.folder = folder
        self.groups = load_groups(roster)
        everything = pd.read_parquet(statistics)
        self.variants = everything.query("in_panel").join(roster.variants(["chrom", "pos"]))
        self.thinned = len(everything.query("usable and autosomal and sd > 0")) > len(self.variants)

    def rows(self, group: str) -> np.ndarray:
        """Read one group's packed calls, as variants x words."""
        rows = np.empty((len(self.variants), row_words(len(self.groups[group]))), np.uint64)
        unfilled = rows.reshape(-1).view(np.uint8)
        for path in sorted(self.folder.glob(f"{group}.*.panel")):
            with path.open("rb") as stream:
                unfilled = unfilled[stream.readinto(unfilled.data) :]
        assert not len(unfilled), f"the panel of {group} is incomplete"
        return rows
