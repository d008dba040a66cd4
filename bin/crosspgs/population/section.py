"""What the user is told about relatives, ancestry and quality control."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.cells import coarse, show_people
from crosspgs.cohort.kin.pairs import DEGREES, POSSIBLE, RELATED, degree_names
from crosspgs.notes import Notes
from crosspgs.report.figures import new_figure, save_figure
from crosspgs.report.render import render

FEW_PC_VARIANTS = 1000  # PCs from fewer independent variants miss fine ancestry


@dataclass(frozen=True)
class Kin:
    """The cohort's related pairs, and how they were found."""

    pairs: pd.DataFrame  # with `kinship`, `source`, and whether they are `apart`
    search: dict[str, Any] | None  # its cut-offs, variants, and whether the cohort is inbred
    folds_given: bool

    @property
    def related(self) -> pd.DataFrame:
        """The pairs that are known to be related, or are too alike for chance."""
        return self.pairs[self.pairs["source"] != POSSIBLE]

    @property
    def possible(self) -> pd.DataFrame:
        """The pairs that may be alike by chance."""
        return self.pairs[self.pairs["source"] == POSSIBLE]

    @property
    def noisy(self) -> bool:
        """Whether unrelated people can be as alike as third-degree relatives."""
        return self.search is not None and self.search["certain"] > RELATED


def note_relatives(kin: Kin, notes: Notes) -> None:
    """Count the related pairs, and warn if the half-folds separate any."""
    related = kin.related
    apart = related.query("apart")["kinship"]
    notes.facts |= {
        "searched": kin.search and kin.search["cutoff"],
        "pairs": len(related),
        "pairs_apart": len(apart),
    }
    for what, pairs in {"related": related, "possibly related": kin.possible}.items():
        notes.count("cohort", "pairs", what, len(pairs))
        notes.count("cohort", "pairs", f"{what}, in different half-folds", pairs["apart"].sum())
    if len(apart):
        cause = (
            "--fold_file parts them" if kin.folds_given else "a family is larger than a half-fold"
        )
        notes.warn(
            f"{show_people(len(apart))} of {show_people(len(related))} related pairs are in "
            f"different half-folds, since {cause}; "
            f"{show_people((apart > DEGREES['first']).sum())} of these are as alike as siblings. "
            "The accuracy may be higher than in unrelated people. See relatives.tsv."
        )
    like_siblings_apart = kin.possible["apart"] & (kin.possible["kinship"] > DEGREES["first"])
    if kin.search and like_siblings_apart.any():
        notes.warn(
            f"With {kin.search['variants']:,} variants, more pairs are as alike as siblings than "
            f"the folds can keep together: {show_people(like_siblings_apart.sum())} are in "
            "different half-folds. If the cohort has siblings, give a table in --relatives."
        )


def note_pcs(pcs: pd.DataFrame, notes: Notes) -> None:
    """Count the computed `pcs` (people x PCs), and warn of what they show or may miss."""
    computed = pcs.shape[1]
    user_pcs, sought, variants = (pcs.attrs[name] for name in ("given", "sought", "variants"))
    notes.facts["computed_pcs"] = computed
    notes.count("cohort", "variants", "used for the PCs", variants if sought else 0)
    if user_pcs:
        notes.count("cohort", "covariates", "added: PCs of ancestry that the given miss", computed)
        if computed:
            notes.warn(
                f"The genotypes show structure that the PCs of --covar miss, so the run added "
                f"{computed} of its own (pcs.tsv). Adjust for them too when you use the scores."
            )
        return
    notes.count("cohort", "covariates", "computed: ancestry PCs", computed)
    unrepeated = "left out: PCs that the other chromosomes do not repeat"
    notes.count("cohort", "covariates", unrepeated, sought - computed)
    if variants < FEW_PC_VARIANTS:
        notes.warn(
            f"PCs were sought in only {variants} independent variants, which miss fine ancestry. "
            "If you have PCs from more, give them in --covar."
        )


def cohort_section(
    kin: Kin,
    relatives: str,
    pcs: pd.DataFrame | None,
    passed: np.ndarray,
    names: list[str],
    trainers: int,
    plots: Path,
) -> str:
    """Return the HTML on quality control, relatives and PCs, and save its figure in `plots`.

    `relatives` is the value of --relatives. `pcs` is people x the computed PCs, if any were sought,
    and `names` lists the covariates that are PCs. `passed` masks the people with enough calls, and
    `trainers` is the number who train the scores.
    """
    degree = "related" if kin.noisy else degree_names(kin.pairs["kinship"].to_numpy())
    degree = np.where(kin.pairs["source"] == POSSIBLE, "possibly related", degree)
    kinds = pd.Categorical(degree, [*DEGREES, "related", "possibly related"])
    by_degree = kin.pairs["apart"].groupby(kinds, observed=True).agg(["size", "sum"])
    table = by_degree.map(show_people).reset_index()
    table.columns = ["Degree", "Pairs", "In different half-folds"]
    return render(
        "cohort.html",
        kin=kin,
        relatives=relatives,
        degrees=table,
        fit=None if pcs is None else pcs.attrs,
        picture=None if pcs is None or pcs.empty else _draw_pcs(pcs[passed], plots),
        pcs=names,
        failed=int((~passed).sum()),
        people=int(passed.sum()),
        trainers=trainers,
    )


def _draw_pcs(pcs: pd.DataFrame, plots: Path) -> str:
    planes = [pcs.columns[first : first + 2] for first in (0, 2) if first + 1 < pcs.shape[1]]
    figure, (axes,) = new_figure(1, 1 + len(planes), (3.0 * (1 + len(planes)), 2.8))
    numbers = np.arange(1, pcs.shape[1] + 1)
    axes[0].bar(numbers, 100 * np.array(pcs.attrs["variance"]))
    tick_step = math.ceil(len(numbers) / 7)
    axes[0].set(xlabel="PC", ylabel="Variance explained (%)", xticks=numbers[::tick_step])
    for axis, names in zip(axes[1:], planes, strict=True):
        bins = int(np.clip(np.sqrt(len(pcs)) / 2, 10, 60))
        counts, *edges = np.histogram2d(pcs[names[0]], pcs[names[1]], bins)
        shown = np.ma.log(np.ma.masked_equal(coarse(counts.T), 0))
        axis.pcolormesh(*edges, shown, cmap="Blues", vmin=0)
        axis.set(xlabel=names[0], ylabel=names[1])
    return save_figure(figure, plots, "pcs")
