"""A PheWAS through `crosspgs run --scores`, beside a loop of R's `glm`.

Diseases have from 1 case in 10,000 to 1 in 10, and each excludes 2% of the people, as phecodes do.
A tenth of them follow the first score. R is timed on a few of the pairs, and scaled to all.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from crosspgs.tables.write import write_tsv
from measure import ROOT, read_result, run_apart, run_pipeline

R_LOOP = """
people <- read.delim("for_r.tsv")
covariates <- grep("^(PC|age|sex)", names(people), value = TRUE)
seconds <- system.time(for (outcome in grep("^code", names(people), value = TRUE)) {
  fit <- glm(reformulate(c("score1", covariates), outcome), binomial, people)
  cat(outcome, coef(summary(fit))["score1", 3], "\n")
})
cat("seconds", seconds[["user.self"]] + seconds[["sys.self"]], "\n")
"""
PEOPLE_AT_ONCE = 10_000


def simulate(prefix: Path, people: int, scores: int, outcomes: int, timed: int) -> None:
    rng = np.random.default_rng(1)
    ids = pd.DataFrame({"IID": np.arange(1_000_000, 1_000_000 + people).astype(str)})
    names = [*(f"PC{number}" for number in range(1, 19)), "age"]
    covariates = pd.DataFrame(rng.standard_normal((people, 19), np.float32), columns=names)
    covariates["sex"] = rng.integers(1, 3, people)
    values = rng.standard_normal((people, scores), np.float32) + covariates[["PC1"]].to_numpy() / 3
    table = pd.DataFrame(values, columns=[f"score{number + 1}" for number in range(scores)])
    write_tsv(ids.join(covariates), Path(f"{prefix}.covar.tsv"))
    write_tsv(ids.join(table), Path(f"{prefix}.scores.tsv"))

    baselines = logit(10 ** rng.uniform(-4, -1, outcomes))
    effects = np.where(np.arange(outcomes) % 10 == 0, 0.3, 0)
    shared = (0.5 * covariates["age"] + 0.2 * covariates["PC1"]).to_numpy()
    for_r = []
    with Path(f"{prefix}.pheno.tsv").open("wb") as file:
        file.write("\t".join(["IID", *(f"code{k}" for k in range(outcomes))]).encode() + b"\n")
        for start in range(0, people, PEOPLE_AT_ONCE):
            rows = slice(start, start + PEOPLE_AT_ONCE)
            risks = expit(baselines + shared[rows, None] + values[rows, :1] * effects)
            cells = np.full((len(risks), outcomes, 2), ord("\t"), np.uint8)
            cells[..., 1] = ord("0") + (rng.random(risks.shape) < risks)
            cells[rng.random(risks.shape) < 0.02, 1] = ord(".")
            for_r.append(cells[:, :timed, 1])
            for name, row in zip(ids["IID"][rows], cells, strict=True):
                file.write(name.encode() + row.tobytes() + b"\n")
    codes = np.concatenate(for_r)
    statuses = pd.DataFrame(np.where(codes == ord("."), np.nan, codes == ord("1")))
    everything = [table["score1"], covariates, statuses.add_prefix("code")]
    write_tsv(pd.concat(everything, axis=1), prefix.with_name("for_r.tsv"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "work/benchmark")
    parser.add_argument("--people", type=int, default=500_000)
    parser.add_argument("--scores", type=int, default=10)
    parser.add_argument("--outcomes", type=int, default=1500)
    parser.add_argument("--timed", type=int, default=6, help="the outcomes on which R is timed")
    options = parser.parse_args()
    prefix = options.folder.resolve() / f"phewas_{options.people}x{options.outcomes}" / "cohort"
    if not prefix.with_name("for_r.tsv").exists():
        run_apart(simulate, prefix, options.people, options.scores, options.outcomes, options.timed)

    unused = dict.fromkeys(["genotypes", "fold_file", "methods"])
    cost = run_pipeline(prefix, **unused, scores=f"{prefix}.scores.tsv", outcomes="code*")
    metrics = read_result(prefix, "metrics.tsv")
    loop = subprocess.run(
        ["Rscript", "-e", R_LOOP], cwd=prefix.parent, check=True, capture_output=True, text=True
    )
    from_r = {name: float(value) for name, value in map(str.split, loop.stdout.splitlines())}
    scaled = from_r.pop("seconds") / options.timed * len(metrics)
    first = metrics[metrics["score"] == "score1"].set_index("trait").reindex(from_r)
    disagreement = (first["beta"] / first["se"] - pd.Series(from_r)).abs().max()
    print(cost.tasks)
    print(f"{len(metrics):,} tests in {cost.cpu:.0f} CPU s and {cost.memory_gb:.1f} GB")
    print(f"R's loop would take {scaled:,.0f} s, which is {scaled / cost.cpu:.0f} times as long")
    print(f"Wald's z differs from R's by at most {disagreement:.1g}")


if __name__ == "__main__":
    main()
