"""Measures each score against its trait and the outcomes."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort, Layout
from crosspgs.graph import Size, Step
from crosspgs.gwas.section import GwasSummary, gwas_section
from crosspgs.methods import METHODS, recommended
from crosspgs.methods.candidates import ScoreName
from crosspgs.notes import Notes
from crosspgs.report.panels import MOST_PANELS
from crosspgs.report.sections import save_section
from crosspgs.scoring.table import write_scores
from crosspgs.stats.adjust import residuals
from crosspgs.stats.inference import VARIANCE_FACTOR, accuracy
from crosspgs.stats.p_values import fdr_as_z, p_text
from crosspgs.stats.tuning import Tuning
from crosspgs.tables.write import write_tsv
from crosspgs.traits import TraitKind
from crosspgs.traits.kind import added_value_table
from crosspgs.traits.prevalence import read_prevalence
from crosspgs.validation.report.outcomes import outcomes_section
from crosspgs.validation.report.section import Details, accuracy_section, answer_section
from crosspgs.validation.validated import overfit_mark
from crosspgs.validation.variance_factors import VarianceFactors

MOST_SUPPLIED = 3  # scores of --weights beside each trait's, in the report's first table


@dataclass(frozen=True)
class EvaluateSettings:
    """The parameters that `evaluate` depends on."""

    validation: str
    prevalence: str | None
    borrow: list[str]


@Step(
    "EVALUATE",
    "Writes the scores, and measures each against its trait and the outcomes.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    size=lambda plan: Size(plan.stack_gigabytes),
    takes={
        "cohort": "final_cohort",
        "untransformed": "cohort",
        "scores": "cross_predicted",
        "gwas": "gwas_summaries",
    },
    makes={"scores": "scores.tsv"},
    publishes=["*.tsv"],
    personal=["scores.tsv"],
    shares="stacking",
)
def evaluate(
    settings: EvaluateSettings,
    cohort: Path,
    untransformed: Path,
    scores: Path,
    candidates: Path,
    published: list[Path],
    gwas: list[Path],
    out: Path = Path(),
) -> None:
    """Write scores.tsv, metrics.tsv, effects.tsv and the report's sections.

    `untransformed` is the cohort before --transform. `published` holds any --weights scores, and
    `gwas` each trait's summary.
    """
    prepared = Cohort(cohort)
    layout = prepared.layout
    tried = pd.read_parquet(candidates)
    mark = overfit_mark(settings.validation)
    passed = prepared.people["passed"].to_numpy()
    write_scores([scores, *published], passed, mark, out / "scores.tsv")

    evaluation = _Evaluation(settings, prepared, Cohort(untransformed), scores, tried, published)
    for outcome in dict.fromkeys([*layout.traits, *layout.outcomes]):
        evaluation.measure(outcome)
    metrics = _with_fdr(pd.concat(evaluation.metrics, ignore_index=True), layout)
    effects = pd.concat(evaluation.effects)
    published_metrics = metrics.drop(columns=["z", "of"])
    _write(published_metrics, ["score", "trait", "group"], mark, out / "metrics.tsv")
    _write(effects, ["score", "trait"], mark, out / "effects.tsv")

    overfits = bool(mark)
    details = evaluation.details
    save_section(out, "answer", answer_section, metrics, effects, tried, details, overfits)
    save_section(out, "accuracy", accuracy_section, metrics, tried, details, overfits)
    if "fdr" in metrics:
        save_section(out, "outcomes", outcomes_section, metrics, tried, layout.outcomes, overfits)
    summaries = [store.load(path, GwasSummary) for path in gwas]
    save_section(out, "gwas", gwas_section, summaries, prepared.variants(["chrom", "pos"]))
    facts = _facts_of_run(prepared, metrics, tried, int(evaluation.fold.max()))
    Notes(facts=facts).save(out / "evaluate.notes.json")


@dataclass(frozen=True)
class _Target:
    """A trait or an outcome, in one group of people, against which scores are measured."""

    name: str
    kind: TraitKind
    prevalence: float | None
    label: str  # "all", or a group of --ancestry
    members: np.ndarray  # masks the group
    group: Tuning  # those of its people who have a value

    def metrics(self, scores: pd.DataFrame, factors: np.ndarray, of: str | None) -> pd.DataFrame:
        """Return a row for each of the `scores` (people x scores), which were trained on `of`.

        `factors` has each score's variance factor.
        """
        group = self.group
        values = scores.to_numpy(np.float64).T
        measured = accuracy(values, group.trait, group.basis, factors)
        of_kind = self.kind.metrics(values, group, self.prevalence, factors)
        table = pd.DataFrame({"score": scores.columns, "n": len(group.people)}).assign(
            r=measured.r,
            r_low=measured.low,
            r_high=measured.high,
            r2=measured.r**2,
            p=p_text(of_kind["z"].to_numpy(float)).to_pandas(),
        )
        return table.join(of_kind).assign(trait=self.name, group=self.label, of=of)


class _Evaluation:
    """Gathers the rows of metrics.tsv and effects.tsv, and the details that the report draws.

    The trained `scores` are read from their file a trait at a time, which bounds the memory.
    """

    def __init__(
        self,
        settings: EvaluateSettings,
        cohort: Cohort,
        untransformed: Cohort,
        scores: Path,
        tried: pd.DataFrame,
        published: list[Path],
    ) -> None:
        self.cohort = cohort
        self.untransformed = untransformed
        self.scores = scores
        self.columns = _columns_by_trait(tried)
        self.fold = pd.read_parquet(scores, columns=["fold"])["fold"].to_numpy()
        self.prevalences = read_prevalence(settings.prevalence, cohort.kinds)
        self.factors = VarianceFactors(cohort, "traits" in settings.borrow)
        self.supplied = None
        if published:
            sums = pd.read_parquet(published[0]).drop(columns=["FID", "IID"])
            self.supplied = sums - sums.mean()
        self.metrics: list[pd.DataFrame] = []
        self.effects: list[pd.DataFrame] = []
        self.details = Details()

    def measure(self, name: str) -> None:
        """Measure a trait's own scores against it, or all scores against an outcome, by group."""
        cohort = self.cohort
        layout = cohort.layout
        values = cohort.measured([name])[:, 0]
        for label, members in _groups(cohort, values):
            group = Tuning.on(members, values, cohort.covariates)
            prevalence = self.prevalences.get(name)
            target = _Target(name, cohort.kind(name), prevalence, label, members, group)
            for trait in layout.traits if name in layout.outcomes else [name]:
                score, factor = self._measure_trained(trait, target)
                if trait == name:
                    recommended_score = score
                    its_factor = factor
            best_supplied = self._measure_supplied(target)
            if label == "all" and name in layout.traits:
                self._describe(target, recommended_score, its_factor, best_supplied)

    def _measure_trained(self, trait: str, target: _Target) -> tuple[pd.Series, float]:
        """Measure one trait's scores. Return the recommended one, and its variance factor."""
        columns = self.columns[trait]
        scores = pd.read_parquet(self.scores, columns=list(columns)).iloc[target.group.people]
        factors = self.factors.of(columns.values(), target.members, target.group)
        self.metrics.append(target.metrics(scores, factors, of=trait))
        return scores[trait], factors[0]

    def _measure_supplied(self, target: _Target) -> pd.DataFrame | None:
        """Measure the scores of --weights, if there are any, and return the most accurate."""
        if self.supplied is None:
            return None
        scores = self.supplied.iloc[target.group.people]
        table = target.metrics(scores, np.ones(scores.shape[1]), of=None)
        self.metrics.append(table)
        return scores.iloc[:, table["r2"].nlargest(MOST_SUPPLIED).index]

    def _describe(
        self, target: _Target, score: pd.Series, factor: float, best_supplied: pd.DataFrame | None
    ) -> None:
        """Add the plots of a trait's recommended `score`, and what it adds to the covariates."""
        trait = target.name
        group = target.group
        _add_details(self.details, score, group, self.fold[group.people], target.kind)
        scores = score.to_frame()
        if best_supplied is not None:
            scores = scores.join(best_supplied)
        original = self.untransformed.measured([trait])[group.people, 0]
        table = added_value_table(target.kind, scores, group, original, factor)
        self.effects.append(table.assign(trait=trait))


