"""The joint fit against the best blend of separate fits, in three continents.

python benchmarks/ancestry_accuracy.py [--no_gwas]

The genome is a hundredth of ours, so each person stands for a hundred. Half of the causal variants
are not genotyped. Figures are the r2 with the genetic value, in new people.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from blending import coalescent_pools
from continents import World, write_sheet
from crosspgs.methods.candidates import ScoreName, load_candidates
from in_process import cross_predict
from preparing import write_table

COHORT = {"EUR": 6000, "AFR": 1000, "EAS": 600}
STUDIES = {"EUR": 10_000, "AFR": 1000, "EAS": 3000}
TESTED = 3000  # new people of each ancestry
SEGMENTS = 25
TYPED = 200  # of a segment's 400 variants
FOLDS = 3
QUICK = {"methods": "full", "folds": FOLDS, "save_model": False, "negative_control": False}


def r2(truth, *scores):
    """Of the best blend of `scores`, which is fitted to the truth itself."""
    x = np.column_stack([np.ones(len(truth)), *scores])
    left = truth - x @ np.linalg.lstsq(x, truth)[0]
    return 1 - left.var(ddof=x.shape[1]) / truth.var(ddof=1)


class Experiment:
    def __init__(self, world, folder, with_gwas):
        self.folder, (self.options, self.people) = folder, world.write_cohort(folder, **COHORT)
        self.table = table = pd.read_csv(self.options["pheno"], sep="\t")
        place, ids = table.groupby("ancestry").cumcount(), table[["FID", "IID"]]
        dealt = ids.assign(fold=1 + place % FOLDS, half=1 + place // FOLDS % 2)
        self.options["fold_file"] = write_table(folder / "folds.tsv", **dealt)
        self.outside = {name: world.people(name, n) for name, n in STUDIES.items() if with_gwas}
        self.studies = {name: world.gwas(name, own) for name, own in self.outside.items()}
        tested = {name: world.people(name, TESTED) for name in COHORT}
        self.tested = {name: (world.dosages(name, own[0]), own[1]) for name, own in tested.items()}

    def run(self, names, **options):
        """On the cohort's people, and any studies, of these ancestries. The PCs are exact."""
        kept = self.table[self.table["ancestry"].isin(names)]
        options["keep"] = write_table(self.folder / "keep.tsv", **kept[["FID", "IID"]])
        if pcs := {f"PC{k}": (kept["ancestry"] == n) * 1.5 for k, n in enumerate(names) if k}:
            options["covar"] = write_table(self.folder / "pcs.tsv", **kept[["FID", "IID"]], **pcs)
        else:
            options["pcs"] = "none"
        if studies := {name: self.studies[name] for name in names if name in self.studies}:
            options["sumstats"] = write_sheet(self.folder, studies, overlap="none")
        spared = ["evaluate", "describe_gwas", "check_sumstats"]
        return cross_predict(self.folder, **self.options | QUICK | options, without=spared)

    def r2(self, ancestry, *weights):
        """In new people. Each of `weights` has a row for each fold."""
        dosages, truth = self.tested[ancestry]
        scores = np.vstack(weights) @ dosages
        return np.mean(
            [r2(truth, *own) for own in scores.reshape(len(weights), -1, TESTED).swapaxes(0, 1)]
        )

    def compare(self):
        kind = "meta" if self.studies else "cohort"
        together = self.run(list(COHORT), ancestry="ancestry")
        tried = pd.read_parquet(together.folder / "candidates.parquet").groupby("source")
        apart = [weights_of(self.run([name]), kind) for name in COHORT]
        for name in COHORT:
            own = self.table["ancestry"] == name
            inside = together.scores.loc[own, ["Q", f"Q.{kind}_{name}.full"]]
            recommended, joint = inside.corrwith(self.table["genetic"][own]) ** 2
            yield {
                "ancestry": name,
                "blend of separate": self.r2(name, *apart),
                "effects in common": self.r2(name, weights_of(together, kind)),
                "joint": self.r2(name, weights_of(together, f"{kind}_{name}")),
                "recommended / joint": recommended / joint,
                "learnt": tried["genetic_correlation"].mean()[f"{kind}_{name}"],
            }


def weights_of(run, source):
    """Folds x variants."""
    by_fold = (load_candidates(run.folder / "fitted", 1 + fold) for fold in range(FOLDS))
    return np.vstack([own[ScoreName("Q", source, "full")].weights for own in by_fold])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--correlations", type=float, nargs="+", default=[0.5, 0.8, 1.0])
    parser.add_argument("--causal", type=int, default=100)
    parser.add_argument("--replicates", type=int, default=3)
    parser.add_argument("--no_gwas", action="store_true")
    arguments, rows = parser.parse_args(), []
    pools = coalescent_pools(SEGMENTS, TYPED)
    for correlation in arguments.correlations:
        for seed in range(arguments.replicates):
            world = World(pools, TYPED, correlation, arguments.causal, seed=seed)
            with tempfile.TemporaryDirectory() as folder:
                found = Experiment(world, Path(folder), not arguments.no_gwas).compare()
                rows += [{"correlation": correlation} | row for row in found]
    table = pd.DataFrame(rows)
    table["gain"] = table["joint"] / table["blend of separate"]
    groups = table.groupby(["correlation", "ancestry"], sort=False)
    print(groups.mean().assign(gain_se=groups["gain"].sem()).round(3).to_string())


if __name__ == "__main__":
    main()
