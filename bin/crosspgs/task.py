"""Runs a task of the pipeline: its jobs in, a list of what they made or one message out."""

import argparse
import gc
import json
import re
import sys
from dataclasses import asdict
from pathlib import Path

from crosspgs.errors import InputError
from crosspgs.graph.declared import STEPS
from crosspgs.graph.jobs import File, Workspace, function_of
from crosspgs.graph.plan import Json
from crosspgs.progress import shown

BAD_INPUT = 65  # EX_DATAERR; the pipeline never retries it
DISK_FULL = 74  # EX_IOERR; conf/tasks.config has the message, since a full disk takes none
OUT_OF_MEMORY = 137  # as if killed for it, so that it is retried with more

# NumPy's errors carry no errno, so a full disk is known by its words.
NO_SPACE = r"No space left|[Qq]uota exceeded|Not enough free space|\d+ requested and \d+ written"

STAGED, MADE = Path("inputs"), Path("made")


def run_task(step: str) -> None:
    """Run a task that starts with this step, as functions/tasks.nf writes it to standard input."""
    parser = argparse.ArgumentParser(description=STEPS[step].about)
    parser.add_argument("--threads", type=int, default=1)
    threads = parser.parse_args().threads
    task = json.load(sys.stdin)

    gc.disable()  # it would take a third of the time that imports do
    for job in task["jobs"]:
        function_of(job["step"])
    gc.freeze()
    gc.enable()

    try:
        with shown():
            _run_jobs(task, threads)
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


def _run_jobs(task: Json, threads: int) -> None:
    """Write made/, and in made/made.json what the jobs made and planned."""
    paths = sorted(STAGED.glob("*/*"), key=lambda path: int(path.parent.name))
    staged = [File(path=path, **entry) for path, entry in zip(paths, task["files"], strict=True)]
    workspace = Workspace(MADE, Path("linked"), {"threads": threads}, list(staged))
    listing: Json = {"tasks": {}, "named": []}
    for job in task["jobs"]:
        plan = workspace.run(job)
        listing["tasks"] |= plan.tasks
        listing["named"] += map(asdict, plan.named)
    listing["files"] = [
        {"kind": file.kind, "keys": file.keys, "path": file.path.relative_to(MADE).as_posix()}
        for file in workspace.files[len(staged) :]
    ]
    (MADE / "made.json").write_text(json.dumps(listing))
