"""Cross-predicts many simulated diseases, and sets each one's metrics beside the truth."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy.special import ndtr

from binary_scores import one_scores_metrics
from crosspgs.simulation.cohort import Design, write_cohort
from crosspgs.simulation.traits import COVARIATE_VARIANCE
from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.stats.auc import weighted_auc
from crosspgs.stats.inference import VARIANCE_FACTOR, accuracy
from crosspgs.stats.logistic import fit_logistic
from in_process import cross_predict, files_of


def replicate(folder, diseases, prevalence, **design):
    """A row for each disease. Cases are spread evenly over the half-folds, as in a run of one."""
    design = Design(traits=diseases, pcs=2, **design)
    prefix = folder / "cohort"
    cohort = write_cohort(design, prefix)
    liability, covariates = cohort.phenotypes, cohort.covariates.to_numpy(float)
    halves = [cohort.people["fold"], cohort.people["half"]]
    cases = liability.groupby(halves).rank(pct=True) > 1 - prevalence + 1e-9
    cohort.people[["FID", "IID"]].join(cases + 1).to_csv(
        f"{prefix}.pheno.tsv", sep="\t", index=False
    )
    fold_file = folder / "cohort.folds.tsv"
    options = {"fold_file": fold_file, "methods": "ct", "without": ["evaluate"]}
    scores = cross_predict(folder, **files_of(prefix), **options).scores

    basis, rows = orthonormal_basis(covariates), []
    threshold = NormalDist(0, np.sqrt(1 + COVARIATE_VARIANCE)).inv_cdf(1 - prevalence)
    for name in cases:
        score, case = scores[name].to_numpy(float), cases[name].to_numpy(float)
        row = one_scores_metrics(score, case, covariates, None, VARIANCE_FACTOR)
        row["z"] = accuracy(score[None], case, basis).z[0]
        row["true_auc"], row["true_or_per_sd"] = 0.5, 1.0
        if design.h2:  # what the same scores achieve against everybody's true risk
            genetic = cohort.genetic[name].to_numpy()
            mean = genetic + basis @ (basis.T @ (liability[name].to_numpy() - genetic))
            risk = ndtr((mean - threshold) / np.sqrt(1 - design.h2))
            adjusted = standardise(score, basis)[0]
            fit = fit_logistic(np.c_[np.ones(len(risk)), covariates, adjusted], risk)
            row["true_auc"] = weighted_auc(adjusted, risk, 1 - risk).estimate
            row["true_or_per_sd"] = np.exp(fit.coefficients[-1])
        rows.append(row)
    return pd.DataFrame(rows)


def rates(table):
    """How often each test rejects 'no association' at 5%, and each interval covers the truth."""
    found = {"p rejects": table["z"].abs() > NormalDist().inv_cdf(0.975)}
    for metric, null in (("auc", 0.5), ("or_per_sd", 1)):
        low, high = table[f"{metric}_low"], table[f"{metric}_high"]
        found[f"{metric} rejects"] = (low > null) | (high < null)
        found[f"{metric} covers"] = table[f"true_{metric}"].between(low, high)
    return pd.DataFrame(found).mean()
