"""Turns the pipeline's parameters into the dataclasses that a step asks for.

A step's `settings`, and a risk step's `staged`, is a frozen dataclass whose fields are parameters.
Those of type `Path` are files. That is the one list of what the step depends on: conf/steps.json,
by which Nextflow hands each task its own parameters and no others, is made from it.
"""

from collections.abc import Callable, Mapping
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

Typed = TypeVar("Typed")
FROM_PARAMETERS = ("settings", "staged")
ONE_FILE, FILES = (Path, Path | None), list[Path]


def is_file(field: Field) -> bool:
    return field.type in (*ONE_FILE, FILES)


def typed(kind: type[Typed], values: Mapping[str, Any]) -> Typed:
    """The fields of `kind`, every one of which must be in `values`. Files are there as lists."""
    assert is_dataclass(kind)
    given = {field.name: values[field.name] for field in fields(kind)}
    for field in fields(kind):
        if field.type in ONE_FILE:
            given[field.name] = next(iter(given[field.name]), None)
        elif field.type == list[str] and not isinstance(given[field.name], list):
            given[field.name] = split_list(given[field.name])
    return kind(**given)


def split_list(value: object) -> list[str]:
    items = [] if value is None else str(value).split(",")
    return list(dict.fromkeys(item.strip() for item in items if item.strip()))


def settings_of(step: Callable[..., None]) -> dict[str, Any]:
    """The types of the step's arguments that are made from the parameters."""
    return {name: kind for name, kind in step.__annotations__.items() if name in FROM_PARAMETERS}


def call_step(step: Callable[..., None], parameters: Mapping[str, Any], **arguments: Any) -> None:
    for name, kind in settings_of(step).items():
        arguments[name] = typed(kind, parameters) if isinstance(kind, type) else dict(parameters)
    step(**arguments)
