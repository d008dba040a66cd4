"""Builds each trait's instrument: a score of the index variants under one fixed p-value.

A fold's variants and weights come from the GWAS of the other folds, and nothing is tuned. So no
person's exposure reaches their own instrument, and neither does what confounds it.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.external.files import load_external
from crosspgs.graph import Size, Step, folder_of
from crosspgs.gwas.effects import Gwas
from crosspgs.gwas.files import load_gwas
from crosspgs.ld.ancestry import load_ancestries
from crosspgs.ld.graph import LdGraph
from crosspgs.methods.candidates import Nested
from crosspgs.methods.clumping import clump
from crosspgs.methods.sources import Gatherer
from crosspgs.notes import Notes
from crosspgs.scoring.sparse import score_groups, step_terms
from crosspgs.stats.adjust import orthonormal_basis, residuals
from crosspgs.stats.p_values import p_text
from crosspgs.tables.write import write_tsv


@dataclass(frozen=True)
class InstrumentSettings:
    """The parameters that `build_instruments` depends on."""

    instrument_p: float
    shared_only: bool


@dataclass(frozen=True)
class _Selection:
    """One trait's index variants for one fold, the strongest first."""

    trait: str
    fold: int
    source: str
    variants: np.ndarray
    gwas: Gwas  # of those variants

    def as_score(self) -> Nested:
        only_step = np.zeros(len(self.variants), np.int16)
        settings = pd.DataFrame({"variants": [len(self.variants)]})
        return Nested(settings, self.variants, only_step, self.gwas.beta)


@Step(
    "INSTRUMENT",
    "Scores each fold with the other folds' index variants under --instrument_p.",
    workflow="CROSS_PREDICT",
    when=lambda run: run.instrument_p,
    planned_by="PLAN_RUN",
    size=lambda plan: Size(
        plan.block_gigabytes + 400e-9 * plan.variants + 24e-9 * plan.people * plan.traits
    ),
    takes={
        "cohort": "final_cohort",
        "gwas": folder_of("training_gwas"),
        "external": folder_of("external_gwas"),
        "ld": "ld_graph",
    },
    after=["CHECK_SUMSTATS"],
    makes={"further_scores": "instruments.parquet"},
    publishes=["instrument_variants.tsv"],
)
def build_instruments(
    settings: InstrumentSettings,
    cohort: Path,
    ld: Path,
    gwas: Path,
    external: Path,
    ancestries: list[Path],
    genotypes: list[Path],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write the instruments for scores.tsv, and instrument_variants.tsv."""
    prepared = Cohort(cohort)
    traits = prepared.layout.traits
    graph = store.load(ld, LdGraph)
    gatherer = Gatherer(prepared, "graph", graph, load_ancestries(ancestries), settings.shared_only)
    by_fold = [
        [
            _select(gatherer, trait, fold, gwas, external, settings.instrument_p)
            for trait in range(len(traits))
        ]
        for fold in range(1, prepared.split.folds + 1)
    ]
    scores = _score(prepared, by_fold, genotypes, threads)
    columns = {f"{trait}.instrument": score for trait, score in zip(traits, scores, strict=True)}
    table = prepared.people[["FID", "IID"]].join(pd.DataFrame(columns))
    table.to_parquet(out / "instruments.parquet", index=False)

    by_trait = list(zip(*by_fold, strict=True))
    rows = [_variant_rows(prepared, selection) for folds in by_trait for selection in folds]
    write_tsv(pd.concat(rows), out / "instrument_variants.tsv")
    sizes = {folds[0].trait: [len(fold.variants) for fold in folds] for folds in by_trait}
    _notes(sizes, settings.instrument_p).save(out / "instrument.notes.json")


def _select(
    gatherer: Gatherer, trait: int, fold: int, gwas: Path, external: Path, p: float
) -> _Selection:
    """Clump the fold's training GWAS, meta-analysed with the trait's external one if it has any."""
    cohort = gatherer.cohort
    name = cohort.layout.traits[trait]
    without_fold = np.where(
        cohort.split.fold + 1 == fold, np.nan, cohort.training_values([name])[:, 0]
    )
    own = load_gwas(gwas, trait, fold)
    sources = gatherer.training(name, without_fold, own, load_external(external, trait)).sources
    source = "meta" if "meta" in sources else "cohort"
    effects = sources[source].gwas
    passing_z = np.where(np.abs(effects.z) >= -ndtri(p / 2), effects.z, np.nan)
    index = clump(passing_z, gatherer.ld).astype(np.int32)
    return _Selection(name, fold, source, index, effects[index])


def _score(
    cohort: Cohort, by_fold: list[list[_Selection]], genotypes: list[Path], threads: int
) -> np.ndarray:
    """Return traits x people, with the PCs taken out within each fold.

    The scores keep the units of the effects, so a fold that found little counts for little.
    """
    mean = cohort.statistics["mean"].to_numpy()
    groups = [cohort.split.members(fold) for fold in range(len(by_fold))]
    terms = [step_terms([selection.as_score() for selection in fold], mean) for fold in by_fold]
    sums = score_groups(cohort.open_all(genotypes), groups, terms, threads)
    pcs = cohort.with_sex(cohort.pcs)
    scores = np.empty((len(by_fold[0]), len(cohort.people)), np.float32)
    for people, of_fold in zip(groups, sums, strict=True):
        scores[:, people] = residuals(of_fold.columns(), orthonormal_basis(pcs[people]))
    return scores


def _variant_rows(cohort: Cohort, selection: _Selection) -> pd.DataFrame:
    sites = cohort.variants(["chrom", "pos", "id", "a1", "a2"]).iloc[selection.variants]
    sites = sites.rename(columns={"a1": "effect_allele", "a2": "other_allele"})
    dosage = cohort.statistics["mean"].to_numpy(np.float32)[selection.variants]
    origin = {"trait": selection.trait, "fold": selection.fold, "source": selection.source}
    return pd.DataFrame(origin | dict(sites.reset_index(drop=True))).assign(
        frequency=dosage / 2,
        beta=selection.gwas.beta.astype(np.float32),
        se=selection.gwas.se.astype(np.float32),
        p=p_text(selection.gwas.z).to_pandas(),
    )


def _notes(sizes: dict[str, list[int]], p: float) -> Notes:
    """`sizes` has each trait's number of variants in each fold."""
    notes = Notes()
    for trait, by_fold in sizes.items():
        if 0 in by_fold:
            notes.warn(
                f"{trait}.instrument is 0 in {by_fold.count(0)} of the {len(by_fold)} folds, where "
                f"no variant passed --instrument_p {p:g}. A larger p would take in more variants."
            )
    return notes
