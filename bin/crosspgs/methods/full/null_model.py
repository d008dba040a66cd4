"""A trait's regression on the covariates alone, from which `full` starts."""

from dataclasses import dataclass

import numpy as np

from crosspgs.gwas.effects import Gwas
from crosspgs.methods.training import Training
from crosspgs.stats.adjust import orthonormal_basis, residuals
from crosspgs.stats.logistic import fit_logistic, risk_and_weight


@dataclass(frozen=True)
class NullModel:
    """The trait has the scale of external GWAS: a disease's effects are half its log odds."""

    residuals: np.ndarray  # times the weights, for each person who may train
    weights: np.ndarray  # 1 on average in the training set, and 0 outside it
    variance: float  # of the trait on that scale
    sd: np.ndarray  # of each variant's dosage, weighted and less what the covariates explain


@np.errstate(all="ignore")  # a variant without statistics has an SD of NaN
def null_model(training: Training, covariates: np.ndarray) -> NullModel:
    """Fit the kind of regression that the training set's GWAS was, and take the SDs from that."""
    gwas: Gwas = training.sources["cohort"].gwas
    trains = ~np.isnan(training.values)
    values = training.values[trains].astype(np.float64)
    left, weights = np.zeros((2, len(trains)))
    if gwas.information is not None:
        design = np.column_stack([np.ones(len(values)), covariates[trains]])
        risk, weight = risk_and_weight(fit_logistic(design, values).log_odds)
        # People at low risk say little: unweighted, a group with more cases would swamp the rest.
        weights[trains] = weight / weight.mean()
        left[trains] = (values - risk) / (2 * weight.mean())
        return NullModel(
            left, weights, 1 / (4 * weight.mean()), np.sqrt(gwas.information / weight.sum())
        )

    basis = orthonormal_basis(covariates[trains])
    adjusted = residuals(values, basis)
    freedom = max(1, len(values) - basis.shape[1])
    trait_sd = np.sqrt(adjusted @ adjusted / freedom)
    weights[trains] = 1
    left[trains] = adjusted / (trait_sd or 1) / np.sqrt(training.case_balance)
    sd = trait_sd / np.sqrt(gwas.se**2 * freedom + gwas.beta**2)
    return NullModel(left, weights, 1 / training.case_balance, sd)
