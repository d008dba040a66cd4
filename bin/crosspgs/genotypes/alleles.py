"""Alleles as files spell them."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.tables.table import Table

BASES = pa.array(list("ACGT"))  # backwards, these are their complements
# PLINK's and VCF's names for an allele that nobody in the file has.
UNSEEN_ALLELES = pa.array(["0", "."])


def read_alleles(table: Table, column: str | None) -> pd.Series:
    """Return a column of alleles, NaN where missing, and all NaN if there is no column.

    `-` is not missing here: it is the deletion.
    """
    if not column:
        return pd.Series(index=range(len(table)), dtype="str")
    return table.text(column).mask(table.raw(column) == "-", "-")


def complements(alleles: pa.Array) -> pa.Array:
    """Return each single base as the other strand has it, and null for any other allele."""
    return BASES[::-1].cast(alleles.type).take(pc.index_in(alleles, BASES))


def name_unseen(allele: pa.Array, seen: pa.Array, effect: pa.Array, other: pa.Array) -> pa.Array:
    """Where a variant's `allele` is unseen, call it what the row pairs with the `seen` one.

    The first two arrays are the variants' alleles, and the last two those of a row for each.
    """
    unseen = pc.and_not(pc.is_in(allele, UNSEEN_ALLELES), pc.is_in(seen, UNSEEN_ALLELES))
    if not pc.any(unseen).as_py():
        return allele
    guesses = []  # the best first, each null where it does not apply
    for first, second in ((effect, other), (complements(effect), complements(other))):
        guesses.append(pc.if_else(pc.equal(seen, first), second, None))
        guesses.append(pc.if_else(pc.equal(seen, second), first, None))
    only_a_new_allele = pc.and_(other.is_null(), pc.not_equal(effect, seen))
    guesses.append(pc.if_else(only_a_new_allele, effect, None))
    return pc.if_else(unseen, pc.coalesce(*guesses, allele), allele)
