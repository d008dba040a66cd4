"""Tables of stand-ins for variants that were not genotyped."""

from pathlib import Path

import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.alleles import read_alleles
from crosspgs.tables.table import Table, read_table

# Our own name first, then those of PLINK's `--r2 in-phase` and of LDlink's LDproxy.
VARIANT = ["variant", "rsID", "SNP", "SNP_A", "query_snp"]
PROXY = ["proxy", "proxy_rsID", "proxy_SNP", "SNP_B", "RS_Number"]
PAIRS = ["alleles", "PHASE", "Correlated_Alleles"]
ALLELE = ["allele", "effect_allele"]
PROXY_ALLELE = ["proxy_allele", "proxy_effect_allele"]
PAIRED = r"^([\w-]+)=([\w-]+) ?[,/;] ?([\w-]+)=([\w-]+)$"
PHASED = r"^(\w)(\w)/(\w)(\w)$"


def read_proxies(path: Path) -> pd.DataFrame:
    """`variant allele proxy proxy_allele proxy_other r2`: a row for each stated pair of alleles."""
    table = read_table(path, expected=[*VARIANT, *PROXY])
    r2 = table.numbers("r2") if table.find("r2") else float("nan")
    names = {"variant": table.require(*VARIANT), "proxy": table.require(*PROXY)}
    rows = pd.DataFrame({role: table.text(column) for role, column in names.items()} | {"r2": r2})
    table.refuse("r2", ((rows.r2 < 0) | (rows.r2 > 1)).to_numpy(), "is not between 0 and 1.")
    rows = pd.concat([rows.assign(**pair) for pair in _allele_pairs(table)])
    return rows.sort_index(kind="stable").dropna(subset=["variant", "proxy"], ignore_index=True)


def _allele_pairs(table: Table) -> list[dict[str, pd.Series]]:
    if column := table.find(*PAIRS):
        cells = table.raw(column).str.upper()
        parts = cells.str.extract(PAIRED).fillna(cells.str.extract(PHASED))
        # PLINK runs an indel's alleles together, so that they cannot be told apart.
        bad = parts[0].isna() & ~cells.str.fullmatch(r"\w{2,}/\w{2,}")
        table.refuse(column, bad.to_numpy(), "does not pair the alleles as A=G,C=T or AG/CT do.")
        return [
            {"allele": parts[0], "proxy_allele": parts[1], "proxy_other": parts[3]},
            {"allele": parts[2], "proxy_allele": parts[3], "proxy_other": parts[1]},
        ]
    columns = {"allele": table.find(*ALLELE), "proxy_allele": table.find(*PROXY_ALLELE)}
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
