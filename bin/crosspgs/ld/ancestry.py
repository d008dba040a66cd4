"""The frequencies and LD of each of a mixed cohort's ancestries."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosspgs import store
from crosspgs.ld.graph import LdGraph
from crosspgs.ld.groups import AncestryGroup
from crosspgs.ld.reference import Ld


@dataclass(frozen=True)
class Ancestry:
    """One ancestry of the cohort: its people, allele frequencies and LD."""

    name: str  # as it stands in the names of scores
    group: AncestryGroup
    centre: tuple[float, ...]  # its mean of the cohort's PCs
    mean: np.ndarray  # its mean dosage at each of the cohort's variants
    sd: np.ndarray  # of those dosages; 0 where the variant is too rare here to be measured
    graph: LdGraph | None  # if a method clumps
    band: Ld | None  # if a method needs it; over the same variants as the whole cohort's


def load_ancestries(paths: Sequence[Path]) -> list[Ancestry]:
    """Read the ancestries, from the largest on. A cohort of one ancestry has none."""
    return [store.load(path, Ancestry) for path in sorted(paths, key=lambda path: path.name)]


def plain_names(names: Iterable[str]) -> list[str]:
    """Return distinct names of letters, digits and dashes, which suit columns and files."""
    by_lower_case: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        plain = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-") or str(number)
        while plain.lower() in by_lower_case:
            plain += f"-{number}"
        by_lower_case[plain.lower()] = plain
    return list(by_lower_case.values())