def _columns_by_trait(tried: pd.DataFrame) -> dict[str, dict[str, ScoreName]]:
    """Return each trait's columns of scores. The first is the recommended, named as the trait."""
    scores = tried[["trait", "source", "method"]].drop_duplicates()
    columns = {}
    for trait, rows in scores.groupby("trait", sort=False):
        names = [ScoreName(*row) for row in rows.to_numpy()]
        columns[trait] = {trait: recommended(names)} | {str(name): name for name in names}
    return columns


def _facts_of_run(
    cohort: Cohort, metrics: pd.DataFrame, tried: pd.DataFrame, folds: int
) -> dict[str, object]:
    """Return what the report needs to describe the run's methods."""
    layout = cohort.layout
    besides_pcs = [name for name in layout.covariates if name not in layout.pcs]
    methods = tried["method"].unique().tolist()
    return {
        "people": int(cohort.people["passed"].sum()),
        "folds": folds,
        "trainers": len(cohort.trainers),
        "traits": layout.traits,
        "measured": metrics.query("score == trait and group == 'all'")["n"].tolist(),
        "covariates": list(dict.fromkeys(name.partition("=")[0] for name in besides_pcs)),
        "pcs": len(layout.pcs),
        "regressions": {kind.name: kind.regression for kind in map(cohort.kind, layout.traits)},
        "methods": methods,
        "described": [asdict(METHODS[name]) for name in reversed(METHODS) if name in methods],
        "variance_factor": VARIANCE_FACTOR,
    }


