"""Compiles kernels once, for all of a run's tasks."""

import importlib
import os
import tarfile
from pathlib import Path

FOLDER = "kernels"


def compile_kernels(modules: list[str], out: Path) -> None:
    """Archive the machine code of the kernels that `modules` import, and any unpacked here."""
    os.environ["NUMBA_CACHE_DIR"] = os.environ.get("NUMBA_CACHE_DIR") or FOLDER
    for module in modules:
        importlib.import_module(f"crosspgs.{module}")

    from crosspgs.kernels.jit import PortableLocator  # Numba reads the variable when imported

    earlier = set(Path(FOLDER).glob("*"))
    with tarfile.open(out, "w") as archive:
        for folder in sorted(earlier | PortableLocator.folders_in_use):
            for file in sorted(folder.glob("*.nb[ic]")):
                archive.add(file, f"{FOLDER}/{folder.name}/{file.name}")
