"""lassosum and bayes beside bigsnpr's lassosum2 and LDpred2-auto: CPU time and r2.

Both get the same training GWAS and LD sample, of one fold and one chromosome of a simulated cohort.
Costs are then scaled to five folds, which share one LD matrix. It needs an Rscript with bigsnpr.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from crosspgs import store
from crosspgs.genotypes.blocks import Sample, dosages
from crosspgs.gwas.files import load_gwas
from crosspgs.ld.band import build_band
from crosspgs.ld.reference import Ld
from crosspgs.ld.sample import AdjustedSample
from crosspgs.methods import bayes
from crosspgs.methods.chain import chain_on_band
from crosspgs.methods.lassosum import lassosum
from crosspgs.methods.training import Source, marginal_effects
from crosspgs.stats.adjust import orthonormal_basis
from crosspgs.stats.tuning import Tuning
from methods_experiments import on_own_folds

FOLDS = 5
# The settings of bigsnpr's tutorial, but with 8 chains for its 30.
IN_R = """
library(bigsnpr)
gwas <- read.delim("gwas.tsv")
people <- scan("people.txt", quiet = TRUE)
cpu <- function(work) sum(system.time(work)[1:2])
bed <- bed(commandArgs(TRUE)[1])
ld <- cpu({
  corr <- bed_cor(bed, people, seq_len(nrow(gwas)), size = 1000, infos.pos = gwas$pos)
  scores <- Matrix::colSums(corr^2)
  corr <- as_SFBM(corr, compact = TRUE)
})
lasso <- cpu(grid <- snp_lassosum2(corr, gwas))
auto <- cpu({
  chi2 <- (gwas$beta / gwas$beta_se)^2
  h2 <- snp_ldsc(scores, nrow(gwas), chi2, gwas$n_eff, blocks = NULL)[["h2"]]
  chains <- snp_ldpred2_auto(corr, gwas, h2, seq_log(1e-4, 0.2, 8), allow_jump_sign = FALSE,
                             shrink_corr = 0.95)
})
mean <- rowMeans(sapply(chains, function(chain) chain$beta_est), na.rm = TRUE)
write.table(cbind(grid, mean), "weights.txt", row.names = FALSE, col.names = FALSE, na = "0")
cat(ld, lasso, auto, file = "cpu.txt")
"""


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def compare(prefix: Path, rscript: str, folder: Path) -> pd.DataFrame:
    bim = pd.read_csv(f"{prefix}.bim", sep="\t", header=None)
    bim = bim[bim[0] == bim[0][0]]
    bim[1].to_csv(folder / "first.txt", index=False, header=False)
    run = on_own_folds(folder, prefix, methods="lassosum", extract=folder / "first.txt")
    known, people = run.cohort.statistics, run.cohort.ld_people
    gwas = load_gwas(run.folder / "training", trait=0, fold=1)
    mean, sd = known["mean"].to_numpy(), known["sd"].to_numpy()

    rows = store.load(run.folder / "survey/file0.sample", Sample)
    sample = AdjustedSample([rows], mean, orthonormal_basis(run.cohort.pcs[people]).astype("f4"))
    band, ld = timed(build_band, sample.rows, [np.arange(len(bim))], sample.freedom)
    reference = store.load(run.folder / "band.ld", Ld)
    marginal = marginal_effects(Source(gwas, reference))
    (grid, _), lasso = timed(lassosum, band, *marginal)
    chain, auto = timed(chain_on_band, reference, *marginal, 1, bayes.BURN_IN, bayes.KEPT)

    given = {"beta": gwas.beta, "beta_se": gwas.se, "n_eff": gwas.n, "pos": bim[3]}
    pd.DataFrame(given).to_csv(folder / "gwas.tsv", sep="\t", index=False)
    np.savetxt(folder / "people.txt", run.cohort.places(0)[people] + 1, "%d")
    (folder / "peer.R").write_text(IN_R)
    subprocess.run([rscript, "peer.R", f"{prefix.resolve()}.bed"], cwd=folder, check=True)
    theirs = np.loadtxt(folder / "weights.txt").T

    held_out = run.cohort.split.fold == 0
    fold = Tuning.on(held_out, run.cohort.phenotypes(["Q1"])[:, 0], run.cohort.covariates)
    calls = dosages(run.cohort.open(Path(f"{prefix}.bed"), 0), np.arange(len(bim)))
    centred = np.nan_to_num(calls[:, fold.people] - mean[:, None])

    def best_r2(weights: np.ndarray) -> float:
        scores = np.zeros((len(weights), len(held_out)))
        scores[:, fold.people] = weights @ centred
        return np.nanmax(fold.correlations(scores)) ** 2

    table = pd.DataFrame(
        {
            "CPU s": [ld, lasso, auto],
            "bigsnpr's": np.loadtxt(folder / "cpu.txt"),
            "r2": [np.nan, best_r2(grid / sd), best_r2(chain.mean[None] / sd)],
            "bigsnpr's r2": [np.nan, best_r2(theirs[:-1]), best_r2(theirs[-1:])],
        },
        ["LD", "lassosum", "bayes"],
    )
    table.loc["all, five folds"] = [*([1, FOLDS, FOLDS] @ table.to_numpy()[:, :2]), np.nan, np.nan]
    return table.assign(ratio=table["bigsnpr's"] / table["CPU s"]).round(4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path, nargs="+", metavar="PREFIX")
    parser.add_argument("--rscript", default="Rscript")
    options = parser.parse_args()
    for prefix in options.cohorts:
        with tempfile.TemporaryDirectory() as folder:
            print(prefix.name, compare(prefix, options.rscript, Path(folder)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
