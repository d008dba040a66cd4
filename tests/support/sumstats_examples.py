"""The same GWAS as another study might have written it."""

import numpy as np

ALLELES = ["effect_allele", "other_allele"]
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def disguised(gwas, units=37.0):
    """Swap, flip and lower-case half of the rows each, change the units and shuffle."""
    rows = gwas.copy()
    swap, flip, lower = np.random.default_rng(1).random((3, len(rows))) < 0.5
    rows.loc[swap, ALLELES] = rows.loc[swap, ALLELES[::-1]].to_numpy()
    rows.loc[swap, "effect_allele_frequency"] = 1 - rows.effect_allele_frequency
    rows["beta"] *= np.where(swap, -units, units)
    rows["standard_error"] *= units
    for column in ALLELES:
        rows.loc[flip, column] = rows[column].str.translate(COMPLEMENT)
        rows.loc[lower, column] = rows[column].str.lower()
    return rows.sample(frac=1, random_state=1)
