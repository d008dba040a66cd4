"""Counts a REF effect allele at a site with several ALT alleles, as plink2 does.

The cohort has a variant for each ALT allele, against all the site's other alleles. A person's
copies of REF are therefore 2 less their copies of every ALT, and not only of the matched one.
"""

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.weights.scoring_file import VALUES


def site_numbers(variants: pd.DataFrame) -> np.ndarray:
    """Number the sites of the cohort's `variants`. The ALT alleles of one record share a number."""
    # A VCF's alleles are decoded to a row each, so there `record` takes the place of `row`.
    record = variants.reindex(columns=["record"])["record"].fillna(variants["row"])
    starts_site = (record.diff() != 0) | (variants["pos"].diff() != 0)
    starts_site |= variants["chrom"] != variants["chrom"].shift()
    return starts_site.cumsum().to_numpy()


def other_alt_terms(file: str, terms: pd.DataFrame, sites: np.ndarray) -> pd.DataFrame:
    """Return the further terms, as `terms_by_a1` does, that placed `terms` on REF alleles need.

    `sites` are the `site_numbers`. Each further term takes away the copies of one other ALT allele.
    """
    alleles = pd.DataFrame({"site": sites, "alt": np.arange(len(sites))})
    alleles = alleles[np.bincount(sites)[sites] > 1]
    on_ref = terms[(terms.sign < 0) & terms.variant.isin(alleles.alt)]
    pairs = on_ref.assign(site=sites[on_ref.variant]).merge(alleles)
    pairs = pairs[pairs.alt != pairs.variant]

    weight = (pairs.one - pairs.none).to_numpy()
    additive = np.isclose(pairs.two - pairs.one, weight)
    if not additive.all():
        raise InputError(
            f"{file}, line {pairs.line[~additive].iloc[0]}: the term is not additive, and its "
            "effect allele is the REF of a site with several ALT alleles, which cannot be scored. "
            "Drop the row, or write it for the ALT allele."
        )
    # The REF's frequency already gives the matched term the expected value of them all.
    expected = np.where(pairs.frequency.between(0, 1), 0.0, np.nan)
    return pd.DataFrame(-np.outer(weight, np.arange(3)), columns=VALUES).assign(
        variant=pairs.alt.to_numpy(), trained=np.nan, share=0.0, expected=expected, signature=np.nan
    )
