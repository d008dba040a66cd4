"""Checks keywords against nextflow_schema.json, as functions/parameters.nf checks options."""

import json
import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any

import numpy as np

from crosspgs.errors import InputError
from crosspgs.launcher import pipeline_folder

TYPES: dict[str, Any] = {"boolean": bool, "integer": int, "number": int | float, "string": str}


@cache
def _groups() -> dict[str, dict[str, Any]]:
    groups = json.loads((pipeline_folder() / "nextflow_schema.json").read_text())["$defs"]
    return {name: group["properties"] for name, group in groups.items()}


@cache
def rules() -> dict[str, dict[str, Any]]:
    """Of every parameter that a step may ask for."""
    own = [group for name, group in _groups().items() if name != "platform"]
    return {name: rule for group in own for name, rule in group.items() if name != "outdir"}


def _not_acted_on(given: Mapping[str, Any]) -> dict[str, str]:
    """The pipeline's parameters that the API lacks, and what to do instead."""
    risk = _groups()["risk"].keys() - {"ancestry"}  # which groups the metrics too
    if any(given.get(name) is not None for name in ("people", "followup")):
        risk = set()
    return (
        dict.fromkeys(risk, "Absolute risk needs `people` or `followup`.")
        | dict.fromkeys(_groups()["platform"], "It is for `crosspgs run`; here there is `threads`.")
        | {"outdir": "Call .save(folder) on the result."}
    )


def names_files(name: str) -> bool:
    return rules()[name].get("format", "").startswith("file-path")


def trains_onset(values: Mapping[str, Any]) -> bool:
    """With no other source of a score, the follow-up takes the place of `pheno`."""
    sources = ["genotypes", "followup", "pheno", "model"]
    if "weights" not in (values["borrow"] or ""):  # or they join the score that is trained
        sources.append("weights")
    return [name for name in sources if values[name] is not None] == ["genotypes", "followup"]


def read_parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter, checked, or at its default. Files and tables stay as they were given."""
    for name, instead in _not_acted_on(given).items():
        if name in given:
            raise TypeError(f"unexpected keyword {name!r}. {instead}")
    for name in sorted(given.keys() - rules().keys()):
        close = get_close_matches(name, rules(), 1)
        raise TypeError(
            f"unexpected keyword {name!r}" + (f". Did you mean {close[0]!r}?" if close else "")
        )
    values = {
        name: rule.get("default") if given.get(name) is None else _checked(name, given[name])
        for name, rule in rules().items()
    }
    present = values | ({"pheno": True} if trains_onset(values) else {})
    for name, rule in rules().items():
        wanted = given.get(name) is not None and values[name] is not False
        if wanted and all(present[other] is None for other in rule.get("needs", [name])):
            raise InputError(f"{name} needs {' or '.join(rule['needs'])}.")
        for other in rule.get("excludes", []):
            if wanted and values[other] is not None:
                raise InputError(f"{name} cannot be used with {other}.")
    return values


def _checked(name: str, value: Any) -> Any:
    rule = rules()[name]
    if names_files(name):
        return value
    value = value.item() if isinstance(value, np.generic) else value
    if rule["type"] == "string" and "enum" not in rule:
        listed = (
            [f"{k}={v}" for k, v in value.items()]
            if isinstance(value, Mapping)
            else np.atleast_1d(sorted(value) if isinstance(value, set) else value)
        )
        value = ",".join(map(str, listed))
    if not isinstance(value, TYPES[rule["type"]]) or not (
        isinstance(value, bool) == (rule["type"] == "boolean")
        and ("minimum" not in rule or rule["minimum"] <= value <= rule["maximum"])
        and value in rule.get("enum", [value])
        and re.fullmatch(rule.get("pattern", "(?s).*"), str(value))
    ):
        limits = {key: rule[key] for key in ("type", "minimum", "maximum", "enum") if key in rule}
        takes = "" if "pattern" in rule else f" It takes {limits}."
        raise InputError(f"{name} cannot be {value!r}. {rule['description']}{takes}")
    return value
