"""A task's exit status says what went wrong."""

import contextlib
import io
import json
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from crosspgs import task
from crosspgs.simulation import steps as toy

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


def run(monkeypatch, tmp_path, step):
    job = {"step": "SIMULATE", "keys": {}, "values": {}}
    monkeypatch.setattr(sys, "argv", ["step"])
    monkeypatch.setattr(sys, "stdin", io.StringIO(json.dumps({"jobs": [job], "files": []})))
    monkeypatch.setattr(toy, "simulate", step)
    monkeypatch.setattr(task.gc, "freeze", lambda: None)
    with contextlib.chdir(tmp_path):
        task.run_task("SIMULATE")


@pytest.mark.parametrize("step", [write_text, write_array, write_table])
def test_a_full_disk_has_a_status_of_its_own(monkeypatch, tmp_path, step):
    with pytest.raises(SystemExit, match=r"^74$"):
        run(monkeypatch, tmp_path, step)


def test_another_failure_is_not_blamed_on_the_disk(monkeypatch, tmp_path):
    with pytest.raises(FileNotFoundError):
        run(monkeypatch, tmp_path, lambda: (tmp_path / "absent").read_text())
