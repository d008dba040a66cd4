"""The effect estimates that a fold's methods start from."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.io.cohort import Cohort
from crosspgs.io.external import load_external
from crosspgs.io.work import load_gwas
from crosspgs.prediction.effects import Gwas
from crosspgs.prediction.meta import combine, effective_size
from crosspgs.task import Settings


def training_sources(
    settings: Settings,
    cohort: Cohort,
    statistics: pd.DataFrame,
    trait: int,
    training: np.ndarray,
    gwas: Path,
    external: Path,
) -> dict[str, Gwas]:
    """The `cohort` source and, if the trait has an external GWAS, `external` and `meta`."""
    own = load_gwas(gwas.iterdir(), trait)
    outside = load_external(external, trait)
    if outside is None:
        return {"cohort": own}
    size, name = own.n, cohort.layout.trained[trait]
    if name in cohort.layout.binary:
        case_share = np.nanmean(cohort.phenotypes([name])[training])
        size = effective_size(size * case_share, size * (1 - case_share))
    alone, meta = combine(own, size, statistics["sd"].to_numpy(), outside, settings["shared_only"])
    return {"cohort": own, "external": alone, "meta": meta}
