"""Names that users give to traits and scores, as they stand in file names and column headers."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from crosspgs.errors import InputError

RESERVED_COLUMNS = ("fid", "iid", "fold", "half", "(negative control)")
SAFE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
# A trait's further scores are called TRAIT.SOURCE.METHOD.
DERIVED = re.compile(r"(.+)\.(cohort|external|meta|related)(_[\w-]+)?\.\w+")
CHROMOSOME_IN_NAME = re.compile(r"(?i)[._-]?chr_?(\d+|X)(?![a-z\d])")
EXTENSIONS = re.compile(r"(?i)(\.(txt|tsv|csv))?(\.(gz|bgz|bz2|xz|zst))?$")


def file_stem(name: str, dots: bool = True) -> str:
    """`name` if it is safe in a path or a command; else its safe part, `~` and a digest."""
    if SAFE_NAME.fullmatch(name) and (dots or "." not in name):
        return name
    safe = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:60] or "name"
    return f"{safe}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def short_score_name(path: Path) -> str:
    """A scoring file's name, up to the first dot."""
    return path.name.partition(".")[0] or path.name


def files_by_score(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Name each score after its files, where `short_score_name` would not tell them apart.

    Such files are one score if only their chromosomes differ, as a.chr1.txt and a.chr2.txt do.
    If more differs, as between PRS-CS's values of phi, the names go on past the first dot.
    """
    by_short_name: dict[str, dict[str, list[Path]]] = {}
    for path in paths:
        long_name = EXTENSIONS.sub("", CHROMOSOME_IN_NAME.sub("", path.name))
        by_short_name.setdefault(short_score_name(path), {}).setdefault(long_name, []).append(path)

    scores = {}
    for short_name, by_long_name in by_short_name.items():
        for long_name, parts in by_long_name.items():
            _require_one_for_each_chromosome(parts)
            _, dot, rest = long_name.partition(".")
            scores[short_name + dot + rest if len(by_long_name) > 1 else short_name] = parts
    return scores


def _require_one_for_each_chromosome(parts: Sequence[Path]) -> None:
    named = [CHROMOSOME_IN_NAME.search(path.name) for path in parts]
    if len(parts) > 1 and len({match[1] for match in named if match}) < len(parts):
        names = ", ".join(path.name for path in parts[:3]) + (", ..." if len(parts) > 3 else "")
        raise InputError(
            f"{names} would share a name in the results, "
            "since a score is named after its file. Rename one of them, or leave it out."
        )


def check_names(names: Sequence[str], place: str) -> None:
    """Refuse names that would share a column of scores.tsv, or a file where case is ignored."""
    seen: dict[str, str] = {}
    for name in names:
        derived = DERIVED.fullmatch(name)
        if name.lower() in RESERVED_COLUMNS or (derived and derived[1] in names):
            raise InputError(f'{place}: scores.tsv has its own column "{name}". Use another name.')
        if name.lower() in seen:
            raise InputError(
                f'{place}: "{seen[name.lower()]}" and "{name}" would share a name in the results. '
                "Rename one of them."
            )
        seen[name.lower()] = name
