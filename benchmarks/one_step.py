"""Calls one step's function in a process of its own, whose time and memory can be measured."""

import base64
import inspect
import pickle
import sys
from pathlib import Path

from crosspgs.graph.jobs import function_of
from crosspgs.settings import typed


def step_command(step: str, **arguments) -> list[str]:
    """The command that writes into its working folder. `settings` may be a dictionary."""
    return [sys.executable, __file__, step, base64.b64encode(pickle.dumps(arguments)).decode()]


if __name__ == "__main__":
    function = function_of(sys.argv[1])
    arguments = pickle.loads(base64.b64decode(sys.argv[2]))
    wanted = inspect.signature(function).parameters
    settings = arguments.pop("settings", {})
    if "settings" in wanted:
        arguments["settings"] = typed(wanted["settings"].annotation, settings)
    function(**arguments, out=Path())
