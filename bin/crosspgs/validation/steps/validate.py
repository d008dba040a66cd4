"""Split-validates one fold's candidates, for a batch of traits.

The fold's people trained none of the candidates, but choosing among those on a person's own
phenotype would still overfit. So the fold is split, and each half takes the candidate, and then the
blend of scores, that does best in the other half.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.graph import Size, Step, each, folder_of
from crosspgs.ld.ancestry import load_ancestries
from crosspgs.methods import BY_ANCESTRY, ENSEMBLE, METHODS, recommended
from crosspgs.methods.candidates import Candidates, ScoreName, load_candidates
from crosspgs.scoring.scored import Scored, sum_over_files
from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.stats.shares import ancestry_axes, mixing_shares
from crosspgs.stats.tuning import Choice, Tuning, choose_one, other_halves
from crosspgs.validation.blending.by_ancestry import (
    ancestry_blends,
    ancestry_tunings,
    ensemble_weights,
)
from crosspgs.validation.validated import Halves, Recommended, Validated


@dataclass(frozen=True)
class ValidateSettings:
    """The parameters that `validate_folds` depends on."""

    validation: str
    ensemble: bool


@Step(
    "SPLIT_VALIDATE",
    "Each half of a fold takes the candidate that does best in the other half.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: each(folds=plan.fold_groups()["validation"], traits=plan.batches()),
    size=lambda plan: Size(
        16e-9 * plan.people / plan.folds * plan.candidates * (2 + plan.batch)
        + 1e-9 * plan.variants * (100 + 90 * plan.batch)
    ),
    takes={"cohort": "final_cohort", "fitted": folder_of("fitted"), "scored": folder_of("scored")},
    makes={"validated": "fold{fold}.*.validated"},
    labels=["array"],
    number=4,
    script="crosspgs_validate.py",
)
def validate_folds(
    settings: ValidateSettings,
    cohort: Path,
    fitted: Path,
    scored: Path,
    ancestries: list[Path],
    folds: list[int],
    traits: list[int],
    out: Path = Path(),
) -> None:
    """Write fold<k>.*.validated from the folders `fitted` and `scored`."""
    prepared = Cohort(cohort)
    centres = {}
    shares = np.empty((len(prepared.people), 0))
    if ancestries and settings.ensemble and settings.validation != "stack" and prepared.layout.pcs:
        centres = {ancestry.name: ancestry.centre for ancestry in load_ancestries(ancestries)}
        points = np.array(list(centres.values()))
        axes = ancestry_axes(prepared.pcs, points)
        shares = mixing_shares(prepared.pcs @ axes, points @ axes)
    for fold in folds:
        paths = sorted(scored.glob(f"fold{fold}.*"))
        sums = [store.load(path, Scored, fold=fold) for path in paths]
        candidates = load_candidates(fitted, fold)
        validator = _FoldValidator(settings, prepared, fold, candidates, sums, centres, shares)
        store.save(out / f"fold{fold}.from{traits[0]}.validated", validator.validate())


class _FoldValidator:
    """Chooses and blends one fold's scores, a trait at a time.

    `sums` has the `candidates`' scores from each genotype file. `ancestries` and `shares` are
    those of `Validated`, and are empty unless each ancestry gets a blend.
    """

    def __init__(
        self,
        settings: ValidateSettings,
        cohort: Cohort,
        fold: int,
        candidates: Mapping[ScoreName, Candidates],
        sums: Sequence[Scored],
        ancestries: dict[str, tuple[float, ...]],
        shares: np.ndarray,
    ) -> None:
        self.settings = settings
        self.cohort = cohort
        self.fold = fold
        self.candidates = candidates
        self.sums = sums
        self.ancestries = ancestries
        self.shares = shares
        self.people = cohort.split.members(fold - 1)
        self.half = cohort.split.half[self.people]
        self.covariates = cohort.covariates[self.people]
        self.pcs = orthonormal_basis(cohort.with_sex(cohort.pcs)[self.people])
        # The parts of the result, which fill up as the traits are done.
        self.scores: dict[ScoreName, np.ndarray] = {}
        self.tried: dict[ScoreName, pd.DataFrame] = {}
        self.related: dict[ScoreName, Halves] = {}

    def validate(self) -> Validated:
        """Return the fold's scores, with each trait's recommended model."""
        models: dict[str, Recommended] = {}
        for trait in dict.fromkeys(name.trait for name in self.candidates):
            values = self.cohort.training_values([trait])[self.people, 0]
            tunings = other_halves(self.half, values, self.covariates)
            members, expected = self._choose(trait, tunings)
            if self.settings.validation == "stack":
                continue
            if self.settings.ensemble and len(members) > 1:
                models[trait] = self._blend(members, expected, values, tunings)
            else:
                models[trait] = Recommended(members[recommended(members)], [], expected)
        tried = pd.concat(
            rows.assign(**vars(name), fold=self.fold) for name, rows in self.tried.items()
        )
        return Validated(
            self.fold, self.scores, self.ancestries, self.shares, models, self.related, tried
        )

    def _choose(
        self, trait: str, tunings: list[Tuning]
    ) -> tuple[dict[ScoreName, Halves], float | None]:
        """Give each half the candidate of each score that does best in the other half.

        Returns the scores that may be blended, and the accuracy that a Bayesian fit expects.
        """
        members = {}
        # The SD of a posterior mean, in SDs of the trait, is the accuracy that its fit expects.
        posterior_sds = {}
        for name, candidates in self.candidates.items():
            if name.trait != trait:
                continue
            standardised, scale = standardise(sum_over_files(self.sums, name, candidates), self.pcs)
            is_related = name.kind == "related"
            choice = choose_one(standardised, tunings, either_sign=is_related)
            self.tried[name] = _tried(candidates, choice)
            if METHODS[name.method].learns_h2:
                sd = 1 / scale[0] if scale[0] else 0.0
                self.tried[name]["sd"] = sd
                if sd and name.source in ("cohort", "meta"):
                    posterior_sds[name] = sd
            if self.settings.validation == "stack":  # STACK will choose, on everybody at once
                self.scores[name] = standardised.astype(np.float32)
                continue
            weights = _chosen_weights(candidates, choice, scale, len(self.cohort.statistics))
            chosen = Halves(standardised[choice.best], weights)
            self.scores[name] = chosen.column(self.half)
            if is_related:
                self.related[name] = chosen
            else:
                members[name] = chosen
        expected = float(posterior_sds[recommended(posterior_sds)]) if posterior_sds else None
        return members, expected

    def _blend(
        self,
        members: dict[ScoreName, Halves],
        expected: float | None,
        values: np.ndarray,
        tunings: list[Tuning],
    ) -> Recommended:
        """Blend one trait's chosen scores for everybody, and then for each ancestry."""
        weights = ensemble_weights(members, tunings)
        for name, by_half in weights.items():
            rows = self.tried[name]
            rows["ensemble_weight"] = by_half[rows["half"] - 1] * rows["coefficient"]
        ensemble = Halves.blended(
            [members[name] for name in weights], np.column_stack(list(weights.values()))
        )
        favourite = recommended(members)
        self._keep(replace(favourite, method=ENSEMBLE), ensemble, tunings)
        if not self.ancestries:
            return Recommended(ensemble, [], expected)

        shares = self.shares[self.people]
        by_ancestry = ancestry_tunings(shares, self.half, values, self.covariates)
        parts = ancestry_blends(members, list(self.ancestries), by_ancestry)
        model = Recommended(ensemble, parts, expected)
        self._keep(replace(favourite, method=BY_ANCESTRY), model.mixed(shares), tunings)
        return model

    def _keep(self, name: ScoreName, blend: Halves, tunings: list[Tuning]) -> None:
        self.scores[name] = blend.column(self.half)
        self.tried[name] = pd.DataFrame(blend.tried_rows(tunings))


def _chosen_weights(
    candidates: Candidates, choice: Choice, scale: np.ndarray, variants: int
) -> np.ndarray:
    """Halves x variants, which give the standardised scores."""
    weights = np.zeros((2, variants), np.float32)
    for half, best in enumerate(choice.best):
        candidates.add_weights(best, scale[best], weights[half])
    return weights


def _tried(candidates: Candidates, choice: Choice) -> pd.DataFrame:
    """One score's rows of `Validated.tried`."""
    numbers = np.arange(len(candidates.settings))
    tried = candidates.settings.iloc[np.tile(numbers, 2)]
    return tried.assign(
        half=np.repeat([1, 2], len(numbers)),
        candidate=np.tile(numbers, 2),
        r=choice.correlations.ravel(),
        coefficient=(numbers == choice.best[:, None]).ravel().astype(float),
    )
