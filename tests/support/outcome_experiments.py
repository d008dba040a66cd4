"""Cross-predicts traits with no genetic part, and tests the scores against correlated outcomes."""

from dataclasses import replace

import numpy as np

from binary_scores import one_scores_metrics
from crosspgs.evaluation.variance_factors import _unit_residuals
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import write_gwas
from crosspgs.stats.adjust import standardise
from crosspgs.stats.inference import accuracy, variance_factor
from crosspgs.stats.tuning import Tuning
from in_process import cross_predict, files_of
from preparing import write_table

CUT = 1  # in SD, above which a value becomes a case


def shared_variance(outcome, trained):
    """The squared correlation of two phenotypes, as `VarianceFactors` measures it."""
    people = 1 + max(outcome.people.max(), trained.people.max())
    one, other = (_unit_residuals(group, people).astype(float) for group in (outcome, trained))
    return (one @ other) ** 2


def null_scores(folder, traits, diseases=False, external=False, **design):
    design = Design(traits=0, null_traits=traits, **design)
    cohort, names = write_cohort(design, folder / "c"), design.trait_names
    options = files_of(folder / "c") | {"methods": "ct", "relatives": "ignore"}
    if diseases:
        write_table(options["pheno"], IID=cohort.people["IID"], **(cohort.phenotypes > CUT) + 1)
    if external:
        study, dosages = simulate_cohort(replace(design, seed=design.seed + 10))
        for name in names:
            write_gwas(folder / name, study.variants, dosages, study.phenotypes[name])
        options["sumstats"] = write_table(folder / "sheet", trait=names, file=names)
    # Some of so many null studies look reversed.
    run = cross_predict(folder, **options, without=["evaluate", "check_sumstats"])
    return run.cohort, run.scores


def z_values(nulls, source, rho, binary, outcomes):
    """Of each trait's score, against outcomes whose liability correlates with it at `rho`."""
    (cohort, scores), rng, z = nulls, np.random.default_rng(1), []
    everyone = np.ones(len(scores), bool)
    for name in cohort.layout.traits:
        trained = Tuning.on(everyone, cohort.phenotypes([name])[:, 0], cohort.covariates)
        score, basis = scores[f"{name}.{source}.ct"].to_numpy(float), trained.basis
        trait = standardise(trained.trait.astype(float), basis)[0]
        for noise in rng.normal(size=(outcomes, len(trait))):
            values = rho * trait + np.sqrt(1 - rho**2) * noise
            outcome = replace(trained, trait=1.0 * (values > CUT) if binary else values)
            factor = variance_factor(shared_variance(outcome, trained), source == "external")
            if binary:
                found = one_scores_metrics(score, outcome.trait, basis, None, factor)
                z.append(found["z"])
            else:
                z.append(accuracy(score[None], values, basis, factor).z[0])
    return np.array(z)