def _groups(cohort: Cohort, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Masks of everyone, then of each --ancestry group in which somebody has a value."""
    yield "all", np.ones(len(values), bool)
    if "group" in cohort.people:
        ancestry = cohort.people["group"]
        for level in sorted(ancestry[~np.isnan(values)].dropna().unique()):
            yield level, ancestry.isin([level]).to_numpy()


def _with_fdr(metrics: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """The false discovery rate among the outcomes of one score and group."""
    tests = metrics[metrics["trait"].isin(layout.outcomes) & (metrics["trait"] != metrics["of"])]
    if tests.empty:
        return metrics
    z = tests.groupby(["score", "group"])["z"].transform(lambda z: fdr_as_z(z.to_numpy()))
    return metrics.assign(fdr=p_text(z.reindex(metrics.index).to_numpy()).to_pandas())


def _write(table: pd.DataFrame, first: list[str], mark: dict[str, str], path: Path) -> None:
    """Write the `table` in single precision, with the columns `first` in front."""
    short = table.astype(dict.fromkeys(table.select_dtypes(float), np.float32))
    write_tsv(short[[*first, *table.columns.drop(first)]].assign(**mark), path)


def _add_details(
    details: Details, scores: pd.Series, group: Tuning, fold: np.ndarray, kind: TraitKind
) -> None:
    """Add a recommended score's accuracy in each fold, and the data of its plots."""
    trait = str(scores.name)
    score = scores.to_numpy(np.float64)
    adjusted = pd.DataFrame(residuals(np.array([score, group.trait]), group.basis).T)
    details.by_fold[trait] = adjusted.groupby(fold).corr().to_numpy()[::2, 1]
    for plot in kind.plots(group):
        by_trait = details.plots.setdefault(plot.name, {})
        if len(by_trait) < MOST_PANELS:
            by_trait[trait] = plot(score, group)
