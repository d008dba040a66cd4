"""Proxies for the variants of a score that the cohort lacks: their table, and the choice."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.alleles import read_alleles
from crosspgs.genotypes.chromosomes import normalise_chromosomes
from crosspgs.genotypes.matching import VariantIndex
from crosspgs.tables.table import Table, read_table

# Each column's titles: ours, then those of PLINK's `--r2 in-phase` and of LDlink's LDproxy.
VARIANT_TITLES = ["variant", "rsID", "SNP", "SNP_A", "query_snp"]
PROXY_TITLES = ["proxy", "proxy_rsID", "proxy_SNP", "SNP_B", "RS_Number"]
PAIR_TITLES = ["alleles", "PHASE", "Correlated_Alleles"]
ALLELE_TITLES = ["allele", "effect_allele"]
PROXY_ALLELE_TITLES = ["proxy_allele", "proxy_effect_allele"]
PAIRED = r"^([\w-]+)=([\w-]+) ?[,/;] ?([\w-]+)=([\w-]+)$"  # A=G,C=T
PHASED = r"^(\w)(\w)/(\w)(\w)$"  # AG/CT

# The fates of a term that the table names.
USED = "used through a proxy"
UNPAIRED = "left out: --proxies pairs other alleles than the score's"
UNUSABLE = "left out: no proxy of it matches the genotypes"


def read_proxies(path: Path) -> pd.DataFrame:
    """Read --proxies, as a row for each pair of alleles that it states.

    The columns are `variant`, `allele`, `proxy`, `proxy_allele`, `proxy_other` and `r2`.
    """
    table = read_table(path, expected=[*VARIANT_TITLES, *PROXY_TITLES])
    r2 = table.numbers("r2") if table.find("r2") else float("nan")
    names = {"variant": table.require(*VARIANT_TITLES), "proxy": table.require(*PROXY_TITLES)}
    rows = pd.DataFrame({role: table.text(column) for role, column in names.items()} | {"r2": r2})
    table.refuse("r2", ((rows.r2 < 0) | (rows.r2 > 1)).to_numpy(), "is not between 0 and 1.")
    rows = pd.concat([rows.assign(**pair) for pair in _allele_pairs(table)])
    return rows.sort_index(kind="stable").dropna(subset=["variant", "proxy"], ignore_index=True)


def _allele_pairs(table: Table) -> list[dict[str, pd.Series]]:
    """Return the columns of alleles for each pair that a row states, which is one or both."""
    column = table.find(*PAIR_TITLES)
    if column:
        cells = table.raw(column).str.upper()
        parts = cells.str.extract(PAIRED).fillna(cells.str.extract(PHASED))
        # PLINK runs an indel's alleles together, so that they cannot be told apart.
        bad = parts[0].isna() & ~cells.str.fullmatch(r"\w{2,}/\w{2,}")
        table.refuse(column, bad.to_numpy(), "does not pair the alleles as A=G,C=T or AG/CT do.")
        return [
            {"allele": parts[0], "proxy_allele": parts[1], "proxy_other": parts[3]},
            {"allele": parts[2], "proxy_allele": parts[3], "proxy_other": parts[1]},
        ]
    columns = {
        "allele": table.find(*ALLELE_TITLES),
        "proxy_allele": table.find(*PROXY_ALLELE_TITLES),
    }
    pair = {}
    for role, name in columns.items():
        if name is None:
            raise InputError(
                f"{table.name}: it does not say which allele of a proxy goes with which allele of "
                "its variant. Add the columns allele and proxy_allele."
            )
        pair[role] = read_alleles(table, name).str.upper()
        table.refuse(name, pair[role].isna().to_numpy(), "is no allele. Fill it or drop the row.")
    return [pair | {"proxy_other": read_alleles(table, table.find("proxy_other_allele"))}]


def choose_proxies(
    terms: pd.DataFrame, proxies: pd.DataFrame, index: VariantIndex, keep_ambiguous: bool
) -> pd.DataFrame:
    """Choose a proxy for each of the `terms` that the table of `proxies` names.

    Returns `variant`, `sign`, `proxy`, `r2` and `fate`, under the terms' index. The usable proxy
    with the highest r2 wins; among equals, the first listed.
    """
    listed = proxies.assign(name=_comparable(proxies.variant), order=range(len(proxies)))
    options = _names(terms).merge(listed.drop(columns="variant"))
    alleles = terms.loc[options.term, ["effect_allele", "other_allele"]].reset_index(drop=True)
    is_effect = options.allele == alleles.effect_allele.str.upper()
    is_other = options.allele == alleles.other_allele.str.upper()
    paired = is_effect.astype(int) - is_other  # 0 if the row's allele is neither of the term's

    variant, sign = _match_proxies(options, index, keep_ambiguous)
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
    return pd.DataFrame({"term": names.index, "name": _comparable(names)})


def _comparable(names: pd.Series) -> pd.Series:
    return names.str.lower().str.removeprefix("chr")


def proxy_rows(proxies: pd.DataFrame) -> pd.DataFrame:
    """The proxies themselves, as rows for `VariantIndex`."""
    site = proxies.proxy.str.extract(r"^(\w+):(\d+)$")
    return pd.DataFrame(
        {
            "id": proxies.proxy.str.lower(),
            "chrom": normalise_chromosomes(site[0]),
            "pos": site[1].astype(float),
            "effect_allele": proxies.proxy_allele,
            "other_allele": proxies.proxy_other,
        }
    )


def _match_proxies(
    options: pd.DataFrame, index: VariantIndex, keep_ambiguous: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each proxy's variant, and 1 if its `proxy_allele` is a1, else -1."""
    rows = proxy_rows(options)
    # `match` gives a variant to one row only, so each spelling of a proxy has its own round.
    distinct = rows.drop_duplicates().assign(variant=-1, sign=0)
    for _, batch in distinct.groupby(distinct.groupby("id").cumcount()):
        matches = index.match(batch[rows.columns].reset_index(drop=True), keep_ambiguous)
        distinct.loc[batch.index, ["variant", "sign"]] = np.c_[matches.variant, matches.sign]
    matched = rows.merge(distinct, how="left")
    return matched.variant.to_numpy(), matched.sign.to_numpy()
