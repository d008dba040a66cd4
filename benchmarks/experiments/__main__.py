"""Runs the experiments of docs/experiments.md, and leaves their figures and tables in a folder."""

import argparse
import tempfile
import time
from pathlib import Path

from experiments import folds, null, relatives, sources, validation

EXPERIMENTS = {
    module.__name__.rpartition(".")[2]: module
    for module in (sources, null, validation, folds, relatives)
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
parser.add_argument("--outdir", type=Path, default=Path("results/experiments"))
arguments = parser.parse_args()
arguments.outdir.mkdir(parents=True, exist_ok=True)
for name in arguments.only:
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        measured = EXPERIMENTS[name].measure(Path(folder))
    measured.to_csv(arguments.outdir / f"{name}.tsv", sep="\t", index=False, float_format="%.5g")
    figure, summary = EXPERIMENTS[name].draw(measured.reset_index(drop=True))
    figure.savefig(arguments.outdir / f"{name}.png", dpi=110)
    print(f"{name}: {time.process_time() - start:.0f} CPU s")
    print(summary.to_string(index=False), flush=True)
