"""Runs a step as a pipeline task: arguments in, bad input out as one message."""

import argparse
import gc
import inspect
import json
import logging
import re
import sys
import typing
from typing import Any

from crosspgs.errors import InputError
from crosspgs.steps import find_step

BAD_INPUT = 65  # EX_DATAERR; the pipeline never retries it
DISK_FULL = 74  # EX_IOERR; conf/tasks.config has the message, since a full disk takes none
OUT_OF_MEMORY = 137  # as if killed for it, so that it is retried with more

# NumPy's errors carry no errno, so a full disk is known by its words.
NO_SPACE = r"No space left|[Qq]uota exceeded|Not enough free space|\d+ requested and \d+ written"

Settings = dict[str, Any]


def run_task(name: str) -> None:
    """Call a step with one command-line option per parameter, typed by its annotation."""
    # At its usual pace the collector takes a third of the time that a task spends on imports.
    gc.set_threshold(200_000)
    step = find_step(name)
    parser = argparse.ArgumentParser(description=step.__doc__)
    for name, parameter in inspect.signature(step, eval_str=True).parameters.items():
        kind, container = parameter.annotation, typing.get_origin(parameter.annotation)
        if container is dict:
            options: dict[str, Any] = {"type": json.loads}
        elif container is list:
            options = {"type": typing.get_args(kind)[0], "nargs": "*"}
        else:
            options = {"type": kind}
        required = parameter.default is parameter.empty
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, required=required, default=parameter.default, **options)

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("crosspgs").setLevel(logging.INFO)
    try:
        step(**vars(parser.parse_args()))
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
