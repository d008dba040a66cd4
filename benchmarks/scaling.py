"""CPU per genotype of default runs on ever larger cohorts like a biobank, with 6 traits.

Each run computes the PCs and seeks the relatives. It draws the result in --figure.
"""

from pathlib import Path

import pandas as pd

from crosspgs.report.figures import new_figure
from measure import ROOT, biobank, biobank_options, run_pipeline

PEOPLE = (2000, 5000, 15_000, 50_000, 150_000, 350_000)


def draw(table: pd.DataFrame, path: Path) -> None:
    figure, axes = new_figure(1, 2, (8, 3.3))
    cpu_panel, memory_panel = axes[0]
    cpu_panel.set(yscale="log", ylabel="CPU nanoseconds per genotype")
    cpu_panel.yaxis.set_major_formatter("{x:,g}")
    cpu_panel.yaxis.set_minor_formatter("")
    memory_panel.set(ylabel="largest process, GB", ylim=(0, 1.1 * table["memory_gb"].max()))
    for panel, column in ((cpu_panel, "ns_per_genotype"), (memory_panel, "memory_gb")):
        panel.plot(table["people"], table[column], marker="o")
        panel.set(xscale="log", xlabel="people")
        panel.set_xticks(table["people"], [f"{people:,}" for people in table["people"]])
        panel.set_xticks([], minor=True)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = biobank_options(__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=PEOPLE)
    parser.add_argument("--variants", type=int, default=30_000)
    parser.add_argument("--figure", type=Path, default=ROOT / "work/benchmark/scaling.png")
    options = parser.parse_args()
    rows = []
    for people in sorted(options.people):
        shape = {"people": people, "variants": options.variants}
        prefix = biobank("scaling", options, **shape, chromosomes=6, traits=6, pcs=0)
        cost = run_pipeline(prefix, fold_file=None, methods=None)
        print(f"{people:,} people\n{cost.tasks.head().to_string()}\n", flush=True)
        rows.append(shape | {"cpu": cost.cpu, "wall": cost.wall, "memory_gb": cost.memory_gb})

    table = pd.DataFrame(rows)
    table["ns_per_genotype"] = 1e9 * table["cpu"] / table["people"] / table["variants"]
    print(table.round(2).to_string(index=False))
    rises = table["people"][table["ns_per_genotype"].diff() > 0].tolist()
    print(f"CPU per genotype rises at {rises} people" if rises else "CPU per genotype never rises")
    draw(table, options.figure)


if __name__ == "__main__":
    main()
