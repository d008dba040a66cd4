"""Shared set-up: oracles, public data and a cache of compiled kernels."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".numba_cache"))
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def oracle():
    """Return a function that finds a program; a missing one fails in CI and skips elsewhere."""

    def find(program):
        path = shutil.which(program)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
        return path

    return find


@pytest.fixture(scope="session")
def public_data():
    """The folder of public test files, which stands beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public test files are not in {folder}")
    return folder
