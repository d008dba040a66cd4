"""Alleles as files spell them."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.tables.table import Table

BASES = pa.array(list("ACGT"))  # in this order, a base's complement is 3 minus its index
UNSEEN = pa.array(["0", "."])  # PLINK's and VCF's name for an allele that nobody in the file has


def read_alleles(table: Table, column: str | None) -> pd.Series:
    """As text, but `-` is an allele: the deletion. With no column, all are missing."""
    if not column:
        return pd.Series(index=range(len(table)), dtype="str")
    return table.text(column).mask(table.raw(column) == "-", "-")


def name_unseen(allele: pa.Array, seen: pa.Array, effect: pa.Array, other: pa.Array) -> pa.Array:
    """Where a variant's `allele` is unseen, call it what the row pairs with the `seen` one."""
    unseen = pc.and_not(pc.is_in(allele, UNSEEN), pc.is_in(seen, UNSEEN))
    if not pc.any(unseen).as_py():
        return allele
    mirror = BASES[::-1].cast(allele.type)
    strands = [(effect, other), [mirror.take(pc.index_in(x, BASES)) for x in (effect, other)]]
    partners = [
        pc.if_else(pc.equal(seen, own), partner, None)
        for pair in strands
        for own, partner in (pair, pair[::-1])
    ]
    lone = pc.if_else(pc.and_(other.is_null(), pc.not_equal(effect, seen)), effect, None)
    return pc.if_else(unseen, pc.coalesce(*partners, lone, allele), allele)
