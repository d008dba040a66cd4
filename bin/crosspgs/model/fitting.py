"""Fits a model: the norms that put a new person's score in SD, whatever their ancestry."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import chdtri

from crosspgs.cohort.cohort import Cohort
from crosspgs.model.covariates import genotyped_male, of_cohort
from crosspgs.model.matching import SITE
from crosspgs.model.measuring import Measured, measure
from crosspgs.model.mixture import Mixture
from crosspgs.model.percentiles import Percentiles
from crosspgs.model.prediction import Prediction
from crosspgs.model.reference import Reference, fit_ancestry
from crosspgs.model.saved import Description, Model, Norms
from crosspgs.model.spread import Spread, ancestry_features
from crosspgs.notes import Notes
from crosspgs.stats.adjust import NEGLIGIBLE, orthonormal_basis, residuals
from crosspgs.weights.training import LEAST_COHORT

CONTRADICTION = 0.001  # a p-value
MEASURED_A_PREDICTOR = 10  # people, for a prediction interval


@dataclass(frozen=True)
class Score:
    """The arrays are over the whole cohort."""

    name: str
    terms: pd.DataFrame  # `weight` of a1 and `dominance` of the heterozygote, by variant
    honest: np.ndarray  # on the scale of the terms, from weights that never saw the person
    trait: np.ndarray | None = None  # what trained it, after --transform
    original: np.ndarray | None = None  # and before, if it is a measurement
    parts: dict[str, "Score"] = field(default_factory=dict)  # by ancestry, to take its place
    centres: np.ndarray | None = None  # parts x the cohort's PCs


def fit_model(
    folder: Path,
    cohort: Cohort,
    reference: Reference,
    usable: np.ndarray,
    scores: list[Score],
    adjust: bool,
    notes: Notes,
) -> Model:
    """Measure the `scores` in the `reference`, with PCs from the `usable` variants."""
    covariates, codings = of_cohort(cohort)
    sites, people = cohort.variants(SITE), reference.people
    ancestry, panel, pcs = fit_ancestry(reference, sites[usable], adjust)
    scores, mixtures = _with_parts(cohort, scores, people, pcs, notes)
    used = np.zeros(len(sites), bool)
    for own in (panel["variant"], *(own.terms.index for own in scores)):
        used[own] = True
    measured = measure(reference, pcs, [own.terms for own in scores], np.flatnonzero(used))
    variants = sites[used].join(measured.variants.drop(columns=["called", "variance"]))
    male = genotyped_male(cohort)

    norms, terms, in_sd = [], [], {}
    for number, score in enumerate(scores):
        honest = _beyond_ancestry(score.honest[people], pcs)
        if honest.var() <= NEGLIGIBLE * score.honest.var() or not measured.squares[number].any():
            notes.warn(f"{score.name}: it does not vary in the cohort, so model/ leaves it out.")
            continue
        sums, features = measured.sums[number], ancestry_features(pcs)
        level = _level(cohort, people, score, honest, sums, pcs)
        spread = _spread(features, measured.squares[number], honest)
        spread = spread.times(level / spread.variance(features).mean())
        adjusted = honest / np.sqrt(spread.variance(features))
        in_sd[score.name] = adjusted[:, None]
        if mixture := mixtures.get(score.name):
            adjusted = mixture.mix(pcs, np.array([in_sd[name] for name in mixture.parts]))[:, 0]
        slopes = np.linalg.lstsq(pcs, _steadied(cohort, people, score, sums, pcs))
        table, call_rate = _terms(score, measured, number, level)
        trained, percentiles = score.trait is not None, Percentiles.fit(adjusted)
        own = Norms(score.name, trained, call_rate, slopes[0], spread, percentiles, None, mixture)
        known = np.column_stack([adjusted, pcs, male.iloc[people]])
        norms.append(replace(own, prediction=_prediction(score, people, known, covariates, notes)))
        terms.append(table.assign(variant=variants.index.get_indexer(table["variant"])))
    panel = panel.assign(variant=variants.index.get_indexer(panel["variant"]))
    predicts = any(fitted.prediction for fitted in norms)
    description = Description(
        len(cohort.people), len(people), ancestry, norms, codings if predicts else []
    )
    return Model(folder, description, variants.reset_index(drop=True), panel, terms)


def _with_parts(
    cohort: Cohort, scores: list[Score], people: np.ndarray, pcs: np.ndarray, notes: Notes
) -> tuple[list[Score], dict[str, Mixture]]:
    """A score that varies with ancestry gives way to its parts. The first takes its name."""
    found: list[Score] = []
    mixtures = {}
    for score in scores:
        if score.parts and score.centres is not None:
            first, *others = (
                replace(own, name=f"{score.name}, for ancestry {name}")
                for name, own in score.parts.items()
            )
            parts = [replace(first, name=score.name, original=score.original), *others]
            honest = pd.DataFrame({k.name: _beyond_ancestry(k.honest[people], pcs) for k in parts})
            if mixture := Mixture.fit(honest, score.centres, cohort.pcs[people], pcs):
                found += reversed(parts)  # the first needs the others fitted
                mixtures[score.name] = mixture
                continue
            notes.warn(
                f"{score.name}: the PCs of model/ do not tell the cohort's ancestries apart, so it "
                "has one blend for all, which may predict less well than scores.tsv. Raise "
                "--ld_people."
            )
        found.append(score)
    return found, mixtures


def _beyond_ancestry(values: np.ndarray, pcs: np.ndarray) -> np.ndarray:
    """Residuals, scaled up for the degrees of freedom that they lost."""
    basis = orthonormal_basis(pcs)
    return residuals(values, basis) * np.sqrt(len(values) / (len(values) - basis.shape[1]))


def _drawn_from(cohort: Cohort) -> np.ndarray:
    """Mask the people of whom the reference is a random sample."""
    return (cohort.people["trains"] & cohort.people["passed"]).to_numpy()


def _controls(cohort: Cohort, people: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, float]:
    """The reference's `values` less the cohort's trend on its PCs, and their variance in all."""
    known = _drawn_from(cohort) & ~np.isnan(values)
    left = np.zeros(len(values))
    left[known] = residuals(values[known], orthonormal_basis(cohort.pcs[known]))
    return left[people], float((left[known] ** 2).mean())


def _level(
    cohort: Cohort,
    people: np.ndarray,
    score: Score,
    honest: np.ndarray,
    sums: np.ndarray,
    pcs: np.ndarray,
) -> float:
    """The score's mean variance in new people of one ancestry.

    It comes from the `honest` scores, since trained weights vary more in their own cohort.
    """
    here, everywhere = _controls(cohort, people, score.honest)
    level = (honest**2).mean() * everywhere / (here**2).mean()  # less the sample's luck
    if score.trait is None:
        return level
    # Each fold was scaled to a variance of 1 after it had lost a degree of freedom to each PC,
    # and a half in which no variant got a weight scores 0.
    fold = len(score.honest) / cohort.split.folds
    freedom = max(fold - 1 - len(cohort.layout.pcs), 1)
    level *= fold / freedom / (score.honest[_drawn_from(cohort)] != 0).mean()
    # The cohort's PCs took their part of the honest scores, also where they are LD and no ancestry.
    ours, both = orthonormal_basis(pcs), orthonormal_basis(np.hstack([pcs, cohort.pcs[people]]))
    taken = ((sums @ both) ** 2).sum() - ((sums @ ours) ** 2).sum()
    return level + (taken - level * (both.shape[1] - ours.shape[1])) / len(people)


def _spread(features: np.ndarray, squares: np.ndarray, honest: np.ndarray) -> Spread:
    """From the stretches' `squares`, which are precise, unless the whole scores contradict them."""
    spread, basis = Spread.fit(features, squares), orthonormal_basis(features)
    ratios = honest**2 / spread.variance(features)
    explained = (((ratios - ratios.mean()) @ basis) ** 2).sum()
    differs = explained > ratios.var() * chdtri(max(1, basis.shape[1] - 1), CONTRADICTION)
    return Spread.fit(features, honest**2) if differs else spread


