"""Measures each score against its trait and the outcomes."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.methods.candidates import ScoreName, recommended
from crosspgs.methods.choices import overfit_mark
from crosspgs.notes import Notes
from crosspgs.report.panels import MOST_PANELS
from crosspgs.stats.adjust import residuals
from crosspgs.stats.inference import accuracy, shared_variance, variance_factor
from crosspgs.stats.p_values import p_text
from crosspgs.stats.tuning import Tuning
from crosspgs.tables.write import write_tsv
from crosspgs.task import Settings
from crosspgs.traits.binary_metrics import FEWEST, binary_metrics, odds_ratio_z, roc_curve
from crosspgs.traits.prevalence import read_prevalence
from crosspgs.traits.quantiles import by_quantile
from crosspgs.validation.section import Details, accuracy_sections

ROC_POINTS = 60


def evaluate(
    settings: Settings,
    cohort: Path,
    scores: Path,
    candidates: Path,
    published: list[Path],
    out: Path = Path(),
) -> None:
    """Write metrics.tsv and the report's sections. `published` holds any --weights scores."""
    prepared, tried = Cohort(cohort), pd.read_parquet(candidates)
    layout = prepared.layout
    prevalence = read_prevalence(settings["prevalence"], layout.binary)
    names = tried[["trait", "source", "method"]].drop_duplicates()
    columns = {}
    for trait, rows in names.groupby("trait", sort=False):
        keys = [ScoreName(*name) for name in rows.to_numpy()]
        columns[trait] = {trait: recommended(keys)} | {str(key): key for key in keys}
    fold = pd.read_parquet(scores, columns=["fold"])["fold"].to_numpy()

    tables, details = [], Details()
    for against in dict.fromkeys([*layout.traits, *layout.outcomes]):
        binary = against in layout.binary
        values = prepared.measured([against])[:, 0]
        for label, members in _groups(prepared, values):
            group = Tuning.on(members, values, prepared.covariates)
            for trait in layout.traits if against in layout.outcomes else [against]:
                own = pd.read_parquet(scores, columns=list(columns[trait])).iloc[group.people]
                factors = _variance_factors(prepared, columns[trait].values(), members, group)
                table = _metrics(own, group, binary, prevalence.get(against), factors)
                tables.append(table.assign(trait=against, group=label))
                if trait == against and label == "all":
                    _add_details(details, own[trait], group, fold[group.people], binary)
            for path in published:
                own = pd.read_parquet(path).drop(columns=["FID", "IID"]).iloc[group.people]
                factors = np.ones(own.shape[1])
                table = _metrics(own - own.mean(), group, binary, prevalence.get(against), factors)
                tables.append(table.assign(trait=against, group=label))

    metrics = pd.concat(tables, ignore_index=True)
    metrics = metrics[
        ["score", "trait", "group", *metrics.columns.drop(["score", "trait", "group"])]
    ]
    short = metrics.astype(dict.fromkeys(metrics.select_dtypes(float), np.float32))
    write_tsv(short.assign(**overfit_mark(settings)), out / "metrics.tsv")
    overfit = bool(overfit_mark(settings))
    for name, page in accuracy_sections(metrics, tried, details, overfit, out / "plots").items():
        (out / name).write_text(page, encoding="utf-8")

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
    binary: bool,
    prevalence: float | None,
    factors: np.ndarray,
) -> pd.DataFrame:
    values = scores.to_numpy(np.float64).T
    found = accuracy(values, group.trait, group.basis, factors)
    table = pd.DataFrame({"score": scores.columns, "n": len(group.people)})
    table = table.assign(r=found.r, r_low=found.low, r_high=found.high, r2=found.r**2)
    table["p"] = p_text(found.z).to_pandas()
    if binary:
        table["cases"] = pd.array([int(group.trait.sum())] * len(table), "Int64")
        more = pd.DataFrame(
            binary_metrics(score, group.trait, group.basis, prevalence, factor)
            for score, factor in zip(values, factors, strict=True)
        )
        z = odds_ratio_z(more["or_per_sd"].to_numpy(), more["or_per_sd_high"].to_numpy())
        table = table.join(more).assign(p=p_text(z).to_pandas())
    return table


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
