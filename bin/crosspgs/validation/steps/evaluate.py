"""Measures each score against its trait and the outcomes."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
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
    prepared, tried = Cohort(cohort), pd.read_parquet(candidates)
    layout, mark = prepared.layout, overfit_mark(settings.validation)
    write_scores(
        [scores, *published], prepared.people["passed"].to_numpy(), mark, out / "scores.tsv"
    )
    prevalence = read_prevalence(settings.prevalence, prepared.kinds)
    names = tried[["trait", "source", "method"]].drop_duplicates()
    columns = {}
    for trait, rows in names.groupby("trait", sort=False):
        keys = [ScoreName(*name) for name in rows.to_numpy()]
        columns[trait] = {trait: recommended(keys)} | {str(key): key for key in keys}
    fold = pd.read_parquet(scores, columns=["fold"])["fold"].to_numpy()

    supplied = pd.DataFrame()
    if published:
        supplied = pd.read_parquet(published[0]).drop(columns=["FID", "IID"])
        supplied -= supplied.mean()

    tables, effects, details = [], [], Details()
    factors, original = (
        VarianceFactors(prepared, "traits" in settings.borrow),
        Cohort(untransformed),
    )
    for against in dict.fromkeys([*layout.traits, *layout.outcomes]):
        kind = prepared.kind(against)
        values = prepared.measured([against])[:, 0]
        for label, members in _groups(prepared, values):
            group = Tuning.on(members, values, prepared.covariates)
            measure = partial(_metrics, group, kind, prevalence.get(against))
            headline = label == "all" and against in layout.traits
            for trait in layout.traits if against in layout.outcomes else [against]:
                own = pd.read_parquet(scores, columns=list(columns[trait])).iloc[group.people]
                widening = factors.of(columns[trait].values(), members, group)
                tables.append(measure(own, widening).assign(trait=against, group=label, of=trait))
                if headline and trait == against:
                    shown, factor = own[[trait]], widening[0]
                    _add_details(details, own[trait], group, fold[group.people], kind)
            if published:
                own = supplied.iloc[group.people]
                table = measure(own, np.ones(own.shape[1]))
                tables.append(table.assign(trait=against, group=label, of=None))
                if headline:
                    shown = shown.join(own.iloc[:, table["r2"].nlargest(MOST_SUPPLIED).index])
            if headline:
                units = original.measured([against])[group.people, 0]
                effects.append(
                    added_value_table(kind, shown, group, units, factor).assign(trait=against)
                )

    metrics, added = _with_fdr(pd.concat(tables, ignore_index=True), layout), pd.concat(effects)
    _write(
        metrics.drop(columns=["z", "of"]), ["score", "trait", "group"], mark, out / "metrics.tsv"
    )
    _write(added, ["score", "trait"], mark, out / "effects.tsv")
    save_section(out, "answer", answer_section, metrics, added, tried, details, bool(mark))
    save_section(out, "accuracy", accuracy_section, metrics, tried, details, bool(mark))
    if "fdr" in metrics:
        save_section(out, "outcomes", outcomes_section, metrics, tried, layout.outcomes, bool(mark))
    summaries = [store.load(path, GwasSummary) for path in gwas]
    save_section(out, "gwas", gwas_section, summaries, prepared.variants(["chrom", "pos"]))

    besides_pcs = [name for name in layout.covariates if name not in layout.pcs]
    facts = {
        "people": int(prepared.people["passed"].sum()),
        "folds": int(fold.max()),
        "trainers": len(prepared.trainers),
        "traits": layout.traits,
        "measured": metrics.query("score == trait and group == 'all'")["n"].tolist(),
        "covariates": list(dict.fromkeys(name.partition("=")[0] for name in besides_pcs)),
        "pcs": len(layout.pcs),
        "regressions": {kind.name: kind.regression for kind in map(prepared.kind, layout.traits)},
        "methods": names["method"].unique().tolist(),
        "described": [
            asdict(own) for name, own in reversed(METHODS.items()) if name in set(names["method"])
        ],
        "variance_factor": VARIANCE_FACTOR,
    }
    Notes(facts=facts).save(out / "evaluate.notes.json")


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
    short = table.astype(dict.fromkeys(table.select_dtypes(float), np.float32))
    write_tsv(short[[*first, *table.columns.drop(first)]].assign(**mark), path)


def _metrics(
    group: Tuning,
    kind: TraitKind,
    prevalence: float | None,
    scores: pd.DataFrame,
    factors: np.ndarray,
) -> pd.DataFrame:
    values = scores.to_numpy(np.float64).T
    found = accuracy(values, group.trait, group.basis, factors)
    table = pd.DataFrame({"score": scores.columns, "n": len(group.people)})
    table = table.assign(r=found.r, r_low=found.low, r_high=found.high, r2=found.r**2)
    more = kind.metrics(values, group, prevalence, factors)
    return table.assign(p=p_text(more["z"].to_numpy(float)).to_pandas()).join(more)


def _add_details(
    details: Details, scores: pd.Series, group: Tuning, fold: np.ndarray, kind: TraitKind
) -> None:
    trait, score = str(scores.name), scores.to_numpy(np.float64)
    adjusted = pd.DataFrame(residuals(np.array([score, group.trait]), group.basis).T)
    details.by_fold[trait] = adjusted.groupby(fold).corr().to_numpy()[::2, 1]
    for plot in kind.plots(group):
        by_trait = details.plots.setdefault(plot.name, {})
        if len(by_trait) < MOST_PANELS:
            by_trait[trait] = plot(score, group)
