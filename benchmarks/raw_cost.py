"""Times the search for relatives and the PCs against plink2, on simulated human-sized genomes.

    python benchmarks/raw_cost.py relatives|full_size|pcs SCRATCH

`full_size` searches one of the six blocks of 353,465 people, and scales up.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests/support"))

from crosspgs.api.keywords import RULES  # noqa: E402
from crosspgs.cohort.kin.pairs import RELATED  # noqa: E402
from crosspgs.population.panel import PANEL_VARIANTS, people_blocks  # noqa: E402
from crosspgs.simulation.cohort import Design, write_cohort  # noqa: E402
from one_step import step_command  # noqa: E402
from preparing import run_prepare  # noqa: E402

FULL_SIZE = 353_465
GENOME_BP = 2_900_000_000


def timed(command, folder):
    """Run a program, and return its CPU seconds and peak gigabytes."""
    with (folder / "log").open("a") as log:
        child = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"see {folder / 'log'}"
    return np.array([usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6])


def step(name, folder, **arguments):
    defaults = {parameter: rule.get("default") for parameter, rule in RULES.items()}
    return timed(step_command(name.upper(), settings=defaults, **arguments), folder)


class Bench:
    """A simulated cohort in which 30% have a relative, surveyed and ready to be searched."""

    def __init__(self, scratch, people, variants, **more):
        pairs = dict.fromkeys(["sibling_pairs", "half_sibling_pairs", "cousin_pairs"], people // 20)
        size = {"people": people, "variants": variants, "spacing": GENOME_BP // variants}
        self.truth = write_cohort(
            Design(chromosomes=22, pcs=0, **size, **pairs, **more), scratch / "c"
        )
        self.bed = scratch / "c.bed"
        self.panel = {
            "panel": Path("."),
            "roster": Path("roster"),
            "statistics": Path("statistics.parquet"),
            "call_rates": Path("call_rates.parquet"),
        }
        self.survey()  # compiles
        bare = self.survey(relatives="ignore", pcs="none")
        self.panel_seconds = self.survey() - bare
        step("quality_control", self.folder, parts=Path())
        print(f"{people:,} x {variants:,}; the panel adds {self.panel_seconds:.1f} s to the survey")

    def survey(self, **options):
        pheno = self.bed.with_suffix(".pheno.tsv")
        cohort, _ = run_prepare(self.bed.parent, [self.bed], pheno=pheno, **options)
        self.folder = cohort.folder.parent
        return step("survey", self.folder, roster=Path("roster"), genotypes=self.bed, file=0)[0]

    def search(self, *blocks):
        given = self.panel | {"blocks": blocks}  # twice, since the first may have to compile
        cost = np.min([step("find_relatives", self.folder, **given) for _ in range(2)], axis=0)
        print(f"search of blocks {blocks}: {cost[0]:.1f} CPU s, {cost[1]:.2f} GB")
        return cost[0]

    def recall(self):
        """By degree, of the pedigree's pairs and of those above the cut-off at all variants."""
        tables = [pd.read_parquet(path) for path in self.folder.glob("pairs_*")]
        found = set(pd.concat(tables)[["one", "other"]].itertuples(index=False, name=None))
        pairs = np.sort(self.truth.relatives)
        true = pd.DataFrame({"degree": self.truth.degree, "kinship": self.truth.kinship})
        true["found"] = [tuple(pair) in found for pair in pairs.tolist()]
        print(tables[0].attrs, f"{len(found) - true['found'].sum()} other pairs")
        print(true.groupby("degree")["found"].agg(["size", "mean"]))
        print(true[true["kinship"] > RELATED].groupby("degree")["found"].agg(["size", "mean"]))

    def plink(self, *arguments):
        command = ["plink2", "--bfile", self.bed.with_suffix(""), "--threads", 1, *arguments]
        return timed([*command, "--memory", 6000], self.folder)[0]


def relatives(scratch):
    bench = Bench(scratch, 12_000, 100_000)
    ours = bench.panel_seconds + bench.search(0)
    bench.recall()
    theirs = bench.plink("--make-king-table", "--king-table-filter", RELATED)
    print(f"plink2 {theirs:.0f} CPU s, {theirs / ours:.1f} times our {ours:.1f}")


def full_size(scratch):
    blocks = people_blocks(FULL_SIZE)
    size, count = blocks[0].stop, len(blocks)
    bench = Bench(scratch, size, PANEL_VARIANTS + 2000)
    # A task with two blocks has twice the people to lay out, and twice the pairs.
    total = count**2 * bench.search(0) + count * bench.panel_seconds
    bench.recall()
    print(f"{FULL_SIZE:,} people, {count * (count + 1) // 2} tasks: {total / 60:.1f} CPU minutes")


def pcs(scratch):
    bench = Bench(
        scratch, 50_000, PANEL_VARIANTS, minority=0.3, populations=4, admixed=0.05, fst=0.01
    )
    cost = step("compute_pcs", bench.folder, **bench.panel)
    ours = pd.read_parquet(bench.folder / "pcs.parquet")
    print(f"PCs: {cost[0]:.1f} CPU s, {cost[1]:.2f} GB", ours.attrs)
    as_many = ["--thin-count", ours.attrs["variants"], "--seed", 1]
    print(f"plink2: {bench.plink('--pca', 'approx', 10, *as_many):.1f} CPU s for 10 PCs")
    theirs = pd.read_csv(bench.folder / "plink2.eigenvec", sep="\t")
    print(ours.iloc[:, :3].corrwith(theirs.filter(like="PC"), drop=True).abs())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = {job.__name__: job for job in (relatives, full_size, pcs)}
    parser.add_argument("job", choices=jobs)
    parser.add_argument("scratch", type=Path)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments.scratch.resolve())
