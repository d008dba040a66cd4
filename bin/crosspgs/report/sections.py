"""The sections of the report, which steps leave to be drawn at the end.

So one task alone loads Matplotlib, and a caller who wants no report pays nothing for it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from crosspgs import store

# Every section's name and title, in the order of the page. The results come first.
TITLES = {
    "calibration": "How well each risk model is calibrated",
    "answer": "How well each trait is predicted",
    "risks": "Absolute risks of the people without follow-up",
    "model": "Scores from a saved model",
    "weights": "Scores from given weights",
    "warnings": "Other warnings",
    "risk_calibration": "Calibration in detail",
    "risk_discrimination": "Discrimination",
    "risk_thresholds": "Acting on a risk threshold",
    "screening_policy": "Screening by age or by risk",
    "risk_models": "The risk models",
    "risk_cohort": "The follow-up cohort",
    "added_value": "What the scores add to the covariates",
    "quantiles": "The highest scores against the rest",
    "differences": "Which score is better",
    "accuracy": "Accuracy in detail",
    "outcomes": "Associations with other outcomes",
    "incident": "Associations with incident disease",
    "interactions": "Interactions",
    "siblings": "Within and between families",
    "mendelian": "Mendelian randomisation",
    "association": "Association of each variant",
    "methods": "Heritability and the blend",
    "borrowed": "What each trait borrowed",
    "confounding": "Could the accuracy be confounding?",
    "control": "Negative control",
    "table1": "Who was tested",
    "cohort": "People, relatives and ancestry",
    "traits": "The quantitative traits",
    "endpoints": "Diseases in the health records",
    "family_history": "Family history",
    "gwas": "The GWAS used in training, as a check",
    "external": "External GWAS",
    "overlap": "Overlap with the external GWAS",
    "counts": "Who and what was used or left out",
    "paper": "Methods for your paper",
    "files": "Files, and which hold individuals' data",
    "settings": "Parameters and versions",
}
# These stand open, and so does whichever section comes first. The reader unfolds the others.
UNFOLDED = {"calibration", "answer", "risks", "warnings"}


@dataclass(frozen=True)
class Section:
    """A section as the page shows it. `name` is its anchor."""

    name: str
    title: str
    html: str
    folded: bool


def save_section(
    folder: Path, name: str, draw: Callable[..., str | dict[str, str]], *arguments: Any
) -> None:
    """Leave a section in `folder`, for the report to draw with `draw(*arguments, plots)`.

    That call saves its figures in the folder `plots`. It returns the HTML of the section `name`, or
    that of several sections by their names.
    """
    store.save(folder / f"{name}.section", partial(draw, *arguments))


def ready(html: str, _plots: Path) -> str:
    """Stand in for `draw` where a section has no figure, so that its step has rendered it."""
    return html


def draw_sections(paths: Iterable[Path], plots: Path) -> dict[str, str]:
    """Return the HTML of the saved sections by name, and save their figures in `plots`."""
    html_by_name: dict[str, str] = {}
    for path in paths:
        drawn = store.load(path, partial)(plots)
        html_by_name |= {path.stem: drawn} if isinstance(drawn, str) else drawn
    return html_by_name


def arrange(html_by_name: Mapping[str, str]) -> list[Section]:
    """Return the sections that have any content, in the order of the page."""
    names = [name for name, html in html_by_name.items() if html.strip()]
    names.sort(key=list(TITLES).index)
    unfolded = {*UNFOLDED, *names[:1]}
    return [Section(name, TITLES[name], html_by_name[name], name not in unfolded) for name in names]
