"""The report's section on what the methods learnt."""

import numpy as np
import pandas as pd

from crosspgs.methods import BY_ANCESTRY
from crosspgs.report.render import render

NOTABLE = 1.5  # an annotation's enrichment


def enrichment(chosen: pd.DataFrame) -> pd.DataFrame:
    """The factor by which each annotation multiplies heritability; a geometric mean over folds."""
    fits = chosen.dropna(subset="enrichment").set_index(["trait", "source", "method"])
    logs = np.log(pd.DataFrame(fits["enrichment"].tolist(), fits.index))
    means = logs.groupby(level=fits.index.names, sort=False).mean()
    factors = np.exp(means.rename_axis(columns="annotation").stack()).astype(np.float32)
    return factors.rename("enrichment").reset_index()


def methods_section(chosen: pd.DataFrame, learnt: pd.DataFrame) -> str:
    blended = chosen.reindex(columns=["trait", "source", "method", "ensemble_weight"]).dropna()
    weights = blended.pivot_table(
        "ensemble_weight", ["trait", "source"], "method", aggfunc="mean", sort=False
    )
    shown = weights.map(lambda weight: "" if np.isnan(weight) else f"{weight:.2f}")
    enriched = None
    if "enrichment" in chosen:
        enriched = enrichment(chosen).query(f"not 1 / {NOTABLE} < enrichment < {NOTABLE}")
    return render(
        "methods.html",
        by_ancestry=(chosen["method"] == BY_ANCESTRY).any(),
        weights=shown.reset_index(),
        learnt=learnt.fillna({"note": ""}),
        enriched=enriched,
    )
