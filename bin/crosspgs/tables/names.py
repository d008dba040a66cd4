"""Names that users give to traits and scores, as they stand in file names and column headers."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from crosspgs.errors import InputError

RESERVED = ("fid", "iid", "fold", "half", "(negative control)")
ORDINARY = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
DERIVED = re.compile(r"(.+)\.(cohort|external|meta|related)(_[\w-]+)?\.\w+")


def file_stem(name: str, dots: bool = True) -> str:
    """`name` if it is safe in a path or a command; else its safe part, `~` and a digest."""
    if ORDINARY.fullmatch(name) and (dots or "." not in name):
        return name
    safe = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:60] or "name"
    return f"{safe}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def score_name(path: Path) -> str:
    """A scoring file's name, up to the first dot."""
    return path.name.partition(".")[0] or path.name


def check_names(names: Sequence[str], place: str) -> None:
    """Refuse names that would share a column of scores.tsv, or a file where case is ignored."""
    seen: dict[str, str] = {}
    for name in names:
        derived = DERIVED.fullmatch(name)
        if name.lower() in RESERVED or (derived and derived[1] in names):
            raise InputError(f'{place}: scores.tsv has its own column "{name}". Use another name.')
        if name.lower() in seen:
            raise InputError(
                f'{place}: "{seen[name.lower()]}" and "{name}" would share a name in the results. '
                "Rename one of them."
            )
        seen[name.lower()] = name
