"""A task's exit status says what went wrong."""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from crosspgs import task

FULL = "/dev/full"  # every write to it fails as on a full disk


def write_text():
    with open(FULL, "w") as stream:
        stream.write("x" * 100_000)


def write_array():
    with open(FULL, "wb") as stream:
        np.save(stream, np.zeros(100_000))


def write_table():
    with pa.OSFile(FULL, "wb") as stream:
        pd.DataFrame({"x": np.arange(100_000)}).to_parquet(stream)


def run(monkeypatch, step):
    monkeypatch.setattr(sys, "argv", ["step", "--settings", '{"code": ""}'])
    monkeypatch.setattr(task, "find_step", lambda _name: step)
    monkeypatch.setattr(task.gc, "freeze", lambda: None)
    task.run_task("step")


@pytest.mark.parametrize("step", [write_text, write_array, write_table])
def test_a_full_disk_has_a_status_of_its_own(monkeypatch, step):
    with pytest.raises(SystemExit, match=r"^74$"):
        run(monkeypatch, step)


def test_another_failure_is_not_blamed_on_the_disk(monkeypatch, tmp_path):
    with pytest.raises(FileNotFoundError):
        run(monkeypatch, lambda: (tmp_path / "absent").read_text())
