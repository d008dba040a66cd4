"""Turns the pipeline's parameters into the dataclasses that a step asks for.

A step's `settings`, and a risk step's `staged`, is a frozen dataclass whose fields are parameters.
Those of type `Path` are files. That is the one list of the parameters that the step depends on: its
tasks get no others, so that -resume keeps them while the others change.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

Typed = TypeVar("Typed")
FROM_PARAMETERS = ("settings", "staged")


def typed(kind: type[Typed], values: Mapping[str, Any]) -> Typed:
    """The dataclass `kind`, every field of which must be in `values`.

    A field of type `list[str]` may be there as text with commas.
    """
    assert is_dataclass(kind)
    given = {field.name: values[field.name] for field in fields(kind)}
    for field in fields(kind):
        if field.type == list[str] and not isinstance(given[field.name], list):
            given[field.name] = split_list(given[field.name])
    return kind(**given)


def split_list(value: object) -> list[str]:
    """The distinct items of a text with commas, in their order. None has no items."""
    items = [] if value is None else str(value).split(",")
    return list(dict.fromkeys(item.strip() for item in items if item.strip()))
