"""Other ways to write the same variant: inside its ID, or with bases that both alleles share."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.genotypes.chromosomes import normalise_chromosomes

PLACE_IN_ID = r"(?i)^(?:chr)?(?P<chrom>\d{1,2}|[XY])[:_-](?P<pos>\d{1,12})(?:$|[:_-])"
ALLELES_IN_ID = r"(?i)\d[:_-](?P<first>[ACGT]+)[:_/-](?P<second>[ACGT]+)(?:$|[:_;])"


def places_in_ids(ids: pd.Series, human: bool) -> pd.DataFrame:
    """`chrom pos` from IDs such as 1:4293 or chr1_4293_A_G; missing for other IDs."""
    parts = pc.extract_regex(pa.array(ids, pa.large_string()), PLACE_IN_ID)
    chrom = normalise_chromosomes(pc.struct_field(parts, "chrom").to_pandas(), human)
    pos = pc.struct_field(parts, "pos").cast(pa.float64()).to_pandas()
    return pd.DataFrame({"chrom": chrom, "pos": pos}).set_axis(ids.index)


def other_alleles_in_ids(ids: pd.Series, effect: pd.Series) -> pd.Series:
    """The allele that an ID such as 1:4293:A:G pairs with the `effect` allele, if it has that."""
    parts = pc.extract_regex(pa.array(ids.str.upper(), pa.large_string()), ALLELES_IN_ID)
    first = pc.struct_field(parts, "first").to_pandas().set_axis(ids.index)
    second = pc.struct_field(parts, "second").to_pandas().set_axis(ids.index)
    effect = effect.str.upper()
    return second.where(first == effect).fillna(first.where(second == effect))


def without_shared_bases(
    first: pa.Array, second: pa.Array
) -> tuple[pa.Array, pa.Array, np.ndarray, np.ndarray]:
    """Shorten pairs such as CTT and CT to CT and C, as splitting a multi-allelic site should have.

    Returns the alleles, the mask of the pairs that changed, and how far each position moves.
    """
    shortest = pc.min_element_wise(
        pc.binary_length(first), pc.binary_length(second), skip_nulls=False
    )
    long_rows = np.flatnonzero(shortest.fill_null(0).to_numpy() > 1)
    long_pairs = zip(
        first.take(long_rows).to_pylist(), second.take(long_rows).to_pylist(), strict=True
    )
    changed = np.zeros(len(first), bool)
    shift = np.zeros(len(first), np.int64)
    short_first = []
    short_second = []
    for row, (one, other) in zip(long_rows, long_pairs, strict=True):
        if not set(one + other) <= set("ACGT"):
            continue
        removable = min(len(one), len(other)) - 1  # each allele keeps a base
        at_end = shared_start(one[::-1], other[::-1], removable)
        at_start = shared_start(one, other, removable - at_end)
        if at_start or at_end:
            changed[row] = True
            shift[row] = at_start
            short_first.append(one[at_start : len(one) - at_end])
            short_second.append(other[at_start : len(other) - at_end])
    if changed.any():
        first = pc.replace_with_mask(first, pa.array(changed), pa.array(short_first, first.type))
        second = pc.replace_with_mask(
            second, pa.array(changed), pa.array(short_second, second.type)
        )
    return first, second, changed, shift


def shared_start(first: str, second: str, most: int) -> int:
    """How many letters two texts have in common at their start, up to `most`."""
    return next((place for place in range(most) if first[place] != second[place]), most)
