"""The report's section on heritability, the weights of the blend, and annotations."""

import numpy as np
import pandas as pd

from crosspgs.methods import BY_ANCESTRY
from crosspgs.report.render import intervals, render

NOTABLE = 1.5  # the report lists the annotations that change heritability by this factor


def enrichment(chosen: pd.DataFrame) -> pd.DataFrame:
    """Return the factor by which each annotation multiplies heritability, for annotations.tsv.

    `chosen` has a row for each half-fold's candidate, and a factor is their geometric mean.
    """
    fits = chosen.dropna(subset="enrichment").set_index(["trait", "source", "method"])
    logs = np.log(pd.DataFrame(fits["enrichment"].tolist(), fits.index))
    means = logs.groupby(level=fits.index.names, sort=False).mean()
    factors = np.exp(means.rename_axis(columns="annotation").stack()).astype(np.float32)
    return factors.rename("enrichment").reset_index()


def methods_section(chosen: pd.DataFrame, heritability: pd.DataFrame) -> str:
    """Return the HTML for each half-fold's `chosen` candidates and the rows of heritability.tsv."""
    blended = chosen.reindex(columns=["trait", "source", "method", "ensemble_weight"]).dropna()
    weights = blended.pivot_table(
        "ensemble_weight", ["trait", "source"], "method", aggfunc="mean", sort=False
    )
    weights = weights.map(lambda weight: "" if np.isnan(weight) else f"{weight:.2f}")

    estimates = heritability[["trait", "source", "method"]].copy()
    estimates["h² (95% interval)"] = intervals(heritability, "h2", 2)
    estimates[["scale", "polygenicity"]] = heritability[["scale", "polygenicity"]]
    if heritability["note"].notna().any():
        estimates["note"] = heritability["note"].fillna("")

    enriched = None
    if "enrichment" in chosen:
        enriched = enrichment(chosen).query(f"not 1 / {NOTABLE} < enrichment < {NOTABLE}")
    return render(
        "methods.html",
        by_ancestry=(chosen["method"] == BY_ANCESTRY).any(),
        weights=weights.reset_index(),
        heritability=estimates,
        enriched=enriched,
        notable=NOTABLE,
    )
