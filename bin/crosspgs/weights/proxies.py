"""Chooses the stand-in for each variant of a score that the cohort lacks."""

import numpy as np
import pandas as pd

from crosspgs.genotypes.chromosomes import normalise_chromosomes
from crosspgs.genotypes.matching import VariantIndex

USED = "used through a proxy"
UNPAIRED = "left out: --proxies pairs other alleles than the score's"
UNUSABLE = "left out: no proxy of it matches the genotypes"


def choose_proxies(
    terms: pd.DataFrame, proxies: pd.DataFrame, index: VariantIndex, keep_ambiguous: bool
) -> pd.DataFrame:
    """`variant sign proxy r2 fate` for the `terms` that `proxies` names, under their index.

    The usable proxy with the highest r2 wins; among equals, the first listed.
    """
    options = _names(terms).merge(
        proxies.assign(
            name=proxies.variant.str.lower().str.removeprefix("chr"), order=range(len(proxies))
        ).drop(columns="variant")
    )
    own = terms.loc[options.term, ["effect_allele", "other_allele"]].reset_index(drop=True)
    is_effect, is_other = (options.allele == own[side].str.upper() for side in own)
    paired = is_effect.astype(int) - is_other

    variant, sign = _find(options, index, keep_ambiguous)
    usable = (paired != 0) & (variant >= 0)
    options = options.assign(
        variant=np.where(usable, variant, -1),
        sign=sign * paired,
        fate=np.select([usable, paired != 0], [USED, UNUSABLE], UNPAIRED),
        merit=np.select([usable, paired != 0], [2, 1]),
    )
    ranked = options.sort_values(["merit", "r2", "order"], ascending=[False, False, True])
    best = ranked.drop_duplicates("term").set_index("term")
    return best[["variant", "sign", "proxy", "r2", "fate"]]


def _names(terms: pd.DataFrame) -> pd.DataFrame:
    """Each `name` by which a table may call a `term`: an ID, or chromosome:position."""
    site = terms.chrom.astype("str") + ":" + terms.pos.round().astype("Int64").astype("str")
    names = pd.concat([terms.id.str.split(",").explode(), site]).dropna().astype("str")
    return pd.DataFrame({"term": names.index, "name": names.str.lower().str.removeprefix("chr")})


def _find(
    options: pd.DataFrame, index: VariantIndex, keep_ambiguous: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each proxy's variant, and 1 if its `proxy_allele` is a1, else -1."""
    site = options.proxy.str.extract(r"^(\w+):(\d+)$")
    rows = pd.DataFrame(
        {
            "id": options.proxy.str.lower(),
            "chrom": normalise_chromosomes(site[0]),
            "pos": site[1].astype(float),
            "effect_allele": options.proxy_allele,
            "other_allele": options.proxy_other,
        }
    )
    # `match` gives a variant to one row only, so each spelling of a proxy has its own round.
    distinct = rows.drop_duplicates().assign(variant=-1, sign=0)
    for _, batch in distinct.groupby(distinct.groupby("id").cumcount()):
        matches = index.match(batch[rows.columns].reset_index(drop=True), keep_ambiguous)
        distinct.loc[batch.index, ["variant", "sign"]] = np.c_[matches.variant, matches.sign]
    found = rows.merge(distinct, how="left")
    return found.variant.to_numpy(), found.sign.to_numpy()
