"""Each trait's heritability: what its Bayesian score explains, and what that leaves to explain.

The first part is measured in held-out people, so it includes the covariance of distant variants,
as under assortative mating. The second is the fit's posterior variance of the genetic values, times
the slope of the trait on the score in those people. That slope is 1 if the fit's prior is right.
Whatever makes only the training people alike, such as a shared home or a person entered twice,
inflates the prior and lowers the slope by the same factor.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.methods import METHODS
from crosspgs.methods.candidates import ScoreName
from crosspgs.stats.inference import Z_95, accuracy
from crosspgs.stats.tuning import Tuning
from crosspgs.traits import TraitKind

COLUMNS = ["trait", "source", "h2", "polygenicity", "ld_trust", "scale", "h2_low", "h2_high"]
LEARNT = ["unexplained", "sd", "h2", "h2_se", "polygenicity"]  # of a candidate's settings
WIDEST_SE = 0.15
POSTERIOR_ERROR = 0.15  # relative, of the posterior variance, from the prior's form and from LD
MISFIT = 0.03  # the relative error of h2 that a sample of LD leaves in the largest cohort


def heritability(
    chosen: pd.DataFrame,
    scores: Mapping[ScoreName, np.ndarray],
    cohort: Cohort,
    prevalences: Mapping[str, float],
) -> pd.DataFrame:
    """A row for each trait and source, from the best method that can tell. `note` explains an NA.

    `chosen` has the settings of each half-fold's candidates, and `scores` everybody's scores.
    """
    able = [name for name, method in METHODS.items() if method.learns_h2]
    fits = chosen.reindex(columns=["trait", "source", "method", "ld_trust", *LEARNT])
    # A related GWAS is another trait's, and the joint fit draws each ancestry towards the rest.
    fits = fits[fits["method"].isin(able) & ~fits["source"].str.match("related|cohort_|meta_")]
    rows = []
    for (trait, source), of_source in fits.groupby(["trait", "source"], sort=False):
        name = ScoreName(trait, source, min(of_source["method"], key=able.index))
        folds = of_source[of_source["method"] == name.method]
        learnt = folds[LEARNT].mean(skipna=False)
        values = cohort.phenotypes([trait])[:, 0]
        people = Tuning.on(np.ones(len(values), bool), values, cohort.covariates)
        kind, prevalence = cohort.kind(trait), prevalences.get(trait)
        if name.kind == "external":  # the study's own, which the cohort cannot check
            factor = kind.h2_factor(people.trait, prevalence)
            h2, error = factor * learnt["h2"], factor * learnt["h2_se"]
        elif trait in cohort.liabilities:
            liabilities = cohort.training_values([trait])[:, 0]
            trained = Tuning.on(np.ones(len(values), bool), liabilities, cohort.covariates)
            h2, error = _by_reliability(scores[name], learnt, people, trained, kind, prevalence)
        else:
            h2, error = _in_held_out_people(scores[name], learnt, people, kind, prevalence)
        row = {"ld_trust": folds["ld_trust"].min(), "scale": kind.h2_scale, **vars(name)}
        row["note"] = _objection(h2, error := np.hypot(error, MISFIT * h2), row["ld_trust"])
        if not row["note"]:
            estimates = np.clip(h2 + Z_95 * error * np.array([0, -1, 1]), 0, 1)
            row |= dict(zip(["h2", "h2_low", "h2_high"], estimates, strict=True))
            row["polygenicity"] = learnt["polygenicity"]
        rows.append(row)
    table = pd.DataFrame(rows, columns=[*COLUMNS, "method", "note"])
    return table.astype(dict.fromkeys(set(COLUMNS) - {"trait", "source", "scale"}, np.float32))


def _in_held_out_people(
    score: np.ndarray, learnt: pd.Series, people: Tuning, kind: TraitKind, prevalence: float | None
) -> tuple[float, float]:
    """The heritability and its standard error. `score` is cross-predicted, for the whole cohort."""
    score = score[people.people].astype(np.float64)
    r, r_error = _correlation(score, people)
    if not (np.isfinite(r) and learnt["sd"] > 0):
        return np.nan, np.nan
    explained = kind.explained(score, people, prevalence)
    left_per_r = kind.h2_factor(people.trait, prevalence) * learnt["unexplained"] / learnt["sd"]
    left = max(left_per_r, 0) * r if np.isfinite(left_per_r) else np.nan
    slope_in_r = left_per_r + 2 * explained / max(abs(r), r_error)
    return explained + left, float(np.hypot(slope_in_r * r_error, POSTERIOR_ERROR * left))


def _by_reliability(
    score: np.ndarray,
    learnt: pd.Series,
    people: Tuning,
    trained: Tuning,
    kind: TraitKind,
    prevalence: float | None,
) -> tuple[float, float]:
    """The same for a score that was `trained` on expected liabilities.

    Their scale depends on how well people know their relatives. So they only say what share of the
    heritability the score has found, and the size of that share is measured in people's own status.
    """
    score = score.astype(np.float64)
    r, r_error = _correlation(score[people.people], people)
    r_trained, _ = _correlation(score[trained.people], trained)
    if not (r > 0 and r_trained > 0 and learnt["sd"] > 0):
        return np.nan, np.nan
    explained = kind.explained(score[people.people], people, prevalence)
    left = explained * np.maximum(learnt["unexplained"], 0) / learnt["sd"] / r_trained
    h2 = explained + left
    return h2, float(np.hypot(2 * h2 * r_error / r, POSTERIOR_ERROR * left))


def _correlation(score: np.ndarray, people: Tuning) -> tuple[float, float]:
    """A cross-predicted score's correlation with the trait, and its standard error."""
    measured = accuracy(score[None], people.trait, people.basis)
    return measured.r[0], (measured.high[0] - measured.low[0]) / (2 * Z_95)


def _objection(h2: float, error: float, ld_trust: float) -> str | None:
    """Why an estimate cannot be given, if it cannot."""
    if ld_trust < 1:
        return "the GWAS lacks variants, or has other LD or effects than the cohort"
    if not np.isfinite(h2 + error):
        return "no score, or summary statistics that miss many variants or much of the LD"
    if error > WIDEST_SE:
        return "too few people for so many variants"
    if h2 - Z_95 * error > 1 or h2 + Z_95 * error < 0:
        return "the estimate lies outside 0 to 1, so the model does not fit this trait"
    return None
