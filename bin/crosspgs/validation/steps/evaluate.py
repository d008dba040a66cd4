"""Measures each score against its trait and the outcomes."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.gwas.section import Summary, gwas_section
from crosspgs.methods import METHODS, recommended
from crosspgs.methods.candidates import ScoreName
from crosspgs.notes import Notes
from crosspgs.report.panels import MOST_PANELS
from crosspgs.report.sections import save_section
from crosspgs.scoring.table import write_scores
from crosspgs.stats.adjust import residuals
from crosspgs.stats.inference import VARIANCE_FACTOR, accuracy, shared_variance, variance_factor
from crosspgs.stats.p_values import p_text
from crosspgs.stats.tuning import Tuning
from crosspgs.tables.write import write_tsv
from crosspgs.traits import TraitKind
from crosspgs.traits.binary_metrics import FEWEST, roc_curve
from crosspgs.traits.prevalence import read_prevalence
from crosspgs.traits.quantiles import by_quantile
from crosspgs.validation.section import Details, accuracy_section, answer_section
from crosspgs.validation.validated import overfit_mark

ROC_POINTS = 60


@dataclass(frozen=True)
class EvaluateSettings:
    validation: str
    prevalence: str | None


def evaluate(
    settings: EvaluateSettings,
    cohort: Path,
    scores: Path,
    candidates: Path,
    published: list[Path],
    gwas: list[Path],
    out: Path = Path(),
) -> None:
    """Write scores.tsv, metrics.tsv and the report's sections.

    `published` holds any --weights scores, and `gwas` each trait's summary.
    """
    prepared, tried = Cohort(cohort), pd.read_parquet(candidates)
    layout, mark = prepared.layout, overfit_mark(settings.validation)
    write_scores(
        [scores, *published], prepared.people["passed"].to_numpy(), mark, out / "scores.tsv"
    )
    prevalence = read_prevalence(settings.prevalence, layout.binary)
    names = tried[["trait", "source", "method"]].drop_duplicates()
    columns = {}
    for trait, rows in names.groupby("trait", sort=False):
        keys = [ScoreName(*name) for name in rows.to_numpy()]
        columns[trait] = {trait: recommended(keys)} | {str(key): key for key in keys}
    fold = pd.read_parquet(scores, columns=["fold"])["fold"].to_numpy()

    tables, details = [], Details()
    for against in dict.fromkeys([*layout.traits, *layout.outcomes]):
        kind = prepared.kind(against)
        values = prepared.measured([against])[:, 0]
        for label, members in _groups(prepared, values):
            group = Tuning.on(members, values, prepared.covariates)
            for trait in layout.traits if against in layout.outcomes else [against]:
                own = pd.read_parquet(scores, columns=list(columns[trait])).iloc[group.people]
                factors = _variance_factors(prepared, columns[trait].values(), members, group)
                table = _metrics(own, group, kind, prevalence.get(against), factors)
                tables.append(table.assign(trait=against, group=label))
                if trait == against and label == "all":
                    binary = trait in layout.binary
                    _add_details(details, own[trait], group, fold[group.people], binary)
            for path in published:
                own = pd.read_parquet(path).drop(columns=["FID", "IID"]).iloc[group.people]
                factors = np.ones(own.shape[1])
                table = _metrics(own - own.mean(), group, kind, prevalence.get(against), factors)
                tables.append(table.assign(trait=against, group=label))

    metrics = pd.concat(tables, ignore_index=True)
    metrics = metrics[
        ["score", "trait", "group", *metrics.columns.drop(["score", "trait", "group"])]
    ]
    short = metrics.astype(dict.fromkeys(metrics.select_dtypes(float), np.float32))
    write_tsv(short.assign(**mark), out / "metrics.tsv")
    for name, section in (("answer", answer_section), ("accuracy", accuracy_section)):
        save_section(out, name, section, metrics, tried, details, bool(mark))
    summaries = [store.load(path, Summary) for path in gwas]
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
        "binary": len(set(layout.binary) & set(layout.traits)),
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


def _variance_factors(
    cohort: Cohort, names: Collection[ScoreName], members: np.ndarray, outcome: Tuning
) -> np.ndarray:
    """For one trait's scores, against an outcome in a group."""
    trait = cohort.phenotypes([next(iter(names)).trait])[:, 0]
    shared = 0.0
    if len(outcome.people) and not np.isnan(trait[members]).all():
        shared = shared_variance(outcome, Tuning.on(members, trait, cohort.covariates))
    return np.array([variance_factor(shared, name.source == "external") for name in names])


def _metrics(
    scores: pd.DataFrame,
    group: Tuning,
    kind: TraitKind,
    prevalence: float | None,
    factors: np.ndarray,
) -> pd.DataFrame:
    values = scores.to_numpy(np.float64).T
    found = accuracy(values, group.trait, group.basis, factors)
    table = pd.DataFrame({"score": scores.columns, "n": len(group.people)})
    table = table.assign(r=found.r, r_low=found.low, r_high=found.high, r2=found.r**2)
    more = kind.metrics(values, group, prevalence, factors)
    return table.assign(p=p_text(more.pop("z").to_numpy(float)).to_pandas()).join(more)


def _add_details(
    details: Details, scores: pd.Series, group: Tuning, fold: np.ndarray, binary: bool
) -> None:
    trait, score = str(scores.name), scores.to_numpy(np.float64)
    adjusted = pd.DataFrame(residuals(np.array([score, group.trait]), group.basis).T)
    details.by_fold[trait] = adjusted.groupby(fold).corr().to_numpy()[::2, 1]
    if len(details.quantiles) < MOST_PANELS:
        details.quantiles[trait] = by_quantile(score, group.trait, group.basis, binary), binary
    enough = binary and min(group.trait.sum(), (1 - group.trait).sum()) >= FEWEST
    if enough and len(details.roc) < MOST_PANELS:
        details.roc[trait] = roc_curve(score, group.trait, ROC_POINTS, group.basis)
