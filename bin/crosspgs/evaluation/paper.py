"""The tables that a paper gives for each trait, overall and by ancestry, beyond metrics.tsv."""

from functools import lru_cache

import numpy as np
import pandas as pd

from crosspgs.evaluation.differences import difference_rows
from crosspgs.evaluation.quantiles import quantile_rows
from crosspgs.evaluation.report.accuracy import Details
from crosspgs.evaluation.scores import Score
from crosspgs.evaluation.targets import Target, targets
from crosspgs.evaluation.tested import Tested
from crosspgs.report.panels import MOST_PANELS
from crosspgs.stats.adjust import residuals
from crosspgs.traits.kind import added_value_table

MOST_FEATURED = 10  # scores besides a trait's own that get its effects and quantiles
MOST_COMPARED = 50  # scores besides its own that those are compared with


class PaperTables:
    """The rows of effects.tsv, quantiles.tsv and differences.tsv, and what the report draws.

    `compared` has those of the differences that are between two featured scores.
    """

    def __init__(self, tested: Tested, metrics: pd.DataFrame) -> None:
        self.tested = tested
        self.details = Details()
        self._percentiles = lru_cache(MOST_FEATURED + 1)(tested.percentiles)
        effects, quantiles, differences = [], [], []
        for trait in tested.cohort.layout.traits:
            its_own, ranked = self._ranked(trait, metrics)
            featured = [*its_own[:1], *ranked[:MOST_FEATURED]]
            for target in targets(tested, trait, featured):
                effects.append(_effect_rows(target))
                quantiles += self._quantile_rows(target)
                if target.label == "all" and featured[0] in target.scores:
                    self._add_details(target, target.scores.index(featured[0]))
            others = [s for s in [*its_own, *ranked[:MOST_COMPARED]] if s not in featured]
            differences += difference_rows(tested, trait, featured, others)
        self.effects = _joined(effects)
        self.quantiles = _joined(quantiles)
        self.differences = _joined(differences)
        main = [score.column for score in tested.main_scores]
        self.compared = self.differences[self.differences["other_score"].isin(main)]

    def _ranked(self, trait: str, metrics: pd.DataFrame) -> tuple[list[Score], list[Score]]:
        """Return the trait's own scores, and the others: any namesake, then the most accurate."""
        rows = metrics[(metrics["trait"] == trait) & (metrics["group"] == "all")]
        r2 = rows.set_index("score")["r2"].fillna(0)
        its_own = [score for score in self.tested.scores if score.trait == trait]
        others = [score for score in self.tested.scores_for(trait) if score.column in r2]
        if its_own:
            others = [score for score in others if not score.trained]
        if any(score.column == trait for score in others):
            # As in a saved model, the scores are named after their traits.
            other_traits = set(self.tested.cohort.layout.traits) - {trait}
            others = [score for score in others if score.column not in other_traits]
        return its_own, sorted(others, key=lambda score: (score.column != trait, -r2[score.column]))

    def _quantile_rows(self, target: Target) -> list[pd.DataFrame]:
        if not (target.is_testable and target.kind.has_effects):
            return []
        tables = []
        for place, score in enumerate(target.scores):
            percentiles = self._percentiles(score)
            if target.adjusted[place].any() and np.isfinite(percentiles[target.group.people]).all():
                tables.append(quantile_rows(target, place, percentiles))
        return tables

    def _add_details(self, target: Target, place: int) -> None:
        """Add a score's accuracy in each fold, and the data of its plots."""
        group = target.group
        score = target.adjusted[place]
        self.details.first[target.name] = target.scores[place].column
        if target.scores[place].trained and self.tested.halves.any():
            both = pd.DataFrame({"score": score, "trait": residuals(group.trait, group.basis)})
            fold = self.tested.halves[group.people] // 2
            self.details.by_fold[target.name] = both.groupby(fold).corr().to_numpy()[::2, 1]
        for plot in target.kind.plots(group):
            by_trait = self.details.plots.setdefault(plot.name, {})
            if len(by_trait) < MOST_PANELS:
                by_trait[target.name] = plot(score, group)


def _effect_rows(target: Target) -> pd.DataFrame:
    table = added_value_table(
        target.kind, target.adjusted, target.group, target.units, target.factors
    )
    return table.assign(score=[score.column for score in target.scores], **target.keys)


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    if not filled:
        return pd.DataFrame(columns=["score", "other_score", "trait", "group"])
    return pd.concat(filled, ignore_index=True)
