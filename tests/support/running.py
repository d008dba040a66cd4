"""Runs the pipeline in the real Nextflow."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]
NEXTFLOW = [sys.executable, "-m", "crosspgs.launcher"]
TIMEOUT = 1500


@dataclass(frozen=True)
class Run:
    folder: Path  # where it was launched
    status: int
    log: str  # all that it printed

    @property
    def results(self):
        return self.folder / "results"

    @property
    def toy(self):
        """The folder of data that `-profile test` simulated."""
        return self.results / "toy"

    @property
    def message(self):
        """What it printed besides Nextflow's banner and list of tasks."""
        chatter = ("N E X T F L O W", "Launching ", "[", "WARN: Killing")
        return "\n".join(x for x in self.log.splitlines() if x and not x.startswith(chatter))

    def table(self, name):
        return pd.read_csv(self.results / name, sep="\t", dtype={"FID": str, "IID": str})

    def trace(self):
        """A row for each task of the latest run."""
        return self.table(max(self.results.glob("provenance/trace.*")))

    def processes(self, status):
        """Those of which the latest run has a task with this status."""
        trace = self.trace()
        return {name.split(":")[-1] for name in trace.loc[trace["status"] == status, "process"]}


def command(*arguments, pipeline=ROOT, launcher=NEXTFLOW, **parameters):
    options = [f"--{name}={value}" for name, value in parameters.items()]
    return [*map(str, [*launcher, "run", *filter(None, [pipeline]), *arguments]), *options]


def run_pipeline(folder, *arguments, check=True, env=None, **options):
    """Launch in `folder`: `run_pipeline(tmp_path, "-resume", genotypes=bed, folds=3)`."""
    folder.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(
        command(*arguments, **options),
        cwd=folder,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT,
    )
    assert not check or done.returncode == 0, done.stdout
    return Run(folder, done.returncode, done.stdout)


def refusal(folder, *arguments, **options):
    """Return the one message that a run with bad input ends on."""
    run = run_pipeline(folder, *arguments, check=False, **options)
    assert run.status != 0, run.log
    assert not any(word in run.log for word in ("Traceback", "ERROR ~", "retried")), run.log
    return run.message


def shared_folder(tmp_path_factory, name, fill):
    """A folder that `fill(folder)` fills once, whichever of pytest's workers asks first."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.with_suffix(".done").exists():
            folder.mkdir(exist_ok=True)
            fill(folder)
            folder.with_suffix(".done").touch()
    return folder


def shared_run(tmp_path_factory, name, *arguments, **options):
    """`run_pipeline`, once for all tests. They must change none of its files."""

    def fill(folder):
        run = run_pipeline(folder, *arguments, check=False, **options)
        (folder / "run.json").write_text(json.dumps([run.status, run.log]))

    folder = shared_folder(tmp_path_factory, name, fill)
    run = Run(folder, *json.loads((folder / "run.json").read_text()))
    assert run.status == 0, run.log
    return run


def run_script(folder, text, *arguments, **options):
    """Run a few lines of Nextflow beside the pipeline's functions: far quicker than main.nf."""
    for name in ("functions", "modules", "nextflow_schema.json"):
        (folder / name).symlink_to(ROOT / name)
    (folder / "script.nf").write_text(text)
    return run_pipeline(folder, *arguments, pipeline="script.nf", **options)


def copy_checkout(folder):
    """Copy the files that git tracks or would track."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def assert_same_scores(run, reference):
    expected = reference.table("scores.tsv")
    scores = run.table("scores.tsv")[expected.columns]
    pd.testing.assert_frame_equal(scores, expected, atol=1e-4, rtol=0)
