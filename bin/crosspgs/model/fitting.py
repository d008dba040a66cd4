"""Fits a model: the norms that put a new person's score in SD, whatever their ancestry.

Weights that were trained in the cohort fit its people too well. So wherever that would matter, the
norms come from the people's held-out scores: those from weights that never saw them.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import chdtri

from crosspgs.cohort.cohort import Cohort
from crosspgs.model.covariates import cohort_covariates, genotyped_male
from crosspgs.model.matching import VARIANT_IDENTITY
from crosspgs.model.measuring import Measured, measure
from crosspgs.model.mixture import Mixture
from crosspgs.model.percentiles import Percentiles
from crosspgs.model.prediction import Prediction
from crosspgs.model.reference import ReferenceSample, fit_ancestry
from crosspgs.model.saved import Description, Model, Norms
from crosspgs.model.spread import Spread, ancestry_features
from crosspgs.model.withholding import fewest_people, withhold
from crosspgs.notes import Notes
from crosspgs.stats.adjust import NEGLIGIBLE, orthonormal_basis, residuals

CONTRADICTION_P = 0.001  # below this p-value, the whole scores overrule the segments' variances
PEOPLE_A_PREDICTOR = 10  # the usual least for a regression, here for a prediction interval


@dataclass(frozen=True)
class CohortScore:
    """A score that goes into the model. Its arrays cover the whole cohort."""

    name: str
    terms: pd.DataFrame  # `weight` of a1 and `dominance` of the heterozygote, by variant
    held_out: np.ndarray  # on the scale of the terms, from weights that never saw the person
    trait: np.ndarray | None = None  # the values that trained it, after --transform
    original: np.ndarray | None = None  # the same before --transform, if they are measurements
    parts: dict[str, "CohortScore"] = field(default_factory=dict)  # by ancestry, to replace it
    centres: np.ndarray | None = None  # parts x the cohort's PCs


def fit_model(
    folder: Path,
    cohort: Cohort,
    reference: ReferenceSample,
    usable: np.ndarray,
    scores: list[CohortScore],
    adjust: bool,
    notes: Notes,
) -> Model:
    """Measure the `scores` in the `reference`, and return a model that can be saved in `folder`.

    `usable` masks the cohort's variants that may serve for PCs, and `adjust` says whether the
    scores are adjusted for those PCs. A score that does not vary is left out, with a warning.
    """
    covariates, codings = cohort_covariates(cohort)
    sites = cohort.variants(VARIANT_IDENTITY)
    ancestry, panel, pcs = fit_ancestry(reference, sites[usable], adjust)
    fitter = _NormsFitter(cohort, reference.people, pcs, covariates, notes)
    scores, mixtures = fitter.split_by_ancestry(scores)

    used = np.zeros(len(sites), bool)
    used[panel["variant"]] = True
    for score in scores:
        used[score.terms.index] = True
    measured = measure(reference, pcs, [score.terms for score in scores], np.flatnonzero(used))
    variants = sites[used].join(measured.variants.drop(columns=["called", "variance"]))

    def renumbered(table: pd.DataFrame) -> pd.DataFrame:
        """Turn the cohort's numbers of the variants into the model's."""
        return table.assign(variant=variants.index.get_indexer(table["variant"]))

    panel = renumbered(panel)
    all_norms = []
    all_terms = []
    for number, score in enumerate(scores):
        if fitted := fitter.fit(score, mixtures.get(score.name), measured, number):
            norms, terms = fitted
            all_norms.append(norms)
            all_terms.append(renumbered(terms))
    if not any(norms.prediction for norms in all_norms):
        codings = []
    description = Description(
        len(cohort.people), len(reference.people), ancestry, all_norms, codings
    )
    variants = variants.reset_index(drop=True)
    model = Model(folder, description, variants, panel, all_terms)
    return withhold(model, measured.variants["called"].to_numpy(), notes)


@dataclass
class _NormsFitter:
    """Fits the norms of one score after another, in one reference sample."""

    cohort: Cohort
    people: np.ndarray  # the reference sample, as rows of the cohort
    pcs: np.ndarray  # those people x the model's adjusting PCs
    covariates: pd.DataFrame  # the whole cohort x the covariates of the predictions
    notes: Notes
    scores_in_sd: dict[str, np.ndarray] = field(default_factory=dict)  # of those fitted so far

    def split_by_ancestry(
        self, scores: list[CohortScore]
    ) -> tuple[list[CohortScore], dict[str, Mixture]]:
        """Replace each score that varies with ancestry by its parts. Return their mixtures too.

        The first part takes the score's name. It stands last, as it needs the others fitted.
        """
        split: list[CohortScore] = []
        mixtures = {}
        for score in scores:
            if not score.parts or score.centres is None:
                split.append(score)
                continue
            parts = [
                replace(part, name=f"{score.name}, for ancestry {ancestry}")
                for ancestry, part in score.parts.items()
            ]
            parts[0] = replace(parts[0], name=score.name, original=score.original)
            held_out = pd.DataFrame({part.name: self._adjusted(part) for part in parts})
            mixture = Mixture.fit(held_out, score.centres, self.cohort.pcs[self.people], self.pcs)
            if mixture:
                split += reversed(parts)
                mixtures[score.name] = mixture
            else:
                split.append(score)
                self.notes.warn(
                    f"{score.name}: the PCs of model/ do not tell the cohort's ancestries apart, "
                    "so it has one blend for all, which may predict less well than scores.tsv. "
                    "Raise --ld_people."
                )
        return split, mixtures

    def fit(
        self, score: CohortScore, mixture: Mixture | None, measured: Measured, number: int
    ) -> tuple[Norms, pd.DataFrame] | None:
        """Return the norms and terms of the score with this `number`, or None if it is constant."""
        held_out = self._adjusted(score)
        sums = measured.sums[number]
        squares = measured.squares[number]
        if held_out.var() <= NEGLIGIBLE * score.held_out.var() or not squares.any():
            self.notes.warn(
                f"{score.name}: it does not vary in the cohort, so model/ leaves it out."
            )
            return None

        features = ancestry_features(self.pcs)
        mean_variance = self._mean_variance(score, held_out, sums)
        spread = _variance_by_ancestry(features, squares, held_out)
        spread = spread.times(mean_variance / spread.variance(features).mean())
        in_sd = held_out / np.sqrt(spread.variance(features))
        self.scores_in_sd[score.name] = in_sd
        if mixture:
            by_part = np.array([self.scores_in_sd[name][:, None] for name in mixture.parts])
            in_sd = mixture.mix(self.pcs, by_part)[:, 0]

        terms, call_rate = _terms_with_variances(score, measured, number, mean_variance)
        norms = Norms(
            name=score.name,
            trained=score.trait is not None,
            call_rate=call_rate,
            slopes=self._slopes_on_pcs(score, sums),
            spread=spread,
            percentiles=Percentiles.fit(in_sd),
            prediction=self._prediction(score, in_sd),
            mixture=mixture,
        )
        return norms, terms

    @property
    def _eligible(self) -> np.ndarray:
        """Mask the cohort's people of whom the reference is a random sample."""
        return (self.cohort.people["trains"] & self.cohort.people["passed"]).to_numpy()

    def _adjusted(self, score: CohortScore) -> np.ndarray:
        """Return the reference's held-out scores less their trend on the model's PCs.

        They are scaled up for the degrees of freedom that this takes.
        """
        values = score.held_out[self.people]
        basis = orthonormal_basis(self.pcs)
        return residuals(values, basis) * np.sqrt(len(values) / (len(values) - basis.shape[1]))

    def _control_variate(self, values: np.ndarray) -> tuple[np.ndarray, float]:
        """Take the trend on the cohort's PCs out of everybody's `values`.

        Returns the reference sample's residuals, and the variance of the whole cohort's.
        """
        known = self._eligible & ~np.isnan(values)
        residual = np.zeros(len(values))
        residual[known] = residuals(values[known], orthonormal_basis(self.cohort.pcs[known]))
        return residual[self.people], float((residual[known] ** 2).mean())

    def _mean_variance(self, score: CohortScore, held_out: np.ndarray, sums: np.ndarray) -> float:
        """Return the score's mean variance in new people of one ancestry.

        It comes from the adjusted `held_out` scores, since the `sums` of trained weights vary more
        in their own cohort.
        """
        cohort = self.cohort
        # The reference may vary more or less than the whole cohort by chance, which is undone here.
        in_reference, cohort_variance = self._control_variate(score.held_out)
        variance = (held_out**2).mean() * cohort_variance / (in_reference**2).mean()
        if score.trait is None:
            return variance

        # Each fold was scaled to a variance of 1 after it had lost a degree of freedom to each PC,
        # and a half in which no variant got a weight scores 0.
        fold_size = len(score.held_out) / cohort.split.folds
        freedom = max(fold_size - 1 - len(cohort.layout.pcs), 1)
        scored_share = (score.held_out[self._eligible] != 0).mean()
        variance *= fold_size / freedom / scored_share

        # The held-out scores have lost their trend on the cohort's PCs, even on those that reflect
        # LD and not ancestry. New people keep that part, so it is added back, less chance.
        model_basis = orthonormal_basis(self.pcs)
        joint_basis = orthonormal_basis(np.hstack([self.pcs, cohort.pcs[self.people]]))
        removed = ((sums @ joint_basis) ** 2).sum() - ((sums @ model_basis) ** 2).sum()
        by_chance = variance * (joint_basis.shape[1] - model_basis.shape[1])
        return variance + (removed - by_chance) / len(self.people)

    def _slopes_on_pcs(self, score: CohortScore, sums: np.ndarray) -> np.ndarray:
        """Regress the reference's `sums` on the model's PCs, with less sampling error.

        A small group has few people in the sample. But the held-out score and the trait, which the
        sums follow, are known for everybody, and so serve as control variates.
        """
        known = [score.held_out] if score.trait is None else [score.held_out, score.trait]
        controls = np.array([self._control_variate(values)[0] for values in known])
        within_ancestry = residuals(controls, orthonormal_basis(self.pcs))
        on_controls = np.linalg.lstsq(within_ancestry.T, sums)[0]
        # In the whole cohort the controls have no trend on its PCs, so any here is chance.
        cohort_basis = orthonormal_basis(self.cohort.pcs[self.people])
        chance_trend = controls - residuals(controls, cohort_basis)
        return np.linalg.lstsq(self.pcs, sums - on_controls @ chance_trend)[0]

    def _prediction(self, score: CohortScore, in_sd: np.ndarray) -> Prediction | None:
        """Fit the prediction of a measured trait, if enough of the reference have a value."""
        if score.trait is None or score.original is None:
            return None
        male = genotyped_male(self.cohort).iloc[self.people]
        genetic = np.column_stack([in_sd, self.pcs, male])
        has_value = ~np.isnan(score.trait[self.people])
        predictors = genetic.shape[1] + self.covariates.shape[1]
        needed = max(fewest_people(), PEOPLE_A_PREDICTOR * predictors)
        if has_value.sum() < needed:
            self.notes.warn(
                f"{score.name}: model/ will give its score but no prediction, which needs "
                f"{needed:,} people with a value in the sample of --ld_people."
            )
            return None
        rows = self.people[has_value]
        return Prediction.fit(
            genetic[has_value], self.covariates.iloc[rows], score.trait[rows], score.original[rows]
        )


