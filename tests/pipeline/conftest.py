import pytest

from running import shared_run


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory):
    return shared_run(tmp_path_factory, "toy", "-profile", "test")
