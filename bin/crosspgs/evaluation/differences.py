"""The rows of differences.tsv: whether one score predicts a trait better than another."""

import numpy as np
import pandas as pd

from crosspgs.evaluation.scores import Score
from crosspgs.evaluation.targets import Target
from crosspgs.evaluation.tested import Tested
from crosspgs.stats.inference import Z_95
from crosspgs.stats.p_values import p_text
from crosspgs.stats.tuning import Tuning

SAME = 1e-6  # two scores whose difference has a smaller SD are copies


def difference_rows(
    tested: Tested, trait: str, featured: list[Score], others: list[Score]
) -> list[pd.DataFrame]:
    """Compare each `featured` score with those after it and the `others`, in every group.

    A comparison is made in the people who have both scores.
    """
    values = tested.cohort.measured([trait])[:, 0]
    tables = []
    for label, members in tested.groups():
        for firsts, has_first in tested.alike(featured):
            for seconds, has_second in tested.alike([*featured, *others]):
                people = members & has_first & has_second
                if np.isnan(values[people]).all():
                    continue
                group = Tuning.on(people, values, tested.cohort.covariates)
                scores = list(dict.fromkeys([*firsts, *seconds]))
                target = Target(tested, trait, label, members, group, scores)
                pairs = [
                    (scores.index(first), scores.index(second))
                    for first in firsts
                    for second in seconds
                    if second not in featured[: featured.index(first) + 1]
                ]
                if pairs and target.is_testable:
                    tables.append(_rows(target, pairs))
    return tables


def _rows(target: Target, pairs: list[tuple[int, int]]) -> pd.DataFrame:
    """`pairs` are of places in the `target`."""
    adjusted = target.adjusted
    varies = [score.any() for score in adjusted]
    rows = []
    for measure, (estimates, influences) in target.kind.comparable(adjusted, target.group).items():
        for first, second in pairs:
            is_copy = (adjusted[first] - adjusted[second]).std() < SAME
            if is_copy or not (varies[first] and varies[second]):
                continue
            # Both errors come from the same people, so what they share drops out.
            error = influences[first] - influences[second]
            factor = target.factors[[first, second]].max()
            rows.append(
                {
                    "score": target.scores[first].column,
                    "other_score": target.scores[second].column,
                    "measure": measure,
                    "value": estimates[first],
                    "other_value": estimates[second],
                    "difference": estimates[first] - estimates[second],
                    "se": np.sqrt(factor * error @ error),
                }
            )
    if not rows:
        return pd.DataFrame()
    table = pd.DataFrame(rows)
    table.insert(2, "n", len(target.group.people))
    return table.assign(
        **target.keys,
        difference_low=table["difference"] - Z_95 * table["se"],
        difference_high=table["difference"] + Z_95 * table["se"],
        p=p_text((table["difference"] / table["se"]).to_numpy()).to_pandas(),
    )
