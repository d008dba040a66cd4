"""Finds the files that keywords name, and writes as files what a caller holds in memory."""

import os
import re
from glob import glob
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.formats import READERS
from crosspgs.parallel import chunks
from crosspgs.tables.header import IID_NAMES, column_key
from crosspgs.tables.write import write_tsv

# As in functions/genotypes.nf: what may list a file's variants, and its people.
SIDECARS = {
    ".bed": ([".bim"], [".fam"]),
    ".pgen": ([".pvar", ".pvar.zst", ".bim"], [".psam", ".fam"]),
}
GENOTYPES_AT_ONCE = 50_000_000


def find_files(name: str, value: Any, scratch: Path) -> list[Path]:
    if isinstance(value, pd.DataFrame):
        ids_in_index = {column_key(str(level)) for level in value.index.names} & set(
            map(column_key, IID_NAMES)
        )
        table = (value.reset_index() if ids_in_index else value).rename(columns=str)
        mixed = table.select_dtypes(include=["object", "category"], exclude="str").columns
        write_tsv(table.astype(dict.fromkeys(mixed, "str")), scratch / f"{name}.tsv")
        return [scratch / f"{name}.tsv"]
    if isinstance(value, list | tuple):
        return [
            path
            for k, own in enumerate(value)
            for path in find_files(
                f"{name}{k + 1}" if isinstance(own, pd.DataFrame) else name, own, scratch
            )
        ]
    if name == "genotypes" and hasattr(value, "sid_count"):
        return [_as_bed(value, scratch / "genotypes.bed")]
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} takes a path or a DataFrame, not a {type(value).__name__}")
    written = os.path.expanduser(value)
    complete = name != "genotypes" or Path(written).suffix in READERS
    for pattern in [written] if complete else [*(written + suffix for suffix in READERS), written]:
        if found := [
            own
            for own in ([pattern] if os.path.isfile(pattern) else glob(pattern))
            if os.path.isfile(own)
        ]:
            found.sort(key=lambda own: re.sub(r"\d+", lambda digits: digits[0].zfill(20), own))
            return [Path(own).absolute() for own in found]
    raise InputError(f"{name}: no file matches {written}")


def sidecars(genotypes: Path) -> list[Path]:
    if genotypes.suffix not in SIDECARS:
        raise InputError(f"genotypes: {genotypes.name} is none of {', '.join(READERS)}.")
    found = []
    for suffixes in SIDECARS[genotypes.suffix]:
        found.append(next(filter(Path.exists, map(genotypes.with_suffix, suffixes)), None))
        if found[-1] is None:
            raise InputError(f"genotypes: there is no {suffixes[0]} beside {genotypes}.")
    return list(filter(None, found))


def _as_bed(reader: Any, path: Path) -> Path:
    """A pysnptools reader's calls. A whole `Bed` is read where it stands."""
    from bed_reader import create_bed  # slow to load, as is the next
    from pysnptools.snpreader import Bed

    whole = type(reader) is Bed and reader.fam_filename is None and reader.bim_filename is None
    if whole and Path(reader.filename).suffix == ".bed":
        return Path(reader.filename).absolute()
    chromosome, _, position = np.nan_to_num(reader.pos).astype(np.int64).T
    # A reader has no alleles, so the one that it counts is called 1, as PLINK would.
    alleles = {"allele_1": ["1"] * reader.sid_count, "allele_2": ["2"] * reader.sid_count}
    lists = {"fid": reader.iid[:, 0], "iid": reader.iid[:, 1], "sid": reader.sid}
    lists |= {"chromosome": chromosome.astype(str), "bp_position": position} | alleles
    with create_bed(path, reader.iid_count, reader.sid_count, lists) as writer:
        for part in chunks(reader.sid_count, max(1, GENOTYPES_AT_ONCE // reader.iid_count)):
            values = reader[:, part].read(dtype=np.float32).val
            if not np.isin(values[~np.isnan(values)], (0, 1, 2)).all():
                raise InputError(
                    "genotypes: the reader has values other than 0, 1, 2 and NaN. Give it "
                    "unstandardised calls, or give dosages as a .pgen or .bgen file."
                )
            for calls in values.T:
                writer.write(np.ascontiguousarray(calls))
    return path