def _steadied(
    cohort: Cohort, people: np.ndarray, score: Score, sums: np.ndarray, pcs: np.ndarray
) -> np.ndarray:
    """The reference's `sums`, less what the whole cohort shows to be the sample's luck.

    A small group has few people in the sample. But the honest score and the trait that the sums
    follow are known for everybody, and so serve as control variates.
    """
    known = [score.honest] if score.trait is None else [score.honest, score.trait]
    controls = np.array([_controls(cohort, people, values)[0] for values in known])
    slopes = np.linalg.lstsq(residuals(controls, orthonormal_basis(pcs)).T, sums)[0]
    return sums - slopes @ (controls - residuals(controls, orthonormal_basis(cohort.pcs[people])))


def _terms(
    score: Score, measured: Measured, number: int, level: float
) -> tuple[pd.DataFrame, float]:
    """With each term's `variance`, and its `covariance` with the others, as shares of the score's.

    Also returns the call rate. Terms that nobody in the reference has a call for are left out.
    """
    own = measured.variants[["mean", "heterozygosity", "called", "variance"]].loc[score.terms.index]
    weight, dominance = score.terms["weight"], score.terms["dominance"]
    additive = weight + dominance * (1 - own["mean"])
    variance = additive**2 * own["variance"] + (dominance * own["heterozygosity"]) ** 2
    covariance = (measured.covariances[number] - variance).where(dominance == 0, 0)
    # Stretches cut LD, and trained weights fit the reference's chance LD: `level` knows better.
    covariance += variance * (level - (variance + covariance).sum()) / variance.sum()
    table = score.terms.assign(variance=variance / level, covariance=covariance / level)
    table = table[own["called"] > 0].astype(np.float32).reset_index(names="variant")
    return table, float(np.average(own["called"], weights=variance))


def _prediction(
    score: Score, people: np.ndarray, known: np.ndarray, covariates: pd.DataFrame, notes: Notes
) -> Prediction | None:
    if score.trait is None or score.original is None:
        return None
    has = ~np.isnan(score.trait[people])
    needed = max(LEAST_COHORT, MEASURED_A_PREDICTOR * (known.shape[1] + covariates.shape[1]))
    if has.sum() < needed:
        notes.warn(
            f"{score.name}: model/ will give its score but no prediction, which needs {needed:,} "
            "people with a value in the sample of --ld_people."
        )
        return None
    own = people[has]
    return Prediction.fit(known[has], covariates.iloc[own], score.trait[own], score.original[own])
