"""The effect estimates that a fold's methods start from."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import CONTROL, Cohort
from crosspgs.external.files import load_external
from crosspgs.external.meta import combine, effective_size
from crosspgs.gwas.effects import Gwas
from crosspgs.task import Settings
from crosspgs.work import load_gwas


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
    size = own.n * case_balance(cohort, cohort.layout.trained[trait], training)
    alone, meta = combine(own, size, statistics["sd"].to_numpy(), outside, settings["shared_only"])
    return {"cohort": own, "external": alone, "meta": meta}


def case_balance(cohort: Cohort, trait: str, training: np.ndarray) -> float:
    """What a person of the training set is worth, against one of a study with half cases."""
    if (cohort.layout.shuffled if trait == CONTROL else trait) not in cohort.layout.binary:
        return 1.0
    case_share = np.nanmean(cohort.phenotypes([trait])[training])
    return float(effective_size(case_share, 1 - case_share))
