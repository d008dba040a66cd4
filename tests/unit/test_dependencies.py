"""A library that is used through private names may break us in any release, so it has a cap."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from running import ROOT

LOCK = (ROOT / "requirements-dev.lock").read_text()


@pytest.mark.parametrize("library", ["numba", "pysnptools", "bgen"])
def test_no_later_minor_release_than_the_tested_one_is_allowed(library):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (allowed,) = (
        r.specifier for r in map(Requirement, project["dependencies"]) if r.name == library
    )
    tested = Version(re.search(rf"(?m)^{library}==(\S+)", LOCK)[1])
    assert tested in allowed
    assert Version(f"{tested.major}.{tested.minor + 1}") not in allowed
