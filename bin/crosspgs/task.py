"""Runs a step as a pipeline task: arguments in, bad input out as one message."""

import argparse
import gc
import inspect
import json
import re
import sys
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crosspgs.errors import InputError
from crosspgs.progress import shown
from crosspgs.settings import FROM_PARAMETERS, call_step
from crosspgs.steps import find_step

BAD_INPUT = 65  # EX_DATAERR; the pipeline never retries it
DISK_FULL = 74  # EX_IOERR; conf/tasks.config has the message, since a full disk takes none
OUT_OF_MEMORY = 137  # as if killed for it, so that it is retried with more

# NumPy's errors carry no errno, so a full disk is known by its words.
NO_SPACE = r"No space left|[Qq]uota exceeded|Not enough free space|\d+ requested and \d+ written"

_READERS: dict[Any, Callable[[str], Any]] = {bool: json.loads, dict[str, Any]: json.loads}


def run_task(name: str) -> None:
    """Call a step with one command-line option per argument, typed by its annotation."""
    gc.disable()  # it would take a third of the time that imports do
    step = find_step(name)
    gc.freeze()
    gc.enable()
    parser = argparse.ArgumentParser(description=step.__doc__)
    parser.add_argument("--settings", dest="parameters", required=True, type=_read_settings)
    for name, argument in inspect.signature(step).parameters.items():
        if name not in FROM_PARAMETERS:
            kind, many = argument.annotation, typing.get_origin(argument.annotation) is list
            parser.add_argument(
                "--" + name.replace("_", "-"),
                type=typing.get_args(kind)[0] if many else _READERS.get(kind, kind),
                nargs="*" if many else None,
                required=argument.default is argument.empty,
                default=argument.default,
            )

    try:
        with shown():
            call_step(step, **vars(parser.parse_args()))
    except (InputError, OSError) as error:
        if re.search(NO_SPACE, str(error)):
            sys.exit(DISK_FULL)
        if isinstance(error, OSError):
            raise
        print(f"Bad input: {error}", file=sys.stderr)  # conf/tasks.config looks for these words
        sys.exit(BAD_INPUT)
    except MemoryError:
        sys.exit(OUT_OF_MEMORY)
    gc.freeze()  # spares a search for garbage on the way out


def _read_settings(text: str) -> dict[str, Any]:
    """As functions/steps.nf writes them, with each file named by its place in inputs/."""
    values, files = json.loads(text), sorted(Path("inputs").glob("*/*"))
    del values["code"]  # there only to be hashed
    staged = values.pop("staged", {})
    return values | {name: [files[place] for place in places] for name, places in staged.items()}
