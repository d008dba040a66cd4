"""Sets a run's scores and h2 beside the truth of a simulated biobank."""

from pathlib import Path

import numpy as np
import pandas as pd

from measure import read_result


def read_table(prefix: Path, name: str) -> pd.DataFrame:
    """One of a cohort's tables with a row for each person, indexed by IID."""
    return pd.read_csv(f"{prefix}.{name}.tsv", sep="\t", index_col="IID").drop(columns="FID")


def run_scores(prefix: Path) -> dict[str, pd.DataFrame]:
    """The last run's scores: for each trait, people x methods, with the `recommended` last."""
    scores = read_result(prefix, "scores.tsv").set_index("IID")
    by_trait = {}
    for trait in read_table(prefix, "pheno"):
        start = f"{trait}.cohort."
        methods = {name.removeprefix(start): scores[name] for name in scores if start in name}
        by_trait[trait] = pd.DataFrame(methods).assign(recommended=scores[trait])
    return by_trait


def genetic_r2(prefix: Path, scores: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Return r2 with the genetic value, as (trait, group) x methods, in people with every score.

    The true shares of ancestry are taken out of both sides, so telling groups apart earns nothing.
    """
    truth = read_table(prefix, "truth")
    rows = {}
    for trait, by_method in scores.items():
        scored = truth.loc[by_method.dropna().index]
        for group, people in [("all", scored), *scored.groupby("group")]:
            ancestry = people[["african_share", "asian_share"]].assign(intercept=1).to_numpy()
            values = np.column_stack([people[trait], by_method.loc[people.index]])
            residuals = values - ancestry @ np.linalg.lstsq(ancestry, values)[0]
            r2 = np.corrcoef(residuals.T)[0, 1:] ** 2
            rows[trait, group] = pd.Series(r2, by_method.columns)
    return pd.DataFrame(rows).T.rename_axis(["trait", "group"])


def heritability(prefix: Path) -> pd.DataFrame:
    """The last run's heritability.tsv beside `true_h2`, which for the disease is of liability."""
    truth = pd.read_csv(f"{prefix}.h2.tsv", sep="\t").rename(columns={"h2": "true_h2"})
    return truth.merge(read_result(prefix, "heritability.tsv"), on="trait", how="left")
