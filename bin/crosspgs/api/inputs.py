"""Looks for the files that keywords name, as functions/inputs.nf does for the command."""

import glob
import os
import re
from pathlib import Path

import pandas as pd

from crosspgs.configuration.parameters import Rule
from crosspgs.errors import InputError
from crosspgs.graph.plan import Json
from crosspgs.tables.header import IID_NAMES, column_key
from crosspgs.tables.write import write_tsv

ALTERNATIVES = re.compile(r"\{([^{}]*)\}")  # as in chr{1,2}.bed


def look_for(name: str, rule: Rule, written: Path) -> Json:
    """What a name could mean, as a `Search` of configuration/inputs.py.

    `written` is the folder of the tables that were DataFrames. Those name other files from the
    working folder.
    """

    def seen(path: Path) -> Json:
        return {
            "path": str(path),
            "name": path.name,
            "bytes": path.stat().st_size,
            "is_folder": path.is_dir(),
            "parent": str(Path.cwd() if path.parent == written else path.parent),
        }

    formats = rule.get("formats", {})
    lists = [ending for files in formats.values() for some in files.values() for ending in some]
    suffixes = [*formats, *lists]
    globs = rule["format"] == "file-path-pattern"
    by_suffix = {suffix: matches(name + suffix, globs=globs) for suffix in ["", *formats]}
    stems = {
        str(path).removesuffix(suffix)
        for paths in by_suffix.values()
        for path in paths
        for suffix in suffixes
        if path.name.endswith(suffix)
    }
    beside = (Path(stem + suffix) for stem in stems for suffix in suffixes)
    return {
        "place": str(_in_full(name)),
        "matches": {suffix: list(map(seen, paths)) for suffix, paths in by_suffix.items()},
        "beside": [seen(path) for path in beside if os.path.isfile(path)],
    }


def matches(name: str, folder: str | None = None, globs: bool = True) -> list[Path]:
    """The file or folder of this name, or else the files that it matches, with chr2 before chr10.

    A name that stood in a file has that file's `folder` to start from, and can mean no folder.
    """
    literal = _in_full(name, folder)
    if os.path.isfile(literal) or (folder is None and os.path.isdir(literal)):
        return [literal]
    patterns = _spelt_out(os.path.expanduser(name)) if globs else []
    names = (match for one in patterns for match in glob.glob(one, root_dir=folder, recursive=True))
    paths = {_in_full(match, folder) for match in names}
    return sorted(
        filter(Path.is_file, paths),
        key=lambda path: re.sub("[0-9]+", lambda digits: digits[0].zfill(20), str(path)),
    )


def write_table(table: pd.DataFrame, path: Path) -> Path:
    """Write a DataFrame as a user would have, with its index if that holds the IDs.

    The ending of `path` says whether as text or as Parquet.
    """
    levels = {column_key(str(level)) for level in table.index.names}
    if levels & set(map(column_key, IID_NAMES)):
        table = table.reset_index([name for name in table.index.names if name not in table.columns])
    table = table.rename(columns=str)
    if not table.columns.is_unique:
        raise InputError(
            f"{path.stem}: two columns are called {table.columns[table.columns.duplicated()][0]}."
        )
    for column in table.columns:
        # As text, a missing ID would be NA, which can be somebody's name.
        if column_key(column) in map(column_key, IID_NAMES) and table[column].isna().any():
            is_blank = table[column].isna() & table.notna().any(axis=1)
            if is_blank.any():
                raise InputError(
                    f"{path.stem}: row {is_blank.argmax() + 1} has no {column}. Fill it or drop "
                    "the row."
                )
            table = table.dropna(how="all")
    mixed = table.select_dtypes(include=["object", "category"], exclude="str").columns
    table = table.astype(dict.fromkeys(mixed, "str"))
    if path.suffix == ".parquet":
        table.to_parquet(path, index=False)
    else:
        write_tsv(table, path)
    return path


def _in_full(name: str, folder: str | None = None) -> Path:
    return Path(folder or "", os.path.expanduser(name)).absolute()


def _spelt_out(pattern: str) -> list[str]:
    """A glob for each of the alternatives in braces, which Python's own globs lack."""
    braces = ALTERNATIVES.search(pattern)
    if not braces:
        return [pattern]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [one for choice in braces[1].split(",") for one in _spelt_out(before + choice + after)]
