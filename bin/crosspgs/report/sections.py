"""The parts of the report, which steps leave to be drawn at the end.

So one task alone loads Matplotlib, and a caller who wants no report pays nothing for it.
"""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from crosspgs import store

ORDER = (
    "answer",
    "confounding",
    "cohort",
    "traits",
    "accuracy",
    "outcomes",
    "methods",
    "borrowed",
    "external",
    "overlap",
    "gwas",
    "weights",
    "model",
    "risk",
)


def save_section(folder: Path, name: str, draw: Callable[..., str], *arguments: Any) -> None:
    """`draw(*arguments, plots)` will return its HTML, and save its figures in `plots`."""
    assert name in ORDER, name
    store.save(folder / f"{name}.section", partial(draw, *arguments))


def ready(html: str, _plots: Path) -> str:
    """A section that has been drawn already, or has no figure."""
    return html


def draw_sections(paths: Iterable[Path], plots: Path) -> list[str]:
    in_order = sorted(paths, key=lambda path: ORDER.index(path.stem))
    return [store.load(path, partial)(plots) for path in in_order]
