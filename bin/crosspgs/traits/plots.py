"""The report's plots of a score against its trait. None of them shows an individual."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.cells import min_cell
from crosspgs.report.figures import COLOURS, GREY
from crosspgs.report.panels import panel_each
from crosspgs.stats.adjust import standardise
from crosspgs.stats.inference import Z_95, variance_factor
from crosspgs.stats.tuning import Tuning
from crosspgs.traits.binary_metrics import roc_curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

QUANTILE_COUNTS = (10, 5, 3, 2)  # the first is used at which every quantile has enough people
ROC_POINTS = 60


class ScorePlot(ABC):
    """One trait's panel in a figure. The plots that have the same `name` share a figure."""

    name: str  # of the figure's file
    caption: str
    x_label: str
    y_label = ""

    @abstractmethod
    def __init__(self, score: np.ndarray, group: Tuning) -> None:
        """Keep a summary of the score, and not the people: the plot is stored, and drawn later."""

    @abstractmethod
    def draw(self, panel: Axes) -> None:
        """Draw the summary."""


def draw_figure(by_trait: Mapping[str, ScorePlot]) -> Figure:
    """Return a figure with a panel for each trait's plot."""
    first = next(iter(by_trait.values()))
    figure, panels = panel_each(list(by_trait), first.x_label, first.y_label)
    for plot, panel in zip(by_trait.values(), panels, strict=True):
        plot.draw(panel)
    return figure


class MeanByQuantile(ScorePlot):
    """The adjusted trait's mean, in SDs, within each quantile of the adjusted score.

    `table` has each quantile's `middle` percentile, its `mean`, and the `low` and `high` ends of
    the 95% interval for a cross-predicted score. It is empty if even halves are too small.
    """

    name = "trait_by_quantile"
    caption = "The trait by quantile of its first score in the table above, with 95% intervals."
    x_label = "percentile of the score"
    panel_label = "adjusted mean (SD)"
    scale = 1

    def __init__(self, score: np.ndarray, group: Tuning) -> None:
        adjusted = standardise(score, group.basis)[0]
        order = np.argsort(adjusted)
        people = pd.DataFrame({"score": adjusted[order], "trait": self._values(group)[order]})
        self._tables = []  # each with its smallest count, the finest first
        for count in QUANTILE_COUNTS:
            quantiles = np.array_split(people["trait"].to_numpy(), count)
            if smallest := min(map(self._smallest_count, quantiles)):
                self._tables.append((smallest, self._summarise(people, list(map(len, quantiles)))))

    @property
    def table(self) -> pd.DataFrame:
        """That of the finest quantiles which --min_cell allows."""
        empty = pd.DataFrame(columns=["middle", "mean", "low", "high"], dtype=float)
        return next((table for smallest, table in self._tables if smallest >= min_cell()), empty)

    def _summarise(self, people: pd.DataFrame, sizes: list[int]) -> pd.DataFrame:
        count = len(sizes)
        by_quantile = people.groupby(np.repeat(np.arange(count), sizes))
        mean = by_quantile["trait"].mean()
        # Cross-prediction widens only the linear trend, of which each quantile has a share.
        share = by_quantile["score"].mean() ** 2 / count
        margin = Z_95 * by_quantile["trait"].sem() * np.sqrt(variance_factor(share, external=False))
        low, high = self._interval(mean, margin)
        middle = (np.arange(count) + 0.5) * 100 / count
        return pd.DataFrame({"middle": middle, "mean": mean, "low": low, "high": high})

    def _values(self, group: Tuning) -> np.ndarray:
        return standardise(group.trait - group.trait.mean(), group.basis)[0]

    def _smallest_count(self, values: np.ndarray) -> float:
        return len(values)

    def _interval(self, mean: pd.Series, margin: pd.Series) -> tuple[pd.Series, pd.Series]:
        return mean - margin, mean + margin

    def draw(self, panel: Axes) -> None:
        """Draw the means with their intervals."""
        mean, low, high = self.table[["mean", "low", "high"]].to_numpy().T * self.scale
        panel.vlines(self.table["middle"], low, high, color=COLOURS[0], linewidth=1)
        panel.plot(self.table["middle"], mean, "o-", markersize=3.5, linewidth=1)
        panel.axhline(0, color=GREY, linewidth=0.6)
        panel.set(xlim=(0, 100), ylabel=self.panel_label)
        if self.table.empty:
            panel.text(0.5, 0.7, "too few to show", ha="center", transform=panel.transAxes)


class CasesByQuantile(MeanByQuantile):
    """The share of cases within each quantile of the adjusted score."""

    panel_label = "cases (%)"
    scale = 100

    def _values(self, group: Tuning) -> np.ndarray:
        return group.trait

    def _smallest_count(self, values: np.ndarray) -> float:
        return min(values.sum(), (1 - values).sum())

    def _interval(self, mean: pd.Series, margin: pd.Series) -> tuple[pd.Series, pd.Series]:
        """Made on the logit scale, which keeps a share above 0."""
        odds_against = (1 - mean) / mean
        odds_ratio = np.exp(margin / (mean * (1 - mean)))
        return 1 / (1 + odds_against * odds_ratio), 1 / (1 + odds_against * (1 / odds_ratio))


class RocCurve(ScorePlot):
    """The ROC curve of the adjusted score."""

    name = "roc"
    caption = "ROC curves of each disease's first score, with the covariates regressed out."
    x_label = "1 - specificity"
    y_label = "sensitivity"

    def __init__(self, score: np.ndarray, group: Tuning) -> None:
        self.false_positives, self.true_positives = roc_curve(
            score, group.trait, ROC_POINTS, group.basis
        )
        self._totals = np.array([(1 - group.trait).sum(), group.trait.sum()])

    def _pooled(self) -> np.ndarray:
        """Points x 2 rates, with --min_cell controls and cases between each point and the next."""
        rates = np.column_stack([self.false_positives, self.true_positives])
        kept = [np.zeros(2)]
        for point in rates:
            people = np.minimum(point - kept[-1], 1 - point) * self._totals
            if people.round().min() >= min_cell():
                kept.append(point)
        return np.array([*kept, np.ones(2)])

    def draw(self, panel: Axes) -> None:
        """Draw the curve over the diagonal of a useless score."""
        panel.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8)
        panel.plot(*self._pooled().T, color=COLOURS[0])
        panel.set(xlim=(0, 1), ylim=(0, 1), aspect=1)
