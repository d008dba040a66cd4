"""Other ways to write the same variant: inside its ID, or with bases that both alleles share."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.genotypes.chromosomes import normalise_chromosomes

PLACE = r"(?i)^(?:chr)?(?P<chrom>\d{1,2}|[XY])[:_-](?P<pos>\d{1,12})(?:$|[:_-])"
ALLELES = r"(?i)\d[:_-](?P<first>[ACGT]+)[:_/-](?P<second>[ACGT]+)(?:$|[:_;])"


def places_in_ids(ids: pd.Series, human: bool) -> pd.DataFrame:
    """`chrom pos` from IDs such as 1:4293 or chr1_4293_A_G; missing for other IDs."""
    parts = pc.extract_regex(pa.array(ids, pa.large_string()), PLACE)
    chrom = normalise_chromosomes(pc.struct_field(parts, "chrom").to_pandas(), human)
    pos = pc.struct_field(parts, "pos").cast(pa.float64()).to_pandas()
    return pd.DataFrame({"chrom": chrom, "pos": pos}).set_axis(ids.index)


def other_alleles_in_ids(ids: pd.Series, effect: pd.Series) -> pd.Series:
    """The allele that an ID such as 1:4293:A:G pairs with the `effect` allele, if it has that."""
    parts = pc.extract_regex(pa.array(ids.str.upper(), pa.large_string()), ALLELES)
    first, second = (pc.struct_field(parts, k).to_pandas().set_axis(ids.index) for k in (0, 1))
    effect = effect.str.upper()
    return second.where(first == effect).fillna(first.where(second == effect))


def without_shared_bases(
    first: pa.Array, second: pa.Array
) -> tuple[pa.Array, pa.Array, np.ndarray, np.ndarray]:
    """Shorten pairs such as CTT and CT to CT and C, as splitting a multi-allelic site should have.

    Returns the alleles, the mask of the pairs that changed, and how far each position moves.
    """
    shortest = pc.min_element_wise(*map(pc.binary_length, (first, second)), skip_nulls=False)
    changed = shortest.fill_null(0).to_numpy() > 1
    shift, rows = np.zeros(len(first), np.int64), np.flatnonzero(changed)
    shorter: tuple[list[str], list[str]] = ([], [])
    for row, *pair in zip(rows, *(x.take(rows).to_pylist() for x in (first, second)), strict=True):
        spare = min(map(len, pair)) - 1 if set("".join(pair)) <= set("ACGT") else 0
        end = _shared(pair[0][::-1], pair[1][::-1], spare)
        start = _shared(pair[0], pair[1], spare - end)
        changed[row], shift[row] = start + end > 0, start
        if changed[row]:
            for kept, allele in zip(shorter, pair, strict=True):
                kept.append(allele[start : len(allele) - end])
    if changed.any():
        first, second = (
            pc.replace_with_mask(alleles, pa.array(changed), pa.array(kept, alleles.type))
            for alleles, kept in zip((first, second), shorter, strict=True)
        )
    return first, second, changed, shift


def _shared(first: str, second: str, most: int) -> int:
    return next((place for place in range(most) if first[place] != second[place]), most)
