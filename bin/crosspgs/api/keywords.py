"""Turns the API's keywords into what a user of the command would have typed."""

import json
import os
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.api.inputs import look_for, write_table
from crosspgs.api.readers import as_bed, is_reader
from crosspgs.configuration.parameters import names_files, read_rules
from crosspgs.errors import InputError
from crosspgs.graph.plan import Json
from crosspgs.launcher import pipeline_folder
from crosspgs.settings import split_list
from crosspgs.tables.header import FID_NAMES, IID_NAMES, column_key

SCHEMA = pipeline_folder() / "nextflow_schema.json"
RULES = read_rules(SCHEMA)


def as_typed(
    keywords: Mapping[str, Any], folder: Path
) -> tuple[dict[str, str], dict[str, list[Json]]]:
    """The text of each keyword, and the searches for the files that they name.

    Tables and genotypes that are held in memory are written into `folder`.
    """
    _refuse_unknown(keywords)
    folder.mkdir(parents=True, exist_ok=True)
    typed, searches = {}, {}
    for name, value in keywords.items():
        if value is None:
            continue
        if names_files(RULES[name]):
            paths = _paths(name, value, folder)
            typed[name] = ", ".join(path.removeprefix(f"{folder}/") for path in paths)
            searches[name] = [look_for(path, RULES[name], folder) for path in paths]
        else:
            typed[name] = _text(value)
    categorical = split_list(typed.get("categorical")) + _categories(keywords.get("covar"), typed)
    return typed | {"categorical": ",".join(dict.fromkeys(categorical))}, searches


def _refuse_unknown(keywords: Mapping[str, Any]) -> None:
    for name in sorted(keywords.keys() - RULES.keys()):
        advice = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, RULES, 1))
        if name == "outdir":
            advice = " Call .save(folder) on the result."
        if name in json.loads(SCHEMA.read_bytes())["$defs"]["platform"]["properties"]:
            advice = " It is for `crosspgs run`; here there is `threads`."
        raise TypeError(f"unexpected keyword {name!r}.{advice}")


def _text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, Mapping):
        return ",".join(f"{key}={item}" for key, item in value.items())
    if isinstance(value, set):
        value = sorted(value)
    return ",".join(map(str, value)) if pd.api.types.is_list_like(value) else str(value)


def _paths(name: str, value: Any, folder: Path, number: str = "") -> list[str]:
    """`number` is the value's place in a list, which keeps apart the files that are written."""
    if isinstance(value, list | tuple):
        if not value:
            raise InputError(f"{name}: the list is empty.")
        return [
            path
            for place, item in enumerate(value, 1)
            for path in _paths(name, item, folder, f"{number}{place}")
        ]
    if name == "genotypes" and is_reader(value):
        value = as_bed(value, folder / f"{name}{number}.bed")
    elif name != "genotypes" and isinstance(value, pd.DataFrame | pd.Series):
        # Only Parquet shows the reader of records that codes were held as numbers.
        ending = "parquet" if name == "records" else "tsv"
        value = write_table(pd.DataFrame(value), folder / f"{name}{number}.{ending}")
    elif name == "risk_models" and isinstance(value, Mapping):
        from crosspgs.api.risk import write_models  # few runs need YAML

        value = write_models(value, folder)
    if not isinstance(value, str | os.PathLike):
        held = "pysnptools reader" if name == "genotypes" else "DataFrame"
        raise TypeError(f"{name} takes a path or a {held}, not a {type(value).__name__}")
    return [os.fspath(value)]


def _categories(covar: Any, typed: Mapping[str, str]) -> list[str]:
    """The covariates in use whose type is `category`. In a file they would pass for amounts."""
    if not isinstance(covar, pd.DataFrame | pd.Series):
        return []
    chosen = set(map(column_key, split_list(typed.get("covar_cols"))))
    id_columns = set(map(column_key, (*FID_NAMES, *IID_NAMES)))
    categories = []
    for name, dtype in pd.DataFrame(covar).rename(columns=str).dtypes.items():
        in_use = column_key(name) in chosen if chosen else column_key(name) not in id_columns
        if in_use and isinstance(dtype, pd.CategoricalDtype):
            categories.append(name)
    return categories
