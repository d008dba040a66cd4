"""The report's section on what the methods learnt."""

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.methods import BY_ANCESTRY, METHODS
from crosspgs.report.render import render
from crosspgs.stats.inference import Z_95

WIDEST_SE = 0.15  # of h2, on the observed scale or that of half cases
NOTABLE = 1.5  # an annotation's enrichment


def heritability(chosen: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """What the best method that learns it found of each trait and source, averaged over folds."""
    learning = chosen.reindex(
        columns=["trait", "source", "method", "h2", "h2_se", "polygenicity", "ld_trust"]
    )
    learning = learning[
        learning["method"].isin([name for name in METHODS if METHODS[name].learns_h2])
        # The first is another trait's, and the joint fit draws each ancestry's towards the rest.
        & ~learning["source"].str.startswith(("related", "cohort_", "meta_"))
    ]
    rank = learning["method"].map(list(METHODS).index)
    best = learning[rank == rank.groupby([learning["trait"], learning["source"]]).transform("min")]
    means = dict.fromkeys(["h2", "h2_se", "polygenicity"], "mean")
    learnt = best.groupby(["trait", "source", "method"], sort=False).agg(
        means | {"ld_trust": "min"}
    )
    unknown = ~(learnt["h2_se"] <= WIDEST_SE) | (learnt["ld_trust"] < 1)
    learnt.loc[unknown, list(means)] = np.nan
    margin = Z_95 * learnt.pop("h2_se")
    learnt = learnt.assign(h2_low=(learnt["h2"] - margin).clip(0), h2_high=learnt["h2"] + margin)
    learnt = learnt.astype(np.float32).reset_index()
    learnt["scale"] = [cohort.kind(trait).h2_scale for trait in learnt["trait"]]
    return learnt[
        [
            "trait",
            "source",
            "h2",
            "polygenicity",
            "ld_trust",
            "scale",
            "h2_low",
            "h2_high",
            "method",
        ]
    ]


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
        learnt=learnt,
        enriched=enriched,
    )
