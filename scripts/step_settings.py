"""Prints conf/steps.json: the parameters and files that each step's settings name."""

import json
from dataclasses import fields, is_dataclass

from crosspgs.settings import is_file, settings_of
from crosspgs.steps import STEPS, find_step


def wanted_by(step: str) -> dict[str, object]:
    kinds = settings_of(find_step(step)).values()
    own = [field for kind in kinds if is_dataclass(kind) for field in fields(kind)]
    return {
        "values": [field.name for field in own if not is_file(field)],
        "files": [field.name for field in own if is_file(field)],
        "everything": not all(map(is_dataclass, kinds)),
    }


def listing() -> str:
    lines = (f'  "{step}": {json.dumps(wanted_by(step))}' for step in STEPS)
    return "{\n" + ",\n".join(lines) + "\n}"


if __name__ == "__main__":
    print(listing())
