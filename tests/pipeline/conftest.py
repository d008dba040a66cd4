import pytest

from crosspgs.simulation.cohort import Design, write_cohort
from running import shared_folder, shared_run


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory):
    return shared_run(tmp_path_factory, "toy", "-profile", "test")


@pytest.fixture(scope="session")
def small_job(tmp_path_factory):
    """The parameters of the main job at its quickest."""
    design = Design(people=600, variants=200, causal=20, traits=2, pcs=2)
    data = shared_folder(tmp_path_factory, "small_data", lambda to: write_cohort(design, to / "c"))
    files = {"genotypes": "c.bed", "pheno": "c.pheno.tsv", "covar": "c.covar.tsv"}
    quickest = {"folds": 2, "methods": "ct", "relatives": "ignore"}
    return {parameter: data / name for parameter, name in files.items()} | quickest


@pytest.fixture(scope="session")
def small_run(tmp_path_factory, small_job):
    return shared_run(tmp_path_factory, "small", **small_job)
