"""Finds the files that keywords name, and writes as files what a caller holds in memory."""

import os
import re
from collections.abc import Mapping
from glob import glob
from pathlib import Path
from typing import Any

import pandas as pd

from crosspgs.api.parameters import rules
from crosspgs.api.readers import as_bed, is_reader
from crosspgs.errors import InputError
from crosspgs.genotypes.formats import READERS
from crosspgs.settings import split_list
from crosspgs.tables.header import FID_NAMES, IID_NAMES, column_key
from crosspgs.tables.write import write_tsv

# As in functions/genotypes.nf: what may list a file's variants, and its people.
SIDECARS = {
    ".bed": ([".bim"], [".fam"]),
    ".pgen": ([".pvar", ".pvar.zst", ".bim"], [".psam", ".fam"]),
}


def find_files(name: str, value: Any, scratch: Path, number: str = "") -> list[Path]:
    """`number` is its place in a list, which keeps apart the files that are written."""
    if isinstance(value, pd.DataFrame | pd.Series) and name != "genotypes":
        return [_as_table(pd.DataFrame(value), scratch / f"{name}{number}.tsv")]
    if is_reader(value) and name == "genotypes":
        return [as_bed(value, scratch / f"{name}{number}.bed")]
    if isinstance(value, list | tuple):
        if not value:
            raise InputError(f"{name}: the list is empty.")
        return [
            path
            for k, own in enumerate(value, 1)
            for path in find_files(name, own, scratch, f"{number}{k}")
        ]
    if not isinstance(value, str | os.PathLike):
        held = "pysnptools reader" if name == "genotypes" else "DataFrame"
        raise TypeError(f"{name} takes a path or a {held}, not a {type(value).__name__}")
    written = os.path.expanduser(value)
    if rules().get(name, {}).get("folder"):
        if not os.path.isdir(written):
            raise InputError(f"{name}: there is no folder {written}")
        return [Path(written).absolute()]
    complete = name != "genotypes" or written.endswith(tuple(READERS))
    for pattern in [written] if complete else [*(written + suffix for suffix in READERS), written]:
        if found := [
            own
            for own in ([pattern] if os.path.isfile(pattern) else glob(pattern))
            if os.path.isfile(own)
        ]:
            found.sort(key=lambda own: re.sub(r"\d+", lambda digits: digits[0].zfill(20), own))
            return [Path(own).absolute() for own in found]
    raise InputError(f"{name}: no file matches {written}")


def with_categories(parameters: Mapping[str, Any]) -> str | None:
    """`categorical`, with the covariates of that type, whose numbers would pass for amounts."""
    named, covar = split_list(parameters["categorical"]), parameters["covar"]
    if isinstance(covar, pd.DataFrame | pd.Series):
        chosen = set(map(column_key, split_list(parameters["covar_cols"])))
        for name, kind in pd.DataFrame(covar).rename(columns=str).dtypes.items():
            key = column_key(name)
            used = key in chosen if chosen else key not in map(column_key, (*FID_NAMES, *IID_NAMES))
            if used and isinstance(kind, pd.CategoricalDtype):
                named.append(name)
    return ",".join(dict.fromkeys(named)) or None


def sidecars(genotypes: Path) -> list[Path]:
    if genotypes.suffix not in SIDECARS:
        raise InputError(f"genotypes: {genotypes.name} is none of {', '.join(READERS)}.")
    found = []
    for suffixes in SIDECARS[genotypes.suffix]:
        found.append(next(filter(Path.exists, map(genotypes.with_suffix, suffixes)), None))
        if found[-1] is None:
            raise InputError(f"genotypes: there is no {suffixes[0]} beside {genotypes}.")
    return list(filter(None, found))


def _as_table(table: pd.DataFrame, path: Path) -> Path:
    levels = {column_key(str(level)) for level in table.index.names}
    if levels & set(map(column_key, IID_NAMES)):
        table = table.reset_index([own for own in table.index.names if own not in table.columns])
    table = table.rename(columns=str)
    if not table.columns.is_unique:
        raise InputError(
            f"{path.stem}: two columns are called {table.columns[table.columns.duplicated()][0]}."
        )
    mixed = table.select_dtypes(include=["object", "category"], exclude="str").columns
    write_tsv(table.astype(dict.fromkeys(mixed, "str")), path)
    return path
