"""Compiles kernels once, for all of a run's tasks."""

import importlib
import os
import tarfile
from pathlib import Path

FOLDER = "kernels"


def compile_kernels(modules: list[str], out: Path) -> None:
    """Archive the machine code of the kernels that `modules` import."""
    os.environ["NUMBA_CACHE_DIR"] = os.environ.get("NUMBA_CACHE_DIR") or FOLDER
    for module in modules:
        importlib.import_module(f"crosspgs.{module}")

    from crosspgs.kernels.jit import cache_folder  # Numba reads the variable when imported

    with tarfile.open(out, "w") as archive:
        for file in sorted(cache_folder().glob("*.nb[ic]")):
            archive.add(file, f"{FOLDER}/{file.parent.name}/{file.name}")
