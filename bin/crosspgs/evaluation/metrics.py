"""The rows of metrics.tsv: each score against its trait and the outcomes."""

import numpy as np
import pandas as pd

from crosspgs.evaluation.targets import Target, targets
from crosspgs.evaluation.tested import Tested
from crosspgs.stats.inference import accuracy, unequal_variances
from crosspgs.stats.p_values import fdr_by_group, p_text

# The report needs these besides: each test's deviate, and the trait that its score was trained on.
UNPUBLISHED = ["z", "of"]
FIRST = ["score", "trait", "group", "n", "r", "r_low", "r_high", "r2", "p"]
LAST = ["beta", "se"]


def measure(tested: Tested, name: str, prevalence: float | None, min_cases: int) -> pd.DataFrame:
    """Return a row for each group and each score that is tested against this phenotype.

    An outcome gets only its counts in a group with under `min_cases` cases or controls.
    """
    fewest = 0 if name in tested.cohort.layout.traits else min_cases
    scores = tested.all_scores_for(name)
    tables = [_rows(target, prevalence, fewest) for target in targets(tested, name, scores)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _rows(target: Target, prevalence: float | None, fewest_cases: int) -> pd.DataFrame:
    group = target.group
    kind = target.kind
    table = pd.DataFrame({"score": [score.column for score in target.scores]})
    table = table.assign(**target.keys, n=len(group.people))
    table["of"] = [score.trait for score in target.scores]
    if kind.case_control:
        table["cases"] = pd.array([int(group.trait.sum())] * len(table), "Int64")
    is_rare = any(members.sum() < fewest_cases for members in kind.groups(group.trait).values())
    if is_rare or not target.is_testable:
        return table

    unequal = unequal_variances(target.adjusted, group)
    measured = accuracy(target.adjusted, group.trait, group.basis, target.factors * unequal)
    table = table.assign(r=measured.r, r_low=measured.low, r_high=measured.high)
    table = table.assign(r2=measured.r**2, z=measured.z)
    of_kind = kind.metrics(target.adjusted, group, target.units, prevalence, target.factors)
    return table.assign(**of_kind)


def with_p_values(metrics: pd.DataFrame, outcomes: list[str]) -> pd.DataFrame:
    """Add `p` and, among the outcomes of one score and group, the false discovery rate."""
    middle = metrics.columns.drop([*FIRST, *LAST, *UNPUBLISHED], errors="ignore")
    metrics = metrics.reindex(columns=[*FIRST, *middle, *UNPUBLISHED, *LAST])
    metrics["p"] = p_text(metrics["z"].to_numpy(float)).to_pandas()
    tests = metrics[metrics["trait"].isin(outcomes) & (metrics["trait"] != metrics["of"])]
    if len(tests):
        z = fdr_by_group(tests["z"], tests[["score", "group"]])
        fdr = p_text(z.reindex(metrics.index).to_numpy(np.float64)).to_pandas()
        metrics.insert(len(metrics.columns) - len(LAST), "fdr", fdr)
    return metrics
