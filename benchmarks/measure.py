"""What the whole-run benchmarks share: cohorts of any size, and a timed `nextflow run`."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import Process
from pathlib import Path
from typing import Any

import pandas as pd

from crosspgs import Biobank, Design, write_biobank, write_cohort
from crosspgs.simulation.biobank.design import HISTORIES

ROOT = Path(__file__).parents[1]
PAPER_PEOPLE, PAPER_VARIANTS = 353_465, 734_447
TABLES = ("pheno.tsv", "covar.tsv", "folds.tsv")


def cohort(folder: Path, people: int, variants: int, traits: int = 6) -> Path:
    """Simulate one chromosome with 21 covariates and 1.5% missing calls, unless it is there."""
    design = Design(people=people, variants=variants, chromosomes=1, traits=traits)
    return simulated(design, folder / f"cohort_{people}_{variants}_{traits}")


def simulated(design: Design, prefix: Path) -> Path:
    if not Path(f"{prefix}.folds.tsv").exists():
        run_apart(write_cohort, design, prefix)
    return prefix


def biobank_options(description: str | None) -> argparse.ArgumentParser:
    """The options that the benchmarks on a cohort like a biobank share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--folder",
        type=lambda text: Path(text).resolve(),
        default=ROOT / "work/benchmark",
        help="holds the cohort and the run; a cohort that is there is used again",
    )
    parser.add_argument("--like", choices=HISTORIES, default="aou")
    parser.add_argument("--seed", type=int, default=1, help="draws people, variants and effects")
    return parser


def biobank(name: str, options: argparse.Namespace, **shape: Any) -> Path:
    """Return the prefix of a benchmark's cohort, which is simulated unless it is there."""
    design = Biobank(options.like, seed=options.seed, panel_seed=options.seed, **shape)
    size = f"{design.people}x{design.variants}"
    prefix = options.folder / f"{name}_{design.like}_{size}_seed{design.seed}"
    if not Path(f"{prefix}.h2.tsv").exists():
        run_apart(write_biobank, design, prefix)
    return prefix


def run_apart(function: Callable[..., object], *arguments: object) -> None:
    """Call it in another process, or later runs would inherit this one's peak memory."""
    process = Process(target=function, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"{function.__name__} failed.")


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
    disk_gb: float  # read from the disk, and not from the page cache
    tasks: pd.DataFrame  # by process: tasks, cpu, wall, memory_gb, read_gb, disk_gb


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
    return Cost(
        cpu=cpu,
        wall=wall,
        work_gb=work / 1e9,
        memory_gb=usage.ru_maxrss * 1024 / 1e9,
        disk_gb=usage.ru_inblock * 512 / 1e9,
        tasks=_by_process(folder),
    )


def read_result(prefix: Path, name: str) -> pd.DataFrame:
    """A table that the last `run_pipeline` beside this cohort published."""
    return pd.read_csv(prefix.with_name("run") / "results" / name, sep="\t")


def _by_process(folder: Path) -> pd.DataFrame:
    """From the record that Nextflow's wrapper keeps of each task, which samples the memory.

    `read_gb` is what the tasks asked for in read calls, and `disk_gb` what came from the disk.
    """
    rows = []
    for trace in folder.glob("work/*/*/.command.trace"):
        record = dict(line.split("=") for line in trace.read_text().splitlines() if "=" in line)
        header = trace.with_name(".command.run").read_text()
        wall = int(record["realtime"]) / 1000
        rows.append(
            {
                "process": header.split("name: '")[1].split("'")[0].split(" ")[0].split(":")[-1],
                "tasks": 1,
                "cpu": wall * int(record["%cpu"]) / 1000,
                "wall": wall,
                "memory_gb": int(record["peak_rss"] or 0) * 1024 / 1e9,
                "read_gb": int(record["rchar"] or 0) / 1e9,
                "disk_gb": int(record["read_bytes"] or 0) / 1e9,
            }
        )
    tasks = pd.DataFrame(rows).groupby("process")
    table = tasks.sum().assign(memory_gb=tasks["memory_gb"].max())
    return table.sort_values("cpu", ascending=False).round(2)
