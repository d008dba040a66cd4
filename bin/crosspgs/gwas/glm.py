"""Writes a GWAS in the columns of `plink2 --glm`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.gwas.effects import Gwas
from crosspgs.stats.p_values import p_text
from crosspgs.tables.write import write_tsv


def variant_columns(variants: pd.DataFrame) -> pa.Table:
    """Return the columns that describe `variants`. As in PLINK, a .bim's first allele is ALT."""
    columns = variants[["chrom", "pos", "id", "a2", "a1"]].astype(str)
    table = pa.Table.from_pandas(columns, preserve_index=False)
    table = table.rename_columns(["#CHROM", "POS", "ID", "REF", "ALT"])
    return table.append_column("A1", table["ALT"])


def write_glm(stem: Path, variants: pa.Table, gwas: Gwas) -> None:
    """Write <stem>.glm.linear or <stem>.glm.logistic.hybrid.

    `variants` comes from `variant_columns`, and `gwas` covers the same variants.
    """

    def numbers(values: np.ndarray) -> pa.Array:
        return pa.array(values, from_pandas=True)

    shared = {"TEST": pa.repeat("ADD", len(variants)), "OBS_CT": gwas.n.astype(np.int32)}
    if gwas.firth is None:
        suffix = "linear"
        columns = shared | {"BETA": numbers(gwas.beta), "SE": numbers(gwas.se)}
        columns["T_STAT"] = numbers(gwas.beta / gwas.se)
    else:
        suffix = "logistic.hybrid"
        columns = {"FIRTH?": pc.if_else(gwas.firth, "Y", "N")} | shared
        columns |= {"OR": numbers(np.exp(gwas.beta)), "LOG(OR)_SE": numbers(gwas.se)}
        columns["Z_STAT"] = numbers(gwas.z)
    error = pc.if_else(np.isnan(gwas.z), "NOT_ESTIMABLE", ".")
    if gwas.biased is not None:
        error = pc.if_else(gwas.biased, "DIFFERENTIAL_MISSINGNESS", error)
    columns |= {"P": p_text(gwas.z), "ERRCODE": error}
    table = pa.table(dict(zip(variants.column_names, variants.columns, strict=True)) | columns)
    write_tsv(table, stem.with_name(f"{stem.name}.glm.{suffix}"))
