"""Runs the experiments, draws them into docs/figures, and rewrites the tables of their page."""

import argparse
import re
import tempfile
import time
from pathlib import Path

import pandas as pd

from experiments import folds, null, relatives, sources, validation

DOCS = Path(__file__).parents[2] / "docs"
EXPERIMENTS = {
    module.__name__.rpartition(".")[2]: module
    for module in (sources, null, validation, folds, relatives)
}


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
parser.add_argument("--redraw", action="store_true", help="reuse the numbers in docs/figures")
arguments = parser.parse_args()
for name in arguments.only:
    start, numbers = time.process_time(), DOCS / "figures" / f"{name}.tsv"
    if not arguments.redraw:
        with tempfile.TemporaryDirectory() as folder:
            measured = EXPERIMENTS[name].measure(Path(folder))
        measured.to_csv(numbers, sep="\t", index=False, float_format="%.5g")
    figure, summary = EXPERIMENTS[name].draw(pd.read_csv(numbers, sep="\t"))
    figure.savefig(numbers.with_suffix(".png"), dpi=110)
    page = DOCS / "experiments.md"
    between_marks = rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
    page.write_text(re.sub(between_marks, f"\n{markdown(summary)}\n", page.read_text(), count=1))
    print(f"{name}: {time.process_time() - start:.0f} CPU s\n{markdown(summary)}", flush=True)
