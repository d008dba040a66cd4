"""The main job runs outside the checkout: from a wheel, and from a git URL by pip or Nextflow."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from running import assert_same_scores, copy_checkout, run_pipeline, shared_folder

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


@pytest.fixture(autouse=True)
def without_the_checkout(monkeypatch):
    """A developer's PYTHONPATH would put the checkout's library before the installed one."""
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    def fill(folder):
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        source = copy_checkout(folder / "source")
        for step in ("init -b main", "add .", "commit -m All", "clone --bare . ../crosspgs.git"):
            subprocess.run(
                [*git, *step.split(), *["-q"] * (step != "add .")], cwd=source, check=True
            )

    return shared_folder(tmp_path_factory, "repository", fill) / "crosspgs.git"


def install(package, folder):
    """Install in a new environment that borrows this one's dependencies, but not its crosspgs."""
    venv.create(folder, symlinks=True)
    python = ["--python", folder / "bin/python"]
    subprocess.run([*PIP, *python, "install", "--no-deps", package], check=True)
    site = next(folder.glob("lib/python*/site-packages"))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/crosspgs"


def assert_ran_from(folder, run, small_run):
    assert f"Launching `{folder}" in run.log
    assert_same_scores(run, small_run)


def test_the_wheel_runs_on_the_pinned_nextflow(tmp_path, repository, small_job, small_run):
    source = repository.with_name("source")
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    crosspgs = install(next(tmp_path.glob("crosspgs-*.whl")), tmp_path / "venv")
    (tmp_path / "venv/share").symlink_to(Path(sys.prefix, "share"))  # the jars, fetched before
    options = {"launcher": [crosspgs], "pipeline": None, "env": {"PATH": os.defpath}}
    run = run_pipeline(tmp_path, **options, **small_job)
    assert_ran_from(tmp_path / "venv", run, small_run)


def test_pip_installs_from_git_and_uses_the_users_nextflow(
    tmp_path, repository, small_job, small_run
):
    crosspgs = install(f"git+{repository.as_uri()}", tmp_path / "venv")
    own = tmp_path / "nextflow"
    own.write_text(f'#!/bin/sh\necho mine\nexec "{sys.executable}" -m crosspgs.launcher "$@"\n')
    own.chmod(0o755)
    path = f"{tmp_path}:{os.defpath}"
    run = run_pipeline(
        tmp_path, launcher=[crosspgs], pipeline=None, env={"PATH": path}, **small_job
    )
    assert run.log.startswith("mine")
    assert_ran_from(tmp_path / "venv", run, small_run)


def test_nextflow_runs_a_git_url(tmp_path, repository, small_job, small_run):
    options = {"pipeline": f"file:{repository}", "env": {"NXF_HOME": str(tmp_path / "home")}}
    run = run_pipeline(tmp_path, "-r", "main", **options, **small_job)
    assert_ran_from(repository.parent, run, small_run)
