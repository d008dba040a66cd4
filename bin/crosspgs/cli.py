"""The `crosspgs` command."""

import argparse
import sys
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path

from crosspgs.errors import InputError
from crosspgs.launcher import pipeline_folder, run_nextflow
from crosspgs.simulation.design import Design


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        run_nextflow(["run", str(pipeline_folder()), *sys.argv[2:]])
    options = vars(_parser().parse_args())
    prefix = options.pop("out")

    from crosspgs.simulation.cohort import write_cohort

    try:
        design = Design(**options)
        _refuse_overwriting(prefix)
        write_cohort(design, prefix)
    except (InputError, OSError) as error:
        sys.exit(f"crosspgs simulate: {error}")
    print(f"Wrote {prefix}.*")


def _refuse_overwriting(prefix: Path) -> None:
    """A real cohort may go by this name, and an earlier one may have had more chromosomes."""
    neighbours = prefix.parent.iterdir() if prefix.parent.is_dir() else []
    for path in neighbours:
        if path.name.startswith(f"{prefix.name}."):
            raise InputError(f"{path} exists. Delete {prefix}.* or choose another --out.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("crosspgs", description=sys.modules["crosspgs"].__doc__)
    parser.add_argument("--version", action="version", version=version("crosspgs"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("run", help="run the pipeline; `crosspgs run --help` lists its options")
    simulate = commands.add_parser("simulate", help="write a simulated cohort")
    simulate.add_argument(
        "--out", required=True, type=Path, metavar="PREFIX", help="the files' names start with this"
    )
    for field in fields(Design):
        flag, text = f"--{field.name}", field.metadata["help"]
        if field.type is bool:
            simulate.add_argument(flag, action="store_true", help=text)
        else:
            text += f" (default {field.default})"
            kind = type(field.default)
            simulate.add_argument(flag, type=kind, default=field.default, metavar="N", help=text)
    return parser
