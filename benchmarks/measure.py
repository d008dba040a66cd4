"""What the whole-run benchmarks share: cohorts of any size, and a timed `nextflow run`."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from multiprocessing import Process
from pathlib import Path

import pandas as pd

from crosspgs.simulation.cohort import Design, write_cohort

ROOT = Path(__file__).parents[1]
PAPER_PEOPLE, PAPER_VARIANTS = 353_465, 734_447
TABLES = ("pheno.tsv", "covar.tsv", "folds.tsv")


def cohort(folder: Path, people: int, variants: int, traits: int = 6) -> Path:
    """Simulate one chromosome with 21 covariates and 1.5% missing calls, unless it is there."""
    design = Design(people=people, variants=variants, chromosomes=1, traits=traits)
    return simulated(design, folder / f"cohort_{people}_{variants}_{traits}")


def simulated(design: Design, prefix: Path) -> Path:
    if not Path(f"{prefix}.folds.tsv").exists():
        writer = Process(target=write_cohort, args=(design, prefix))
        writer.start()  # apart, or later runs would inherit this process's peak memory
        writer.join()
    return prefix


def first_variants(prefix: Path, count: int) -> Path:
    """A copy of a cohort that stops after `count` variants."""
    short = Path(f"{prefix}_first{count}")
    if not Path(f"{short}.bim").exists():
        row_bytes = -(-len(Path(f"{prefix}.fam").read_text().splitlines()) // 4)
        os.truncate(shutil.copy(f"{prefix}.bed", f"{short}.bed"), 3 + count * row_bytes)
        for suffix in ("fam", *TABLES):
            os.link(f"{prefix}.{suffix}", f"{short}.{suffix}")
        lines = Path(f"{prefix}.bim").read_text().splitlines(keepends=True)
        Path(f"{short}.bim").write_text("".join(lines[:count]))
    return short


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, of Nextflow and everything that it started
    wall: float
    work_gb: float
    memory_gb: float  # the peak of the largest process, be it a task or Nextflow
    tasks: pd.DataFrame  # by process: tasks, CPU seconds and the memory that Nextflow sampled


def run_pipeline(prefix: Path, **options: object) -> Cost:
    """Run clumping and thresholding with no cached task. An option that is None is left out."""
    folder = prefix.with_name("run")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    tables = zip(("pheno", "covar", "fold_file"), TABLES, strict=True)
    inputs = {"genotypes": f"{prefix}.bed"} | {name: f"{prefix}.{end}" for name, end in tables}
    given = inputs | {"methods": "ct"} | options
    words = [f"--{name}={value}" for name, value in given.items() if value is not None]
    command = [sys.executable, "-m", "crosspgs.launcher", "run", str(ROOT), *words]
    start = time.monotonic()
    with (folder / "log").open("w") as log:
        nextflow = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    _, status, usage = os.wait4(nextflow.pid, 0)
    cpu, wall = usage.ru_utime + usage.ru_stime, time.monotonic() - start
    if status:
        sys.exit((folder / "log").read_text())
    files = [path for path in (folder / "work").rglob("*") if not path.is_symlink()]
    work = sum(path.stat().st_size for path in files)
    return Cost(cpu, wall, work / 1e9, usage.ru_maxrss * 1024 / 1e9, _by_process(folder))


def _by_process(folder: Path) -> pd.DataFrame:
    """From the record that Nextflow's wrapper keeps of each task."""
    rows = []
    for trace in folder.glob("work/*/*/.command.trace"):
        record = dict(line.split("=") for line in trace.read_text().splitlines() if "=" in line)
        header = trace.with_name(".command.run").read_text()
        process = header.split("name: '")[1].split("'")[0].split(" ")[0].split(":")[-1]
        seconds = int(record["realtime"]) / 1000 * int(record["%cpu"]) / 1000
        rows.append((process, seconds, int(record["peak_rss"] or 0) * 1024 / 1e9))
    tasks = pd.DataFrame(rows, columns=["process", "cpu", "memory_gb"]).groupby("process")
    table = tasks.agg(tasks=("cpu", "size"), cpu=("cpu", "sum"), memory_gb=("memory_gb", "max"))
    return table.sort_values("cpu", ascending=False).round(2)
