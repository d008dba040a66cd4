"""CPU seconds and memory of the downstream steps for 500,000 people, against a loop in R.

Usage: PYTHONPATH=bin:tests/support python benchmarks/downstream_cost.py

It times a few diseases, each with 2% of people excluded, and scales that to 1,500.
"""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.api.run import Run
from crosspgs.graph.declared import STEPS

PEOPLE, COVARIATES, SIBLING_PAIRS, SCALED_TO = 500_000, 20, 22_000, 1500
PREVALENCES = np.geomspace(0.001, 0.1, 12)
IN_R = """
d <- as.data.frame(matrix(rnorm(500000 * 22), ncol = 22))
d$y <- rbinom(500000, 1, 0.01)
covariates <- paste0("V", 1:20, collapse = " + ")
product <- sprintf("(%s) * (V21 + V22) + I(V21^2) + I(V22^2) + V21:V22", covariates)
for (terms in c(paste(covariates, "+ V21"), product))
  cat(sum(system.time(sandwich::vcovHC(glm(reformulate(terms, "y"), binomial, d)))[1:2]), "")
"""


def inputs(rng):
    ids = pd.DataFrame({"IID": np.arange(1, PEOPLE + 1)})
    covariates = rng.normal(size=(PEOPLE, COVARIATES)).astype(np.float32)
    score, exposure, noise = rng.normal(size=(3, PEOPLE)).astype(np.float32)
    pheno = ids.assign(bmi=0.3 * score + noise, exposure=exposure)
    for number, prevalence in enumerate(PREVALENCES):
        status = rng.random(PEOPLE) < prevalence * np.exp(0.5 * covariates[:, 0] + 0.2 * score)
        pheno[f"disease{number}"] = np.where(rng.random(PEOPLE) < 0.02, np.nan, status)
    half_fold = ids.index // 2 % 10
    scores = ids.assign(fold=half_fold // 2 + 1, half=half_fold % 2 + 1)
    first = 2 * np.arange(SIBLING_PAIRS) + 1
    return {
        "scores": scores.assign(**dict.fromkeys(["bmi.cohort.ct", "bmi", "bmi.instrument"], score)),
        "covar": ids.join(pd.DataFrame(covariates).add_prefix("PC")),
        "relatives": pd.DataFrame({"ID1": first, "ID2": first + 1, "kin": 0.25, "InfType": "FS"}),
        "pheno": pheno,
    }


def cpu_seconds(run, steps):
    start = time.process_time()
    run.proceed(without=set(STEPS) - set(steps))
    return time.process_time() - start


if __name__ == "__main__":
    options = {"traits": "bmi", "outcomes": "disease*", "interactions": "exposure"}
    with tempfile.TemporaryDirectory() as folder:
        run = Run(inputs(np.random.default_rng(1)) | options, Path(folder), threads=1)
        preparing = [name for name, step in STEPS.items() if step.workflow == "PREPARE_INPUTS"]
        cpu_seconds(run, [*preparing, "GATHER_SCORES"])
        for step in ("COMPARE_SIBLINGS", "MENDELIAN", "INTERACTIONS"):
            seconds = cpu_seconds(run, [step])
            minutes = seconds / len(PREVALENCES) * SCALED_TO / 60
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print(f"{step}: {seconds:.1f} s, scaled {minutes:.1f} minutes; peak {peak:.1f} GB")
    printed = subprocess.run(["Rscript", "-e", IN_R], check=True, capture_output=True, text=True)
    for name, seconds in zip(("MENDELIAN", "INTERACTIONS"), printed.stdout.split(), strict=True):
        print(f"R, as {name}: {float(seconds) * SCALED_TO / 60:.0f} minutes")
