"""Reads users' YAML files."""

from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import Any, ClassVar

import yaml

from crosspgs.errors import InputError
from crosspgs.tables.text import composed, open_text


def read_yaml(path: Path, as_text: bool = False) -> Any:
    """Return the file's content. With `as_text`, no value becomes a number, a date or a truth."""
    with open_text(path) as stream:
        text = composed(stream.read())  # as the cells of tables are
    try:
        return yaml.load(text, _OnlyText if as_text else _NoRepeats)
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"{path.name}: it is not valid YAML: {problem:.300}") from None


class _NoRepeats(yaml.SafeLoader):
    """YAML readers keep the last of two equal keys, which would lose an entry silently."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = Counter(str(key.value) for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        if repeated := [key for key, count in keys.items() if count > 1]:
            raise yaml.YAMLError(f"'{repeated[0]}' is given twice")
        return super().construct_mapping(node, deep)


class _OnlyText(_NoRepeats):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
