"""CPU seconds of a small run, from the second time on: all that Nextflow and its tasks spend.

python benchmarks/quick_start.py [--against CHECKOUT] [--repeats N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from crosspgs.simulation.cohort import Design, write_cohort

ROOT = Path(__file__).parents[1]
DESIGN = Design(people=1000, variants=2000)
CHROMOSOMES = replace(DESIGN, chromosomes=22)


def cpu_seconds(checkout: Path, parent: Path, *arguments: str) -> float:
    """Of Python with these arguments, in a new folder."""
    folder = Path(tempfile.mkdtemp(dir=parent))
    environment = os.environ | {"PYTHONPATH": str(checkout / "bin")}
    for name in ("PYTHONDONTWRITEBYTECODE", "NUMBA_CACHE_DIR"):  # as a new user has them
        environment.pop(name, None)
    with (folder / "log").open("w") as log:
        run = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=log, stderr=log
        )
    _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit((folder / "log").read_text())
    return usage.ru_utime + usage.ru_stime


def jobs(checkout: Path, folder: Path) -> dict[str, list[str]]:
    files = {"genotypes": "c.bed", "pheno": "c.pheno.tsv", "covar": "c.covar.tsv"}
    given = {name: str(folder / file) for name, file in files.items()}
    run = ["-m", "crosspgs.launcher", "run", str(checkout)]
    tables = [f"--{name}={folder}/whole.{name}.tsv" for name in ("pheno", "covar")]
    return {
        "Nextflow": [*run, *(f"--{name}={path}" for name, path in given.items())],
        "22 chromosomes in one file": [*run, f"--genotypes={folder}/whole.bed", *tables],
        "22 chromosomes in 22 files": [*run, f"--genotypes={folder}/parts.chr*.bed", *tables],
        "--weights": [*run, f"--genotypes={given['genotypes']}", f"--weights={folder}/w.txt"],
        "API": ["-c", f"import crosspgs; crosspgs.cross_predict(**{given})"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="an older checkout, to run in Nextflow too")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_cohort(DESIGN, folder / "c")
        write_cohort(CHROMOSOMES, folder / "whole")
        write_cohort(replace(CHROMOSOMES, split_by_chromosome=True), folder / "parts")
        bim = [line.split() for line in (folder / "c.bim").read_text().splitlines()]
        terms = [f"{row[1]}\t{row[4]}\t{row[5]}\t0.1\n" for row in bim]
        header = "rsID\teffect_allele\tother_allele\teffect_weight\n"
        (folder / "w.txt").write_text("".join([header, *terms]))
        cpu_seconds(ROOT, folder, *jobs(ROOT, folder)["API"])  # compiles the kernels
        for checkout in filter(None, [ROOT, options.against]):
            for job, arguments in jobs(checkout.resolve(), folder).items():
                if job != "API" or (checkout / "bin/crosspgs/api").exists():
                    costs = [
                        cpu_seconds(checkout.resolve(), folder, *arguments)
                        for _ in range(options.repeats)
                    ]
                    print(f"{checkout}\t{job}\t{median(costs):.1f}", flush=True)


if __name__ == "__main__":
    main()
