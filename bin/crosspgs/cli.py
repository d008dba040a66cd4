"""The `crosspgs` command."""

import argparse
import sys
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

from crosspgs.errors import InputError
from crosspgs.launcher import pipeline_folder, run_nextflow
from crosspgs.simulation.biobank.design import HISTORIES, TRAITS, Biobank
from crosspgs.simulation.design import Design

BIOBANK_OPTIONS = [field.name for field in fields(Biobank)]
BIOBANK_FLAGS = ", ".join(f"--{name}" for name in BIOBANK_OPTIONS if name != "like")


def main() -> None:
    """Run the pipeline or simulate a cohort, as the command line says."""
    if sys.argv[1:2] == ["run"]:
        run_nextflow(["run", str(pipeline_folder()), *sys.argv[2:]])
    options = vars(_parser().parse_args())
    prefix = options.pop("out")
    try:
        _refuse_overwriting(prefix)
        if "like" in options:
            _simulate_biobank(options, prefix)
        else:
            _simulate_plain_cohort(options, prefix)
    except (InputError, OSError) as error:
        sys.exit(f"crosspgs simulate: {error}")
    print(f"Wrote {prefix}.*")


def _simulate_plain_cohort(options: dict[str, Any], prefix: Path) -> None:
    from crosspgs.simulation.cohort import write_cohort  # slow to load, and `run` needs none of it

    write_cohort(Design(**options), prefix)


def _simulate_biobank(options: dict[str, Any], prefix: Path) -> None:
    from crosspgs.simulation.biobank.cohort import write_biobank

    for name in options:
        if name not in BIOBANK_OPTIONS:
            raise InputError(f"--{name} does not go with --like, which takes {BIOBANK_FLAGS}.")
    write_biobank(Biobank(**options), prefix)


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
    simulate = commands.add_parser(
        "simulate", help="write a simulated cohort", argument_default=argparse.SUPPRESS
    )
    simulate.add_argument(
        "--out", required=True, type=Path, metavar="PREFIX", help="the files' names start with this"
    )
    simulate.add_argument(
        "--like",
        choices=HISTORIES,
        help="a cohort like UK Biobank, All of Us or FinnGen, which needs msprime. It takes only "
        f"{BIOBANK_FLAGS}. Its traits are the first of {', '.join(TRAITS)} (default "
        f"{Biobank.traits}), and its 0 to 2 PCs are true shares of ancestry (default "
        f"{Biobank.pcs}). By default it has {Biobank.variants} variants, and a chromosome for "
        "every 15,000",
    )
    for field in fields(Design):
        flag = f"--{field.name}"
        text = field.metadata["help"]
        if field.type is bool:
            simulate.add_argument(flag, action="store_true", help=text)
        else:
            text += f" (default {field.default})"
            kind = type(field.default)
            simulate.add_argument(flag, type=kind, metavar="N", help=text)
    return parser
