"""The frequencies and LD of each of a mixed cohort's ancestries."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosspgs import store
from crosspgs.ld.graph import LdGraph
from crosspgs.ld.groups import Group
from crosspgs.ld.reference import Ld


@dataclass(frozen=True)
class Ancestry:
    name: str  # as it stands in the names of scores
    group: Group
    centre: tuple[float, ...]  # its mean of the cohort's PCs
    mean: np.ndarray  # of the dosages, over the cohort's variants, as is the next
    sd: np.ndarray  # 0 where the variant is too rare in these people to be measured
    graph: LdGraph | None  # these two if a method needs them
    band: Ld | None  # over the same variants as the whole cohort's


def load_ancestries(paths: Sequence[Path]) -> list[Ancestry]:
    """From the largest on. A cohort of one ancestry has none."""
    return [store.load(path, Ancestry) for path in sorted(paths, key=lambda path: path.name)]


def plain_names(names: Iterable[str]) -> list[str]:
    """Distinct names of letters, digits and dashes, which are safe in a column's or a file's."""
    found: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        plain = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-") or str(number)
        while plain.lower() in found:
            plain += f"-{number}"
        found[plain.lower()] = plain
    return list(found.values())
