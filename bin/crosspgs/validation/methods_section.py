"""The report's section on what the methods learnt."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from crosspgs.report.render import render


def heritability(chosen: pd.DataFrame, binary: Collection[str]) -> pd.DataFrame:
    """What bayes learnt of each trait and source, averaged over the folds."""
    own = chosen[chosen["method"] == "bayes"].reindex(
        columns=["trait", "source", "h2", "polygenicity", "ld_trust"]
    )
    learnt = own.groupby(["trait", "source"], sort=False).agg(
        h2=("h2", "mean"), polygenicity=("polygenicity", "mean"), ld_trust=("ld_trust", "min")
    )
    learnt = learnt.astype(np.float32).reset_index()
    return learnt.assign(scale=np.where(learnt["trait"].isin(binary), "half_cases", "observed"))


def methods_section(chosen: pd.DataFrame, learnt: pd.DataFrame) -> str:
    blended = chosen.reindex(columns=["trait", "source", "method", "ensemble_weight"]).dropna()
    weights = blended.pivot_table(
        "ensemble_weight", ["trait", "source"], "method", aggfunc="mean", sort=False
    )
    shown = weights.map(lambda weight: "" if np.isnan(weight) else f"{weight:.2f}")
    return render("methods.html", weights=shown.reset_index(), learnt=learnt)
