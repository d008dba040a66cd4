"""Records the software of a run."""

import platform
from importlib.metadata import distributions
from pathlib import Path


def versions(out: Path) -> None:
    """List Python's version and that of every installed package."""
    packages = {package.name.lower(): package.version for package in distributions()}
    rows = [("name", "version"), ("python", platform.python_version()), *sorted(packages.items())]
    out.parent.mkdir(exist_ok=True)
    out.write_text("".join(f"{name}\t{version}\n" for name, version in rows))
