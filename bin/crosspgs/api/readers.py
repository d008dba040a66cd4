"""Turns a pysnptools `SnpReader` into a .bed."""

from pathlib import Path
from typing import Any

import numpy as np

from crosspgs.errors import InputError
from crosspgs.parallel import chunks

GENOTYPES_AT_ONCE = 20_000_000


def is_reader(value: Any) -> bool:
    """Whether it is a pysnptools reader, which this tells without importing that library."""
    return hasattr(value, "sid_count")


def lacks_alleles(genotypes: Any) -> bool:
    """Of `genotypes` as it was given. Only a `Bed` and its subsets can tell theirs."""
    items = genotypes if isinstance(genotypes, list | tuple) else [genotypes]
    return any(is_reader(item) and _origin(item)[0] is None for item in items)


def as_bed(reader: Any, path: Path) -> Path:
    """Write `path`, unless the reader is a whole `Bed`, which is read where it stands."""
    from bed_reader import create_bed  # slow to load

    bed, people, variants = _origin(reader)
    if bed is reader and _is_plain(bed):
        return Path(bed.filename).absolute()
    if not (reader.iid_count and reader.sid_count):
        raise InputError("genotypes: the reader has no people or no variants.")
    lists = {"fid": reader.iid[:, 0], "iid": reader.iid[:, 1], "sid": reader.sid}
    if bed is None:  # the allele that it counts is called 1, as PLINK would
        lists |= {f"allele_{number}": np.full(reader.sid_count, number) for number in "12"}
    else:
        lists |= _from_files(bed, people, variants)
    if bed is None or bed._original_pos is not None:
        chromosome, _, position = np.nan_to_num(reader.pos).astype(np.int64).T
        lists |= {"chromosome": chromosome.astype(str), "bp_position": position}

    counts_a1 = bed is None or bed.count_A1
    # Not in a `with`, whose complaint about a short file would hide the error below.
    writer = create_bed(path, reader.iid_count, reader.sid_count, lists, counts_a1)
    for part in chunks(reader.sid_count, max(1, GENOTYPES_AT_ONCE // reader.iid_count)):
        values = reader[:, part].read().val
        if not np.isin(values[~np.isnan(values)], (0, 1, 2)).all():
            raise InputError(
                "genotypes: the reader has values other than 0, 1, 2 and NaN. Give it "
                "unstandardised calls, or give dosages as a .pgen or .bgen file."
            )
        for calls in values.T:
            writer.write(np.ascontiguousarray(calls))
    writer.close()
    return path


def _origin(reader: Any) -> tuple[Any, np.ndarray, np.ndarray]:
    """The `Bed` that the reader is cut from, if any, and its people's and variants' rows there.

    pysnptools has no public way to ask, and IDs would not do, since they may repeat.
    """
    from pysnptools.pstreader._subset import _PstSubset
    from pysnptools.snpreader import Bed

    if isinstance(reader, _PstSubset):
        bed, people, variants = _origin(reader._internal)
        return bed, people[reader._row_indexer], variants[reader._col_indexer]
    bed = reader if isinstance(reader, Bed) else None
    return bed, np.arange(reader.iid_count), np.arange(reader.sid_count)


def _is_plain(bed: Any) -> bool:
    """Whether the .fam and .bim beside it say all."""
    others = bed.fam_filename, bed.bim_filename
    replaced = bed._original_iid, bed._original_sid, bed._original_pos
    return all(part is None for part in (*others, *replaced))


def _from_files(bed: Any, people: np.ndarray, variants: np.ndarray) -> dict[str, np.ndarray]:
    """What the .fam and .bim hold, and a reader drops."""
    from bed_reader import open_bed

    files = open_bed(bed.filename, fam_location=bed.fam_filename, bim_location=bed.bim_filename)
    of_variants = ("chromosome", "bp_position", "allele_1", "allele_2")
    lists = {name: getattr(files, name)[people] for name in ("father", "mother", "sex")}
    return lists | {name: getattr(files, name)[variants] for name in of_variants}