def _variance_by_ancestry(
    features: np.ndarray, segment_squares: np.ndarray, held_out: np.ndarray
) -> Spread:
    """Fit how a score's variance changes with the ancestry `features`.

    The `segment_squares` (see `Measured.squares`) show that precisely, so they are used unless the
    whole `held_out` scores contradict them.
    """
    spread = Spread.fit(features, segment_squares)
    basis = orthonormal_basis(features)
    ratios = held_out**2 / spread.variance(features)
    explained = (((ratios - ratios.mean()) @ basis) ** 2).sum()
    critical_chi2 = chdtri(max(1, basis.shape[1] - 1), CONTRADICTION_P)
    if explained > ratios.var() * critical_chi2:
        return Spread.fit(features, held_out**2)
    return spread


def _terms_with_variances(
    score: CohortScore, measured: Measured, number: int, score_variance: float
) -> tuple[pd.DataFrame, float]:
    """Return a score's table of terms, and its call rate in the reference.

    Each term gets its `variance`, and its `covariance` with the other terms, as shares of the
    `score_variance`. Terms that nobody in the reference has a call for are left out.
    """
    columns = ["mean", "heterozygosity", "called", "variance"]
    variants = measured.variants[columns].loc[score.terms.index]
    dominance = score.terms["dominance"]
    additive = score.terms["weight"] + dominance * (1 - variants["mean"])
    variance = additive**2 * variants["variance"] + (dominance * variants["heterozygosity"]) ** 2
    covariance = (measured.covariances[number] - variance).where(dominance == 0, 0)
    # These covariances miss the LD between segments, and trained weights fit the reference's chance
    # LD. So their total is set to what the score's variance requires.
    shortfall = score_variance - (variance + covariance).sum()
    covariance += variance * shortfall / variance.sum()
    table = score.terms.assign(
        variance=variance / score_variance, covariance=covariance / score_variance
    )
    table = table[variants["called"] > 0].astype(np.float32).reset_index(names="variant")
    return table, float(np.average(variants["called"], weights=variance))
